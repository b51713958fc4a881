"""Planes that lie above the value of every automaton in a box.

For any numbers U_w[s], every T in the box has the value

    J(T) = Σ_w prior_w·(U_w[0] + Σ_s D_w[s]·residual_w[s]),  residual = (1−δ)r + δP(T)U − U.

The residuals are linear in T. Only the visits D are not, and interval decision processes give their ranges.
"""

import numpy as np

from underlearn.automata.kernel.chain import dot, fill
from underlearn.automata.kernel.compiler import step
from underlearn.automata.kernel.examiner import (
    GRID,
    Examiner,
    best_in_row,
    most_ahead,
)
from underlearn.automata.probabilities import Floats


@step
def _residual_end(work: Examiner, reference: Floats, s: int, w: int, sign: float) -> float:
    """The most (sign 1) or the least (sign −1) that δP(T)U can be in one state and world."""
    for t in range(len(work.scores)):
        work.scores[t] = sign * reference[t, w]
    return sign * most_ahead(work, s, w)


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
            bound += best_in_row(work.low[s, y], work.high[s, y], work.slope[s, y], work.spot)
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
            best_in_row(low, high, slope, spot)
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
def cut_by_values(work: Examiner, reference: Floats, cutoff: float) -> float:
    """Bound the box by the plane that U = `reference` gives, and cut away what cannot pass `cutoff`."""
    peak = _linear_bound(work, reference)
    if peak > cutoff:
        _cut_by_plane(work, peak - cutoff)
    return peak
