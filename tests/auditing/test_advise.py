"""Advice: predictions against plain regression, and decisions that no rewriting of the table changes."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import underlearn as ul
from underlearn.auditing.advising.run import advise
from underlearn.base.errors import InputError
from underlearn.market.rules.mechanisms import UCB
from underlearn.market.spec.learning import Learning

FEATURES = ["x1", "x2"]
AMOUNTS = ["predicted", "se", "low", "high", "bonus", "payment"]
DECISIONS = ["hire", "finalist", "flags"]


@pytest.fixture
def past(history):
    return history(a=200, b=4)


@pytest.fixture
def today(history):
    return history(1, a=12, b=6).drop(columns="y")


def advice(past, today, features=FEATURES, **options):
    return advise(past, today, "g", "y", features, **options).candidates


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found[DECISIONS], expected[DECISIONS])
    np.testing.assert_allclose(found[AMOUNTS], expected[AMOUNTS], rtol=1e-6)


def test_ample_data_give_the_least_squares_prediction_and_error(history, today):
    past = history(a=3000, b=3000)
    found = advice(past, today, policy=UCB(learning=Learning(pooling=False)))[:12]
    x, new = (np.column_stack([np.ones(len(rows)), rows[FEATURES]]) for rows in (past[:3000], today[:12]))
    fitted, squares, *_ = np.linalg.lstsq(x, past["y"][:3000])
    errors = np.sqrt(squares / 2997 * np.diag(new @ np.linalg.inv(x.T @ x) @ new.T))
    np.testing.assert_allclose(found["predicted"], new @ fitted, atol=0.01)
    np.testing.assert_allclose(found["se"], errors, rtol=0.02)
    np.testing.assert_allclose(found["high"] - found["predicted"], 1.645 * found["se"], rtol=1e-3)


@pytest.mark.parametrize("policy", ["ucb", "information"])
def test_rewriting_the_table_changes_nothing(past, today, rewritings, policy):
    past.loc[::9, "x1"], today.loc[2, "x1"] = np.nan, np.nan
    expected = advice(past, today, policy=policy)
    for name in ("shifted", "rescaled", "duplicated"):
        change, features = rewritings[name]
        assert_same(advice(change(past), change(today), features, policy=policy), expected)
    assert_same(advice(past.sample(frac=1, random_state=1), today, policy=policy), expected)
    assert_same(advice(past, today[::-1], policy=policy)[::-1].reset_index(drop=True), expected)
    for unit in (100, 1e12):
        scaled = advice(past.assign(y=unit * past["y"]), today, policy=policy)
        assert_same(scaled.assign(**scaled[AMOUNTS] / unit), expected)


def test_lower_is_better_mirrors_the_outcome(past, today):
    found = advice(past.assign(y=100 - past["y"]), today, lower_is_better=True)
    mirrored = found.assign(
        predicted=100 - found["predicted"], low=100 - found["high"], high=100 - found["low"]
    )
    assert_same(mirrored, advice(past, today))


def test_the_payment_is_the_least_that_makes_the_hire_the_best_choice(past, today):
    today.loc[12:, "x1"] -= 1
    found = advice(past, today, policy=UCB(radius=8), finalists=4, model="pooled")
    score, hire = found["predicted"] + found["bonus"], found["hire"].argmax()
    np.testing.assert_allclose(found["bonus"], 8 * found["se"])
    assert hire == score.argmax() != found["predicted"].argmax()
    assert set(np.flatnonzero(found["finalist"])) == set(score.nlargest(4).index)
    assert found["payment"].sum() == pytest.approx(found["predicted"].max() - found["predicted"][hire])
    assert 0 < found["payment"][hire] <= found["bonus"][hire]


def test_the_rooney_rule_seats_a_group_that_would_have_no_finalist(past, today):
    today.loc[12:, "x1"] -= 5
    assert not advice(past, today, policy="laissez-faire")["finalist"][12:].any()
    found = advice(past, today, policy="rooney")
    assert list(found["finalist"][12:]) == list(found["predicted"][12:] == found["predicted"][12:].max())


def test_a_missing_value_is_predicted_from_others_that_were_missing(history, today):
    past = history(a=1000, b=1000)
    past.loc[::4, "y"] -= 20
    past.loc[::4, "x2"] = np.nan
    found = advice(past, today.assign(x1=0.0, x2=[np.nan, 0.0] + [-1.0] * 16), finalists=1)
    np.testing.assert_allclose(found["predicted"][:2], [30, 50], atol=1)
    assert list(found["flags"][:2]) == ["missing x2", ""]


def test_what_the_history_never_had_is_flagged_and_less_certain(past):
    past["kind"] = ["p", "q"] * 102
    today = pd.DataFrame({"g": [" A", "a", "a", "new", None], "x1": [0, 0, 7, 0, 0], "kind": list("Prppp")})
    found = advice(past, today, ["x1", "kind"], finalists=5, model="pooled")
    unknown = "group has no history; mostly prior"
    assert list(found["flags"]) == [
        "",
        "unseen category in kind",
        "outside the history's range",
        *[unknown] * 2,
    ]
    assert list(found["group"]) == ["a", "a", "a", "new", "(no group)"]
    assert (found["se"][[1, 3]] > 3 * found["se"][0]).all()
    np.testing.assert_allclose(found["predicted"][[1, 3]], 50, atol=2)


ODD_CELLS = [
    None,
    np.nan,
    pd.NA,
    "",
    " ",
    "n/a",
    0,
    1,
    2.5,
    -3,
    True,
    "yes",
    "p",
    "P ",
    "q",
    "1,5",
    "7%",
    "$2",
]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.lists(st.sampled_from(ODD_CELLS), min_size=1, max_size=3), min_size=3, max_size=3),
    st.sampled_from([object, "str", "category"]),
)
def test_any_columns_give_finite_advice_or_a_message(history, choices, dtype):
    past = history(a=12)
    assert advice(past, past[:3])["hire"].sum() == 1
    for column, cells in zip(["g", "x1", "x2"], choices, strict=True):
        past[column] = pd.Series(cells * 12, dtype=object)[:12].astype(dtype)
    with suppress(InputError):
        found = advice(past, past[:3])
        assert np.isfinite(found[AMOUNTS]).all(axis=None)
        assert found["hire"].sum() == 1


def test_a_data_frame_gives_what_its_file_does():
    path, columns = ul.example("acs12"), ("race", "income", ["hrs_work", "edu", "lang", "married"])
    from_file, from_frame = (advise(table, table, *columns).candidates for table in (path, pd.read_csv(path)))
    assert_same(from_frame, from_file)


def test_advice_from_a_dozen_rows_says_that_they_are_too_few(history, past, today):
    assert "the table has 12" in advise(history(a=9, b=3), today, "g", "y", FEATURES).shortage
    assert not advise(past, today, "g", "y", FEATURES).shortage


def test_two_valued_outcomes_give_probabilities(past, today):
    past["y"], today.loc[0, "x1"] = past["x1"] + past["x2"] > 0, 6
    found = advice(past, today)
    assert found["predicted"][0] > 0.99
    assert found["low"].min() >= 0
    assert max(found["high"].max(), (found["predicted"] + found["bonus"]).max()) <= 1
    assert found["hire"].argmax() == (found["predicted"] + found["bonus"]).argmax()
    in_cents = advice(past.assign(y=100 * past["y"]), today)
    assert_same(in_cents.assign(**in_cents[AMOUNTS] / 100), found)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"x1": "high"}, {}, "row 0, column 'x1': 'high' is not a number"),
        ({"x1": 1e30}, {}, "same units"),
        ({}, {"policy": "thompson"}, "cannot apply the rule 'thompson'"),
        ({}, {"policy": "rooney", "finalists": 1}, "Give 2 or more"),
    ],
)
def test_bad_input_names_its_cause(past, today, change, options, message):
    with pytest.raises(InputError, match=message):
        advice(past, today.assign(**change), **options)


def test_the_error_of_a_chance_is_that_of_logistic_regression(history):
    past, today = history(a=4000), history(1, a=10)
    past["y"] = (past["y"] > 46).astype(int)
    x, new = (np.column_stack([np.ones(len(table)), table[FEATURES]]) for table in (past, today))
    fit = np.zeros(3)
    for _ in range(20):
        chance = 1 / (1 + np.exp(-x @ fit))
        covariance = np.linalg.inv(x.T * (chance * (1 - chance)) @ x)
        fit += covariance @ x.T @ (past["y"].to_numpy() - chance)
    chance = 1 / (1 + np.exp(-new @ fit))
    found = advice(past, today)
    np.testing.assert_allclose(found["predicted"], chance, atol=0.005)
    by_delta_method = chance * (1 - chance) * np.sqrt((new @ covariance * new).sum(axis=1))
    np.testing.assert_allclose(found["se"], by_delta_method, rtol=0.03)
