"""Fits that bend must match a general minimiser, on tables where whole Newton steps overshoot."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import underlearn as ul
from underlearn.auditing.fitting import posterior
from underlearn.auditing.fitting.links import LOGIT, Link, ridge_fit
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.question import Question


def loans(seed):
    """Almost all are repaid, except in a rare kind that was soon dropped."""
    random = np.random.default_rng(seed)
    risky = np.arange(300) < random.integers(3, 12)
    income = random.normal(size=300)
    repaid = random.random(300) < np.where(risky, 0.4, special.expit(3.3 + 0.3 * income))
    return pd.DataFrame(
        {"income": income, "kind": np.where(risky, "risky", "usual"), "y": repaid.astype(int)}
    )


def fitted(table):
    return Process.fit(table, None, Question(outcome="y", features=["income", "kind"]))


def best(points, scores, total, centre, precision):
    """`total` is the integral of the expected score."""

    def misfit(at):
        return (total(points @ at) - scores * (points @ at)).sum() + precision @ (at - centre) ** 2 / 2

    return optimize.minimize(misfit, centre, method="Powell", options={"xtol": 1e-9, "ftol": 1e-14}).x


def softplus(index):
    return np.logaddexp(0, index)


@pytest.mark.parametrize("seed", range(12))
def test_a_rare_outcome_and_a_rare_category_get_the_best_logistic_fit(seed, monkeypatch):
    monkeypatch.setattr(posterior, "SHARED_SLOPES", {1.0: 0.0})
    process = fitted(loans(seed))
    truth, points, scores = process.fits.truth("blind"), *process.records.points, *process.records.scores
    precision = 1 / (2 * np.array([3, 0.5**0.5, 0.5**0.5])) ** 2
    assert truth.mean[0] == pytest.approx(
        best(points, scores, softplus, truth.prior_mean, precision), abs=0.01
    )
    assert ridge_fit(points, scores, np.ones(300), LOGIT) == pytest.approx(
        best(points, scores, softplus, np.zeros(3), np.array([0, 0.25, 0.25])), abs=0.01
    )


@pytest.mark.parametrize("seed", range(12))
def test_advice_on_a_rare_category_stays_near_what_it_repaid(seed):
    table = loans(seed)
    new = pd.DataFrame({"income": 0.0, "kind": ["risky", "usual"]})
    risky, usual = ul.advise(table, new, outcome="y", features=["income", "kind"]).candidates["predicted"]
    repaid = table.groupby("kind")["y"].mean()
    assert repaid["risky"] - 0.15 < risky < usual
    assert usual == pytest.approx(repaid["usual"], abs=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_vast_amounts_get_the_best_log_fit(seed):
    random = np.random.default_rng(seed)
    points = np.column_stack([np.ones(300), 7.0 * (np.arange(300) < 6), random.normal(size=300)])
    scores = random.exponential(np.exp(points @ [-1, 0.6, 0.3]))
    assert ridge_fit(points, scores, np.ones(300), Link("log")) == pytest.approx(
        best(points, scores, np.exp, np.zeros(3), np.array([0, 1, 1])), abs=0.01
    )
