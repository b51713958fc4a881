"""Where a figure is drawn: panels of a new figure or the user's own axes, with their labels and legend."""

import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from underlearn.base.errors import InputError
from underlearn.base.numbers import counted
from underlearn.report.legends import arrangement, inches, panel_legend
from underlearn.report.style import WIDTH, Look, current_look, label, paper_style

_NARROWEST_PANEL, _BEST_SHAPE = 2.0, 1.5
_PANEL_GAP = 0.3
"""Roughly the room between panels, as a share of a panel."""


class PaperFigure(Figure):
    """A figure that keeps its style when it is shown or saved later, and shows itself in a notebook."""

    look = Look()
    _entries: tuple[Sequence[Artist], Sequence[str]] = ((), ())
    _fitted_width = 0.0

    def draw(self, renderer: RendererBase) -> None:
        with paper_style(self.look):
            if self.legends and self._entries[0] and self._fitted_width != self.get_figwidth():
                self.legends[0].remove()
                self.legend_above(*self._entries)
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with paper_style(self.look):
            super().savefig(*arguments, **options)

    def legend_above(self, handles: Sequence[Artist], labels: Sequence[str]) -> float:
        """A legend in as many columns as fit, now and if the figure is resized. Gives its height."""
        self._entries, self._fitted_width = (handles, labels), self.get_figwidth()
        columns, height = arrangement(
            self, labels, self._fitted_width - 2 * inches(rcParams["legend.fontsize"])
        )
        self.legend(handles, labels, loc="outside upper center", ncols=columns)
        return height

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=110)
        return stream.getvalue()


def letters_in(length: float) -> int:
    """About how many letters of an axis's label fit in this many inches."""
    return int(length / (0.56 * inches(rcParams["axes.labelsize"])))


def new_figure(height: float = 3.4, width: float = WIDTH) -> PaperFigure:
    """An empty figure that pyplot knows nothing of. A size that the user gave overrides this one."""
    look = current_look()
    figure = PaperFigure(figsize=(look.width or width, look.height or height), layout="constrained")
    figure.look = look
    return figure


def _legend_above(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    assert isinstance(figure, PaperFigure)
    room = figure.legend_above(handles, labels)
    if figure.look.height is None:
        figure.set_figheight(figure.get_figheight() + room)


class Sheet:
    """The panels of one plot. Draw on `axes`, and return `finish(...)`.

    `titles` are labels, one for each panel. `height` is that of a row of panels at full width, in inches. It
    shrinks with the width, unless the panel `is_list`, with a line for each item. `columns` fixes how many
    stand side by side.
    """

    def __init__(
        self,
        titles: Sequence[str] = ("",),
        height: float | None = None,
        is_list: bool = False,
        columns: int | None = None,
    ) -> None:
        self.look = look = current_look()
        count = len(titles)
        self.width, room = _room(look.axes[0]) if look.axes else (look.width or WIDTH, look.height)
        self.columns = 1 if look.axes[1:] else columns or _columns(count, self.width, room)
        rows = math.ceil(count / self.columns)
        if look.axes:
            self.axes = _users_axes(look.axes, count, rows, self.columns)
            figure = self.axes[0].get_figure(root=True)
            assert figure is not None
            self.figure: Figure = figure
        else:
            natural = height or (3.2 if count == 1 else 2.5 if self.columns < 3 else 2.0)
            shrunk = natural if is_list else natural * max(0.65, min(1, self.width / WIDTH))
            self.figure = new_figure(rows * shrunk + 0.3 * (count > 1))
            self.axes = [self.figure.add_subplot(rows, self.columns, at + 1) for at in range(count)]
        self.panel_width = self.width / self.columns
        beside = _room(self.axes[0])[1] if look.axes else self.figure.get_figheight()
        self.height = max(1.3, beside - (0.45 if look.height is None else 0.8))
        """The inches that a label beside the panels may take."""
        for panel, title in zip(self.axes, titles, strict=True):
            if title:
                panel.set_title(title)
            if not look.axes:
                panel.locator_params(
                    "x", nbins=6 if self.panel_width > 5 else 4 if self.panel_width > 2.5 else 3
                )
                panel.locator_params("y", nbins=5)

    def starts_row(self, panel: Axes) -> bool:
        """Whether no panel of this plot is known to stand on its left."""
        return self.axes.index(panel) % self.columns == 0

    def item_labels(self, names: Iterable[object]) -> list[str]:
        """Labels for the lines of a list, which leave most of the width to the marks."""
        return [label(name, letters_in(0.42 * self.width), lines=2) for name in names]

    def across(self, text: str, key: str | None = None) -> str:
        """A label that fits below the plot."""
        margin = 0 if self.axes[1:] else _margin(self.axes[0])
        return label(text, letters_in(max(1.5, self.width - margin)), key)

    def upright(self, text: str, key: str | None = None) -> str:
        """A label that fits beside the plot."""
        return label(text, letters_in(self.height), key)

    def finish(self, x: str = "", y: str = "", legend: Sequence[tuple[Artist, str]] | None = None) -> Figure:
        """Add the labels that the panels share, and a legend: by default, of the lines that have a label."""
        look = self.look
        self._name("x", x, look.xlabel)
        self._name("y", y, look.ylabel)
        if legend is None:
            # Series that the user gave one label still differ in their markers.
            lines: dict[tuple[str, str], Artist] = {}
            for line in (line for panel in self.axes for line in panel.lines):
                lines.setdefault((str(line.get_label()), str(line.get_marker())), line)
            legend = [(line, text.strip()) for (text, _), line in lines.items() if not text.startswith("_")]
        if look.title is not None:
            first = self.axes[0]
            if not self.axes[1:]:
                first.set_title(look.title)
            elif look.axes:
                own = first.get_title(rcParams["axes.titlelocation"])
                first.set_title(f"{look.title}\n{own}".strip())
            else:
                self.figure.suptitle(look.title)
        if legend and look.legend:
            handles, labels = zip(*legend, strict=True)
            if look.axes or isinstance(look.legend, str) or (look.title and self.axes[1:]):
                panel_legend(self.axes, handles, labels, None if look.legend is True else look.legend)
            else:
                _legend_above(self.figure, handles, labels)
        return self.figure

    def _name(self, axis: str, ours: str, given: str | None) -> None:
        text = ours if given is None else given
        if given is not None:
            for panel in self.axes:
                panel.set(**{f"{axis}label": ""})
        if not text:
            return
        if self.axes[1:] and not self.look.axes:
            (self.figure.supxlabel if axis == "x" else self.figure.supylabel)(
                text, fontsize=rcParams["axes.labelsize"]
            )
            return
        if self.look.axes[1:]:
            for panel in self.axes:
                panel.set(**{f"{axis}label": text})
            return
        # The parts of one subplot share a label, which the lower left one holds near the middle of them all.
        rows = math.ceil(len(self.axes) / self.columns)
        corner, count = self.axes[(rows - 1) * self.columns], self.columns if axis == "x" else rows
        middle = {axis: (count + _PANEL_GAP * (count - 1)) / 2} if count > 1 else {}
        getattr(corner, f"set_{axis}label")(text, **middle)


def _room(axes: Axes) -> tuple[float, float]:
    """The inches that the user's axes may take, with their labels."""
    return (axes.bbox.width / axes.figure.dpi + 0.4, axes.bbox.height / axes.figure.dpi + 0.4)


def _margin(axes: Axes) -> float:
    """Roughly the inches that the ticks' labels take on the left."""
    names = (text.get_text().split("\n") for text in axes.get_yticklabels())
    longest = max((len(line) for lines in names for line in lines), default=0)
    return 0.3 + longest / letters_in(1)


def _columns(count: int, width: float, height: float | None) -> int:
    if height is not None:

        def misshapen(columns: int) -> float:
            return abs(math.log(width / columns / (height / math.ceil(count / columns)) / _BEST_SHAPE))

        return min(range(1, count + 1), key=misshapen)
    usual = count if count <= 3 else 2 if count == 4 else 3
    return min(usual, max(int(width / _NARROWEST_PANEL), 1 if count <= 3 else 2))


def _users_axes(given: Sequence[Axes], count: int, rows: int, columns: int) -> list[Axes]:
    """As many as there are panels. A single subplot gives up part of its place to the others."""
    if len(given) == count:
        return list(given)
    first, place = given[0], given[0].get_subplotspec()
    if len(given) > 1 or place is None:
        cause = f"this figure has {counted(count, 'panel')}, and {len(given)} axes were given"
        raise InputError(cause, "Give axes for each panel, or choose fewer panels, as with groups=.", "ax")
    cells = place.subgridspec(rows, columns)
    first.set_subplotspec(cells[0])
    return [first, *(first.figure.add_subplot(cells[at]) for at in range(1, count))]


def line_label(name: object) -> str:
    """A name as the label of a line. Matplotlib leaves one that starts with _ out of every legend."""
    text = label(name)
    return f" {text}" if text.startswith("_") else text
