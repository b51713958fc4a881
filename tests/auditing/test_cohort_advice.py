"""Advice for a cohort: blind by default, with exact chances, and following an audit."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import underlearn as ul
from underlearn.auditing import lottery
from underlearn.auditing.fitting.process import Process

COLUMNS = {"group": "g", "outcome": "y", "features": ["x1", "x2"]}
QUICK = {"effort": 0.01, "threads": 1}


@pytest.fixture(scope="module")
def past(history):
    table = history(a=300, b=100)
    return table.assign(y=table["y"] - 4 * (table["g"] == "b"))


@pytest.fixture(scope="module")
def today(history):
    return history(1, a=30, b=10).drop(columns="y")


def advice(past, today, **options):
    return ul.advise(past, today, **COLUMNS | options).candidates


@pytest.mark.parametrize("policy", ["ucb", "hybrid", "information", "laissez-faire"])
@pytest.mark.parametrize("seats", [{}, {"openings": 7}, {"cutoff": 51}, {"openings": 7, "explore": 0.3}])
def test_people_who_differ_only_in_group_are_treated_alike(past, today, policy, seats):
    twins = pd.concat([today.assign(g=name) for name in ("a", "b", "never seen")])
    found = advice(past, twins, policy=policy, **seats)
    for column in ("predicted", "bonus", "probability"):
        first, *others = found[column].to_numpy().reshape(3, -1)
        np.testing.assert_array_equal(others, [first] * 2)
    assert found["probability"].sum() == pytest.approx(found["hire"].sum())


def test_blind_advice_is_one_regression_and_needs_no_group(past, today):
    found = ul.advise(past, today, **COLUMNS)
    x, new = (np.column_stack([np.ones(len(rows)), rows[["x1", "x2"]]]) for rows in (past, today))
    np.testing.assert_allclose(
        found.candidates["predicted"], new @ np.linalg.lstsq(x, past["y"])[0], atol=0.15
    )
    for other in (advice(past, today.drop(columns="g")), advice(past, today, group=None)):
        np.testing.assert_allclose(other["predicted"], found.candidates["predicted"], rtol=1e-6)
    assert found.aim == "This advice seeks the candidates with the highest expected y."


@pytest.mark.parametrize("model", ["pooled", "separate"])
def test_advice_that_uses_the_group_says_so_first(cli, past, today, model):
    past.to_csv("past.csv")
    pd.concat([today[:1].assign(g=name) for name in "ab"]).to_csv("today.csv")
    options = [
        "past.csv",
        "--candidates",
        "today.csv",
        "--group",
        "g",
        "--outcome",
        "y",
        "--features",
        "x1,x2",
    ]
    assert cli("advise", *options, "--model", model).stdout.startswith("This advice uses the group (g)")
    first, second = json.loads(cli("advise", *options, "--model", model, "--json").stdout)["candidates"]
    assert first["predicted"] - second["predicted"] > 2


def test_the_aim_names_the_outcome_that_is_sought(past, today):
    left = past.assign(y=np.where(past["y"] > 52, "Yes", "No"))
    assert ul.advise(left, today, **COLUMNS).aim.endswith("most likely to have y = Yes.")
    assert ul.advise(left, today, **COLUMNS, lower_is_better=True).aim.endswith("y = No.")


def test_a_cohort_is_the_best_by_prediction_and_bonus_and_is_paid_the_least(past, today):
    found = ul.advise(past, today, **COLUMNS, openings=9, policy=ul.UCB(radius=20))
    frame = found.candidates
    index = frame["predicted"] + frame["bonus"]
    assert set(np.flatnonzero(frame["hire"])) == set(index.nlargest(9).index)
    assert found.hire == index.argmax()
    owed = (frame["predicted"][~frame["hire"]].max() - frame["predicted"]).clip(lower=0) * frame["hire"]
    np.testing.assert_allclose(frame["payment"], owed, atol=1e-9)
    assert owed.sum() > 0


def test_a_cutoff_holds_on_every_scale(past, today):
    cases = [
        (past, {"cutoff": 51}),
        (past.assign(y=100 - past["y"]), {"cutoff": 49, "lower_is_better": True}),
        (past.assign(y=past["y"] > 50), {"cutoff": 0.6}),
        (past.assign(y=np.exp(past["y"] / 8)), {"cutoff": 700, "as_is": ["y"]}),
    ]
    for table, options in cases:
        found = advice(table, today, policy="laissez-faire", **options)
        clears = (found["predicted"] > options["cutoff"]) != options.get("lower_is_better", False)
        assert list(found["hire"]) == list(clears)
        assert 0 < clears.sum() < 40
    assert ul.advise(past, today, **COLUMNS, cutoff=99).hire is None
    assert advice(past, today, cutoff=45, openings=5)["hire"].sum() == 5


@pytest.mark.parametrize(
    ("seats", "count"),
    [({"openings": 10}, 10), ({"openings": 1}, 1), ({"openings": 39}, 39), ({"cutoff": 99}, 1)],
)
def test_logged_chances_are_the_frequencies_of_selection(past, today, seats, count):
    today = pd.concat([today[:37], today.iloc[[4] * 3]])
    draws = [advice(past, today, explore=0.25, seed=seed, **seats) for seed in range(150)]
    chances, hired = draws[0]["probability"].to_numpy(), np.array([each["hire"] for each in draws])
    assert chances.min() > 0
    assert chances.sum() == pytest.approx(count)
    assert (hired.sum(axis=1) == count).all()
    assert all(np.allclose(each["probability"], chances) for each in draws)
    assert (np.abs(hired.mean(axis=0) - chances) <= 4 * np.sqrt(chances * (1 - chances) / 150) + 0.007).all()


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(0, 5), min_size=3, max_size=12), st.floats(0.05, 0.95), st.integers(0, 99))
def test_the_draw_has_exactly_the_stated_chances(scores, share, seed):
    index, random = np.array(scores, float), np.random.default_rng(seed)
    seats, order = int(random.integers(1, len(index))), np.argsort(-index)
    ordinary = lottery.ranked_chances(order, index, seats * (1 - share))
    claims = lottery.appeal(index, random.random(len(index)), index[order[seats - 1]], 1 - ordinary)
    chances = lottery.with_exploring(ordinary, claims, seats * share)
    drawn = np.array([lottery.draw(chances, order, each) for each in range(2000)])
    assert (drawn.sum(axis=1) == seats).all()
    assert (
        np.abs(drawn.mean(axis=0) - chances) <= 4.5 * np.sqrt(chances * (1 - chances) / 2000) + 1e-9
    ).all()


def test_exploring_favours_the_nearly_chosen_and_ignores_how_the_table_is_written(past, today, rewritings):
    found = advice(past, today, openings=10, explore=0.2)
    others = found[found["probability"] < 1].sort_values("rank")
    assert (len(others), others["probability"].sum()) == pytest.approx((32, 2))
    assert others["probability"].iloc[0] > 2 * others["probability"].iloc[-1]
    for name in ("shifted", "rescaled", "duplicated"):
        change, features = rewritings[name]
        other = advice(change(past)[::-1], change(today)[::-1], features=features, openings=10, explore=0.2)
        assert list(other["hire"][::-1]) == list(found["hire"])


def test_the_past_selection_rate_is_the_default(applied, today):
    assert advice(applied(a=700, b=300), today, selected="s")["hire"].sum() == 12
    loans = {
        "group": None,
        "outcome": "result",
        "good": "repaid",
        "features": ["income"],
        "selected": "approved",
        "period": "month",
    }
    new = pd.read_csv(ul.example("loans-new"))
    assert [advice(ul.example("loans"), new[:count], **loans)["hire"].sum() for count in (60, 270)] == [
        24,
        100,
    ]


@pytest.mark.parametrize("model", [None, "pooled", "separate"])
def test_a_saved_audit_advises_as_its_table_does_without_fitting_it(
    past, today, tmp_path, monkeypatch, model
):
    past.to_csv(path := tmp_path / "past.csv")
    found = ul.load(ul.save(ul.audit(path, **COLUMNS, model=model, **QUICK), tmp_path / "audit"))
    expected = advice(path, today, model=model, policy="laissez-faire", openings=5)
    monkeypatch.setattr(Process, "fit", None)
    for table in (path, None):
        followed = ul.advise(table, today, policy=found, openings=5)
        pd.testing.assert_frame_equal(followed.candidates, expected)
        assert not followed.followed["refitted"]


def test_following_a_process_that_was_only_inferred_stays_blind(applied, today):
    found = ul.audit(applied(a=1500, b=1500, penalty=3), **COLUMNS, selected="s", **QUICK)
    assert (found.process["model"], found.recommended) == ("separate", "do nothing")
    assert ul.advise(None, today, policy=found).model == "blind"


def test_a_stated_model_replaces_that_of_the_followed_fix():
    table, columns = ul.example("locked-out"), ("school", "performance", ["test_score", "experience"])
    found = ul.audit(table, *columns, shares={"bootcamp": 0.25}, rounds=200, **QUICK)
    followed = ul.advise(table, table, policy=found, model="pooled")
    assert (found.recommended, followed.model) == ("go blind", "pooled")
    assert "does not see the group" not in followed.mechanism.in_words()


def test_a_followed_policy_counts_new_selections_learns_from_them_and_ends(past, today, history):
    found = ul.audit(past, **COLUMNS, openings=10, rounds=20, **QUICK)
    scenario = found.scenario.with_changes(
        mechanisms={"do nothing": ul.LaissezFaire(), "ucb": ul.UCB(radius=2, until=5)}
    )
    found = ul.Audit(**vars(found) | {"scenario": scenario, "recommended": "ucb"})
    errors = []
    for added, run, left in ((0, 0, 5), (30, 3, 2), (50, 5, None), (400, 40, None)):
        followed = ul.advise(pd.concat([past, history(7, a=added)]), today, policy=found)
        assert (followed.followed["rounds_run"], followed.mechanism.until) == (run, left)
        assert followed.followed["ended"] == (left is None) == (followed.candidates["bonus"] == 0).all()
        errors.append(followed.candidates["se"].mean())
    assert errors[-1] < 0.8 * errors[0]


def test_advice_without_a_history_says_what_is_missing(past, today):
    with pytest.raises(ul.InputError, match="no history to learn from"):
        advice(None, today)
    with pytest.raises(ul.InputError, match="settings differ from the audit's"):
        ul.advise(None, today, policy=ul.audit(past, **COLUMNS, **QUICK), features=["x1"])
    with pytest.raises(ul.InputError, match="explore"):
        advice(past, today, explore=1)
