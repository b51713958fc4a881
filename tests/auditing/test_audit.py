"""Verdicts, their invariance, and the commands with their pages and folders."""

import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from underlearn.auditing.audit import audit
from underlearn.auditing.forecast import WATCHED_RUNS
from underlearn.base.errors import InputError
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.market.trace import trace

FEATURES = ["x1", "x2"]
QUICK = {"rounds": 200, "effort": 0.01, "threads": 1}
COLUMNS = ["--group", "g", "--outcome", "y", "--features", "x1, x2"]


def quick(table, features=FEATURES, **options):
    return audit(table, "g", "y", features, **QUICK | options)


@pytest.fixture(scope="module")
def shut_out():
    names = {"school": "g", "test_score": "x1", "experience": "x2", "performance": "y"}
    return pd.read_csv(ul.example("locked-out")).rename(columns=names)


@pytest.fixture(scope="module")
def found(shut_out):
    return quick(shut_out)


def test_the_locked_out_example_needs_an_intervention_that_works(shut_out):
    found = audit(shut_out, "g", "y", FEATURES, effort=0.1, threads=1)
    assert (found.verdict, found.meets_target) == ("intervene", True)
    assert found.groups["uncertainty_ratio"][0] < 1 < 2 < found.groups["uncertainty_ratio"][1]
    again = simulate(found.scenario.with_changes(seed=2, runs=1000), 1, curves=False)
    assert again.estimate("do nothing", "under_hired", "bootcamp").mean > 0.5
    assert again.estimate(found.recommended, "under_hired", "bootcamp").mean < 0.1


def test_ample_data_need_no_action_and_the_gap_goes_to_its_cause(history):
    table = history(a=3000, b=1500)
    minority = table["g"] == "b"
    worse_features = table.assign(x1=table["x1"] - 0.7 * minority, y=table["y"] - 2.1 * minority)
    worse_outcomes = table.assign(y=table["y"] - 2.1 * minority)
    for changed, cause in ((worse_features, "gap_features"), (worse_outcomes, "gap_outcomes")):
        found = quick(changed)
        assert (found.verdict, found.recommended) == ("no action", "do nothing")
        gaps = found.groups.iloc[1][["gap_learning", "gap_features", "gap_outcomes"]]
        assert gaps.sum() == pytest.approx(found.groups["gap"][1])
        assert gaps[cause] > 0.8 * gaps.sum() > 15


def test_a_dozen_rows_are_too_little(history, tmp_path):
    found = quick(history(a=9, b=3))
    assert (found.verdict, found.to_json()["policies"]) == ("too little data", {})
    assert ul.load(ul.save(found, tmp_path)).to_json() == found.to_json()


def test_a_group_too_rare_to_assess_is_never_called_safe(history):
    found = quick(history(a=300, b=3), shares={"b": 0.001})
    assert found.verdict == "too little data"
    assert found.to_json()["groups"]["b"]["risk"] is None


@pytest.mark.parametrize("name", ["shifted", "rescaled", "duplicated", "summed"])
def test_rewriting_the_table_changes_no_forecast(shut_out, found, rewritings, name):
    change, features = rewritings[name]
    table = change(shut_out).assign(y=100 * shut_out["y"] + 7).sample(frac=1, random_state=1)
    other = quick(table, features)
    other.policies[["loss", "loss_95", "payments"]] /= 100
    assert other.recommended == found.recommended
    for part in ("groups", "policies", "forecasts"):
        pd.testing.assert_frame_equal(getattr(other, part), getattr(found, part), rtol=1e-6)


def test_eight_groups_one_without_history_and_a_two_valued_outcome(history):
    rows = dict.fromkeys("abcdefg", 60)
    table = history(**rows)
    table["y"] = table["y"] < 50
    found = quick(table, applicants=history(1, **rows, h=60), lower_is_better=True)
    newcomer = found.groups.set_index("group").loc["h"]
    assert (newcomer["rows"], newcomer["mostly_prior"], found.verdict) == (0, True, "intervene")
    assert newcomer["uncertainty_ratio"] == found.groups["uncertainty_ratio"].max()
    assert found.groups["hires"].sum() == pytest.approx(200, abs=0.1)
    assert (found.policies["loss_95"] < 200).all()


def test_decisions_changed_agree_with_traces(found):
    hired = [
        trace(found.scenario, run).rounds["hired"].to_numpy().reshape(-1, 200) for run in range(WATCHED_RUNS)
    ]
    changed = np.mean([each != each[0] for each in hired], axis=(0, 2))
    np.testing.assert_allclose(found.policies["decisions_changed"], changed)
    assert changed[1:].min() > 0


def test_one_group_or_an_endless_forecast_is_refused(history):
    with pytest.raises(InputError, match="times the largest"):
        quick(history(a=50, b=50), rounds=100_000, pool_size=1000)
    with pytest.raises(InputError, match="only 'a' applies"):
        quick(history(a=50))


def test_commands_pages_and_folders_keep_names_as_text(cli, open_report, shut_out, tmp_path):
    names = {"university": "<script>", "bootcamp": "=1+1"}
    table = shut_out.replace({"g": names})
    table.to_csv("past.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    printed = cli("audit", "past.csv", *COLUMNS, "--rounds", 200, "--effort", 0.01, "--out", "audit").stdout
    stored, expected = ul.load("audit"), quick(table)
    assert "Intervene." in printed
    assert stored.to_json() == expected.to_json()
    assert Scenario.load("audit/scenario.toml") == expected.scenario

    table[:8].assign(name="@who").to_parquet("today.parquet")
    options = [
        "--candidates",
        "today.parquet",
        "--follow",
        "audit",
        "--id",
        "name",
        "--out",
        "advice",
        "--json",
    ]
    advice = json.loads(cli("advise", "past.csv", *COLUMNS, *options).stdout)
    assert advice["mechanism"]["rule"] == stored.recommended_mechanism().rule
    assert json.loads(json.dumps(ul.load("advice").to_json())) == advice
    assert set(pd.read_csv("advice/candidates.csv")["group"]) == {"<script>", "'=1+1"}

    for folder, figure in (("audit", "hires"), ("advice", "candidates")):
        drawn = "".join(ElementTree.parse(f"{folder}/figures/{figure}.svg").getroot().itertext())
        for width in (1100, 375):
            text = open_report(tmp_path / folder / "report.html", width).inner_text("body")
            assert all(name in text and name in drawn for name in names.values())
            assert "legal review" in text
    history = expected.scenario.data.history["<script>"]
    assert history.shape == (3, 4)
    assert not np.isin(history[:, -1], shut_out["y"]).any()


def test_a_bad_option_is_one_message(cli, shut_out):
    shut_out.to_csv("past.csv")
    answer = cli("audit", "past.csv", *COLUMNS, "--share", "bootcamp")
    assert (answer.exit_code, answer.stdout) == (2, "")
    assert "'bootcamp' is not GROUP=SHARE" in answer.stderr
