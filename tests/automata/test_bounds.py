from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from tests.automata.cases import REFERENCE, coins, every_three_state_rule, random_problem
from underlearn.automata import Problem, bounds, solve
from underlearn.automata.bandit import Bandit
from underlearn.automata.bounds import Allowance, Prover
from underlearn.automata.climbing import Climbs
from underlearn.automata.layouts import labellings
from underlearn.automata.machine import Kind, Machine
from underlearn.automata.pairs import bound_by_pairs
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


@pytest.mark.parametrize("seed", range(18))
def test_the_line_of_two_worlds_keeps_the_best_automaton(seed):
    """Sure payoffs give infinite odds, and a world in which the arms are equal must be passed over."""
    shape = {"arms": 2 + seed % 2, "payoffs": 2 + seed % 3 // 2, "mirrored": True, "worlds": 1}
    bandit = Bandit.of(random_problem(seed, (0.8, 0.95, 0.9)[seed % 3], **shape))
    random = np.random.default_rng(seed)
    chances = random.dirichlet(np.full(bandit.payoff_count, 2), (3, bandit.arm_count))
    chances[seed % 2, 0, 0] *= seed % 4 > 0
    chances[1, 1] = chances[0, 1] if seed % 5 == 0 else chances[1, 1]
    chances /= chances.sum(axis=2, keepdims=True)
    means = np.array([[0.7, 0.3, 0.55], [0.2, 0.8, 0.5], [0.4] * 3])[:, : bandit.arm_count]
    bandit = replace(bandit, prior=random.dirichlet([9] * 3), chances=chances, means=means, signalled=True)
    for kind, largest in ((Kind.FIXED_ARMS, 4 - seed % 2), (Kind.RANDOM_ARMS, 2)):
        search = Search(Climbs(bandit, kind, 0, serially), 0, 0.1)
        for states in range(2, largest + 1):
            value = search.grow(2).value
            assert value - 1e-12 <= unaided_bound(bandit, states, kind, value, 1e8) < 2


@pytest.mark.parametrize("name", ["negcorr0.7_d0.9", "safe_risky_d0.95"])
def test_four_states_are_certified_where_two_worlds_matter(name):
    solution = solve(Problem(**REFERENCE[name]["problem"]), 4, effort=0.1, certify=600)
    assert solution.optimal
    assert solution.value == pytest.approx(REFERENCE[name]["best_known"]["4"], abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_deterministic_answer_is_the_best_of_all(seed):
    problem = random_problem(seed, 0.9, mirrored=True)
    best = every_three_state_rule(problem)[0].max()
    solution = solve(problem, 3, deterministic=True, effort=0.1)
    assert solution.value == pytest.approx(best, abs=1e-12)
    assert solution.optimal


def test_pairs_of_worlds_halve_the_gap_to_bayes():
    case = REFERENCE["indep3_d0.9"]
    search = Search(Climbs(Bandit.of(Problem(**case["problem"])), Kind.FIXED_ARMS, 0, serially), 0, 0.05)
    best, known, bayes = [search.grow(2) for _ in range(3)][-1], case["best_known"]["4"], case["bayes_value"]
    assert known < bound_by_pairs(search.climbs, 4, best, bayes, 600, lambda _: None) < (known + bayes) / 2


@pytest.mark.parametrize("seed", range(4))
def test_pairs_of_worlds_bound_an_uneven_prior(seed):
    bandit = Bandit.of(random_problem(seed, 0.9, worlds=2, arms=2 + seed % 2, mirrored=True))
    search = Search(
        Climbs(replace(bandit, prior=np.array([0.1, 0.2, 0.3, 0.4])), Kind.FIXED_ARMS, 0, serially), 0, 0.1
    )
    single, best = search.best_single_state(), search.grow(2)
    assert best.value <= bound_by_pairs(search.climbs, 2, single, 2.0, 600, lambda _: None) < 1


def test_the_bound_closes_in_little_memory(monkeypatch):
    monkeypatch.setattr(bounds, "MAX_BOX_BYTES", 50_000)
    solution = solve(coins(0.7, 0.9), 3, certify=600, tolerance=0.01)
    assert REFERENCE["negcorr0.7_d0.9"]["best_known"]["3"] - 1e-12 <= solution.upper_bound
    assert solution.optimal


@pytest.mark.parametrize("states", [2, 3])
def test_the_bound_finds_the_best_automaton_by_itself(states):
    """Its boxes have rows of no width, whose centre must not come out as 0/0."""
    climbs = Climbs(Bandit.of(coins(0.7, 0.9)), Kind.FIXED_ARMS, 0, serially)
    single = Search(climbs, 0, 1).best_single_state()
    prover = Prover(climbs.bandit, states, climbs.kind, single, climbs.adopted, 1e-6, serially)
    prover.bound(np.ones(states + 1), Allowance(1e9))
    assert prover.best.value == pytest.approx(
        REFERENCE["negcorr0.7_d0.9"]["best_known"][str(states)], abs=1e-6
    )


@pytest.mark.parametrize("seed", range(4))
def test_three_interchangeable_arms_keep_the_best_automaton(seed):
    arm = {"types": np.random.default_rng(seed).dirichlet([0.3] * 3, 2)}
    bandit = Bandit.of(Problem(discount=0.9, payoffs=[0, 0.5, 1], arms=dict.fromkeys("ABC", arm)))
    for kind in (Kind.DETERMINISTIC, Kind.FIXED_ARMS):
        search = Search(Climbs(bandit, kind, 0, serially), 0, 0.1)
        value = [search.grow(2).value for _ in range(2)][-1]
        assert unaided_bound(bandit, 3, kind, value, 3e8) >= value - 1e-12


def test_labellings_up_to_symmetry():
    def listed(twins):
        return sorted(tuple(arms) for arms in labellings(np.array(twins), 3))

    assert listed([0, 1]) == [(0, 0, 0), (0, 0, 1), (0, 1, 1), (1, 0, 0), (1, 0, 1), (1, 1, 1)]
    assert listed([0, 0, 0]) == [(0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 2)]
