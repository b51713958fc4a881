"""The estimate for those turned down, against their real outcomes."""

import numpy as np
import pytest

import underlearn as ul
from tests.auditing.trials import one_trial

COLUMNS = {"group": "g", "outcome": "y", "features": ["x1", "x2"]}
QUICK = {"effort": 0.01, "threads": 1}


def test_intervals_cover_the_truth_where_the_model_is_misled(public):
    trials = [one_trial(*public("acs12.csv"), seed, drawn=150) for seed in range(60)]
    assert 0.8 <= np.mean([each["low"] <= truth <= each["high"] for each, truth in trials]) <= 0.98
    errors = np.array([[each[key] - truth for key in ("mean", "predicted")] for each, truth in trials])
    assert abs(errors[:, 0].mean()) < 0.25 * errors[:, 1].mean()


@pytest.fixture(scope="module")
def logged(history):
    """'b' does 6 worse than its features say. Some had no chance, and some were sure of a place."""
    table, random = history(a=6000, b=3000, c=12), np.random.default_rng(1)
    table["real"] = table["y"] - 6 * (table["g"] == "b")
    table["p"] = np.select([table["x1"] > 0.5, table["x1"] > 0, table["x1"] > -1.5], [1, 0.4, 0.1], 0)
    table["s"] = random.random(len(table)) < table["p"]
    return table.assign(y=table["real"].where(table["s"]))


def test_each_group_is_estimated_and_those_with_no_chance_are_only_counted(logged):
    found = ul.audit(logged, **COLUMNS, selected="s", probability="p", **QUICK).rejected
    open_ = logged[(logged["p"] > 0) & (logged["p"] < 1)]
    assert (found["applicants"], found["no_chance"]) == (len(open_), (logged["p"] == 0).sum())
    assert found["mean"] == pytest.approx(open_["real"].mean(), abs=0.45)
    assert found["groups"]["a"]["mean"] == pytest.approx(open_["real"][open_["g"] == "a"].mean(), abs=0.5)
    assert found["groups"]["c"]["mean"] is None
    # With only the whole and 'b' beside it, 'a' must not give away the one or two of 'c'.
    assert (found["groups"]["b"]["mean"] is None) == (0 < found["groups"]["c"]["outcomes"] < 3)


@pytest.mark.parametrize("kept", [0, 0.3])
def test_the_estimate_holds_if_those_who_were_not_drawn_are_left_out(logged, kept):
    shorter = logged[logged["s"] | (logged.index % 10 < 10 * kept)]
    found = ul.audit(shorter, **COLUMNS, selected="s", probability="p", **QUICK).rejected
    open_ = logged[(logged["p"] > 0) & (logged["p"] < 1)]
    drawn = open_[open_["s"]]
    assert found["mean"] == pytest.approx(np.average(drawn["real"], weights=1 / drawn["p"]))
    assert found["low"] < open_["real"].mean() < found["high"]
    assert found["applicants"] == pytest.approx(len(open_), rel=0.1)


def test_without_logged_chances_nothing_is_claimed(logged):
    assert ul.audit(logged, **COLUMNS, selected="s", **QUICK).to_json()["rejected"] is None
    found = ul.audit(logged.assign(p=logged["s"] * 1), **COLUMNS, selected="s", probability="p", **QUICK)
    assert (found.rejected["mean"], found.rejected["no_chance"]) == (None, (~logged["s"]).sum())
