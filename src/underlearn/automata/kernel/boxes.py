"""Shrinking, bounding and halving boxes of automata."""

import numpy as np
from numpy.typing import NDArray

from underlearn.automata.kernel.chain import copy, dot, follow
from underlearn.automata.kernel.compiler import kernel, step
from underlearn.automata.kernel.examiner import (
    EMPTY,
    GRID,
    Examiner,
    best_in_row,
    find_ranges,
    tighten,
)
from underlearn.automata.kernel.gradients import cut_by_gradient
from underlearn.automata.kernel.line import confine, span
from underlearn.automata.kernel.planes import cut_by_values
from underlearn.automata.probabilities import Floats, Indices

# A box that shrinks below this share of its width is examined again before it is split.
WORTH_REPEATING = 0.85


@step
def _evaluate_point(work: Examiner) -> float:
    """J at the box's centre, or for a deterministic automaton at the corner where the last plane peaks."""
    states, payoffs, _ = work.low.shape
    for s in range(states):
        for y in range(payoffs):
            low, high, point = work.low[s, y], work.high[s, y], work.point[s, y]
            if work.deterministic:
                best_in_row(low, high, work.slope[s, y], point)
                continue
            spare, width = 1.0, 0.0
            for t in range(states):
                spare, width = spare - low[t], width + high[t] - low[t]
            share = spare / width if width > 0 else 0.0
            for t in range(states):
                point[t] = low[t] + (high[t] - low[t]) * share
    leak = 1 - work.discount
    follow(work.chain, work.chances, work.means, work.states, work.plays, work.point, work.start, leak)
    return dot(work.prior, work.chain.values[0])


@step
def _stake(work: Examiner, s: int, y: int, t: int, u: int) -> float:
    """Roughly how much J can change for each unit of one row's mass that moves between t and u."""
    values, stake = work.chain.values, 0.0
    for w in range(len(work.prior)):
        if work.deterministic:  # settle first the rows that are surely used
            visits = work.least_visits[s, w] * work.point[s, y, t]
            difference = abs(work.best[t, w] - work.best[u, w]) + 1e-9
        else:
            visits = work.most_visits[s, w]
            difference = max(work.lead[t, u, w], work.lead[u, t, w]) + 2 * abs(values[t, w] - values[u, w])
        stake += work.prior[w] * work.chances[s, y, w] * visits * difference
    return stake


@step
def _choose_split(work: Examiner) -> int:
    """The entry of T whose width does most to loosen the bound, or −1 if the box cannot be split."""
    states, payoffs, _ = work.low.shape
    choice, top = -1, -1.0
    for s in range(states):
        for y in range(payoffs):
            low, high = work.low[s, y], work.high[s, y]
            for t in range(states):
                if high[t] - low[t] < 2 / GRID:
                    continue
                score = 0.0
                for u in range(states):
                    if u != t and high[u] > low[u]:
                        score += _stake(work, s, y, t, u) * min(high[t] - low[t], high[u] - low[u])
                if score > top:
                    choice, top = (s * payoffs + y) * states + t, score
    return choice


@step
def _examine(work: Examiner, bound: float, cutoff: float, record: float) -> tuple[float, float]:
    """Shrink the box to where J may pass `cutoff`. Returns its bound or EMPTY, and the best value seen.

    Two choices of U serve. Each world's own best values are tight for a wide box. The values at the centre
    leave an error that falls with the square of the width.
    """
    width = tighten(work)
    while width >= 0:
        find_ranges(work)
        bound = min(bound, cut_by_values(work, work.best, cutoff))
        if bound <= cutoff:
            break
        value = _evaluate_point(work)
        if value > record:
            record = value
            copy(work.champion.flat, work.point.flat)
        if not work.deterministic:
            bound = min(bound, cut_by_values(work, work.chain.values, cutoff))
            if bound <= cutoff or not cut_by_gradient(work):
                break
        before, width = width, tighten(work)
        if width >= WORTH_REPEATING * before:
            return bound, record
    return EMPTY, record


@step
def _interchangeable(work: Examiner, t: int, u: int) -> bool:
    """Whether swapping the names of two states leaves the box as it is."""
    states, payoffs, _ = work.low.shape
    if t == 0 or u == 0 or work.sorts[t] != work.sorts[u] or len(work.line.order):
        return False
    for s in range(states):
        for y in range(payoffs):
            for n in range(states):
                here = s, y, n
                there = (u if s == t else t if s == u else s), y, (u if n == t else t if n == u else n)
                if work.low[here] != work.low[there] or work.high[here] != work.high[there]:
                    return False
    return True


@step
def _halve(work: Examiner, split: int, upper: bool) -> None:
    """Keep the upper or lower half of one entry's range.

    If t has a double, an automaton that favours the double is, renamed, in the upper half. So the lower
    half caps the double too.
    """
    states, payoffs, _ = work.low.shape
    s, y, t = split // states // payoffs, split // states % payoffs, split % states
    first, last = span(work.line.order, work.high[s, y])
    if last - first > 1:
        pivot = (first + last) // 2
        confine(work.line.order, work.high[s, y], pivot if upper else first, last if upper else pivot)
        return
    middle = np.floor(GRID * (work.low[s, y, t] + work.high[s, y, t]) / 2) / GRID
    if upper:
        work.low[s, y, t] = 1.0 if work.deterministic else middle
        return
    for u in range(states):
        work.spot[u] = u == t or (s != t and s != u and _interchangeable(work, t, u))
    for u in range(states):
        if work.spot[u]:
            work.high[s, y, u] = 0.0 if work.deterministic else middle


@kernel
def examine_halves(
    work: Examiner, boxes: NDArray[np.float32], bounds: Floats, splits: Indices, cutoff: float, settled: float
) -> float:
    """Replace each box, given twice in a row, by its two halves with their bounds and their next splits.

    `boxes` is by [box, low or high, entry]. A box with no split (−1) is examined whole. `settled` is the
    value from worlds left out. Returns the best value met, and leaves its transitions in `champion`.
    """
    record = -np.inf
    for box in range(len(boxes)):
        low, high = boxes[box, 0], boxes[box, 1]
        copy(work.low.flat, low)
        copy(work.high.flat, high)
        if splits[box] >= 0:
            _halve(work, splits[box], box % 2 == 1)
        bound, record = _examine(work, bounds[box] - settled, cutoff - settled, record)
        bounds[box] = bound + settled
        if bounds[box] > EMPTY:
            splits[box] = _choose_split(work)
            copy(low, work.low.flat)
            copy(high, work.high.flat)
    return record + settled
