"""Fitting a legend to the room that there is. Lengths are in inches."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import ScaledTranslation

_MOST_OF_PANEL = 0.3
_COMPACT: dict[Any, Any] = {
    "legend.fontsize": "small",
    "legend.handlelength": 2.0,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 0.8,
    "legend.labelspacing": 0.25,
    "legend.borderpad": 0.0,
    "legend.borderaxespad": 0.4,
    "legend.frameon": False,
}


def inches(font_size: Any) -> float:
    return float(FontProperties(size=font_size).get_size_in_points() / 72)


def arrangement(figure: FigureBase, labels: Sequence[str], width: float) -> tuple[int, float]:
    """As many columns as fit in `width`, evenly filled, and the legend's height."""
    em = inches(rcParams["legend.fontsize"])
    gap = em * rcParams["legend.columnspacing"]
    beside = em * (rcParams["legend.handlelength"] + rcParams["legend.handletextpad"]) + gap
    widths = sorted((beside + _text_width(figure, text) for text in labels), reverse=True)
    fitting = max(1, sum(total <= width + gap for total in accumulate(widths)))
    rows = math.ceil(len(labels) / fitting)
    return math.ceil(len(labels) / rows), 1.5 * em * rows * max(text.count("\n") + 1 for text in labels)


def _text_width(figure: FigureBase, text: str) -> float:
    probe = figure.text(0, 0, text, size=rcParams["legend.fontsize"])
    width = probe.get_window_extent().width / figure.dpi  # type: ignore[attr-defined]
    probe.remove()
    return float(width)


def panel_legend(
    panels: Sequence[Axes], handles: Sequence[Artist], labels: Sequence[str], place: Any
) -> None:
    """A legend in the first panel. Without a `place`, one that would hide much of it goes above it."""
    first = panels[0]
    legend = first.legend(handles, labels, loc=place or "center")
    box, room = legend.get_window_extent(), first.bbox
    sides = box.width / room.width, box.height / room.height
    if place is None and (math.prod(sides) > _MOST_OF_PANEL or max(sides) > 0.9):
        _above(panels, handles, labels)
    else:
        legend.set_loc(place)
        # A legend that is taller than its panel would otherwise squeeze the panels flat.
        legend.set_in_layout(False)


def _above(panels: Sequence[Axes], handles: Sequence[Artist], labels: Sequence[str]) -> None:
    first = panels[0]
    figure, title = first.figure, first.get_title(rcParams["axes.titlelocation"])
    lines = len(title.splitlines())
    lift = lines and rcParams["axes.titlepad"] / 72 + 1.2 * lines * inches(rcParams["axes.titlesize"])
    anchor = first.transAxes + ScaledTranslation(0, lift, figure.dpi_scale_trans)
    with rc_context(_COMPACT):
        columns, height = arrangement(figure, labels, first.bbox.width / figure.dpi)
        first.legend(
            handles, labels, loc="lower center", ncols=columns, bbox_to_anchor=(0.5, 1), bbox_transform=anchor
        )
    if (root := first.get_figure(root=True)) and root.get_layout_engine() is None:
        _lower(panels, height * figure.dpi / figure.bbox.height)


def _lower(panels: Sequence[Axes], room: float) -> None:
    """Give up `room`, a share of the figure's height, at the top of the panels."""
    boxes = [panel.get_position(original=True) for panel in panels]
    bottom, top = min(box.y0 for box in boxes), max(box.y1 for box in boxes)
    kept = max(0.4, 1 - room / (top - bottom))
    for panel, box in zip(panels, boxes, strict=True):
        was_in_layout = panel.get_in_layout()
        panel.set_position((box.x0, bottom + kept * (box.y0 - bottom), box.width, kept * box.height))
        panel.set_in_layout(was_in_layout)
