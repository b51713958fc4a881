"""Attempts to get people back from result folders. They must work on release 0.1.0's, and on no other."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

import underlearn as ul
from underlearn.auditing.fitting.predictor import Predictor
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.fitting.stand_in import hidden, stand_in
from underlearn.auditing.question import Question

CASES = Path(__file__).parent / "cases"
COLUMNS = {"group": "g", "outcome": "y", "features": ["score", "exp"]}
QUICK = {"rounds": 100, "effort": 0.01, "threads": 1}


def people():
    """A group of one and a group of three, beside two large ones."""
    table = pd.read_csv(CASES / "one-person.csv")[:120]
    table.loc[[20, 21, 22], "g"] = "trio"
    return table


def stored_rows(folder):
    """Whatever looks like rows of features, without the intercept."""
    rows = [np.empty((0, 2))]
    for path in folder.rglob("*.npz"):
        rows += [each[:, 1:] for each in ul.MarketData.load(path).applicants.values()]
    for path in folder.rglob("*.parquet"):
        if {"x2", "x3"} <= set(table := pd.read_parquet(path)):
            rows.append(table[["x2", "x3"]].to_numpy())
    return np.unique(np.concatenate(rows), axis=0)


def features_recovered(folder, table):
    """The share of people whose distance from the average, which no whitening changes, a stored row has."""
    x = (table[COLUMNS["features"]] - table[COLUMNS["features"]].mean()).to_numpy()
    distances = np.vecdot(x @ np.linalg.inv(np.cov(x.T, bias=True)), x)
    stored = stored_rows(folder)
    return np.isclose(distances[:, None], np.vecdot(stored, stored), rtol=1e-6, atol=0).any(axis=1).mean()


def outcomes_recovered(folder, table):
    """The small groups' outcomes that the history's sums give, as a mean or on a plane through them."""
    guesses, rows = [np.empty(0)], stored_rows(folder)
    for path in folder.rglob("*.npz"):
        for sums in ul.MarketData.load(path).history.values():
            plane = np.linalg.lstsq(sums[:, :-1], sums[:, -1], rcond=1e-6)[0]
            mean = sums[:, 0] @ sums[:, -1] / (sums[:, 0] @ sums[:, 0] or 1)
            guesses += [plane[0] + rows @ plane[1:], [mean]]
    secrets = table["y"][table["g"].isin(["nonbinary", "trio"])].to_numpy()
    return np.isclose(secrets[:, None], np.concatenate(guesses), rtol=2e-7, atol=0).any(axis=1).sum()


def test_the_attempts_work_on_a_folder_of_release_0_1_0():
    folder = CASES / "audit-0.1.0"
    assert features_recovered(folder, people()) == 1
    assert outcomes_recovered(folder, people()) == 4


@pytest.fixture(scope="module")
def found():
    return ul.audit(people(), **COLUMNS, shares={"trio": 0.2}, **QUICK)


@pytest.mark.parametrize(
    "make",
    [
        lambda found: found,
        lambda found: ul.advise(people(), people()[:30], **COLUMNS, policy=found),
        lambda found: ul.simulate(found.scenario, curves=False),
        lambda found: ul.trace(found.scenario, 0),
        lambda found: ul.sweep(found.scenario, {"rounds": [20, 30]}),
        lambda found: ul.design(found.scenario, 0.3, families=["ucb"], effort=0.05),
    ],
    ids=["audit", "advice", "simulation", "trace", "sweep", "design"],
)
def test_nobody_comes_back_from_a_folder(found, make, tmp_path):
    folder = ul.save(make(found), tmp_path)
    assert features_recovered(folder, people()) < 0.02
    assert outcomes_recovered(folder, people()) == 0


def test_nothing_depends_on_the_outcomes_of_one_or_two_people():
    table = people().replace({"g": {"trio": "pair"}}).drop(22)
    other = table.assign(y=table["y"] + 11 * table["g"].isin(["nonbinary", "pair"]))
    first, second = (ul.audit(each, **COLUMNS, **QUICK) for each in (table, other))
    assert (first.to_json(), first.scenario) == (second.to_json(), second.scenario)
    assert list(first.groups["rows"][2:]) == [2, 1]
    assert "'pair', 'nonbinary' must count as under-learned" in " ".join(first.notes)
    first, second = (ul.advise(each, table, **COLUMNS).to_json() for each in (table, other))
    assert first == second


def test_the_only_one_with_another_outcome_is_not_singled_out():
    table = pd.read_csv(CASES / "clean.csv")
    table.loc[:29, "g"], table.loc[30:32, "g"] = "few", "trio"
    loss = (table["y"] > 55) * table["y"]
    table["y"] = (
        loss.mask(table.index < 30, 0).mask(table.index == 7, loss.max()).mask(table["g"] == "trio", 0)
    )
    history = ul.audit(table, **COLUMNS, **QUICK).scenario.data.history
    sums = {name: factor[:, :-1].T @ factor for name, factor in history.items()}
    # The groups' means give the way back from the stored axes to the columns.
    stored = np.array([sums[name][0, :-1] / sums[name][0, 0] for name in ("A", "B", "few")])
    back = np.linalg.lstsq(stored, table.groupby("g")[["score", "exp"]].mean().loc[["A", "B", "few"]])[0]
    weighted = sums["few"][:, -1]
    assert np.abs(weighted / weighted[0] @ back - table.loc[7, ["score", "exp"]]).max() > 1
    assert weighted[0] != pytest.approx(loss.max(), abs=0.01)


def test_a_two_valued_outcome_that_one_or_none_of_a_group_has_is_not_stored():
    table = pd.read_csv(CASES / "clean.csv")
    table.loc[:29, "g"], table.loc[30:32, "g"] = "few", "trio"
    table["y"] = ((table["y"] > 55) & (table.index > 32)) | (table.index == 7)
    process = Process.fit(table, None, Question(**COLUMNS))
    stored, few = stand_in(process).records, process.records.groups.index("few")
    assert stored.scores[process.records.groups.index("trio")].sum() == 1
    # Distances from the group's mean, in its own covariance, are the same on any axes.
    real, made_up = (
        np.vecdot(x @ np.linalg.inv(x.T @ x), x)[each.scores[few].argmax()]
        for each in (process.records, stored)
        for x in [each.points[few]]
    )
    assert made_up != pytest.approx(real, rel=0.01)


def numbers_in(folder):
    texts = [
        path.read_text("utf-8") for path in folder.rglob("*") if path.suffix in (".json", ".toml", ".csv")
    ]
    texts += [pd.read_parquet(path).to_csv() for path in folder.rglob("*.parquet")]
    return np.array(re.findall(r"\d+\.\d+", " ".join(texts)), float)


def test_no_new_output_holds_a_persons_value(tmp_path):
    random, table = np.random.default_rng(2), pd.read_csv(CASES / "clean.csv")
    secrets = ["score", "exp", "y"]
    table[secrets] += random.normal(0, 0.1, (len(table), 3))
    chance = np.select([table["exp"] > table["exp"].quantile(0.7), table["score"] > 50], [0, 1], 0.5)
    chosen = random.random(len(table)) < chance
    past = table.assign(p=chance, s=chosen, y=table["y"].where(chosen), t=table.index % 4)
    found = ul.audit(past, **COLUMNS, selected="s", probability="p", period="t", **QUICK | {"rounds": 10})
    assert all([len(found.blind_spots), len(found.trend), found.rejected["mean"], found.saved_fit])
    stored = numbers_in(ul.save(found, tmp_path))
    assert not np.isclose(stored[:, None], np.abs(table[secrets]).to_numpy().ravel(), rtol=1e-8, atol=0).any()
    assert features_recovered(tmp_path, table) < 0.02


def test_the_saved_fit_leaves_out_someone_alone_in_a_category():
    table = pd.read_csv(CASES / "clean.csv").assign(
        visa=lambda table: np.where(table.index == 7, "O-1", "none")
    )
    other = table.assign(
        y=table["y"].mask(table.index == 7, 40), score=table["score"].mask(table.index == 7, 44)
    )
    first, second = (
        ul.audit(each, "g", "y", ["score", "visa"], **QUICK).saved_fit for each in (table, other)
    )
    assert first.left_out == 1
    written = [TypeAdapter(Predictor).dump_json(each.predictor) for each in (first, second)]
    assert written[0] == written[1]
    assert b"O-1" not in written[0]


def test_the_saved_fit_and_the_stand_in_never_differ_by_one_person():
    table = pd.read_csv(CASES / "clean.csv")
    table["club"] = (table["g"] == "A") & (table.index % 2 == 0) | (
        table.index == (table["g"] == "B").idxmax()
    )
    found = ul.audit(table, "g", "y", ["score", "club"], **QUICK)
    stored = sum(factor[:, 0] @ factor[:, 0] for factor in found.scenario.data.history.values())
    assert found.saved_fit.left_out == 0
    assert len(table) - stored > 2.5


def test_no_exact_figure_gives_away_someone_alone_in_a_category():
    table = pd.read_csv(CASES / "clean.csv").assign(visa=lambda table: table.index == 7)
    ratios = ul.audit(table, "g", "y", ["score", "visa"], **QUICK).groups["uncertainty_ratio"]
    assert all(ratio == float(f"{ratio:.2g}") for ratio in ratios)


def test_people_alone_in_a_category_are_exposed():
    random = np.random.default_rng(1)
    levels = np.repeat(range(4), [1, 2, 10, 87])
    points = np.column_stack([np.ones(100), random.normal(size=100), levels[:, None] == range(3)])
    assert list(np.flatnonzero(~hidden(points))) == [0, 1, 2]


def test_the_stand_in_says_how_far_it_is_from_the_audit():
    columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
    found = ul.audit(ul.example("locked-out"), **columns, shares={"bootcamp": 0.25}, effort=0.1, threads=1)
    again = ul.simulate(found.scenario, 1, curves=False)
    for policy in ("do nothing", found.recommended):
        audited = found.policies.set_index("policy")["risk"][policy]
        risk = again.estimate(policy, "under_hired", "bootcamp").mean
        assert (risk > 0.5, risk < 0.1) == (audited > 0.5, audited < 0.1)
        said = found.notes[-1].split(f"Under '{policy}', its highest risk is ")[1].split("%")[0]
        assert float(said) == pytest.approx(100 * risk, abs=0.5)


def test_the_stand_in_keeps_its_applicants_near_where_rare_categories_are_never_selected(applied):
    for seed in range(10):
        table, random = applied(seed, a=600, b=300), np.random.default_rng(seed)
        table["kind"] = random.choice(list("pqrstu"), 900, p=[0.7, 0.2, 0.07, 0.01, 0.01, 0.01])
        table["x2"] = table["x2"].mask(random.random(900) < 0.01)
        table["s"] &= table["kind"] < "t"
        question = Question(group="g", outcome="y", features=["x1", "x2", "kind"], selected="s")
        assert np.abs(stand_in(Process.fit(table, None, question)).pool.everyone).max() < 20
