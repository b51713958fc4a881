"""The random rules against known limits and distributions, and `information` against its promises."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.market.markets import paper_market, same_runs
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.market.spec.data import MarketData


@pytest.mark.parametrize(
    "mechanism",
    [
        {"rule": "epsilon-greedy", "epsilon": 0},
        {"rule": "thompson", "scale": 0},
        {"rule": "quota", "fraction": 0},
        {"rule": "flat", "amount": 0, "groups": ["minority"]},
        {"rule": "information", "strength": 0},
        {"rule": "laissez-faire", "learning": {"window": 999, "delay": 0}},
    ],
    ids=str,
)
def test_at_its_limit_each_is_the_plain_model(mechanism):
    result = simulate(
        paper_market(mechanisms={"plain": {"rule": "laissez-faire"}, "it": mechanism}, runs=100)
    )
    assert same_runs(result.per_run["it"], result.per_run["plain"])


def test_blind_hiring_costs_the_expected_maximum():
    result = simulate(paper_market(mechanisms={"blind": {"rule": "blind"}}, runs=400))
    # The expected maximum of 12 standard normals is 1.62923 (Harter, 1961), and q has sd 2.
    expected = {("regret", None): 988 * 2 * 1.62923, ("hires", "minority"): 2 + 988 / 6}
    for (measure, group), mean in expected.items():
        found = result.estimate("blind", measure, group)
        assert abs(found.mean - mean) < 4 * found.se


def test_epsilon_greedy_overrules_the_firm_in_its_share_of_rounds():
    scenario = paper_market(
        mechanisms={"it": {"rule": "epsilon-greedy", "epsilon": 0.3}}, rounds=20_000, runs=1
    )
    paid = simulate(scenario).trace(0).rounds["bonus"] > 0
    assert paid.mean() == pytest.approx(0.3 * 11 / 12, abs=0.012)


def test_a_quota_is_never_a_whole_hire_short():
    mechanisms = {"it": {"rule": "quota", "shares": {"minority": 0.29}}}
    rounds = simulate(paper_market(mechanisms=mechanisms, runs=1)).trace(0).rounds
    owed = (29 * rounds["round"]) // 100 - (rounds["group"] == "minority").cumsum()
    assert owed[20:].max() == 0


@pytest.mark.parametrize("pooling", [False, True])
def test_thompson_hires_as_often_as_the_posterior_favours(pooling):
    """Two fixed candidates, and outcomes that come too late to change the posterior."""
    history = {"a": np.array([[1, 2, 3.0], [2, 1, 1], [1, 1, 2]]), "b": np.array([[1, 0.5, 1.0]])}
    offers = {"a": [1.0, -1.0], "b": [0.5, 1.0]}
    scenario = Scenario(
        rounds=100,
        runs=1000,
        market={"noise_sd": 1.5, "initial_hires": 0},
        groups={
            name: {"candidates": 1, "mean": x, "sd": 0, "coefficients": [1, 1]} for name, x in offers.items()
        },
        learning={"delay": 100, "pooling": pooling, "deviation_sd": 0.4},
        mechanisms={"it": {"rule": "thompson"}},
        data=MarketData(history=history),
    )
    prior = np.kron(np.ones((2, 2)), np.eye(2)) + 0.4**2 * np.eye(4) if pooling else np.eye(4)
    x = np.vstack([np.kron(np.eye(2)[group], rows[:, :2]) for group, rows in enumerate(history.values())])
    covariance = np.linalg.inv(np.linalg.inv(prior) + x.T @ x)
    mean = covariance @ x.T @ np.concatenate([rows[:, 2] for rows in history.values()])
    contrast = np.array([1.0, -1.0, -0.5, -1.0])
    chance = stats.norm.cdf(contrast @ mean / (1.5 * np.sqrt(contrast @ covariance @ contrast)))
    found = simulate(scenario).estimate("it", "hires", "a")
    assert abs(found.mean - 100 * chance) < 4 * found.se


def test_information_beats_the_hybrid_on_the_papers_market():
    result = simulate(
        paper_market(mechanisms={rule: {"rule": rule} for rule in ("hybrid", "information")}, runs=10_000)
    )
    means = result.summary().query("group == 'all'").pivot_table("mean", "measure", "mechanism")
    assert means.loc["cost_saving_subsidy", "information"] <= means.loc["cost_saving_subsidy", "hybrid"] / 2
    assert means.loc["regret", "information"] <= means.loc["regret", "hybrid"]
    assert result.estimate("information", "never_hired", "minority").high < 0.001


@pytest.mark.parametrize("learning", [{}, {"pooling": True}])
def test_information_does_not_depend_on_the_outcomes_units(learning):
    cents = {"market.noise_sd": 200, "groups.majority.coefficients": 100, "groups.minority.coefficients": 100}
    mechanisms = {"it": {"rule": "information", "learning": learning}}
    plain, scaled = (simulate(paper_market(changes, mechanisms, runs=200)).runs() for changes in ({}, cents))
    pd.testing.assert_series_equal(plain["hires.minority"], scaled["hires.minority"])
    np.testing.assert_allclose(scaled["index_subsidy"], 100 * plain["index_subsidy"], rtol=1e-9)
