"""Cutting the moves that the best automaton cannot make, because another has a better gradient."""

import numpy as np

from underlearn.automata.kernel.chain import dot
from underlearn.automata.kernel.compiler import step
from underlearn.automata.kernel.examiner import (
    Examiner,
    best_in_row,
    most_ahead,
)
from underlearn.automata.kernel.intervals import maximise
from underlearn.automata.kernel.line import out_of_order
from underlearn.automata.probabilities import Floats

ROUNDING = 1e-13
# Worlds that mirror each other cancel exactly, and rounding must not turn that tie into a loss.
TIE = 1e-11


@step
def _race(work: Examiner) -> None:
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


@step
def _most_by_arm(work: Examiner, s: int, w: int, pay: float, leaving: float) -> float:
    """In state s of two, the most of `pay` times the mean pay, plus `leaving` times the chance to leave."""
    edge = work.high if leaving > 0 else work.low
    for n in range(2, len(work.scores)):
        work.scores[n] = pay * work.means[n, w]
        for y in range(edge.shape[1]):
            work.scores[n] += leaving * work.chances[n, y, w] * edge[n, y, 1 - s]
    return best_in_row(work.low[s, 0], work.high[s, 0], work.scores, work.spot)


@step
def _compare_two(work: Examiner) -> None:
    """The same for two states with random arms, and far tighter where one is seldom left.

    With γ for half a round's discount, V[s] − V[u] = γ(1−γ)(r[s] − r[u]) / (1 − γ² + γ²(P[s,u] + P[u,s])).
    """
    half = work.discount
    for s in range(2):
        for w in range(len(work.prior)):
            more = _most_by_arm(work, s, w, 1.0, 0.0) + _most_by_arm(work, 1 - s, w, -1.0, 0.0)
            side = -1.0 if more > 0 else 1.0
            mixing = side * (_most_by_arm(work, 0, w, 0.0, side) + _most_by_arm(work, 1, w, 0.0, side))
            lead = half * (1 - half) * more / ((1 - half) * (1 + half) + half * half * mixing)
            work.lead[s, 1 - s, w] = lead if abs(more) > ROUNDING else 0.0


@step
def _compare_arms(work: Examiner) -> None:
    """Bound V[s] − V[u] for two arms of one state. The lead of each over that state is kept on the way.

    Those are off by a constant, which cancels.
    """
    states, worlds = work.best.shape
    for s in range(work.heads, states):
        head = work.entered_from[s]
        for w in range(worlds):
            pay = (1 - work.discount) * work.means[s, w]
            for t in range(work.heads):
                work.scores[t] = work.lead[t, head, w]
            work.lead[s, head, w] = most_ahead(work, s, w) + pay
            for t in range(work.heads):
                work.scores[t] = work.lead[head, t, w]
            work.lead[head, s, w] = most_ahead(work, s, w) - pay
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
    """Whether row (s,y) surely does worse by t than by u, alone or given that a row of its state uses u."""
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
def cut_by_gradient(work: Examiner) -> bool:
    """Keep what may hold the best automaton of all. False if nothing does.

    That automaton starts in its best state, and never moves to t where ∂J/∂T[s,y,t] < ∂J/∂T[s,y,u].
    A state that may go unvisited counts as visited a vanishing amount, which only breaks ties. The visits
    to a state with one way in are, in every world, the same share of the visits to the state before.
    """
    states, payoffs, _ = work.low.shape
    if work.heads == 2 and states > 2:
        _compare_two(work)
    else:
        _race(work)
    _compare_arms(work)
    if out_of_order(work.line.order, work.lead):
        return False
    for u in range(1, work.heads):
        if dot(work.prior, work.lead[0, u]) < -ROUNDING:
            return False
    for s in range(states):
        most, least = work.most_visits[work.entered_from[s]], work.least_visits[work.entered_from[s]]
        for t in range(states):
            for u in range(states):
                is_used = False
                for y in range(payoffs):
                    is_used |= work.high[s, y, t] > 0
                if t == u or not is_used or not work.allowed[s, u]:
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
