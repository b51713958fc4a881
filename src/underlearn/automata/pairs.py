"""A bound for many worlds from problems of two, which close far sooner.

Write the prior as a mix of priors on two worlds each. A designer who is told which pair holds the true world
can only do better, so the same mix of the pairs' bounds is a bound. A linear program picks the mix.
"""

import time
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import linprog

from underlearn.automata.bandit import Bandit
from underlearn.automata.bounds import Allowance, Prover
from underlearn.automata.climbing import Climbs
from underlearn.automata.machine import Machine
from underlearn.automata.probabilities import Floats, normalised
from underlearn.automata.search import Search
from underlearn.base.progress import Progress

MAX_WORLDS, MAX_STATES = 40, 6
EFFORT = 0.02  # of the search on a pair. Its bound finds whatever that misses
WORTHWHILE = 0.9  # the most of the gap that may remain
TOLERANCE = 0.01  # as a share of the gap


def bound_by_pairs(
    climbs: Climbs, states: int, best: Machine, ceiling: float, seconds: float, tick: Progress
) -> float:
    """A bound of at most `ceiling`, within about `seconds`. `tick` is called between the steps."""
    bandit, began, gap = climbs.bandit, time.monotonic(), ceiling - best.value
    if (
        len(bandit.prior) > MAX_WORLDS
        or states > MAX_STATES
        or np.count_nonzero(np.ptp(bandit.means, axis=1)) <= 2
    ):
        return ceiling
    priors = _priors(bandit)
    is_pair = np.count_nonzero(priors, axis=1) > 1
    # A prior is worth at least what any machine met so far earns on it. It is searched once the mix wants it.
    worth = np.maximum((priors @ bandit.means).max(axis=1), priors @ climbs.world_values(best))
    found: dict[int, tuple[Search, Machine]] = {}
    while True:
        known = ~is_pair | np.isin(np.arange(len(priors)), list(found))
        offered = known | (time.monotonic() - began < seconds / 3)
        mix = np.zeros(len(priors))
        mix[offered] = linprog(worth[offered], A_eq=priors[offered].T, b_eq=bandit.prior).x
        if mix @ worth > best.value + WORTHWHILE * gap:
            return ceiling
        if known[mix > 0].all():
            break
        wanted = int(np.argmax(mix * ~known))
        found[wanted] = _searched(climbs, priors[wanted], states)
        worth = np.maximum(worth, priors @ climbs.world_values(found[wanted][1]))
        tick(0.0)
    bounds, used = priors @ bandit.means.max(axis=1), np.flatnonzero(is_pair & (mix > 0))
    for done, pair in enumerate(used.tolist()):
        search, machine = found[pair]
        share = (began + seconds - time.monotonic()) / (len(used) - done)
        prover = Prover(
            search.bandit, states, climbs.kind, machine, search.polished, TOLERANCE * gap, climbs.spread
        )
        bounds[pair] = prover.bound(np.full(states + 1, bounds[pair]), Allowance(0, max(0, share), tick))
    # The program meets the prior only to its own tolerance. What it leaves out is worth at most 1.
    mix = np.maximum(mix, 0)
    return min(ceiling, float(mix @ bounds + np.maximum(bandit.prior - mix @ priors, 0).sum()))


def _priors(bandit: Bandit) -> Floats:
    """Each world alone, and each pair with different best arms at even odds and at those of the prior."""
    alone, best_arms = np.eye(len(bandit.prior)), bandit.means.argmax(axis=1)
    pairs = [
        (alone[one] + alone[other]) * odds
        for one, other in combinations(np.flatnonzero(np.ptp(bandit.means, axis=1)), 2)
        if best_arms[one] != best_arms[other]
        for odds in (1, bandit.prior)
    ]
    return np.unique(normalised([*alone, *pairs]), axis=0)


def _searched(climbs: Climbs, prior: Floats, states: int) -> tuple[Search, Machine]:
    pair = replace(climbs.bandit, prior=prior).distinct()
    search = Search(Climbs(pair, climbs.kind, 0.0, climbs.spread), 0, EFFORT)
    machines = [search.best_single_state(), *(search.grow(np.inf) for _ in range(1, states))]
    return search, max(machines, key=lambda machine: machine.value)
