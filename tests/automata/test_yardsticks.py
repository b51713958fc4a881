import pytest
from pytest import approx  # noqa: PT013

from tests.automata.cases import plain_learner, random_problem
from underlearn.automata import Problem, bayes_value, myopic_value

INDEPENDENT = Problem(
    discount=0.4, payoffs=[0, 1], arms={"A": {"beta": [1, 1]}, "B": {"success": [0.15, 0.8]}}
)


@pytest.mark.parametrize(
    "problem", [random_problem(3, 0.4, mirrored=False), random_problem(6, 0.4, worlds=9), INDEPENDENT]
)
def test_agree_with_plain_recursion(problem):
    assert bayes_value(problem).value == approx(plain_learner(problem, 18, myopic=False), abs=3e-7)
    assert myopic_value(problem).value == approx(plain_learner(problem, 18, myopic=True), abs=3e-7)


@pytest.mark.parametrize(
    ("beta", "discount", "index"), [(1, 0.9, 0.7029), (2, 0.9, 0.6346), (3, 0.9, 0.6010), (1, 0.99, 0.8699)]
)
def test_published_gittins_indices(beta, discount, index):
    def gain_over(safe):
        arms = {"safe": {"pays": safe}, "risky": {"beta": [beta, beta]}}
        bayes = bayes_value(Problem(discount=discount, payoffs=[0, safe, 1], arms=arms))
        return bayes.value - safe

    assert gain_over(index - 1e-4) > 1e-6
    assert gain_over(index + 1e-4) == approx(0, abs=2e-7)


@pytest.mark.parametrize("yardstick", [bayes_value, myopic_value])
def test_a_rough_bracket_holds_the_finer_one(yardstick):
    problem = random_problem(1, 0.9, worlds=40, arms=3)
    rough, fine = yardstick(problem, effort=0.02), yardstick(problem, effort=0.4)
    assert not rough.exact
    assert rough.low <= fine.low <= fine.high <= rough.high
    assert rough.low <= rough.value <= rough.high


def test_the_sampled_myopic_estimate_is_better_than_its_bracket():
    problem = random_problem(1, 0.9, worlds=40, arms=3)
    rough, fine = myopic_value(problem, effort=0.05), myopic_value(problem)
    assert abs(rough.value - fine.value) < (rough.high - rough.low) / 4
