"""Laying out a state diagram: states on a ring, and curved arrows whose labels keep clear of each other."""

from itertools import combinations
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from underlearn.automata import Diagram
from underlearn.automata.diagram import with_chance
from underlearn.report.style import (
    current_look,
    label,
    literal,
)

# Points are complex numbers, in inches when the diagram has a figure of its own.
Points = NDArray[np.complex128]

RADIUS, NAME_WIDTH = 0.3, 10
LETTER_WIDTH, LINE_HEIGHT = 0.066, 0.15
PADDING = 0.06 * (1 + 1j)
ALONG = np.linspace(0, 1, 61)


class Layout(NamedTuple):
    """Where everything goes, in inches at full size."""

    centres: Points
    captions: list[str]
    lines: list[Points]
    sure: list[bool]
    labels: list[tuple[str, complex]]
    key: tuple[str, complex]
    corner: complex
    size: complex


def lay_out(diagram: Diagram, width: float) -> Layout:
    """The roomy layout if it fits this width, and otherwise a compact one, which needs less shrinking."""
    roomy = _arrange(diagram, compact=False)
    return roomy if roomy.size.real <= width else _arrange(diagram, compact=True)


def _arrange(diagram: Diagram, compact: bool) -> Layout:
    centres, outward = _ring(diagram, compact)
    lines: list[Points] = []
    wanted: list[tuple[str, Points]] = []
    for state, centre, out in zip(diagram.states, centres, outward, strict=True):
        if state.start:
            side = -out * np.exp(-0.2j) if compact and len(centres) == 2 else out * np.exp(1.25j)
            lines.append(centre + side * (RADIUS + 0.4 * (1 - ALONG)))
            text = label(with_chance("start", state.start))
            wanted.append((text, _beside(lines[-1][:1], np.array([side]), text)))
    sure = [True] * len(lines) + [arrow.sure for arrow in diagram.arrows]
    linked = {arrow[:2] for arrow in diagram.arrows}
    for source, target, text, _ in diagram.arrows:
        text = label(text, int(np.clip(len(text) / 3 + 8, 17 if compact else 22, 44)), lines=4)
        if source == target:
            lines.append(_loop(centres[source], outward[source]))
            places = _beside(lines[-1][30:31], outward[source : source + 1], text)
        else:
            lines.append(_curve(centres, source, target, (target, source) in linked))
            places = lines[-1][[30, 24, 36, 18, 42, 13, 47, 9]]
        wanted.append((text, places))
    labels = [(text, place) for (text, _), place in zip(wanted, _place_labels(wanted, lines), strict=True)]
    boxes = [(centre, RADIUS * (1 + 1j)) for centre in centres] + [
        (at, _half_size(text)) for text, at in labels
    ]
    points = np.concatenate([[at + sign * half for at, half in boxes for sign in (1, -1)], *lines])
    captions, key = _captions(diagram)
    key_corner = complex(points.real.min(), points.imag.min() - 0.15)
    if key:
        points = np.append(points, key_corner + 2 * _half_size(key).conjugate())
    corner = complex(points.real.min(), points.imag.min()) - PADDING
    size = complex(points.real.max(), points.imag.max()) + PADDING - corner
    return Layout(centres, captions, lines, sure, labels, (key, key_corner), corner, size)


def _ring(diagram: Diagram, compact: bool) -> tuple[Points, Points]:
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
    if compact and count == 2:  # the loops point up, where there is room
        return np.asarray(radius * outward), np.full(2, 1j)
    return radius * ((0.9 if compact else 1.2) * outward.real + 0.9j * outward.imag), outward


def _captions(diagram: Diagram) -> tuple[list[str], str]:
    """The text in each circle, and a key. If a name would be cut, letters stand for the arms."""
    names, own, key = [state.name for state in diagram.states], current_look().labels, []
    captions = [
        own[arm] + literal(name.removeprefix(arm))
        if arm in own and name not in own
        else label(name, NAME_WIDTH)
        for name, arm, _ in diagram.states
    ]
    if any(
        not own.keys() & {name, arm} and text.split() != literal(name).split()
        for (name, arm, _), text in zip(diagram.states, captions, strict=True)
    ):
        arms = dict.fromkeys(state.arm for state in diagram.states)
        letters = dict(zip(arms, ascii_uppercase + ascii_lowercase, strict=False))
        captions = [letters[arm] + name.removeprefix(arm).strip(" #") for name, arm, _ in diagram.states]
        key = [f"{letter}: {label(arm, 56)}" for arm, letter in letters.items()]
    short = dict(zip(names, captions, strict=True))
    key += [f"{' '.join(short[name].split())} {label(f'plays {mix}', 52)}" for name, mix in diagram.mixes]
    return captions, "\n".join(key)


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
