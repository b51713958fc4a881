"""Drawing a state diagram: states on a ring, with curved arrows whose labels keep clear of each other."""

from itertools import combinations
from string import ascii_lowercase, ascii_uppercase

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle
from matplotlib.path import Path
from numpy.typing import NDArray

from underlearn.automata import Diagram
from underlearn.automata.diagram import with_chance
from underlearn.base.arguments import check_type
from underlearn.report.figures import GREY, INK, WIDTH, label, new_figure, paper_style, series_style

# Points are complex numbers, in inches when the diagram has a figure of its own.
Points = NDArray[np.complex128]

MAX_STATES, MAX_ARROWS = 32, 200
RADIUS, NAME_WIDTH = 0.3, 10
LETTER_WIDTH, LINE_HEIGHT = 0.066, 0.15
ALONG = np.linspace(0, 1, 61)


@paper_style()
def diagram_figure(diagram: Diagram) -> Figure:
    """The diagram in a figure of its own, which grows with the number of states."""
    figure = new_figure()
    axes = figure.add_subplot()
    draw_diagram(diagram, axes)
    figure.set_size_inches(max(WIDTH, np.ptp(axes.get_xlim())), float(np.ptp(axes.get_ylim())) + 0.1)
    return figure


@paper_style()
def draw_diagram(diagram: Diagram, axes: Axes) -> None:
    """Draw on given axes. An arrow that no payoff makes certain is dashed."""
    check_type(diagram, Diagram, "a Diagram, such as an evaluation's .diagram()", "diagram")
    check_type(axes, Axes, "Matplotlib axes", "axes")
    axes.set_axis_off()
    # The user's axes may lie on a dark figure.
    axes.add_artist(Rectangle((0, 0), 1, 1, transform=axes.transAxes, color="white", zorder=0))
    if len(diagram.states) > MAX_STATES or len(diagram.arrows) > MAX_ARROWS:
        axes.text(0.5, 0.5, "Too large to draw here. Give its DOT text to Graphviz.", ha="center")
        return
    centres, outward = _ring(diagram)
    arms = list(dict.fromkeys(state.arm for state in diagram.states))
    extent = [*(centres + RADIUS * (1 + 1j)), *(centres - RADIUS * (1 + 1j))]
    lines: list[Points] = []
    wanted: list[tuple[str, Points]] = []
    captions, key = _captions(diagram)
    for state, name, centre, out in zip(diagram.states, captions, centres, outward, strict=True):
        tint = to_rgba(series_style(1 + arms.index(state.arm))["color"], 0.2)
        axes.add_patch(Circle((centre.real, centre.imag), RADIUS, facecolor=tint, edgecolor=INK))
        size = min(10, 56 / max(map(len, name.split("\n"))))
        axes.text(centre.real, centre.imag, name, ha="center", va="center", fontsize=size)
        if state.start:
            side = out * np.exp(1.25j)
            lines.append(centre + side * (RADIUS + 0.4 * (1 - ALONG)))
            _draw_arrow(axes, lines[-1], sure=True)
            text = with_chance("start", state.start)
            wanted.append((text, _beside(lines[-1][:1], np.array([side]), text)))
    linked = {arrow[:2] for arrow in diagram.arrows}
    for source, target, text, sure in diagram.arrows:
        text = label(text, int(np.clip(len(text) / 3 + 8, 22, 44)))
        if source == target:
            lines.append(_loop(centres[source], outward[source]))
            places = _beside(lines[-1][30:31], outward[source : source + 1], text)
        else:
            lines.append(_curve(centres, source, target, (target, source) in linked))
            places = lines[-1][[30, 24, 36, 18, 42, 13, 47, 9]]
        _draw_arrow(axes, lines[-1], sure)
        wanted.append((text, places))
    for (text, _), place in zip(wanted, _place_labels(wanted, lines), strict=True):
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        axes.text(place.real, place.imag, text, ha="center", va="center", fontsize=8, bbox=backing, zorder=3)
        extent += [place + _half_size(text), place - _half_size(text)]
    corners = np.concatenate([extent, *lines])
    if key:
        text = "\n".join(key)
        corner = complex(corners.real.min(), corners.imag.min() - 0.15)
        axes.text(corner.real, corner.imag, text, va="top", fontsize=8)
        corners = np.append(corners, corner + 2 * _half_size(text).conjugate())
    axes.set_xlim(corners.real.min() - 0.1, corners.real.max() + 0.1)
    axes.set_ylim(corners.imag.min() - 0.1, corners.imag.max() + 0.1)
    axes.set_aspect("equal")


def _ring(diagram: Diagram) -> tuple[Points, Points]:
    """Each state's centre and outward direction. The first is on the left, and linked states are near."""
    count = len(diagram.states)
    seats = -np.exp(-2j * np.pi * np.arange(count) / count)
    source, target = np.array([arrow[:2] for arrow in diagram.arrows]).T

    def length(order: list[int]) -> float:
        places = seats[np.argsort(order)]
        return round(float(np.abs(places[source] - places[target]).sum()), 9)

    order = list(range(count))
    for _ in range(3):
        for i, j in combinations(range(count), 2):
            before, run, after = order[:i], order[i : j + 1], order[j + 1 :]
            changes = run, run[::-1], run[1:] + run[:1], run[-1:] + run[:-1]
            order = min((before + changed + after for changed in changes), key=length)
    outward = seats[(np.argsort(order) - order.index(0)) % count]
    radius = max(1.05, 0.27 * count, 0.4 * len(diagram.arrows) ** 0.5)
    return radius * (1.2 * outward.real + 0.9j * outward.imag), outward


def _captions(diagram: Diagram) -> tuple[list[str], list[str]]:
    """The text in each circle. If a name would be cut, letters stand for the arms, with a key."""
    captions = [label(state.name, NAME_WIDTH) for state in diagram.states]
    if all(text.split() == state.name.split() for text, state in zip(captions, diagram.states, strict=True)):
        return captions, [label(f"{name} plays {mix}", 60) for name, mix in diagram.mixes]
    arms = dict.fromkeys(state.arm for state in diagram.states)
    letters = dict(zip(arms, ascii_uppercase + ascii_lowercase, strict=False))
    captions = [letters[arm] + name.removeprefix(arm).strip(" #") for name, arm, _ in diagram.states]
    short = {state.name: caption for state, caption in zip(diagram.states, captions, strict=True)}
    key = [f"{letter}: {arm}" for arm, letter in letters.items()]
    key += [f"{short[name]} plays {mix}" for name, mix in diagram.mixes]
    return captions, [label(line, 60) for line in key]


def _curve(centres: Points, source: int, target: int, two_way: bool) -> Points:
    """An arc from rim to rim that keeps clear of other states. Two directions part by bending left."""
    begin, end = centres[source], centres[target]
    chord, along = end - begin, np.linspace(0, 1, 400)
    bends = np.array([0.2, 0.1, -0.05] if two_way else [0, 0.2, -0.2, 0.45, -0.45])[:, None]
    arcs = begin + along * chord + 4j * along * (1 - along) * bends * chord / abs(chord)
    others = np.delete(centres, [source, target])
    arc = arcs[np.abs(arcs[..., None] - others).min(axis=(1, 2), initial=RADIUS + 0.2).argmax()]
    arc = arc[(np.abs(arc - begin) > RADIUS) & (np.abs(arc - end) > RADIUS)]
    return np.asarray(arc[(ALONG * (len(arc) - 1)).astype(int)])


def _loop(centre: complex, outward: complex) -> Points:
    turn = np.exp(1j * np.pi * 0.72 * (1 - 2 * ALONG))
    return np.asarray(centre + outward * (RADIUS + 0.09 + 0.17 * turn))


def _draw_arrow(axes: Axes, line: Points, sure: bool) -> None:
    points, colour = np.column_stack([line.real, line.imag]), INK if sure else GREY
    axes.plot(*points[:-2].T, color=colour, linewidth=1, linestyle="-" if sure else (0, (4, 2)))
    head = Path(points[[-6, -1]])
    axes.add_patch(
        FancyArrowPatch(path=head, arrowstyle="-|>", mutation_scale=11, color=colour, linewidth=0.5)
    )


def _half_size(text: str) -> complex:
    rows = text.split("\n")
    return complex(LETTER_WIDTH * max(map(len, rows)), LINE_HEIGHT * len(rows)) / 2


def _beside(points: Points, directions: Points, text: str) -> Points:
    """Where the text clears each point in its direction."""
    half = _half_size(text) + 0.05 * (1 + 1j)
    square = directions / np.maximum(np.abs(directions.real), np.abs(directions.imag))
    return np.asarray(points + half.real * square.real + 1j * half.imag * square.imag)


def _place_labels(wanted: list[tuple[str, Points]], lines: list[Points]) -> Points:
    """For each label, the place on offer that covers least of other labels and other lines."""
    halves = np.array([_half_size(text) for text, _ in wanted])
    placed = np.array([places[0] for _, places in wanted])
    all_lines = np.array(lines)

    def overlaps(apart: Points, reach: Points) -> NDArray[np.bool_]:
        return np.asarray((np.abs(apart.real) < reach.real + 0.03) & (np.abs(apart.imag) < reach.imag + 0.02))

    for index in [*range(len(wanted))] * 3:
        others, places = np.arange(len(wanted)) != index, wanted[index][1]
        labels = overlaps(places[:, None] - placed[others], halves[others] + halves[index]).sum(axis=1)
        crossed = overlaps(places[:, None, None] - all_lines[others], halves[index]).any(axis=2).sum(axis=1)
        placed[index] = places[np.argmin(5 * labels + crossed)]
    return placed
