"""A fit that bends where held-out rows support it, and stays within the outcome's range."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import underlearn as ul
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.question import Question
from underlearn.auditing.reading.columns import Amount

FEATURES = ["x1", "x2"]


def check(table):
    return Process.fit(table, None, Question(outcome="y", features=FEATURES, as_is=["y"])).fits.check


@pytest.fixture(scope="module")
def wages():
    """They peak at 28 years of experience, and their spread grows with their level."""
    random = np.random.default_rng(1)
    table = pd.DataFrame({"x1": random.uniform(0, 55, 6000).round(), "x2": random.integers(6, 19, 6000)})
    table["expected"] = np.exp(4.3 + 0.075 * table["x1"] - 0.00135 * table["x1"] ** 2 + 0.09 * table["x2"])
    return table.assign(y=table["expected"] * random.gamma(3, 1 / 3, 6000))


def test_bends_span_the_natural_cubic_splines():
    knots, x = (0.0, 1.0, 2.5, 6.0), np.linspace(-3, 9, 121)
    spline, inside = CubicSpline(knots, [1, -2, 4, 0], bc_type="natural"), x.clip(0, 6)
    bends = Amount("x", 0.0, False, True, x, False, knots).bends(x)
    basis, expected = np.column_stack([x**0, x, *bends]), spline(inside) + spline(inside, 1) * (x - inside)
    np.testing.assert_allclose(basis @ np.linalg.lstsq(basis, expected)[0], expected, atol=1e-9)


def test_a_straight_truth_is_seldom_bent(history):
    checks = [check(history(seed, a=400)) for seed in range(40)]
    assert sum(bool(each.curved) or each.link.name != "straight" for each in checks) <= 2


def test_the_check_is_leave_one_out(history):
    table = history(a=150)
    predicted = cross_val_predict(LinearRegression(), table[FEATURES], table["y"], cv=LeaveOneOut())
    explained = 1 - ((table["y"] - predicted) ** 2).mean() / table["y"].var(ddof=0)
    assert check(table).explained == pytest.approx(explained, abs=0.002)


def test_wages_are_predicted_at_both_ends_and_are_never_negative(wages):
    found = ul.advise(wages, wages, None, "y", FEATURES).candidates
    assert (check(wages).link.name, check(wages).curved) == ("log", ["x1"])
    for rows in (wages["x1"] >= 45, wages["x1"] <= 2):
        assert found["predicted"][rows].mean() == pytest.approx(wages["expected"][rows].mean(), rel=0.05)
    assert found["low"].min() > 0
    assert wages["expected"].between(found["low"], found["high"]).mean() > 0.7


def test_a_two_valued_outcome_bends_too(history):
    table = history(a=3000)
    chance = 1 / (1 + np.exp(table["x1"] ** 2 - 1))
    table["y"] = np.random.default_rng(1).random(3000) < chance
    found = ul.advise(table, table, None, "y", FEATURES).candidates
    assert (found["predicted"] - chance).abs().mean() < 0.03


def test_a_bent_fit_ignores_how_the_table_is_written(wages, rewritings):
    expected = ul.advise(wages, wages[:50], None, "y", FEATURES).candidates["predicted"]
    for name in ("shifted", "rescaled", "duplicated"):
        change, features = rewritings[name]
        found = ul.advise(change(wages)[::-1], change(wages[:50]), None, "y", features).candidates
        np.testing.assert_allclose(found["predicted"], expected, rtol=1e-4)


def test_predictions_stay_on_the_outcomes_scale(history):
    today = pd.DataFrame({"score": [55, 20], "exp": [2, 0]})
    skewed = ul.advise(
        Path(__file__).parent / "cases/skewed.csv", today, None, "y", ["score", "exp"], as_is=["score"]
    )
    assert skewed.candidates["low"].min() >= 0
    table = history(a=90).assign(y=lambda table: (3 + 1.5 * table["x1"]).round().clip(1, 5))
    found = ul.advise(table, table[:3].assign(x1=[-2.5, 2.4, 2.5]), None, "y", FEATURES)
    assert (list(found.candidates["predicted"]), found.hire) == ([1, 5, 5], found.candidates["rank"].argmin())


def test_what_only_the_rejected_have_gives_no_wild_prediction():
    """Children have no income, and only toddlers have no schooling."""
    people, features = pd.read_csv(ul.example("acs12")), ["hrs_work", "age", "edu", "gender"]
    found = ul.advise(people, people, None, "income", features, openings=100).candidates
    assert people["age"][found["hire"]].min() > 20
    assert found["high"].max() < 3 * people["income"].max()
    today = pd.DataFrame({"hrs_work": 10, "age": 20, "edu": [None, "hs or lower", "grad"], "gender": "male"})
    blank, least, most = ul.advise(people, today, None, "income", features).candidates["predicted"]
    assert least < blank < most
    assert ul.audit(people, None, "income", features, effort=0.01, threads=1).blind_spots.empty
