"""Upper bounds on the value of every automaton in a box, low ≤ T ≤ high, with each state's arm fixed.

For any numbers U_w[s], every T in the box has the value

    J(T) = Σ_w prior_w·(U_w[0] + Σ_s D_w[s]·residual_w[s]),  residual = (1−δ)r + δP(T)U − U.

The residuals are linear in T. Only the visits D are not, and interval decision processes give their ranges.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from underlearn.automata.kernel.chain import Chain, dot, fill, follow, new_chain
from underlearn.automata.kernel.compiler import kernel, step
from underlearn.automata.kernel.intervals import Processes, maximise, new_processes
from underlearn.automata.kernel.line import Line, confine, cut_to_line, new_line, out_of_order, span
from underlearn.automata.probabilities import Floats, Indices

# The edges of boxes lie on this grid, on which single precision stores them exactly.
GRID = 2.0**24
EMPTY = -np.inf
ROUNDING = 1e-13
# Worlds that mirror each other cancel exactly, and rounding must not turn that tie into a loss.
TIE = 1e-11
# A box that shrinks below this share of its width is examined again before it is split.
WORTH_REPEATING = 0.85


class Examiner(NamedTuple):
    """The worlds as each state's arm sees them, and work space for one box at a time."""

    prior: Floats  # [world]
    chances: Floats  # [state, payoff, world]
    means: Floats  # [state, world]
    arms: Indices  # [state]
    allowed: NDArray[np.bool_]  # [state, next]: the moves that the automata in question may make
    entered_from: Indices  # [state]: itself, or the only state that leads to it
    line: Line
    heads: int  # how many states are entered from themselves. They come first
    discount: float
    deterministic: bool
    ranges: Processes  # groups of lanes: most value, least value, then each state's most and least visits
    races: Processes  # group u stops at state u
    chain: Chain
    states: Indices  # 0, 1, 2, ...
    plays: Floats  # [state, 1]: ones
    start: Floats  # [state]
    scores: Floats  # [state]
    spot: Floats  # [state]
    most_pull: Floats  # [world]
    least_pull: Floats
    best: Floats  # this and the next three: [state, world]
    worst: Floats
    most_visits: Floats
    least_visits: Floats
    lead: Floats  # [state, other, world]: the most that V[state] − V[other] can be
    low: Floats  # this and the rest: [state, payoff, next]
    high: Floats
    point: Floats
    slope: Floats
    champion: Floats  # the best point seen


def new_examiner(
    prior: Floats,
    chances: Floats,
    means: Floats,
    arms: Indices,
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
    given = (
        prior,
        chances,
        means,
        arms,
        allowed,
        entered_from,
        new_line(order, chances, entered_from),
        heads,
        discount,
        deterministic,
    )
    rule = np.arange(states), np.ones((states, 1)), np.eye(states)[0]
    return Examiner(*given, ranges, races, new_chain(states, worlds), *rule, **space)


@step
def _tighten(work: Examiner) -> float:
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
def _best_in_row(low: Floats, high: Floats, scores: Floats, spot: Floats) -> float:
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
def _find_ranges(work: Examiner) -> None:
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


@step
def _most_ahead(work: Examiner, s: int, w: int) -> float:
    """The most that δP(T)·scores can be in one state and world."""
    total = 0.0
    for y in range(work.low.shape[1]):
        if work.chances[s, y, w] > 0:
            total += work.chances[s, y, w] * _best_in_row(
                work.low[s, y], work.high[s, y], work.scores, work.spot
            )
    return work.discount * total


@step
def _residual_end(work: Examiner, reference: Floats, s: int, w: int, sign: float) -> float:
    """The most (sign 1) or the least (sign −1) that δP(T)U can be in one state and world."""
    for t in range(len(work.scores)):
        work.scores[t] = sign * reference[t, w]
    return sign * _most_ahead(work, s, w)


@step
def _linear_bound(work: Examiner, reference: Floats) -> float:
    """The peak of a plane, constant + Σ slope·T, that lies above J in the box. U is `reference`.

    D·residual ≤ max(D_least·residual, D_most·residual), which lies under its chord.
    """
    states, payoffs, _ = work.low.shape
    bound = dot(work.prior, reference[0])
    for s in range(states):
        for y in range(payoffs):
            fill(work.slope[s, y], 0.0)
        for w in range(len(work.prior)):
            fixed = (1 - work.discount) * work.means[s, w] - reference[s, w]
            gain = max(0.0, fixed + _residual_end(work, reference, s, w, 1.0))
            extra = 0.0
            if gain > 0:
                loss = max(0.0, -fixed - _residual_end(work, reference, s, w, -1.0))
                extra = (work.most_visits[s, w] - work.least_visits[s, w]) * gain / (gain + loss)
                bound += work.prior[w] * extra * loss
            weight = work.prior[w] * (work.least_visits[s, w] + extra)
            bound += weight * fixed
            for y in range(payoffs):
                for t in range(states):
                    work.slope[s, y, t] += weight * work.discount * work.chances[s, y, w] * reference[t, w]
        for y in range(payoffs):
            bound += _best_in_row(work.low[s, y], work.high[s, y], work.slope[s, y], work.spot)
    return bound


@step
def _on_grid(work: Examiner, distance: float) -> float:
    """A distance on the grid that takes in every allowed point within `distance`."""
    return float(np.floor(distance) if work.deterministic else np.ceil(distance * GRID) / GRID)


@step
def _cut_by_plane(work: Examiner, slack: float) -> None:
    """Cut away the parts of the box where the plane lies more than `slack` under its peak."""
    states, payoffs, _ = work.low.shape
    for s in range(states):
        for y in range(payoffs):
            low, high, slope, spot = work.low[s, y], work.high[s, y], work.slope[s, y], work.spot
            _best_in_row(low, high, slope, spot)
            giver, taker = (
                np.inf,
                -np.inf,
            )  # the least slope that can give mass, and the most that can take it
            for t in range(states):
                giver = min(giver, slope[t] if spot[t] > low[t] else np.inf)
                taker = max(taker, slope[t] if spot[t] < high[t] else -np.inf)
            for t in range(states):
                if slope[t] < giver:
                    high[t] = min(high[t], spot[t] + _on_grid(work, slack / (giver - slope[t])))
                if slope[t] > taker:
                    low[t] = max(low[t], spot[t] - _on_grid(work, slack / (slope[t] - taker)))


@step
def _evaluate_point(work: Examiner) -> float:
    """J at the box's centre, or for a deterministic automaton at the corner where the last plane peaks."""
    states, payoffs, _ = work.low.shape
    for s in range(states):
        for y in range(payoffs):
            low, high, point = work.low[s, y], work.high[s, y], work.point[s, y]
            if work.deterministic:
                _best_in_row(low, high, work.slope[s, y], point)
                continue
            spare, width = 1.0, 1e-300
            for t in range(states):
                spare, width = spare - low[t], width + high[t] - low[t]
            for t in range(states):
                point[t] = low[t] + (high[t] - low[t]) * spare / width
    leak = 1 - work.discount
    follow(work.chain, work.chances, work.means, work.states, work.plays, work.point, work.start, leak)
    return dot(work.prior, work.chain.values[0])


@step
def _find_leads(work: Examiner) -> None:
    """Bound V[s] − V[u], which is the discounted sum of r − V[u] from state s until u is first reached."""
    states, worlds = work.best.shape
    for s in range(states):
        for u in range(work.heads):
            for w in range(worlds):
                work.races.rewards[s, u * worlds + w] = (s != u) * (work.means[s, w] - work.worst[u, w])
    error = maximise(work.races, work.low, work.high, work.discount)
    for s in range(work.heads):
        for u in range(work.heads):
            for w in range(worlds):
                lead = work.races.chain.values[s, u * worlds + w] + error
                work.lead[s, u, w] = lead if abs(lead) > ROUNDING else 0.0
    for s in range(work.heads, states):
        head = work.entered_from[s]
        for w in range(worlds):
            for side in range(2):
                sign = 1 - 2 * side
                for t in range(states):
                    work.scores[t] = (
                        0.0 if t >= work.heads else work.lead[head, t, w] if side else work.lead[t, head, w]
                    )
                reach = sign * (1 - work.discount) * work.means[s, w] + _most_ahead(work, s, w)
                work.lead[head if side else s, s if side else head, w] = reach
    for s in range(work.heads, states):
        head = work.entered_from[s]
        for u in range(work.heads, states):
            for w in range(worlds):
                lead = work.lead[s, head, w] + work.lead[head, u, w]
                work.lead[s, u, w] = lead if abs(lead) > ROUNDING * (1 - work.discount) else 0.0


@step
def _pull(work: Examiner, chance: Floats, other: Floats, weight: float) -> tuple[float, float]:
    """The most that Σ_w pull_w·(chance_w − weight·other_w) can be, and its slope in `weight`."""
    total, slope = 0.0, 0.0
    for w in range(len(chance)):
        excess = chance[w] - weight * other[w]
        pull = work.most_pull[w] if excess > TIE * chance[w] else work.least_pull[w]
        term = pull * excess * (abs(excess) > TIE * chance[w])
        total, slope = total + term + TIE * abs(term), slope - pull * other[w]
    return total, slope


@step
def _repels(work: Examiner, chance: Floats, other: Floats) -> bool:
    """Whether Σ pull·chance < 0 follows from Σ pull·other ≤ 0."""
    below, above = 0.0, np.inf
    if _pull(work, chance, other, 0.0)[1] < 0:
        for w in range(len(chance)):
            if below * other[w] < chance[w] < above * other[w]:
                weight = chance[w] / other[w]
                total, slope = _pull(work, chance, other, weight)
                if total < 0:
                    return True
                below, above = (weight, above) if slope < 0 else (below, weight)
    return False


@step
def _is_worse(work: Examiner, s: int, y: int, t: int, u: int) -> bool:
    chance = work.chances[s, y]
    if _pull(work, chance, chance, 0.0)[0] < 0:
        return True
    for r in range(len(work.low)):
        if work.entered_from[r] == work.entered_from[s] and work.allowed[r, t]:
            for z in range(work.low.shape[1]):
                if work.low[r, z, u] > 0 and (r != s or z != y) and _repels(work, chance, work.chances[r, z]):
                    return True
    return False


@step
def _cut_by_gradient(work: Examiner) -> bool:
    """Keep what may hold the best automaton of all. False if nothing does.

    That automaton starts in its best state, and never moves to t where ∂J/∂T[s,y,t] < ∂J/∂T[s,y,u].
    A state that may go unvisited counts as visited a vanishing amount, which only breaks ties. The visits
    to a state with one way in are, in every world, the same share of the visits to the state before.
    """
    _find_leads(work)
    states, payoffs, _ = work.low.shape
    if out_of_order(work.line.order, work.lead):
        return False
    for u in range(1, work.heads):
        if dot(work.prior, work.lead[0, u]) < -ROUNDING:
            return False
    for s in range(states):
        most, least = work.most_visits[work.entered_from[s]], work.least_visits[work.entered_from[s]]
        for t in range(states):
            for u in range(states):
                open_ = False
                for y in range(payoffs):
                    open_ |= work.high[s, y, t] > 0
                if t == u or not open_ or not work.allowed[s, u]:
                    continue
                for w in range(len(most)):
                    ahead, behind = work.lead[t, u, w], work.lead[u, t, w]
                    work.most_pull[w] = (
                        work.prior[w] * ahead * ((most[w] if ahead > 0 else least[w]) + 1e-100)
                    )
                    work.least_pull[w] = (
                        -work.prior[w] * behind * ((most[w] if behind > 0 else least[w]) + 1e-100)
                    )
                for y in range(payoffs):
                    if work.high[s, y, t] > 0 and _is_worse(work, s, y, t, u):
                        work.high[s, y, t] = 0.0
    return True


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
def _cut_by_values(work: Examiner, reference: Floats, cutoff: float) -> float:
    """Bound the box by the plane that U = `reference` gives, and cut away what cannot pass `cutoff`."""
    peak = _linear_bound(work, reference)
    if peak > cutoff:
        _cut_by_plane(work, peak - cutoff)
    return peak


@step
def _examine(work: Examiner, bound: float, cutoff: float, record: float) -> tuple[float, float]:
    """Shrink the box to where J may pass `cutoff`. Returns its bound or EMPTY, and the best value seen.

    Two choices of U serve. Each world's own best values are tight for a wide box. The values at the centre
    leave an error that falls with the square of the width.
    """
    width = _tighten(work)
    while width >= 0:
        _find_ranges(work)
        bound = min(bound, _cut_by_values(work, work.best, cutoff))
        if bound <= cutoff:
            break
        value = _evaluate_point(work)
        if value > record:
            record = value
            for index in range(work.point.size):
                work.champion.flat[index] = work.point.flat[index]
        if not work.deterministic:
            bound = min(bound, _cut_by_values(work, work.chain.values, cutoff))
            if bound <= cutoff or not _cut_by_gradient(work):
                break
        before, width = width, _tighten(work)
        if width >= WORTH_REPEATING * before:
            return bound, record
    return EMPTY, record


@step
def _interchangeable(work: Examiner, t: int, u: int) -> bool:
    """Whether swapping the names of two states leaves the box as it is."""
    states, payoffs, _ = work.low.shape
    if t == 0 or u == 0 or work.arms[t] != work.arms[u] or len(work.line.order):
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
        for index in range(work.low.size):
            work.low.flat[index], work.high.flat[index] = boxes[box, 0, index], boxes[box, 1, index]
        if splits[box] >= 0:
            _halve(work, splits[box], box % 2 == 1)
        bound, record = _examine(work, bounds[box] - settled, cutoff - settled, record)
        bounds[box] = bound + settled
        if bounds[box] > EMPTY:
            splits[box] = _choose_split(work)
            for index in range(work.low.size):
                boxes[box, 0, index], boxes[box, 1, index] = work.low.flat[index], work.high.flat[index]
    return record + settled
