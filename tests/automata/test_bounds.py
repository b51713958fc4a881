from itertools import product

import numpy as np
import pytest

from tests.automata.cases import REFERENCE, coins, plain_value, random_problem
from underlearn.automata import bounds, solve
from underlearn.automata.bandit import Bandit
from underlearn.automata.bounds import Allowance, Prover
from underlearn.automata.climbing import Climbs
from underlearn.automata.layouts import labellings
from underlearn.automata.machine import Kind, Machine
from underlearn.automata.search import Search
from underlearn.automata.workers import serially


def unaided_bound(bandit, states, kind, value, work, price=0.0):
    """The bound, or the best value met, when the prover is only told of a value just under `value`.

    So it must keep the box that holds the best automaton, and cannot hide behind a good incumbent.
    """
    told, met = Machine(np.zeros(1), np.zeros(1), value=value - 1e-9), []
    prover = Prover(
        bandit, states, kind, told, lambda machine: met.append(machine.value) or told, 0, serially, price
    )
    return max([prover.bound(np.full(states + 1, 2.0), Allowance(work)), *met])


@pytest.mark.parametrize("seed", range(24))
def test_no_bound_falls_below_a_value_found(seed):
    shape = {"arms": 2 + seed % 2, "payoffs": 2 + seed // 12, "sure": seed % 4 < 2, "mirrored": seed % 3 > 0}
    bandit = Bandit.of(random_problem(seed, (0.5, 0.8, 0.95, 0.999, 0.9)[seed % 5], **shape)).distinct()
    for kind, price in product(Kind, (0, 0.002)):
        search = Search(Climbs(bandit, kind, price, serially), 0, 0.1)
        for states in (2,) if price or kind is Kind.RANDOM_ARMS else (2, 3):
            best = search.grow(2)
            if len(best.arms) > 1 or not price:  # with a price, the prover leaves one state to its caller
                assert unaided_bound(bandit, states, kind, best.value, 2e7, price) >= best.value - 1e-12


@pytest.mark.parametrize("seed", range(3))
def test_the_deterministic_answer_is_the_best_of_all(seed):
    problem = random_problem(seed, 0.9, mirrored=True)
    rows = [np.eye(3)[list(targets)].reshape(3, 2, 3) for targets in product(range(3), repeat=6)]
    best = max(
        plain_value(problem, [0, *arms], [1, 0, 0], moves) for arms in [(0, 1), (1, 1)] for moves in rows
    )
    solution = solve(problem, 3, deterministic=True, effort=0.1)
    assert solution.value == pytest.approx(best, abs=1e-12)
    assert solution.optimal


def test_the_bound_closes_in_little_memory(monkeypatch):
    monkeypatch.setattr(bounds, "MAX_BOX_BYTES", 50_000)
    solution = solve(coins(0.7, 0.9), 3, certify=600, tolerance=0.01)
    assert REFERENCE["negcorr0.7_d0.9"]["best_known"]["3"] - 1e-12 <= solution.upper_bound
    assert solution.optimal


def test_labellings_up_to_symmetry():
    def listed(twins):
        return sorted(tuple(arms) for arms in labellings(np.array(twins), 3))

    assert listed([0, 1]) == [(0, 0, 0), (0, 0, 1), (0, 1, 1), (1, 0, 0), (1, 0, 1), (1, 1, 1)]
    assert listed([0, 0, 0]) == [(0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 2)]
