"""What the examples teach holds by a wide margin, on seeds other than their own."""

import numpy as np
import pytest

import underlearn as ul

pytestmark = pytest.mark.parametrize("seed", [2, 3, 4])


def simulated(name, seed, changes=None):
    return ul.simulate(ul.Scenario.load(ul.example(name), changes).with_changes(seed=seed))


def mean(result, mechanism, measure, group=None):
    return result.estimate(mechanism, measure, group).mean


def gain(result, mechanism, over):
    """The paired gain in output, less five standard errors."""
    gains = result.values(mechanism, "output") - result.values(over, "output")
    return gains.mean() - 5 * gains.std() / np.sqrt(len(gains))


def test_a_school_shuts_out_the_small_group_unless_it_explores(seed):
    school = simulated("admissions", seed)
    assert mean(school, "baseline", "under_hired", "rural") > 0.3
    assert mean(school, "baseline", "never_hired", "rural") > 0.1
    assert mean(school, "ucb", "under_hired", "rural") < 0.02
    assert mean(school, "information", "under_hired", "rural") < 0.07
    assert gain(school, "information", over="baseline") > 3


def test_ucb_spends_many_seats_of_the_first_cohort_on_one_doubt(seed):
    rural = simulated("admissions", seed).curves("hires").query("group == 'rural'")
    so_far = rural.pivot(index="round", columns="mechanism", values="mean")
    seats, fair_share = so_far.loc[11] - so_far.loc[10], 40 * 40 / 200
    assert seats["ucb"] > 2 * fair_share
    assert fair_share < seats["information"] < seats["ucb"] - 4


def test_information_beats_a_large_bonus_and_a_small_one_comes_close(seed):
    school = simulated("admissions", seed, {"mechanisms.small": {"rule": "ucb", "radius": 1.0}})
    assert gain(school, "information", over="ucb") > 7
    assert mean(school, "ucb", "cost_saving_subsidy") > 2 * mean(school, "information", "cost_saving_subsidy")
    assert mean(school, "ucb", "regret") == pytest.approx(mean(school, "baseline", "regret"), rel=0.1)
    assert mean(school, "small", "regret") == pytest.approx(mean(school, "information", "regret"), rel=0.1)


@pytest.mark.parametrize(("name", "loss"), [("admissions", 25), ("lending", 8)])
def test_random_seats_cost_more_than_they_teach(seed, name, loss):
    assert gain(simulated(name, seed), "baseline", over="lottery") > loss


def test_a_cutoff_stops_learning_and_a_bonus_or_pooling_restarts_it(seed):
    lender = simulated("lending", seed)
    assert mean(lender, "baseline", "under_hired", "migrant") > 0.5
    assert mean(lender, "baseline", "never_hired", "migrant") > 0.07
    for remedy in ("ucb", "pooling"):
        assert mean(lender, remedy, "under_hired", "migrant") < 0.1
        assert gain(lender, remedy, over="baseline") > 5


def test_a_higher_cutoff_shuts_out_more(seed):
    low, high = (simulated("lending", seed, {"market.cutoff": cutoff}) for cutoff in (0.6, 0.9))
    assert mean(low, "baseline", "under_hired", "migrant") < 0.05
    assert mean(high, "baseline", "under_hired", "migrant") > 0.9


def test_a_bonus_does_not_pay_a_lender_who_starts_from_the_true_average(seed):
    lender = simulated("lending", seed, {"learning.prior_mean": [1.5, 0, 0]})
    assert mean(lender, "baseline", "under_hired", "migrant") < 0.15
    assert gain(lender, "baseline", over="ucb") > 1
    assert gain(lender, "pooling", over="baseline") > 2


@pytest.mark.parametrize(
    ("name", "cured"),
    [
        *dict.fromkeys(["wrong-prior", "unequal-noise", "discouragement"], True).items(),
        *dict.fromkeys(["improvement", "biased-ratings", "taste"], False).items(),
    ],
)
def test_which_causes_a_brief_subsidy_cures(seed, name, cured):
    market = simulated(name, seed, {"runs": 800})
    before, after = (mean(market, each, "under_hired", "minority") for each in ("baseline", "brief"))
    assert before > 0.15
    assert after < 0.05 if cured else after > 0.3


def test_publishing_outcomes_multiplies_what_a_subsidy_gains(seed):
    market = simulated("private-records", seed, {"runs": 800})
    assert gain(market, "published", over="brief") > 50 > gain(market, "brief", over="baseline") > 0


def test_a_subsidy_that_follows_an_improvement_finds_it(seed):
    assert mean(simulated("improvement", seed, {"runs": 800}), "timed", "under_hired", "minority") < 0.02
