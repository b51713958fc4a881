"""Drawing a state diagram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle
from matplotlib.path import Path

from underlearn.automata import Diagram
from underlearn.base.arguments import check_type
from underlearn.report.automata.layout import RADIUS, Layout, Points, lay_out
from underlearn.report.figures import Sheet
from underlearn.report.style import (
    GREY,
    WIDTH,
    current_look,
    ground,
    ink,
    label,
    paper_style,
    series_style,
)

MAX_STATES, MAX_ARROWS = 32, 200
MARGIN = 0.1


@paper_style()
def diagram_figure(diagram: Diagram) -> Figure:
    """The diagram on the user's axes, or in a figure of its own, which grows with the number of states."""
    sheet, look = Sheet(), current_look()
    axes = sheet.axes[0]
    if look.axes or _too_large(diagram):
        draw_diagram(diagram, axes)
    else:
        layout = lay_out(diagram, look.width or np.inf)
        width, spare = look.width or max(WIDTH, layout.size.real + MARGIN), MARGIN + 0.45 * bool(look.title)
        scale = min(
            1, (width - MARGIN) / layout.size.real, ((look.height or np.inf) - spare) / layout.size.imag
        )
        sheet.figure.set_size_inches(width, look.height or scale * layout.size.imag + spare)
        _draw(diagram, layout, axes, scale)
    if look.xlabel or look.ylabel:
        axes.set_axis_on()
        axes.set(frame_on=False, xticks=[], yticks=[])
    return sheet.finish(legend=())


@paper_style()
def draw_diagram(diagram: Diagram, axes: Axes) -> None:
    """Draw on given axes. An arrow that no payoff makes certain is dashed."""
    check_type(diagram, Diagram, "a Diagram, such as an evaluation's .diagram()", "diagram")
    check_type(axes, Axes, "Matplotlib axes", "axes")
    if current_look().is_ours:  # the user's axes may lie on a dark figure
        axes.add_artist(Rectangle((0, 0), 1, 1, transform=axes.transAxes, color=ground(), zorder=0))
    if _too_large(diagram):
        axes.set_axis_off()
        axes.text(0.5, 0.5, label("Too large to draw here. Give its DOT text to Graphviz."), ha="center")
        return
    width, height = axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi
    layout = lay_out(diagram, width)
    _draw(diagram, layout, axes, min(1, width / layout.size.real, height / layout.size.imag))


def _too_large(diagram: Diagram) -> bool:
    return len(diagram.states) > MAX_STATES or len(diagram.arrows) > MAX_ARROWS


def _draw(diagram: Diagram, layout: Layout, axes: Axes, scale: float) -> None:
    """Text shrinks by `scale`, as the drawing will, so that labels stay as clear of each other as planned."""
    axes.set_axis_off()
    arms = list(dict.fromkeys(state.arm for state in diagram.states))
    for state, name, centre in zip(diagram.states, layout.captions, layout.centres, strict=True):
        tint = to_rgba(series_style(1 + arms.index(state.arm))["color"], 0.2)
        axes.add_patch(
            Circle((centre.real, centre.imag), RADIUS, facecolor=tint, edgecolor=ink(), linewidth=scale)
        )
        size = scale * min(10, 56 / max(map(len, name.split("\n"))))
        axes.text(centre.real, centre.imag, name, ha="center", va="center", fontsize=size)
    for line, sure in zip(layout.lines, layout.sure, strict=True):
        _draw_arrow(axes, line, sure, scale)
    backing = {"facecolor": ground(), "edgecolor": "none", "pad": scale}
    for text, at in layout.labels:
        axes.text(
            at.real, at.imag, text, ha="center", va="center", fontsize=8 * scale, bbox=backing, zorder=3
        )
    if (key := layout.key)[0]:
        axes.text(key[1].real, key[1].imag, key[0], va="top", fontsize=8 * scale)
    far = layout.corner + layout.size
    axes.set(xlim=(layout.corner.real, far.real), ylim=(layout.corner.imag, far.imag), aspect="equal")


def _draw_arrow(axes: Axes, line: Points, sure: bool, scale: float) -> None:
    points, colour = np.column_stack([line.real, line.imag]), ink() if sure else GREY
    axes.plot(*points[:-2].T, color=colour, linewidth=scale, linestyle="-" if sure else (0, (4, 2)))
    head = Path(points[[-6, -1]])
    axes.add_patch(
        FancyArrowPatch(path=head, arrowstyle="-|>", mutation_scale=11 * scale, color=colour, linewidth=0.5)
    )
