"""Line charts as plain SVG. Matplotlib takes longer over one figure than a slider may take over the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from underlearn.report.style import GREY, paper_style, series_style

_MOST_POINTS = 120
_MARKS = dict(zip("os^Dv<>PX", "●■▲◆▼◀▶✚✖", strict=True))
_TOP, _RIGHT, _BOTTOM, _LEFT = 10, 20, 38, 48


class Pen(NamedTuple):
    """The dashes and the mark each tell lines apart without their colour."""

    name: str
    colour: str
    dashes: str
    mark: str
    width: float = 2
    opacity: float = 1


@cache
@paper_style()
def _style(index: int) -> dict[str, Any]:
    return series_style(index)


def pen(name: str, index: int) -> Pen:
    """The `index`th series, as the reports draw it."""
    style = _style(index)
    dashes = style["linestyle"][1] if isinstance(style["linestyle"], tuple) else ()
    return Pen(name, style["color"], " ".join(f"{2 * dash:g}" for dash in dashes), _MARKS[style["marker"]])


def truth_pen(name: str) -> Pen:
    return Pen(name, GREY, "", "", 6, 0.35)


class Line(NamedTuple):
    pen: Pen
    rounds: ArrayLike
    values: ArrayLike


@dataclass(frozen=True)
class Chart:
    """Everything is in pixels from the top left."""

    title: str
    axis: str
    width: int
    height: int
    box: tuple[int, int, int, int]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[tuple[Pen, str, str, tuple[float, float]]]
    """Each line's pen, its points up to the cursor and from there on, and the point between."""
    cursor: float | None


def line_chart(
    title: str, lines: Sequence[Line], size: tuple[int, int], cursor: int | None = None, log: bool = False
) -> Chart:
    """Values by round. With a `cursor`, each line is faint after that round."""
    (width, height), arrays = size, [np.array([line.rounds, line.values], float) for line in lines]
    last, values = max(array[0, -1] for array in arrays), np.concatenate([array[1] for array in arrays])
    low, high = min(0.0, values.min()), max(0.0, values.max())
    heights = np.array(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high if high > low else 1))
    rounds = np.array(MaxNLocator(4, integer=True, steps=[1, 2, 2.5, 5, 10]).tick_values(0, last))
    if log:
        rounds = 10.0 ** np.arange(0, np.log10(last) + 1e-9, 1 + (last > 1e5))

    def x(round_: Any) -> Any:
        share = np.log(round_) / np.log(last) if log else round_ / last
        return np.round(_LEFT + share * (width - _LEFT - _RIGHT), 1)

    def y(value: Any) -> Any:
        return np.round(np.interp(value, heights[[0, -1]], [height - _BOTTOM, _TOP]), 1)

    def points(array: Any) -> str:
        """Enough of them for either scale of the axis."""
        count = array.shape[1]
        spread = np.union1d(*(space(1, count, _MOST_POINTS).round() for space in (np.geomspace, np.linspace)))
        kept = array[:, spread.astype(int) - 1]
        return " ".join(map("{},{}".format, x(kept[0]).tolist(), y(kept[1]).tolist()))

    drawn = []
    for line, array in zip(lines, arrays, strict=True):
        now = np.count_nonzero(array[0] <= (cursor or last))
        end = x(array[0, now - 1]), y(array[1, now - 1])
        drawn.append((line.pen, points(array[:, :now]), points(array[:, now - 1 :]), end))
    return Chart(
        title,
        "Round (log scale)" if log else "Round",
        width,
        height,
        (_LEFT, _TOP, width - _RIGHT, height - _BOTTOM),
        [(x(round_), _tick(round_)) for round_ in rounds if round_ <= last],
        [(y(value), _tick(value)) for value in heights],
        drawn,
        cursor and x(cursor),
    )


def _tick(value: float) -> str:
    unit, suffix = next(((u, s) for u, s in ((1e9, "bn"), (1e6, "m")) if abs(value) >= u), (1, ""))
    return f"{value / unit:z,.6g}{suffix}".replace("-", "−")
