"""The built-in rules, written as a user would write one."""

import math

from underlearn.market.candidate import Candidate
from underlearn.market.rules import rule


def radius(candidate: Candidate, slope: float, floor: float, offset: float, threshold: float) -> float:
    """β = σ·√(slope·log det + floor) + offset. Every named radius has this form."""
    return candidate.noise_sd * math.sqrt(slope * candidate.log_det + floor) + offset


@rule(prepare=radius)
def ucb(candidate: Candidate, slope: float, floor: float, offset: float, threshold: float) -> float:
    """β·w."""
    return candidate.prepared * candidate.width


@rule(prepare=radius)
def hybrid(candidate: Candidate, slope: float, floor: float, offset: float, threshold: float) -> float:
    """β·w while that exceeds threshold·√(θ̂ᵀΣθ̂)."""
    bonus = candidate.prepared * candidate.width
    return bonus if bonus > threshold * candidate.spread else 0.0


@rule
def thompson(candidate: Candidate, scale: float) -> float:
    """The firm acts on a draw from the posterior."""
    return scale * (candidate.sampled - candidate.predicted)


@rule
def flat(candidate: Candidate, amount: float) -> float:
    return amount


@rule(mandate=True)
def epsilon_greedy(candidate: Candidate, epsilon: float) -> float:
    """With probability ε, the candidate with the largest draw: one at random."""
    return candidate.draw if candidate.coin < epsilon else 0.0


@rule(mandate=True)
def quota(candidate: Candidate, share: float) -> float:
    """The whole hires that the group is owed. The margin keeps 0.29 × 100 from rounding down to 28."""
    owed = share * candidate.round - candidate.hires + 1e-6
    return owed if owed >= 1.0 else 0.0
