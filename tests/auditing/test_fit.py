"""Reading features, and the posterior, against direct calculations."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import underlearn as ul
from underlearn.auditing.fitting import posterior, whitening
from underlearn.auditing.fitting.process import Process, history_factors
from underlearn.auditing.notes import table_notes
from underlearn.auditing.question import Question
from underlearn.base.errors import InputError


def fit(table, features=("x1", "x2"), applicants=None, **settings):
    return Process.fit(table, applicants, Question(group="g", outcome="y", features=features, **settings))


def test_the_mixture_equals_one_large_regression_for_each_scale(history, monkeypatch):
    monkeypatch.setattr(posterior, "SHARED_SLOPES", {0.5: 0.0, 2.0: -1.0})
    monkeypatch.setattr(posterior, "LEVEL_GAPS", {0.1: 0.0, 0.8: -0.5})
    monkeypatch.setattr(posterior, "SLOPE_GAPS", {0.3: 0.0})
    process = fit(history(a=30, b=5, c=3))
    x = np.concatenate(process.records.points).astype(float)
    y, group = np.concatenate(process.records.scores), np.repeat(range(3), process.records.rows)
    design = np.hstack([x * (group == code)[:, None] for code in range(3)])
    centred, log_weights, means, covariances = y - y.mean(), [], [], []
    for shared, shared_weight in posterior.SHARED_SLOPES.items():
        for level, level_weight in posterior.LEVEL_GAPS.items():
            prior = np.kron(np.ones((3, 3)), np.diag([9, shared**2 / 2, shared**2 / 2]))
            prior += np.kron(np.eye(3), np.diag([level**2, 0.045, 0.045]))
            marginal = np.eye(len(y)) + design @ prior @ design.T
            misfit, gain = (
                centred @ np.linalg.solve(marginal, centred),
                np.linalg.solve(marginal, design @ prior),
            )
            evidence = -np.linalg.slogdet(marginal)[1] / 2 - 37 / 2 * np.log(misfit)
            log_weights.append(shared_weight + level_weight + evidence)
            means.append(centred @ gain + np.tile([y.mean(), 0, 0], 3))
            covariances.append(
                misfit / 35 * (prior - prior @ design.T @ gain) + np.outer(means[-1], means[-1])
            )
    weights = special.softmax(log_weights)
    mean = weights @ means
    covariance = np.tensordot(weights, covariances, 1) - np.outer(mean, mean)
    np.testing.assert_allclose(process.fits.truth("pooled").mean.ravel(), mean, rtol=1e-8)
    draws = np.hstack(process.fits.truth("pooled").draws(100_000, seed=1))
    np.testing.assert_allclose(draws.mean(axis=0), mean, atol=0.03)
    np.testing.assert_allclose(np.cov(draws.T), covariance, atol=0.015 * covariance.max())


def test_pooled_advice_equals_one_large_regression(history):
    past, today = history(a=40, b=3), history(1, a=2, b=2, new=2)
    fitted = Process.fit(past, None, Question(group="g", outcome="y", features=["x1", "x2"]))
    posterior, scales = fitted.fits.truth("pooled"), fitted.fits.truth("pooled").scales

    def design(table):
        x = fitted.records.whitening.apply([table["x1"].to_numpy(), table["x2"].to_numpy()])
        return np.hstack([x, *(x * (table[["g"]] == name).to_numpy() for name in ("a", "b", "new"))])

    prior = np.concatenate([scales.shared_sd(3), *[scales.deviation_sd(3)] * 3])
    x, new, centre = design(past), design(today), past["y"].mean()
    covariance = np.linalg.inv(x.T @ x + np.diag(prior**-2))
    found = ul.advise(past, today, "g", "y", ["x1", "x2"], model="pooled").candidates
    np.testing.assert_allclose(
        found["predicted"], centre + new @ covariance @ x.T @ (past["y"] - centre), 1e-5
    )
    np.testing.assert_allclose(
        found["se"], posterior.noise_sd * np.vecdot(new @ covariance, new) ** 0.5, 1e-5
    )


def test_the_data_say_how_alike_groups_are(history):
    alike = history(a=800, b=800, c=800)
    apart = alike.assign(y=alike["y"] + 15 * (alike["g"] == "b"))
    assert fit(alike).fits.truth("pooled").scales.level_gap < 0.2
    assert fit(apart).fits.truth("pooled").scales.level_gap > 1
    assert fit(apart).fits.truth("pooled").noise_sd == pytest.approx(5, rel=0.04)


def test_two_valued_outcomes_get_a_logistic_truth(history):
    table = history(a=10_000, b=10_000)
    chance = special.expit(2 * table["x1"] - 1)
    process = fit(table.assign(y=np.where(np.random.default_rng(1).random(20_000) < chance, 2, 1)))
    fitted = special.expit(process.records.points[0] @ process.fits.truth("pooled").mean[0])
    assert np.abs(fitted - chance[:10_000]).max() < 0.04
    assert process.scenario().data.binary


def test_the_stored_history_teaches_what_the_rows_do(history):
    process = fit(history(a=50, b=3))
    records = process.records
    for factor, x, y in zip(
        history_factors(process.fits.linear), records.points, records.scores, strict=True
    ):
        taught = x.T.astype(float) @ np.column_stack([x, y])
        np.testing.assert_allclose(factor[:, :-1].T @ factor, taught, atol=1e-6)


def test_the_uncertainty_ratio_follows_its_definition(history):
    process = fit(history(a=200, b=4), applicants=history(1, a=300, b=100), model="separate")
    records, errors, predictions = process.records, [], []
    centre = np.concatenate(records.scores).mean()
    for x, y, pool in zip(records.points, records.scores, process.pool.rows, strict=True):
        covariance = np.linalg.inv(np.eye(3) + x.T.astype(float) @ x)
        errors.append(
            process.fits.truth("pooled").noise_sd * np.mean([row @ covariance @ row for row in pool]) ** 0.5
        )
        predictions.extend(pool @ covariance @ x.T @ (y - centre))
    np.testing.assert_allclose(
        process.uncertainty_ratios(), np.array(errors) / np.std(predictions), rtol=1e-6
    )
    assert list(process.pool.shares) == [0.75, 0.25]


def test_a_long_table_is_fitted_in_pieces_to_the_same_result(history, monkeypatch):
    whole = fit(history(a=100, b=30)).fits.truth("pooled").mean
    monkeypatch.setattr(whitening, "CHUNK_ROWS", 7)
    np.testing.assert_allclose(fit(history(a=100, b=30)).fits.truth("pooled").mean, whole, atol=1e-6)


def test_a_rare_category_stays_within_a_few_sd(history):
    table = history(a=1500, b=500).assign(kind=["rare"] + ["usual"] * 1999)
    assert np.abs(np.concatenate(fit(table, ["x1", "kind"]).records.points)).max() < 6


def test_shares_are_the_tables_or_the_users(history):
    table = history(a=1936, b=60, c=4)
    np.testing.assert_allclose(fit(table).pool.shares, [0.968, 0.03, 0.002])
    np.testing.assert_allclose(fit(table, shares={" B": 0.3, "c": 0.2}).pool.shares, [0.5, 0.3, 0.2])


def test_dropped_rows_and_unequal_noise_are_reported(history):
    table = history(a=400, b=60)
    table.loc[400:, "y"] += np.random.default_rng(1).normal(0, 20, 60)
    table.loc[[0, 1, 459], "y"], table.loc[5, "g"] = np.nan, None
    notes = " ".join(table_notes(fit(table), "blind"))
    assert "only as applicants: 2 of 'a', 1 of 'b'" in notes
    assert "missing group: 1." in notes
    assert "Outcomes of 'b' scatter" in notes
    assert "scatter" not in " ".join(table_notes(fit(history(a=400, b=60)), "blind"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(59), "unknown"], r"row 59, column 'x2': 'unknown' is not a number.*--categories"),
        ([*[1] * 59, "two"], "'two' is not a number"),
        ([*range(10), *["refused"] * 50], "row 10, column 'x2': 'refused' is not a number"),
        ([f"{count % 20} years" for count in range(60)], "'0 years' is not a number"),
        ([f"person {count}" for count in range(60)], "60 different texts"),
        ([*range(59), 1e200], "larger than the limit"),
    ],
)
def test_a_column_never_becomes_categories_by_accident(history, cells, message):
    with pytest.raises(InputError, match=message):
        fit(history(a=50, b=10).assign(x2=pd.Series(cells, dtype=object)))


def test_codes_are_categories_when_the_user_says_so(history):
    table = history(a=50, b=10).assign(x2=[1, 2, 3] * 20)
    assert fit(table).records.width == 3
    assert fit(table, categories=["X2"]).records.width == 4
    assert fit(table.astype({"x2": "category"})).records.width == 4


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({}, {"features": ["x1", "Y"]}, "'y' is the outcome"),
        ({}, {"features": ["x1", "x22"]}, "Did you mean 'x2'"),
        ({}, {"features": []}, "features"),
        ({}, {"rounds": 0}, "rounds"),
        ({}, {"shares": {"bb": 0.2}}, "no group 'bb'"),
        ({}, {"shares": {"a": 0.2, "b": 0.2}}, "less than 1"),
        ({}, {"shares": {"a": 0.9, "b": 0.2}}, "more than 1"),
        ({"y": 3.0}, {}, "every outcome is 3"),
        ({"y": np.nan}, {}, "no group has three"),
        ({"g": range(60)}, {}, "60 groups"),
    ],
)
def test_bad_input_names_its_cause(history, change, settings, message):
    with pytest.raises(InputError, match=message):
        fit(history(a=50, b=10).assign(**change), **settings)


def test_a_small_group_borrows_applicants_only_as_far_as_it_resembles_the_others():
    random = np.random.default_rng(0)
    groups = np.repeat(["many", "alike", "apart"], [2000, 30, 30])
    table = pd.DataFrame(random.normal(size=(len(groups), 6)), columns=[*"abcde", "y"]).assign(group=groups)
    table.loc[groups == "apart", "a"] += 5
    process = Process.fit(table, None, Question(group="group", outcome="y", features=[*"abcde"], as_is=["a"]))
    foreign = {
        name: 1 - np.isin(future[:, 1], own[:, 1]).mean()
        for name, own, future in zip(
            process.records.groups, process.pool.rows, process.pool.future_rows, strict=True
        )
    }
    assert foreign["many"] == 0
    assert foreign["alike"] > 0.5
    assert foreign["apart"] < 0.05
