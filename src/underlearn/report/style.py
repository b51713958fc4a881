"""How figures look: our own style, sized for a paper and readable without colour, or what the user asks."""

import textwrap
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import matplotlib.style
from matplotlib import rcParams
from matplotlib.axes import Axes

from underlearn.base.errors import InputError
from underlearn.base.text import printable
from underlearn.report.escaping import latex_text

WIDTH, NARROW = 6.4, 4.5
INK, GREY, LIGHT_GREY = "#1a1a1a", "#6b6b6b", "#e3e3e3"
OURS, CURRENT = "underlearn", "current"

# Okabe and Ito's palette, without the yellow that vanishes on white.
_COLOURS = (INK, "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", GREY)
_GREYS = ("0.1", "0.5", "0.25", "0.6")
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.4)), (0, (6, 1.5, 1, 1.5)), (0, (3, 1, 1, 1, 1, 1)))
_MARKERS = "os^Dv<>PX"

_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "axes.prop_cycle": f"cycler(color={_COLOURS})",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    # A fixed position spares Matplotlib a search for a free one at every draw.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": LIGHT_GREY,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "savefig.dpi": 200,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "underlearn",
}
_NARROW_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.handlelength": 2.6,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
}


@dataclass(frozen=True)
class Look:
    """What the user asked of a figure, whatever it shows. `ul.plot` explains each part."""

    axes: Sequence[Axes] = ()
    width: float | None = None
    height: float | None = None
    labels: Mapping[Any, str] = field(default_factory=dict)
    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    legend: bool | str = True
    style: Any = OURS
    greyscale: bool = False

    @property
    def is_ours(self) -> bool:
        return isinstance(self.style, str) and self.style == OURS

    def styles(self) -> list[Any]:
        """What to give Matplotlib, on top of its current settings."""
        if self.is_ours:
            return ["default", _STYLE, _NARROW_STYLE if (self.width or WIDTH) < NARROW else {}]
        named = self.style if isinstance(self.style, list | tuple) else [self.style]
        # `label` escapes names on the assumption that a dollar sign means mathematics.
        return [*(style for style in named if style != CURRENT), {"text.parse_math": True}]


# Matplotlib has one set of settings for all threads, so only one may borrow it at a time.
_drawing = threading.RLock()
_look: ContextVar[Look | None] = ContextVar("look", default=None)


def current_look() -> Look:
    return _look.get() or Look()


@contextmanager
def paper_style(look: Look | None = None) -> Iterator[None]:
    """Draw with this look, or else with that of an enclosing block, or else in our style.

    It belongs on every function that draws.
    """
    enclosing = _look.get()
    if enclosing is not None and (look is None or look is enclosing):
        yield
        return
    token = _look.set(look or Look())
    try:
        with _drawing, matplotlib.rc_context():
            _use(current_look())
            yield
    finally:
        _look.reset(token)


def _use(look: Look) -> None:
    try:
        matplotlib.style.use(look.styles())
    except (OSError, KeyError, ValueError, TypeError) as error:
        remedy = f'Give "{OURS}", "{CURRENT}", or what matplotlib.style.use takes.'
        raise InputError(f"Matplotlib cannot use this style ({error})", remedy, "style") from None


def ink() -> Any:
    """The colour for marks that belong to no series. It is light in a dark style."""
    return rcParams["text.color"]


def ground() -> Any:
    """The colour behind the marks, which fills a hollow one."""
    return rcParams["axes.facecolor"]


def series_style(index: int) -> dict[str, Any]:
    """Colour, dashes and marker of the `index`th series. Any of the three tells neighbours apart.

    Whichever of them the style's own cycle sets comes from that cycle.
    """
    cycle = list(rcParams["axes.prop_cycle"])
    ours = {
        "color": ink(),
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
    }
    style = {key: cycle[index % len(cycle)].get(key, value) for key, value in ours.items()}
    return style | ({"color": _GREYS[index % len(_GREYS)]} if current_look().greyscale else {})


def grid(axes: Axes, axis: Any) -> None:
    """Faint lines across one axis. Any style but ours decides that for itself."""
    if current_look().is_ours:
        axes.grid(True, axis=axis)


def as_percent(share: float, _position: object = None) -> str:
    """A tick's label."""
    return literal(f"{100 * share:.4g}%")


def literal(text: str) -> str:
    """Text that Matplotlib, or the LaTeX that it calls, shows just as it is."""
    if rcParams["text.usetex"]:
        return "\n".join(map(latex_text, text.split("\n")))
    return text.replace("$", r"\$")


def label(text: object, width: int = 28, key: str | None = None, lines: int = 3) -> str:
    """The user's label for `key` or for this text. Without one, the text itself on a few `lines`.

    Every word in a figure passes through here once. Only the user's labels are read as mathematics.
    """
    labels = current_look().labels
    for name in (key, str(text)):
        if name in labels:
            return labels[name]
    return literal(textwrap.fill(printable(text), max(width, 8), max_lines=lines, placeholder="…"))
