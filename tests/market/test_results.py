"""Estimates, curves and tables, against SciPy and against the runs themselves."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.market.markets import paper_market
from underlearn.base.errors import InputError
from underlearn.market.estimates import estimate_risk_difference
from underlearn.market.results import Result
from underlearn.market.simulate import simulate


@pytest.fixture(scope="module")
def result():
    return simulate(paper_market(runs=2500))


def row(table, measure, group=None):
    (found,) = table[(table["measure"] == measure) & (table["group"] == (group or "all"))].itertuples()
    return found


def test_a_mean_has_students_interval(result):
    values, found = result.values("ucb", "regret"), result.estimate("ucb", "regret", level=0.9)
    assert found.se == pytest.approx(stats.sem(values))
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(0.9))


def test_a_risk_has_an_exact_interval_even_at_zero():
    result = simulate(paper_market())
    never = result.estimate("ucb", "never_hired", "minority")
    assert (never.mean, never.low) == (0, 0)
    assert never.high == pytest.approx(1 - 0.025 ** (1 / 2000))
    some = result.estimate("baseline", "never_hired", "minority")
    assert (some.low, some.high) == pytest.approx(
        stats.binomtest(round(some.mean * 2000), 2000).proportion_ci()
    )


def test_a_difference_can_keep_to_one_measure(result):
    whole = result.difference("hybrid").query("measure == 'hires'").reset_index(drop=True)
    assert result.difference("hybrid", measure="hires").equals(whole)
    with pytest.raises(InputError, match="Did you mean 'regret'"):
        result.difference("hybrid", measure="regert")


def test_differences_are_paired(result):
    found = row(result.difference("hybrid", "ucb"), "regret")
    paired = stats.ttest_rel(result.values("hybrid", "regret"), result.values("ucb", "regret"))
    assert (found.low, found.high) == pytest.approx(paired.confidence_interval())
    unchanged = row(result.difference("hybrid", "ucb"), "never_hired", "majority")
    assert unchanged.low < unchanged.mean == 0 < unchanged.high


@pytest.mark.parametrize(("rise", "fall"), [(0.002, 0), (0.01, 0.005), (0.2, 0.3)])
def test_the_interval_of_a_risk_difference_covers(rise, fall):
    studies = np.random.default_rng(0).choice([1.0, -1.0, 0.0], (400, 300), p=[rise, fall, 1 - rise - fall])
    intervals = [estimate_risk_difference(changes) for changes in studies]
    assert np.mean([found.low <= rise - fall <= found.high for found in intervals]) >= 0.93


def test_curves_agree_with_a_study_that_stops_there(result):
    shorter = simulate(paper_market(runs=2500, rounds=300))
    curves = result.curves().query("round == 300").drop(columns="round").reset_index(drop=True)
    np.testing.assert_allclose(curves["mean"], shorter.summary()["mean"], rtol=1e-10)
    np.testing.assert_allclose(curves["se"], shorter.summary()["se"], rtol=0.1)
    band = row(curves.query("mechanism == 'baseline'"), "regret")
    kept = shorter.values("baseline", "regret")[:2048]
    assert (band.low, band.high) == pytest.approx(np.quantile(kept, [0.05, 0.95], method="nearest"), rel=1e-6)


def test_any_run_can_be_pulled_out(result):
    locked_out = int(np.flatnonzero(result.values("baseline", "never_hired", "minority"))[-1])
    run = result.trace(locked_out)
    baseline = run.rounds.query("mechanism == 'baseline'")
    assert set(baseline.query("not initial")["group"]) == {"majority"}
    assert baseline["regret"].iloc[-1] == result.values("baseline", "regret")[locked_out]
    assert result.trace(locked_out, rounds=40).rounds.equals(
        run.rounds.query("round <= 40").reset_index(drop=True)
    )


def test_undefined_measures_are_null():
    rare = {"groups.minority.mean": -30, "market.finalists": 1, "runs": 1}
    found = json.loads(json.dumps(simulate(paper_market(rare)).to_json(), allow_nan=False))["mechanisms"]
    assert found["ucb"]["cost_saving_subsidy"] is None
    assert found["baseline"]["cost_saving_subsidy"]["mean"] == 0
    assert found["baseline"]["constrained_regret"] is None
    assert found["baseline"]["regret"]["se"] is None
    assert found["baseline"]["groups"]["minority"]["under_hired"] is None


def test_runs_too_thin_to_assess_are_counted():
    result = simulate(paper_market(rounds=72))
    thin = (result.values("ucb", "oracle_hires", "minority") - 2 < 10).sum()
    found = result.to_json()["mechanisms"]["ucb"]["groups"]["minority"]["under_hired"]
    assert 0 < found["runs_left_out"] == thin == 2000 - found["runs"]


def test_a_result_survives_its_tables_and_pickling(result):
    rebuilt = Result.from_tables(result.scenario, result.runs(), result.curves(), result.beliefs())
    for copy in (rebuilt, pickle.loads(pickle.dumps(result))):
        pd.testing.assert_frame_equal(copy.summary(), result.summary())
        pd.testing.assert_frame_equal(copy.curves("hires"), result.curves("hires"))


def test_printing_names_mechanisms_and_measures(result):
    heading, names, regret, *_ = repr(result).splitlines()
    assert heading == "Means over 2,500 runs of 1,000 rounds"
    assert names.split() == ["baseline", "ucb", "hybrid"]
    assert float(regret.split()[2]) == pytest.approx(result.estimate("ucb", "regret").mean, abs=0.01)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda result: result.curves("regrets"), "Did you mean 'regret'"),
        (lambda result: result.difference("hybird"), "Did you mean 'hybrid'"),
        (lambda result: result.values("ucb", "hires"), "by group"),
        (lambda result: result.summary(level=95), "Write 95% as 0.95"),
        (lambda result: result.trace(2500), "from 0 to 2499"),
    ],
)
def test_a_bad_question_gets_a_remedy(result, ask, message):
    with pytest.raises(InputError, match=message):
        ask(result)
