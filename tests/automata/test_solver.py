import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.automata.cases import (
    REFERENCE,
    coins,
    paper,
    paper_truth,
    plain_learner,
    plain_value,
    random_problem,
)
from underlearn import InputError
from underlearn.automata import Problem, frontier, solve


@pytest.mark.parametrize("x", [0.1, 0.4, 0.5, 0.52, 0.6, 0.9])
@pytest.mark.parametrize("discount", [0.02, 0.3, 0.6, 0.85, 0.99, 0.9999])
def test_the_papers_closed_forms(x, discount):
    p, settled, bayes, value = paper_truth(x, discount)
    myopic = bayes if x < 0.5 else settled  # below 1/2, the untried arm has the higher mean
    curve = frontier(paper(x, discount), 3)
    two = curve[2]
    assert (two.value, two.bayes_value, two.myopic_value) == approx((value, bayes, myopic), abs=1e-12)
    assert two.automaton.arms == ("A", "B")
    assert two.automaton.transitions[0][1][1] == approx(p, abs=1e-6)
    assert two.optimal
    assert curve.fewest_states == (3 if p else 2, True)
    assert curve[3].value == approx(bayes, abs=1e-12)


@pytest.mark.parametrize("name", REFERENCE)
def test_reference_values(name):
    case = REFERENCE[name]
    problem = Problem(**case["problem"])
    curve = frontier(problem, 8, seed=len(name))
    assert curve.yardsticks.bayes.value == approx(case["bayes_value"], abs=1e-7)
    for size, known in case["best_known"].items():
        solution = curve[int(size)]
        assert known - 1e-7 <= solution.value <= solution.upper_bound <= case["bayes_value"] + 1e-7
        assert solution.automaton.states <= int(size)
    assert curve[2].optimal
    assert curve[3].optimal


@pytest.mark.parametrize("name", REFERENCE)
def test_reference_deterministic_optima(name):
    case = REFERENCE[name]
    curve = frontier(
        Problem(**case["problem"]), int(max(case["best_deterministic"])), deterministic=True, effort=0.5
    )
    for size, known in case["best_deterministic"].items():
        solution = curve[int(size)]
        assert solution.value == approx(known, abs=1e-9)
        assert solution.optimal
        assert solution.automaton.deterministic
        assert solution.upper_bound >= case["best_known"][size] - 1e-12


@pytest.mark.parametrize(("q", "discount"), [(0.6, 0.5), (0.7, 0.9), (0.95, 0.999)])
def test_two_states_win_stay_lose_shift(q, discount):
    solution = solve(coins(q, discount), 2)
    assert solution.value == approx((1 - discount) / 2 + discount * (q**2 + (1 - q) ** 2), abs=1e-12)
    assert solution.automaton.transitions == (((0, 1), (1, 0)), ((1, 0), (0, 1)))


@pytest.mark.parametrize("states", [2, 3, 4, 5])
def test_cover_and_hellmans_limit(states):
    odds = (0.7 / 0.3) ** (states - 1)
    share = solve(coins(0.7, 1 - 1e-8), states, effort=0.3).evaluation.best_arm_share
    assert odds / (1 + odds) - 1e-3 < share <= odds / (1 + odds) + 1e-12


def test_threads_do_not_change_the_answer():
    problem = random_problem(5, worlds=30, arms=3)
    assert (
        solve(problem, 3, threads=1, effort=0.2).to_json()
        == solve(problem, 3, threads=2, effort=0.2).to_json()
    )


def test_the_unit_of_payoffs_does_not_matter():
    payoffs = [-5e6, 1e6, 5e6]
    scaled = solve(Problem(discount=0.9, payoffs=payoffs, arms={arm: {"pays": payoffs} for arm in "AB"}), 2)
    assert scaled.value == approx(-5e6 + 1e7 * paper_truth(0.6, 0.9)[3])
    assert scaled.optimal


@pytest.mark.parametrize(
    ("payoffs", "arms", "value"),
    [
        ([3], {"A": {"pays": 3}}, 3),
        ([0, 1], {"A": {"beta": [1, 3]}}, 0.25),
        ([0, 1], {"A": {"success": 0.2}, "B": {"success": 1 / 3}}, 1 / 3),
    ],
)
def test_nothing_to_learn_needs_one_state(payoffs, arms, value):
    curve = frontier(Problem(discount=0.9, payoffs=payoffs, arms=arms), 3)
    assert curve.fewest_states == (1, True)
    assert (curve[3].value, curve[3].upper_bound, curve[3].myopic_value) == approx([value] * 3, abs=1e-12)


def test_an_open_gap_is_not_called_optimal():
    solution = solve(coins(0.7, 0.9), 6, effort=0.1)
    assert not solution.optimal
    assert solution.upper_bound == approx(solution.bayes_value)


def test_certify_tightens_the_bound():
    loose, tight = (solve(coins(0.7, 0.9), 3, effort=0.01, certify=seconds) for seconds in (0, 600))
    assert not loose.optimal
    assert tight.optimal


def test_best_size_turns_on_the_papers_loss():
    _, _, bayes, two = paper_truth(0.6, 0.9)
    sizes = [
        frontier(paper(0.6, 0.9), 4, state_cost=(bayes - two) * share).best_size for share in (0.99, 1.01)
    ]
    assert sizes == [(3, True), (2, True)]
    assert frontier(paper(0.6, 0.9), 4, epsilon=0.02).fewest_states_within_epsilon == (2, True)


@pytest.mark.parametrize(
    "options", [{"states": 0}, {"states": 65}, {"states": 2, "certify": np.nan}, {"states": 2, "seed": -1}]
)
def test_bad_options(options):
    with pytest.raises(InputError, match=list(options)[-1]):
        solve(coins(0.7, 0.9), **options)


def test_too_many_states_for_the_worlds_are_refused():
    problem = Problem(
        discount=0.9, payoffs=[0, 1], arms={arm: {"beta": [1, 1], "nodes": 200} for arm in "AB"}
    )
    with pytest.raises(InputError, match="too many to search with 40,000 worlds"):
        solve(problem, 64)


@pytest.mark.parametrize("seed", range(16))
def test_degenerate_problems_agree_with_plain_recursion(seed):
    """One world, arm or payoff, equal arms, impossible worlds, unsorted huge payoffs and tiny discounts."""
    random = np.random.default_rng(seed)
    worlds, arms, payoffs = random.choice([1, 2, 2, 3], 3)
    chances = random.dirichlet(np.full(payoffs, random.choice([0.01, 1])), (worlds + 1, arms))
    chances[:, 0] = chances[:, seed % arms]
    prior, unit = [0, *random.dirichlet(np.ones(worlds))], random.choice([1e-300, 1, 1e99])
    problem = Problem(
        discount=random.choice([5e-324, 1e-9, 0.05, 0.05]),
        payoffs=unit * np.array([2, -3, 0.5])[:payoffs],
        worlds=[
            {"prior": p, "arms": dict(zip("ABC", c, strict=False))}
            for p, c in zip(prior, chances, strict=True)
        ],
    )
    best = solve(problem, 2, effort=0.05)
    truths = [plain_learner(problem, 6, myopic) for myopic in (False, True)]
    assert [best.bayes_value, best.myopic_value] == approx(truths, abs=1e-6 * unit)
    assert best.value == approx(plain_value(problem, *best.automaton.tabulate(problem)), abs=1e-12 * unit)
    assert best.value <= best.upper_bound <= truths[0] + 1e-6 * unit


def test_a_narrow_peak_above_a_plateau_is_found():
    """Up to four states find nothing better than always playing A, which is worth 0.378."""
    arms = {"A": {"success": [0.482, 0.274]}, "B": {"success": [0.381, 0.228]}, "C": {"pays": 0.3}}
    problem = Problem(discount=0.9, payoffs=[0, 0.3, 1], arms=arms)
    automaton = solve(problem, 5, seed=1).automaton
    assert plain_value(problem, *automaton.tabulate(problem)) > 0.3782587


@pytest.mark.parametrize("seed", range(3))
def test_every_seed_finds_an_experiment_that_barely_pays(seed):
    """Only a slow ladder of three B states, up to a trial of A, does better than B alone."""
    arms = {"A": {"success": [0.24375, 0.28251]}, "B": {"success": [0.45523, 0.20788, 0.37879]}}
    problem = Problem(discount=0.9, payoffs=[0, 1], arms=arms)
    automaton = solve(problem, 4, seed=seed, effort=0.15).automaton
    assert plain_value(problem, *automaton.tabulate(problem)) > np.mean(arms["B"]["success"]) + 5e-6


def test_a_frontiers_table_has_each_sizes_loss_and_net_value():
    _, _, bayes, two = paper_truth(0.6, 0.9)
    values = np.array([1.6 / 3, two, bayes])
    table = frontier(paper(0.6, 0.9), 3, state_cost=0.01).summary()
    assert table["loss"].to_numpy() == approx(bayes - values, abs=1e-7)
    assert table["net_value"].to_numpy() == approx(values - [0.01, 0.02, 0.03], abs=1e-7)
