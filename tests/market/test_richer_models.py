"""Private records, biases, groups that change, and limits on a mechanism: what the oracle cannot show."""

import numpy as np
import pytest

import underlearn as ul
from tests.market.markets import paper_market, same_runs

MINORITY = "groups.minority"
LOGISTIC = {"market.outcome": "binary", "learning.model": "logistic"}
RESPONSE = {f"{MINORITY}.response": {"rate": 0.1, "mean": 1.0}}


def brief(changes):
    return paper_market(changes, runs=40, rounds=80)


@pytest.mark.parametrize(
    "changes",
    [
        {"learning.firms": 1, "learning.sharing": 0.5},
        {"learning.firms": 7, "learning.sharing": 1.0},
        {f"{MINORITY}.{key}": 0.0 for key in ("taste", "rating_bias", "prior_mean", "interview_sd")},
        {f"{MINORITY}.noise_sd": 2.0},
        {f"{MINORITY}.change": {"round": 30, "coefficients": [1.0]}},
        {f"{MINORITY}.response": {"rate": 0.0, "mean": 0.0, "coefficients": [0.0]}},
        {"mechanisms.ucb.start": 1, "mechanisms.ucb.budget": 1e9},
    ],
    ids=str,
)
def test_a_key_at_its_neutral_value_changes_nothing(changes):
    plain, stated = (ul.simulate(brief(keys)).per_run for keys in ({}, changes))
    for name, values in plain.items():
        np.testing.assert_allclose(stated[name], values, rtol=1e-12)


def test_a_run_does_not_depend_on_threads_or_other_mechanisms():
    scenario = brief(RESPONSE | {"learning.firms": 3, "learning.sharing": 0.2, "mechanisms.ucb.budget": 1.0})
    alone = ul.simulate(scenario.with_changes({"mechanisms.baseline": None}, runs=20), threads=1)
    for name, values in alone.per_run.items():
        assert same_runs(values, ul.simulate(scenario, threads=2).per_run[name][:, :20])


def test_a_biased_rating_is_learned_as_the_truth():
    group = {"candidates": 1, "mean": 1.0, "sd": 0.0, "coefficients": [2.0], "rating_bias": -0.5}
    result = ul.simulate(ul.Scenario(runs=64, market={"noise_sd": 1.0}, groups={"all": group}))
    assert result.beliefs()["estimate"].mean() == pytest.approx(1.5 * 1000 / 1001, abs=4 / (64 * 1000) ** 0.5)


def test_a_trace_shows_the_prediction_without_taste_and_the_truth_of_each_round():
    changes = {f"{MINORITY}.taste": -1.0, f"{MINORITY}.change": {"round": 30, "coefficients": [0.5]}}
    trace = ul.trace(brief(changes), 3)
    beliefs = trace.beliefs.query("mechanism == 'ucb' and group == 'minority'").set_index("round")
    assert beliefs["truth"].tolist() == [1.0] * 29 + [0.5] * 51
    last = trace.candidates.query("mechanism == 'ucb' and group == 'minority' and round == 80")
    np.testing.assert_allclose(last["predicted"], last["x1"] * beliefs.loc[79, "estimate"])


def test_a_group_that_responds_meets_each_mechanism_with_other_candidates():
    trace = ul.trace(brief(RESPONSE | {f"{MINORITY}.taste": -1e3}), 0)
    features = trace.candidates.query("group == 'minority' and mechanism == 'baseline'")["x1"].to_numpy()
    usual = ul.trace(brief({}), 0).candidates.query("group == 'minority' and mechanism == 'baseline'")
    hope = 0.9 ** np.maximum(usual["round"] - 13, 0)
    np.testing.assert_allclose(features, usual["x1"] - (1 - hope) * (3.0 - 1.0))


def test_one_forced_hire_cancels_never_hired_but_not_dropped():
    once = ul.FlatSubsidy(amount=1e6, groups=["minority"], start=20, until=20)
    result = ul.simulate(brief({f"{MINORITY}.taste": -1e3, "mechanisms": {"once": once}}))
    means = [
        result.estimate("once", name, "minority").mean for name in ("never_hired", "dropped", "last_hire")
    ]
    assert means == [0, 1, 20]


def test_a_mechanism_can_correct_a_prior_or_publish_the_records():
    cure = ul.LaissezFaire(learning={"prior_mean": 0.0, "firms": None})
    ill = {f"{MINORITY}.prior_mean": -5.0, "learning.firms": 4, "mechanisms.cure": cure}
    assert same_runs(ul.simulate(brief(ill)).per_run["cure"], ul.simulate(brief({})).per_run["baseline"])


def test_the_keys_survive_a_file(tmp_path):
    scenario = brief(
        RESPONSE | {f"{MINORITY}.change": ul.Change(round=9, coefficients=2), "learning.firms": 2}
    )
    scenario.save(tmp_path / "it.toml")
    assert ul.Scenario.load(tmp_path / "it.toml") == scenario


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ({"learning.sharing": 0.5}, "learning.sharing"),
        ({"learning.subtract_interview": True}, "learning.subtract_interview"),
        (LOGISTIC | {"learning.firms": 2, "learning.window": 5}, "learning.window"),
        (LOGISTIC | {f"{MINORITY}.rating_bias": 0.1}, "learning.model"),
        (LOGISTIC | {f"{MINORITY}.noise_sd": 1.0}, f"{MINORITY}.noise_sd"),
        (LOGISTIC | {f"{MINORITY}.interview_sd": 1.0}, f"{MINORITY}.interview_sd"),
        ({"market.noise_sd": 0, f"{MINORITY}.noise_sd": 1.0}, f"{MINORITY}.noise_sd"),
        ({f"{MINORITY}.noise_sd": 0}, f"{MINORITY}.noise_sd"),
        ({"learning.group_blind": True, f"{MINORITY}.prior_mean": 1.0}, f"{MINORITY}.prior_mean"),
        ({f"{MINORITY}.prior_mean": [1, 2]}, f"{MINORITY}.prior_mean"),
        ({f"{MINORITY}.change": {"round": 81, "coefficients": [1]}}, f"{MINORITY}.change.round"),
        ({f"{MINORITY}.change": {"round": 5, "coefficients": [1, 2]}}, f"{MINORITY}.change.coefficients"),
        ({f"{MINORITY}.response": {"rate": 0.1}}, f"{MINORITY}.response"),
        ({f"{MINORITY}.response": {"rate": 2, "mean": 1}}, f"{MINORITY}.response.rate"),
        ({"mechanisms.ucb.start": 81}, "mechanisms.ucb.start"),
        ({"mechanisms.ucb.start": 50, "mechanisms.ucb.until": 40}, "mechanisms.ucb.start"),
        ({"mechanisms.baseline.start": 20}, "mechanisms.baseline.start"),
        ({"mechanisms.baseline.budget": 1}, "mechanisms.baseline.budget"),
        ({"mechanisms.ucb.budget": -1}, "mechanisms.ucb.budget"),
    ],
    ids=str,
)
def test_a_key_that_could_not_take_effect_is_refused(changes, place):
    with pytest.raises(ul.InputError) as raised:
        ul.simulate(brief(changes))
    assert raised.value.place == place


def test_given_candidates_cannot_respond():
    with pytest.raises(ul.InputError, match="cannot respond"):
        ul.replay(brief(RESPONSE), ul.example("rounds"))
