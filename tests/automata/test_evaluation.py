import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.automata.cases import coins, figure_5, paper, paper_truth, plain_value, random_problem
from underlearn import InputError
from underlearn.automata import Automaton, Problem, evaluate


def random_automaton(random, states, problem):
    arms = random.integers(len(problem.arm_names), size=states)
    start, moves = (
        random.dirichlet(np.ones(states)),
        random.dirichlet(np.ones(states), (states, len(problem.payoffs))),
    )
    moves = moves * (moves >= np.median(moves, axis=2, keepdims=True))
    moves /= moves.sum(axis=2, keepdims=True)
    return (
        Automaton(arms=[problem.arm_names[arm] for arm in arms], start=start, transitions=moves),
        arms,
        start,
        moves,
    )


@pytest.mark.parametrize(("states", "worlds"), [(1, 1), (3, 5), (7, 131), (40, 9)])
def test_agrees_with_a_direct_solve(states, worlds):
    problem = random_problem(states, 0.97, worlds, arms=3, payoffs=4)
    automaton, *arrays = random_automaton(np.random.default_rng(0), states, problem)
    result = evaluate(problem, automaton)
    assert result.value == approx(plain_value(problem, *arrays), abs=1e-12)
    assert problem.tabulate()[0] @ result.world_values == approx(result.value)
    assert result.state_shares.sum() == approx(1)


def test_agrees_with_monte_carlo():
    random, runs, problem = np.random.default_rng(1), 40_000, random_problem(2, arms=3, payoffs=3)
    automaton, arms, start, moves = random_automaton(random, 4, problem)
    prior, chances = problem.tabulate()

    def draw(rows):
        return (random.random((runs, 1)) > rows.cumsum(axis=-1)[..., :-1]).sum(axis=1)

    world, state, total = draw(prior), draw(start), np.zeros(runs)
    for round_ in range(60):
        payoff = draw(chances[world, arms[state]])
        total += 0.2 * 0.8**round_ * np.array(problem.payoffs)[payoff]
        state = draw(moves[state, payoff])
    on_best = arms[state] == (chances @ problem.payoffs).argmax(axis=1)[world]
    result = evaluate(problem, automaton)
    assert result.value == approx(total.mean(), abs=4 * total.std() / runs**0.5)
    assert result.best_arm_share == approx(on_best.mean(), abs=4 * on_best.std() / runs**0.5)


def test_the_papers_initial_bias():
    x, d = 0.6, 0.9
    p, settled, _, from_a = paper_truth(x, d)
    from_b = settled - d**2 * p * x / (9 * (1 + d * p))
    assert evaluate(paper(x, d), figure_5(p, start=(0, 1))).value == approx(from_b)
    assert evaluate(paper(x, d), figure_5(p)).first_arm_worth == approx(from_a - from_b)
    assert evaluate(paper(x, d), figure_5(0)).first_arm_worth == approx(0, abs=1e-15)


def test_no_digits_are_lost_for_the_very_patient():
    discount = 1 - 1e-12
    shift = Automaton(arms=["A", "B"], start=[1, 0], transitions=[[[0, 1], [1, 0]], [[1, 0], [0, 1]]])
    result = evaluate(coins(0.7, discount), shift)
    assert result.value == approx((1 - discount) / 2 + discount * 0.58, abs=1e-15)
    assert result.best_arm_share == approx(0.7)


def test_hours_of_work_are_refused():
    problem = Problem(discount=0.9, payoffs=[1], arms={arm: {"pays": [1] * 100} for arm in "AB"})
    stay = np.eye(512)
    with pytest.raises(InputError, match="512 states are too many to evaluate in 10,000 worlds"):
        evaluate(problem, Automaton(arms=["A"] * 512, start=stay[0], transitions=stay[:, None]))


def test_the_first_arm_is_compared_with_the_best_other_start():
    problem = Problem(
        discount=0.5, payoffs=[1, 4, 6], arms={"A": {"pays": 6}, "B": {"pays": 4}, "C": {"pays": 1}}
    )
    stay = np.eye(3)[:, None].repeat(3, axis=1)
    found = evaluate(problem, Automaton(arms=["A", "B", "C"], start=[1, 0, 0], transitions=stay))
    assert found.first_arm_worth == approx(6 - 4)
