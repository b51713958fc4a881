"""Cuts for a problem with two worlds that matter, in which a best automaton's states lie on a line.

Take a best automaton with as few states as can be, and plot each state's value in one world against that in
the other. The states are the corners of a concave curve, or else a mix of its neighbours could replace one.
A row of T picks the point of the curve that suits the odds with which the row is used. So it mixes at most
two neighbours, and a row with higher odds on the first world never goes further along than one with lower.
"""

import numpy as np

from underlearn.automata.kernel.compiler import step
from underlearn.automata.kernel.views import Indices1, Indices2
from underlearn.automata.probabilities import Floats, Indices
from underlearn.base.structs import Struct

# Likelihood ratios closer than this are taken to be equal.
SAME_ODDS = 1e-9


class Line(Struct):
    """Rows are counted by [state, payoff]. With no `order`, there is no line."""

    order: Indices1  # the states, from the best for the first world to the best for the second
    pairs: Indices2  # [pair, 3]: a row, another, and by how many places the first may pass the second
    spans: Indices2  # [row, 2]: the least that a row's last place can be, and the most that its first can be


def favour(chances: Floats, others: Floats) -> Indices:
    """1 where `chances` favour the first world more than `others` do, −1 where less, and else 0.

    The last axis of each is the two worlds.
    """
    one, other = chances[..., 0] * others[..., 1], chances[..., 1] * others[..., 0]
    return np.asarray((one > other * (1 + SAME_ODDS)).astype(np.int64) - (other > one * (1 + SAME_ODDS)))


def new_line(order: Indices, chances: Floats, heads: Indices) -> Line:
    """`chances` is by [state, payoff, world], and `heads` gives the state on the line that each belongs to.

    The odds of a state fall along the line, because each state gathers the rows of one range of odds.
    """
    states, payoffs, _ = chances.shape
    pairs = np.zeros((0, 3), np.int64)
    if len(order):
        plays = (np.arange(states) >= len(order)) | (states == len(order))
        rows = np.flatnonzero(chances.any(axis=2) & plays[:, None])
        odds, place = chances.reshape(-1, 2)[rows], np.argsort(order)[heads[rows // payoffs]]
        more = favour(odds[:, None], odds)
        first, second = np.nonzero((more >= 0) & (place[:, None] <= place) & (rows[:, None] != rows))
        pairs = np.column_stack([rows[first], rows[second], 1 - more[first, second]])
    return Line(order=order, pairs=pairs, spans=np.zeros((states * payoffs, 2), np.int64))


@step
def span(order: Indices, edge: Floats) -> tuple[int, int]:
    """The first and last place at which one edge of a row is above 0."""
    first, last = len(order), -1
    for place in range(len(order)):
        if edge[order[place]] > 0:
            first, last = min(first, place), place
    return first, last


@step
def confine(order: Indices, high: Floats, first: int, last: int) -> None:
    """Keep a row within these places."""
    for place in range(len(order)):
        if not first <= place <= last:
            high[order[place]] = 0.0


@step
def cut_to_line(line: Line, low: Floats, high: Floats) -> None:
    """Keep each row to neighbours, and the rows in their order."""
    order, spans, payoffs = line.order, line.spans, low.shape[1]
    for row in range(len(spans)):
        s, y = row // payoffs, row % payoffs
        first_sure, last_sure = span(order, low[s, y])
        confine(order, high[s, y], last_sure - 1, first_sure + 1)
        first, last = span(order, high[s, y])
        spans[row, 0], spans[row, 1] = max(first, last_sure), min(last, first_sure)
    for pair in range(len(line.pairs)):
        one, other, slack = line.pairs[pair, 0], line.pairs[pair, 1], line.pairs[pair, 2]
        confine(order, high[one // payoffs, one % payoffs], 0, spans[other, 1] + slack)
        confine(order, high[other // payoffs, other % payoffs], spans[one, 0] - slack, len(order))


@step
def out_of_order(order: Indices, lead: Floats) -> bool:
    """Whether `lead`, the most by which V[state] passes V[other] in each world, contradicts the line."""
    for place in range(len(order)):
        for later in range(place + 1, len(order)):
            if lead[order[place], order[later], 0] < 0 or lead[order[later], order[place], 1] < 0:
                return True
    return False
