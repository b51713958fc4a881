"""Markets whose rows have real outcomes."""

import numpy as np
import pytest
from scipy import stats

import underlearn as ul

RULES = {"free": ul.LaissezFaire(), "random": ul.Blind()}


def market(rows, outcomes, sizes, changes=None, **data):
    """Rows go to the groups a, b and c in order, and each group applies in proportion to its size."""
    names, ends = ["a", "b", "c"], np.cumsum(sizes)[:-1]
    by_group = (dict(zip(names, np.split(whole, ends), strict=True)) for whole in (rows, outcomes))
    return ul.Scenario(
        rounds=40,
        runs=600,
        market={"noise_sd": 1.0, "arrivals": "multinomial", "openings": 4, "initial_hires": 10},
        groups={name: {"candidates": 20 * size / len(rows)} for name, size in zip(names, sizes, strict=True)},
        learning={"group_blind": True},
        mechanisms=RULES,
        data=ul.MarketData(applicants=next(by_group), outcomes=next(by_group), **data),
    ).with_changes(changes)


def noise(rows=60, changes=None, **data):
    """Outcomes with mean 0 that the features cannot predict, though they can tell the rows apart."""
    rng = np.random.default_rng(0)
    outcomes = np.sort(rng.normal(size=rows))
    return market(rng.normal(size=(rows, 30)), outcomes - outcomes.mean(), [rows - 9, 7, 2], changes, **data)


def mean_outcome(result, name):
    hires, outcomes = (
        sum(result.values(name, measure, group) for group in "abc")
        for measure in ("later_hires", "later_outcomes")
    )
    return outcomes / hires


@pytest.mark.parametrize("holdout", [False, True])
def test_random_hires_have_the_tables_mean_outcome_and_shares(holdout):
    result = ul.simulate(noise(holdout=holdout))
    outcome = mean_outcome(result, "random")
    assert abs(outcome.mean()) < 4 * stats.sem(outcome)
    for group, size in zip("abc", [51, 7, 2], strict=True):
        hires = result.estimate("random", "later_hires", group)
        assert hires.mean == pytest.approx(120 * size / 60, abs=4 * hires.se)
    assert result.values("random", "output") == pytest.approx(120 * outcome)


def test_a_holdout_gives_no_credit_for_remembering_rows():
    """Each row is a feature of its own, so all that can be learned of a row is its own outcome."""
    outcomes = np.tile([-1.0, 1.0], 15)
    honest, flattered = (
        mean_outcome(ul.simulate(market(np.eye(30), outcomes, [20, 6, 4], holdout=holdout)), "free")
        for holdout in (True, False)
    )
    assert abs(honest.mean()) < 4 * stats.sem(honest)
    assert flattered.mean() > 0.8


def test_a_holdout_still_learns_what_carries_over():
    rows = np.random.default_rng(0).normal(size=(3000, 30))
    honest, usual = (
        mean_outcome(
            ul.simulate(market(rows, rows[:, 0], [2000, 600, 400], {"runs": 200}, holdout=holdout)), "free"
        ).mean()
        for holdout in (True, False)
    )
    assert honest == pytest.approx(usual, abs=0.03)
    assert honest > 1


def test_each_run_holds_out_another_half_which_never_teaches():
    scenario, halves = market(np.eye(30), np.ones(30), [20, 6, 4], {"mechanisms.free": None}), set()
    for run in range(5):
        trace = ul.trace(scenario, run)
        later = trace.candidates.query("round > 10")
        counted = later.filter(regex=r"^x\d").to_numpy().any(axis=0)
        taught = trace.beliefs.query("round == 40 and group == 'a'")["estimate"].to_numpy() != 0
        assert counted.sum() == 15
        assert (counted != taught).all()
        assert (later.groupby("round").size() == 20).all()
        halves.add(tuple(counted))
    assert len(halves) == 5


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_a_firm_that_never_learns_keeps_its_prior(model):
    rows = np.random.default_rng(0).normal(size=(60, 30))
    fixed = {"model": model, "prior_mean": rows[0].tolist(), "delay": 10**9}
    changes = {"market.outcome": "binary", "mechanisms.free.learning": fixed, "runs": 1}
    beliefs = ul.simulate(market(rows, rows[:, 0] > 0, [40, 10, 10], changes)).beliefs()
    assert beliefs.query("mechanism == 'free' and group == 'b'")["estimate"].tolist() == rows[0].tolist()


def test_outcomes_are_saved_with_the_scenario(tmp_path):
    scenario = noise(holdout=False)
    scenario.save(tmp_path / "real.toml")
    data = ul.Scenario.load(tmp_path / "real.toml").data
    assert not data.holdout
    np.testing.assert_array_equal(data.outcomes["b"], scenario.data.outcomes["b"])


ROWS = dict.fromkeys("abc", np.ones((3, 30)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"groups.a.coefficients": [1.0] * 30}, "data set this already"),
        ({"market.interview_sd": 1.0}, "real outcomes have no part"),
        ({"market.outcome": "binary"}, "neither 0 nor 1"),
        (
            {"data": ul.MarketData(applicants=ROWS, outcomes=dict.fromkeys("abc", (1, 2)))},
            "2 outcomes for 3 rows",
        ),
        ({"data": ul.MarketData(applicants=ROWS, outcomes={"a": [1, 2, 3]})}, "no rows for group 'b'"),
        ({"data": ul.MarketData(outcomes={"a": [1, 2, 3]})}, "data.applicants.*no rows"),
    ],
)
def test_outcomes_that_do_not_fit_are_refused(changes, message):
    with pytest.raises(ul.InputError, match=message):
        noise(changes=changes)
