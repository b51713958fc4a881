"""The built-in rules, written as a user would write one."""

import math
from functools import partial

import numpy as np

from underlearn.market.candidate import Candidate
from underlearn.market.rules.formula import Formula, SoundFormula

INFORMATION_PRICE = 1.5
"""The one fitted constant of `information`. Regret changes little from 1 to 3, and the bill rises with it."""
MAX_PRICE = 1e100
"""Stands in for infinity, which a standard error of zero would turn into NaN."""


def radius(candidate: Candidate, slope: float, floor: float, offset: float, threshold: float) -> float:
    """β = σ·√(slope·log det + floor) + offset. Every named radius has this form."""
    return candidate.noise_sd * math.sqrt(slope * candidate.log_det + floor) + offset


@partial(SoundFormula, prepare=radius, log_odds=True)
def ucb(candidate: Candidate, slope: float, floor: float, offset: float, threshold: float) -> float:
    """β·w."""
    return candidate.prepared * candidate.width


@partial(SoundFormula, prepare=radius, log_odds=True)
def hybrid(candidate: Candidate, slope: float, floor: float, offset: float, threshold: float) -> float:
    """β·w while that exceeds threshold·√(θ̂ᵀΣθ̂)."""
    bonus = candidate.prepared * candidate.width
    return bonus if bonus > threshold * candidate.spread else 0.0


def hires_to_come(candidate: Candidate) -> float:
    """The group's share of the openings after this round."""
    return candidate.share * (candidate.horizon - candidate.round) * candidate.openings


def information_price(candidate: Candidate, strength: float) -> float:
    """The bonus per squared standard error: the share of the group's hires yet to come, over its spread."""
    to_come = hires_to_come(candidate)
    price = INFORMATION_PRICE * to_come / ((to_come + candidate.hires + 1.0) * candidate.spread)
    return price if candidate.spread > 0.0 else MAX_PRICE


@partial(SoundFormula, prepare=information_price, log_odds=True)
def information(candidate: Candidate, strength: float) -> float:
    """What later firms gain from this hire's outcome; `docs/mechanisms.md` derives it.

    It stops at √(2·log(hires to come)) standard errors: a larger mistake is too unlikely to be worth testing.
    """
    plausible = math.sqrt(2.0 * math.log(1.0 + hires_to_come(candidate)))
    return strength * candidate.se * min(candidate.prepared * candidate.se, plausible)


@Formula
def thompson(candidate: Candidate, scale: float) -> float:
    """The firm acts on a draw from the posterior."""
    return scale * (candidate.sampled - candidate.predicted)


@SoundFormula
def flat(candidate: Candidate, amount: float) -> float:
    return amount


@partial(Formula, mandate=True)
def epsilon_greedy(candidate: Candidate, epsilon: float) -> float:
    """ε of the openings, rounded at random, go to the largest draws. The claim's whole part says how many."""
    seats = float(np.ceil(epsilon * candidate.openings - candidate.coin))
    return seats + candidate.draw if seats > 0.0 else 0.0


@partial(Formula, mandate=True)
def quota(candidate: Candidate, share: float) -> float:
    """The whole hires that the group is owed. The margin keeps 0.29 × 100 from rounding down to 28."""
    owed = share * candidate.filled - candidate.hires + 1e-6
    return owed if owed >= 1.0 else 0.0
