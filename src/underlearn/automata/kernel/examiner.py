"""One box of automata, low ≤ T ≤ high, with each state's arm fixed, and the ranges that hold in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.automata.kernel.chain import Chain, new_chain
from underlearn.automata.kernel.compiler import step
from underlearn.automata.kernel.intervals import Processes, maximise, new_processes
from underlearn.automata.kernel.line import Line, cut_to_line, new_line
from underlearn.automata.kernel.views import Flags2, Floats1, Floats2, Floats3, Indices1
from underlearn.automata.probabilities import Floats, Indices
from underlearn.base.structs import Struct

# The edges of boxes lie on this grid, on which single precision stores them exactly.
GRID = 2.0**24
EMPTY = -np.inf


class Examiner(Struct):
    """The worlds as each state's arm sees them, and work space for one box at a time."""

    prior: Floats1  # [world]
    chances: Floats3  # [state, payoff, world]
    means: Floats2  # [state, world]
    sorts: Indices1  # [state]: equal for states that may swap names
    allowed: Flags2  # [state, next]: the moves that the automata in question may make
    entered_from: Indices1  # [state]: itself, or the only state that leads to it
    line: Line
    heads: int  # how many states are entered from themselves. They come first
    discount: float
    deterministic: bool
    ranges: Processes  # groups of lanes: most value, least value, then each state's most and least visits
    races: Processes  # group u stops at state u
    chain: Chain
    states: Indices1  # 0, 1, 2, ...
    plays: Floats2  # [state, 1]: ones
    start: Floats1  # [state]
    scores: Floats1  # [state]
    spot: Floats1  # [state]
    most_pull: Floats1  # [world]: this and the next bound prior·D[s]·(V[t] − V[u]) for one s, t and u
    least_pull: Floats1
    best: Floats2  # this and the next three: [state, world]
    worst: Floats2
    most_visits: Floats2
    least_visits: Floats2
    lead: Floats3  # [state, other, world]: the most that V[state] − V[other] can be
    low: Floats3  # this and the rest: [state, payoff, next]
    high: Floats3
    point: Floats3
    slope: Floats3
    champion: Floats3  # the best point seen


def new_examiner(
    prior: Floats,
    chances: Floats,
    means: Floats,
    sorts: Indices,
    allowed: NDArray[np.bool_],
    entered_from: Indices,
    order: Indices,
    discount: float,
    deterministic: bool,
) -> Examiner:
    """The arguments are the first fields of `Examiner`."""
    states, payoffs, worlds = chances.shape
    heads = entered_from.max() + 1
    at_state = np.broadcast_to(np.eye(states, heads)[:, :, None], (states, heads, worlds))
    rewards = np.concatenate([means[:, None], -means[:, None], at_state, -at_state], axis=1)
    ranges = new_processes(np.repeat(chances[:, :, None], rewards.shape[1], axis=2), rewards)
    races = new_processes(chances[:, :, None] * (1 - at_state[:, None]), 0 * at_state)
    shapes = {
        "scores spot": (states,),
        "most_pull least_pull": (worlds,),
        "best worst most_visits least_visits": (states, worlds),
        "lead": (states, states, worlds),
        "low high point slope champion": (states, payoffs, states),
    }
    space: dict[str, Any] = {
        name: np.zeros(shape) for names, shape in shapes.items() for name in names.split()
    }
    return Examiner(
        prior=prior,
        chances=chances,
        means=means,
        sorts=sorts,
        allowed=allowed,
        entered_from=entered_from,
        line=new_line(order, chances, entered_from),
        heads=heads,
        discount=discount,
        deterministic=deterministic,
        ranges=ranges,
        races=races,
        chain=new_chain(states, worlds),
        states=np.arange(states),
        plays=np.ones((states, 1)),
        start=np.eye(states)[0],
        **space,
    )


@step
def tighten(work: Examiner) -> float:
    """Cut the box to rows that sum to 1. Returns its total width, or EMPTY."""
    states, payoffs, _ = work.low.shape
    width = 0.0
    if len(work.line.order):
        cut_to_line(work.line, work.low, work.high)
    for s in range(states):
        for y in range(payoffs):
            low, high, spare, excess = work.low[s, y], work.high[s, y], 1.0, -1.0
            for t in range(states):
                spare, excess = spare - low[t], excess + high[t]
            for t in range(states):
                low[t], high[t] = max(low[t], high[t] - excess), min(high[t], low[t] + spare)
                if low[t] > high[t]:
                    return EMPTY
                width += high[t] - low[t]
    return width


@step
def best_in_row(low: Floats, high: Floats, scores: Floats, spot: Floats) -> float:
    """The largest Σ scores·row over one row of the box. The row that gives it is left in `spot`."""
    spare, total = 1.0, 0.0
    for t in range(len(low)):
        spare -= low[t]
    for t in range(len(low)):
        room = spare
        for u in range(len(low) if high[t] > low[t] else 0):
            ahead = (scores[u] > scores[t]) | ((scores[u] == scores[t]) & (u < t))
            room -= ahead * (high[u] - low[u])
        spot[t] = low[t] + min(max(room, 0.0), high[t] - low[t])
        total += spot[t] * scores[t]
    return total


@step
def most_ahead(work: Examiner, s: int, w: int) -> float:
    """The most that δP(T)·scores can be in one state and world."""
    total = 0.0
    for y in range(work.low.shape[1]):
        if work.chances[s, y, w] > 0:
            total += work.chances[s, y, w] * best_in_row(
                work.low[s, y], work.high[s, y], work.scores, work.spot
            )
    return work.discount * total


@step
def find_ranges(work: Examiner) -> None:
    """The range of each state's value and visits in each world, if the world could choose T by itself."""
    error = maximise(work.ranges, work.low, work.high, work.discount)
    values, horizon = work.ranges.chain.values, 1 / (1 - work.discount)
    states, worlds = work.best.shape
    for s in range(states):
        for w in range(worlds):
            work.best[s, w] = values[s, w] + error
            work.worst[s, w] = -values[s, worlds + w] - error
            head = work.entered_from[s]
            most = horizon * (values[0, (2 + head) * worlds + w] + error)
            least = horizon * max(0.0, -values[0, (2 + work.heads + head) * worlds + w] - error)
            if head != s:
                most *= work.discount * work.high[head, 0, s]
                least *= work.discount * work.low[head, 0, s]
            work.most_visits[s, w], work.least_visits[s, w] = most, least
