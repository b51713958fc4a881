"""Exact chances of selection, and a draw that has those chances and fills every seat."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underlearn.base.arrays import Array

EVEN_SHARE = 0.5
"""Of the exploring seats, the part that is spread evenly. It keeps estimates of the rejected precise."""
NEAR = 0.5
"""A candidate is nearly chosen within about this many sd of all candidates' predictions."""


def ranked_chances(order: NDArray[np.intp], index: Array, seats: float) -> Array:
    """1 for the first `seats` in this order. Candidates with the same index share their seats equally."""
    chances = np.empty(len(order))
    chances[order] = np.clip(seats - np.arange(len(order)), 0, 1)
    _, tied, counts = np.unique(index, return_inverse=True, return_counts=True)
    return np.asarray((np.bincount(tied, chances) / counts)[tied])


def appeal(index: Array, errors: Array, bar: float, outside: Array) -> Array:
    """Each candidate's claim on an exploring seat: larger for the uncertain and for the nearly chosen.

    It averages 1 over the candidates, when each counts as far as it is `outside` the ordinary seats.
    """
    reach = np.hypot(errors, NEAR * index.std()) + 1e-300
    promise = np.sqrt(errors) * special.ndtr(np.clip((index - bar) / reach, -30, 0)) + 1e-300
    return np.asarray(EVEN_SHARE + (1 - EVEN_SHARE) * promise / np.average(promise, weights=outside))


def with_exploring(chances: Array, claims: Array, seats: float) -> Array:
    """Spread more seats in proportion to the claims, as far as a chance can rise."""
    room, full = 1 - chances, np.zeros(len(chances), bool)
    while (room * ~full).any():
        shares = claims * (seats - room[full].sum()) / (room * claims)[~full].sum()
        if not (over := ~full & (shares >= 1) & (room > 0)).any():
            return np.where(full, 1.0, chances + room * shares)
        full |= over
    return np.ones(len(chances))


def draw(chances: Array, order: NDArray[np.intp], seed: Any) -> NDArray[np.bool_]:
    """Systematic sampling in a shuffled order. It draws as many as the chances add up to."""
    random, chosen = np.random.default_rng(seed), chances >= 1
    open_ = random.permutation(order[(chances[order] > 0) & ~chosen[order]])
    totals = chances[open_].cumsum()
    marks = random.random() + np.arange(round(totals[-1]) if len(totals) else 0)
    chosen[open_[np.minimum(totals.searchsorted(marks), len(totals) - 1)]] = True
    return chosen
