import numpy as np
import pytest
from scipy import stats

from tests.automata.cases import REFERENCE, paper
from underlearn import InputError
from underlearn.automata import Automaton, Problem, evaluate
from underlearn.automata.probabilities import beta_quadrature

WORLD = {"prior": 1, "arms": {"A": [0.5, 0.5]}}


def test_independent_arms_are_their_product_of_worlds():
    listed = Problem(**REFERENCE["paper_x0.6_d0.9"]["problem"])
    for short, long in zip(paper(0.6, 0.9).tabulate(), listed.tabulate(), strict=True):
        assert short == pytest.approx(long)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.5, 0.5), (0.2, 3), (2, 5000)])
def test_beta_nodes_have_the_priors_moments(a, b):
    rates, weights = beta_quadrature(a, b, 3)
    assert [weights @ rates**k for k in range(1, 5)] == pytest.approx(
        [stats.beta(a, b).moment(k) for k in range(1, 5)], rel=1e-9, abs=0
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discount": 1}, "discount: 1 is not between 0 and 1"),
        ({"discount": 0}, "discount: 0 is not between 0 and 1"),
        ({"discount": np.nan}, "discount"),
        ({"payoffs": [1, 1]}, "listed twice"),
        ({"payoffs": [0, 1, 2]}, r"worlds\[0\].arms.A: 2 probabilities for 3 payoffs"),
        ({"worlds": [WORLD, WORLD]}, "the priors sum to 2, not 1"),
        ({"worlds": [{"arms": {"A": [0.5, 0.4]}}]}, r"worlds\[0\].arms.A: the probabilities sum to 0.9"),
        ({"worlds": [{"arms": {"A": [1.5, -0.5]}}]}, "1.5 is not a probability"),
        ({"worlds": [WORLD, {"prior": 0, "arms": {}}]}, "arm 'A' is missing"),
        ({"worlds": []}, "no worlds and no arms"),
        ({"arms": {"A": {"pays": 1}}}, "both worlds and arms"),
        ({"worlds": None, "arms": {"A": {"pays": 2}}}, "arms.A.pays: 2.0 is not a payoff"),
        ({"worlds": None, "arms": {"A": {"betta": [1, 1]}}}, "Did you mean 'beta'"),
        ({"worlds": None, "arms": {str(arm): {"beta": [1, 1]} for arm in range(30)}}, "the limit"),
    ],
)
def test_bad_problems(change, message):
    with pytest.raises(InputError, match=message):
        Problem(**{"discount": 0.9, "payoffs": [0, 1], "worlds": [WORLD]} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arms": ["a"]}, "no arm 'a'. Did you mean 'A'"),
        ({"start": [0.5, 0.5]}, "start: 2 entries for 1 states"),
        ({"transitions": [[[1], [1]]]}, "2 rows for the problem's 3 payoffs"),
        ({"transitions": [[[1], [0.5], [1]]]}, r"transitions\[0\]\[1\]: the probabilities sum to 0.5"),
    ],
)
def test_automata_that_do_not_fit(change, message):
    with pytest.raises(InputError, match=message):
        evaluate(
            paper(0.5, 0.9), Automaton(**{"arms": ["A"], "start": [1], "transitions": [[[1]] * 3]} | change)
        )


def test_success_is_the_highest_payoff_wherever_it_is_listed():
    problem = Problem(discount=0.9, payoffs=[5, 0, 2], arms={"A": {"success": 0.7}})
    assert problem.tabulate()[1].ravel() == pytest.approx([0.7, 0.3, 0])
