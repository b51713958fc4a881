"""Cohorts, 0/1 outcomes and logistic firms: what the oracle's tests cannot show."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import underlearn as ul
from tests.market.markets import paper_market, same_runs
from underlearn.market.trace import decisions_changed

FREE = {"free": {"rule": "laissez-faire"}}
LOGISTIC = {"market.outcome": "binary", "learning.model": "logistic"}


@ul.rule
def handicap(candidate, amount=1.0):
    return -amount


@ul.rule
def broken(candidate):
    return 1 / (candidate.round - 15.0) ** 2


@ul.rule
def optimist(candidate):
    return candidate.se


@ul.rule(log_odds=True)
def bold(candidate):
    return 3 * candidate.se


@ul.rule
def tell_spread(candidate):
    return candidate.spread


def test_one_opening_is_the_market_without_the_key():
    plain, stated = (
        ul.simulate(paper_market(changes, runs=32, rounds=50)) for changes in ({}, {"market.openings": 1})
    )
    assert same_runs(plain.per_run["ucb"], stated.per_run["ucb"])


def test_a_run_does_not_depend_on_threads_or_other_mechanisms():
    rules = {rule: {"rule": rule} for rule in ("ucb", "information", "quota")}
    scenario = paper_market({"market.openings": 4, "market.cutoff": 3.0}, rules, runs=70, rounds=50)
    alone = ul.simulate(scenario.with_changes({"mechanisms.ucb": None}, runs=40), threads=1)
    for name, values in alone.per_run.items():
        assert same_runs(values, ul.simulate(scenario, threads=2).per_run[name][:, :40])


@pytest.mark.parametrize("features", [1, 3, 12])
@pytest.mark.parametrize("truths", [1, 5])
def test_a_cohort_from_a_table_is_valued_by_its_runs_truth(features, truths):
    rng = np.random.default_rng(0)
    data = ul.MarketData(
        applicants={"all": rng.normal(size=(50, features))},
        truths={"all": rng.normal(size=(truths, features))},
    )
    market = {"noise_sd": 1.0, "openings": 3}
    scenario = ul.Scenario(rounds=20, runs=4, market=market, groups={"all": {"candidates": 8}}, data=data)
    trace = ul.trace(scenario, 3)
    truth, before = (trace.beliefs.query("round == 19")[column] for column in ("truth", "estimate"))
    last = trace.candidates.query("round == 20")
    np.testing.assert_allclose(last["expected"], last.filter(regex=r"^x").to_numpy() @ truth)
    np.testing.assert_allclose(last["predicted"], last.filter(regex=r"^x").to_numpy() @ before)
    assert trace.rounds["output"].iloc[-1] == ul.simulate(scenario).values("baseline", "output")[3]


def test_firms_that_cannot_tell_candidates_apart_favour_no_group():
    changes = {"market.openings": 5, "market.initial_hires": 0}
    hires = ul.simulate(paper_market(changes, FREE, rounds=1, runs=4000)).estimate(
        "free", "hires", "minority"
    )
    assert hires.mean == pytest.approx(5 * 2 / 12, abs=4 * hires.se)


def test_a_negative_bonus_raises_the_cutoff():
    taxed = ul.simulate(paper_market({"market.cutoff": 4.0}, {"it": handicap}, runs=32, rounds=50))
    stricter = ul.simulate(paper_market({"market.cutoff": 5.0}, FREE, runs=32, rounds=50))
    assert same_runs(taxed.values("it", "hires", "minority"), stricter.values("free", "hires", "minority"))


def test_a_rule_that_fails_in_a_cohort_is_reported():
    with pytest.raises(ul.InputError, match=r"NaN or infinity.* round 15"):
        ul.simulate(paper_market({"market.openings": 3}, {"it": broken}, runs=20, rounds=50))


def test_epsilon_greedy_changes_that_share_of_seats():
    rules = FREE | {"lottery": {"rule": "epsilon-greedy", "epsilon": 0.25}}
    never_learns = {"learning.delay": 10**9, "learning.prior_mean": 1.0, "market.initial_hires": 0}
    scenario = paper_market(never_learns | {"market.openings": 4}, rules, rounds=30)
    assert decisions_changed(scenario, 2) == {"free": 0, "lottery": 0.25}


def test_information_gives_one_seat_to_each_doubt_where_ucb_gives_all_to_the_largest():
    """Firms know the first feature well. Four clones have only the second, and four only the third."""
    rules = {"ucb": ul.UCB(radius=2.0), "information": ul.Information()}
    group = {"candidates": 12, "mean": 0.0, "sd": 1.0, "coefficients": [1.0] * 3}
    scenario = ul.Scenario(
        market={"noise_sd": 1.0, "openings": 4},
        groups={"all": group},
        learning={"ridge": [1e6, 1.0, 1.0], "prior_mean": [1.0, 0.0, 0.0]},
        mechanisms=rules,
    )
    table = pd.DataFrame(np.diag([2.0, 3.0, 2.5]).repeat(4, axis=0)).assign(round=1, group="all", skill=0.0)
    found = ul.replay(scenario, table, horizon=100).to_json()["mechanisms"]
    assert found["ucb"]["hired"] == [[4, 5, 6, 7]]
    assert found["information"]["hired"] == [[0, 1, 4, 8]]


def test_information_counts_what_every_sure_finalist_would_teach():
    """The fourth candidate is sure of an interview, and so settles the doubt about the fifth."""
    scenario = ul.Scenario(
        market={"noise_sd": 1.0, "openings": 2, "finalists": 5},
        groups={"all": {"candidates": 6, "mean": 0.0, "sd": 1.0, "coefficients": [1.0, 1.0]}},
        learning={"ridge": [1e6, 1.0], "prior_mean": [1.0, 0.0]},
        mechanisms={"information": ul.Information()},
    )
    table = pd.DataFrame([[10, 0]] * 3 + [[10, 3], [0, 3], [2, 0]]).assign(round=1, group="all", skill=0.0)
    finalists = ul.replay(scenario, table, horizon=100).candidates.query("finalist")
    assert finalists["position"].tolist() == [0, 1, 2, 3, 5]


def test_a_logistic_firm_takes_one_laplace_step_per_hire():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=30), rng.integers(2, size=30)
    table = pd.DataFrame({"round": range(30), "group": "minority", "skill": y, "x": x})
    beliefs = ul.replay(paper_market(LOGISTIC, FREE), table).beliefs.query("group == 'minority'")
    estimate, precision = 0.0, 1.0
    for feature, outcome, found in zip(x, y, beliefs["estimate"], strict=True):
        chance = special.expit(feature * estimate)
        precision += chance * (1 - chance) * feature**2
        estimate += feature * (outcome - chance) / precision
        assert found == pytest.approx(estimate)


def test_rules_see_a_logistic_firm_in_chances_or_in_log_odds_and_no_bound_passes_one():
    rules = {"one": ul.UCB(radius=1.0), "optimist": optimist, "three": ul.UCB(radius=3.0), "bold": bold}
    trace = ul.trace(paper_market(LOGISTIC | {"market.openings": 3}, rules, rounds=30), 0)
    bonus = {
        name: rows["bonus"].to_numpy() for name, rows in trace.candidates.groupby("mechanism", observed=True)
    }
    np.testing.assert_allclose(bonus["optimist"], bonus["one"], atol=1e-12)
    np.testing.assert_allclose(bonus["bold"], bonus["three"], atol=1e-12)
    assert 0.9999 < (trace.candidates["predicted"] + trace.candidates["bonus"]).max() < 1 + 1e-12


@pytest.mark.parametrize("slope", [0.1, 0.4])
def test_the_spread_of_chances_is_near_their_standard_deviation(slope):
    fixed = {"learning.prior_mean": slope, "learning.delay": 10**6}
    later = ul.trace(paper_market(LOGISTIC | fixed, {"it": tell_spread}), 0).candidates.query("round > 12")
    assert later["bonus"].iloc[0] == pytest.approx(later["predicted"].std(), rel=0.1)


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_logistic_firm_starts_from_the_best_fit_to_its_history(scale, noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y, x = x + noise * rng.logistic(size=200) > 0, x * scale
    best = optimize.brentq(lambda slope: x @ (y - special.expit(x * slope)) - slope, -50, 50, xtol=1e-14)
    data = ul.MarketData(history={"minority": np.column_stack([x, y])})
    scenario = paper_market(LOGISTIC | {"learning.delay": 99}, FREE, data=data, runs=1, rounds=13)
    assert ul.simulate(scenario).beliefs()["estimate"].tolist() == pytest.approx([0, best])


def test_a_history_of_cohorts_lists_its_hires_and_opens_again(tmp_path):
    scenario = paper_market({"market.openings": 3, "market.cutoff": 5.0}, FREE, rounds=80, runs=2)
    trace, result = ul.trace(scenario, 1), ul.simulate(scenario)
    hired = json.loads(json.dumps(trace.to_json()))["mechanisms"]["free"]["hired"]
    assert {len(positions) for positions in hired} == {0, 1, 2, 3}
    assert trace.rounds["hires"].tolist() == [len(positions) for positions in hired]
    later = trace.hires().query("not initial")
    assert (later["expected"] - 5).sum() == pytest.approx(result.values("free", "output")[1])
    assert len(trace.oracle_hires()) == sum(
        result.values("free", "oracle_hires", g)[1] for g in scenario.groups
    )
    ul.save(trace, tmp_path / "run")
    assert ul.load(tmp_path / "run").to_json() == trace.to_json()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"market.openings": 0}, "market.openings: 0 is not allowed"),
        ({"market.openings": 13}, "13 openings are more than the 12 candidates"),
        ({"market.openings": 13, "market.arrivals": "multinomial"}, "more than the 12 candidates"),
        ({"market.openings": 3, "market.finalists": 2}, "cannot be filled from 2 finalists"),
        ({"market.outcome": "binary", "market.cutoff": 1.0}, "a cutoff is a probability"),
        ({"market.outcome": "binary", "market.cutoff": 0.0}, "a cutoff is a probability"),
        ({"market.outcome": "binary", "market.interview_sd": 1.0}, "no part that interviews reveal"),
        ({"learning.model": "logistic"}, "needs 0/1 outcomes"),
        ({"mechanisms.ucb.learning.model": "logistic"}, "mechanisms.ucb.learning.model.*needs 0/1"),
        (LOGISTIC | {"data": ul.MarketData(history={"minority": [[1, 0.5]]})}, "neither 0 nor 1"),
        ({"market.arrivals": "multinomial", "groups.minority.candidates": 0.5}, "10.5, which is not whole"),
        ({"market.cutoff": 1.0, "learning.window": 10**6, "rounds": 10**7}, "a run must hold"),
    ],
)
def test_what_has_no_meaning_is_refused(changes, message):
    with pytest.raises(ul.InputError, match=message):
        ul.simulate(paper_market(changes))


def test_a_replay_of_binary_outcomes_refuses_others():
    table = pd.DataFrame({"round": [1], "group": "minority", "skill": 2, "x": 1})
    with pytest.raises(ul.InputError, match="row 0, column 'skill': it is neither 0 nor 1"):
        ul.replay(paper_market(LOGISTIC), table)


def test_a_quota_that_is_met_leaves_the_interviews_alone():
    knowing = {"learning.prior_mean": [1, 0.8, 0.6], "learning.ridge": 1e9, "rounds": 11, "runs": 16}
    stages = {"market.finalists": 60, "market.interview_sd": 1.5}
    rules = {"free": ul.LaissezFaire(), "quota": ul.Quota(shares={"city": 0.5})}
    result = ul.simulate(
        ul.Scenario.load(ul.example("admissions"), knowing | stages).with_changes(mechanisms=rules)
    )
    assert result.values("quota", "output") == pytest.approx(result.values("free", "output"))


def test_turning_people_away_under_a_cutoff_earns_no_subsidy():
    @ul.rule
    def wary(candidate):
        return -0.5 * candidate.se

    scenario = ul.Scenario.load(ul.example("lending"), {"learning.prior_mean": [1.5, 0, 0], "runs": 16})
    result = ul.simulate(scenario.with_changes(mechanisms={"wary": wary}))
    assert (result.values("wary", "output") != 0).all()
    assert not result.values("wary", "index_subsidy").any()
