"""Tables that disagree in spelling, rows that are no person, and arguments of the wrong type."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import underlearn as ul

COLUMNS = {"group": "g", "outcome": "y", "features": ["x1", "x2"]}


@pytest.fixture
def past(history):
    return history(a=60, b=40)


def advice(past, today, **options):
    return ul.advise(past, today, **COLUMNS | options).candidates.drop(columns="group")


@pytest.mark.parametrize(("then", "now"), [(["01", "00"], [1, 0]), (["Y", "N"], [True, False])])
def test_codes_are_matched_across_tables(past, then, now):
    def spelt(words):
        return past.assign(g=np.where(past["g"] == "a", *words), x2=np.where(past["x2"] > 0, *words))

    options = {"categories": ["x2"], "applicants": spelt(now)}
    expected = advice(spelt(now), spelt(now)[55:65], **options)
    pd.testing.assert_frame_equal(advice(spelt(then), spelt(now)[55:65], **options), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (
            {"g": "a Total", "x1": 9, "x2": 9, "y": 3000},
            "row 100, column 'g': 'a Total' looks like .* totals",
        ),
        ({"g": "Source: HR"}, "row 100, column 'g': .* looks like a note"),
        ({"g": "NA", "x1": 0, "x2": 0, "y": 50}, "row 100, column 'g': 'NA' may be a group's name"),
    ],
)
def test_a_doubtful_group_is_refused_in_every_table(past, row, message):
    past["g"] = past["g"].map({"a": "EU", "b": "APAC"})
    doubtful = pd.concat([past, pd.DataFrame([row]), past[:1]], ignore_index=True)
    for tables in ((doubtful, past), (past, doubtful)):
        with pytest.raises(ul.InputError, match=message):
            advice(*tables)


def test_a_note_below_the_candidates_is_never_hired(past):
    today = pd.concat([past[:2], pd.DataFrame([{"name": "Printed on Monday"}])], ignore_index=True)
    with pytest.raises(ul.InputError, match="row 2: it has no group and no features"):
        advice(past, today)


def test_percentages_must_be_on_one_scale(past):
    past["x2"] = np.arange(100) * 7 % 100 / 100
    signed = past.assign(x2=past["x2"].map("{:.0%}".format))
    pd.testing.assert_frame_equal(advice(signed, past[:9]), advice(past, past[:9]))
    whole = past.assign(x2=100 * past["x2"])
    for tables in ((signed, whole[:9]), (whole, signed[:9])):
        with pytest.raises(ul.InputError, match="column 'x2': only one of the tables"):
            advice(*tables)


def test_parting_features_that_always_went_together_is_flagged(past):
    past["x3"] = 2 * past["x1"]
    today = past.iloc[[0, 0]].assign(x3=past["x3"][0] + np.array([0, 1]))
    found = advice(past, today, features=["x1", "x2", "x3"])
    assert list(found["flags"]) == ["", "unseen combination of values"]
    assert found["se"][1] > 2 * found["se"][0]


@pytest.mark.parametrize(("then", "now", "flag"), [(None, "MBA", ""), (0, 1, "outside the history's range")])
def test_a_column_that_never_varied_has_no_effect(past, then, now, flag):
    found = advice(past.assign(x3=then), past[:3].assign(x3=now), features=["x1", "x2", "x3"])
    np.testing.assert_allclose(found["predicted"], advice(past, past[:3])["predicted"], rtol=1e-6)
    assert set(found["flags"]) == {flag}


def test_a_tiny_applicant_table_raises_no_false_alarm_and_absent_groups_are_named(history):
    past = history(a=800, b=800)
    assert ul.audit(past, **COLUMNS, applicants=past.iloc[[0, -1]], effort=0.2).groups["risk"].max() == 0
    past = history(a=800, b=800, c=3)
    found = ul.audit(past, **COLUMNS, applicants=past[:1600], rounds=100, effort=0.2)
    assert "No applicants are expected of 'c'" in found.reason


def test_any_argument_gives_a_result_or_a_message(history):
    past, random = history(a=8, b=4), np.random.default_rng(1)
    odd = [None, True, -1, 2.5, np.nan, 10**30, "", "3", "a\0", b"x", [], [[1]], {1: 2}, {"x1"}, len, 1j]
    odd += [np.arange(2), past.columns[1:3], pd.Series({"a": 0.5, "b": 0.5}), past]
    shared = [
        "table",
        *COLUMNS,
        "applicants",
        "categories",
        "as_is",
        "good",
        "encoding",
        "lower_is_better",
        "rounds",
        "pool_size",
        "shares",
        *("selected", "period", "weights", "score", "model", "openings", "cutoff"),
    ]
    for function, given, own in (
        (ul.audit, {}, ["max_risk", "effort", "seed", "threads", "progress", "delay", "probability"]),
        (
            ul.advise,
            {"candidates": past},
            ["candidates", "policy", "finalists", "id_column", "seed", "explore"],
        ),
    ):
        assert function(past, **COLUMNS, **given).to_json()["notes"]
        for name in shared + own:
            for pick in random.choice(len(odd), 7, replace=False):
                with suppress(ul.InputError):
                    found = function(**{"table": past, **COLUMNS, **given, name: odd[pick]}).to_json()
                    assert found.get("verdict") == "too little data" or found["shortage"]
