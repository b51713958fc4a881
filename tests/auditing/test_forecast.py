"""The audit's tables against the runs that they sum up."""

import numpy as np
import pytest

import underlearn as ul
from underlearn.auditing.findings import forecast
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.question import Question

UNIT = 10.0


@pytest.fixture(scope="module")
def scenario():
    columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
    question = Question(**columns, rounds=200, shares={"bootcamp": 0.25})
    policies = {"do nothing": ul.LaissezFaire(), "ucb": ul.UCB(radius=2.0)}
    market = Process.fit(ul.example("locked-out"), None, question).scenario()
    return market.with_changes(runs=256, mechanisms=policies)


@pytest.fixture(scope="module")
def result(scenario):
    return ul.simulate(scenario, 1, curves=False)


def policy_table(result):
    return forecast.policy_table(
        result, forecast.forecast_table(result).groupby("policy")["risk"].max(), UNIT
    )


def test_losses_and_payments_are_those_of_the_runs(result):
    row, runs = policy_table(result).iloc[1], result.runs("ucb")
    assert row["loss"] == pytest.approx(UNIT * runs["regret"].mean())
    assert (UNIT * runs["regret"] > row["loss_95"]).mean() == pytest.approx(0.05, abs=0.005)
    assert row["payments"] == pytest.approx(UNIT * runs["cost_saving_subsidy"].mean())
    assert row["payments"] < UNIT * runs["index_subsidy"].mean() / 2
    assert row["risk"] == pytest.approx(runs["under_hired.bootcamp"].mean())


def test_ranges_hold_nine_runs_in_ten(result):
    row, runs = forecast.forecast_table(result).iloc[3], result.runs("ucb")
    for measure in ("hires", "oracle_hires"):
        counts, low, high = runs[f"{measure}.bootcamp"], row[f"{measure}_low"], row[f"{measure}_high"]
        assert row[measure] == pytest.approx(counts.mean())
        assert (counts < low).mean() <= 0.051 <= (counts <= low).mean() + 0.002
        assert (counts > high).mean() <= 0.051 <= (counts >= high).mean() + 0.002
    assert row["risk_low"] < row["risk"] < row["risk_high"]


def test_decisions_changed_agree_with_traces(scenario, result):
    hired = [ul.trace(scenario, run).rounds["hired"].to_numpy().reshape(-1, 200) for run in range(24)]
    changed = np.mean([each != each[0] for each in hired], axis=(0, 2))
    np.testing.assert_allclose(policy_table(result)["decisions_changed"], changed)
    assert changed[1] > 0


def test_the_rooney_table_is_a_two_stage_market_with_and_without_seats(scenario):
    row, noise = forecast.rooney_table(scenario, ["bootcamp"], UNIT, 1).iloc[2], scenario.market.noise_sd
    stages = {
        "market.finalists": 3,
        "market.interview_sd": noise * 0.6**0.5,
        "market.noise_sd": noise * 0.4**0.5,
    }
    rules = {"": ul.LaissezFaire(), "_rooney": ul.Rooney(protected=["bootcamp"])}
    for suffix, rule in rules.items():
        runs = ul.simulate(scenario.with_changes(stages, mechanisms={"only": rule}), 1).runs("only")
        assert row[f"risk{suffix}"] == pytest.approx(runs["under_hired.bootcamp"].mean())
        assert row[f"loss{suffix}"] == pytest.approx(UNIT * runs["regret"].mean())
    assert row["risk_rooney"] < row["risk"] - 0.3
