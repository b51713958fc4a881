"""Verdicts, their invariance, and the commands with their pages and folders."""

import json
from xml.etree import ElementTree

import pandas as pd
import pytest

import underlearn as ul
from underlearn.auditing.audit import audit
from underlearn.base.errors import InputError
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate

FEATURES = ["x1", "x2"]
QUICK = {"rounds": 200, "effort": 0.01, "threads": 1}
SHARES = {"bootcamp": 0.1}
COLUMNS = ["--group", "g", "--outcome", "y", "--features", "x1, x2"]


def quick(table, features=FEATURES, **options):
    return audit(table, "g", "y", features, **QUICK | options)


@pytest.fixture(scope="module")
def shut_out():
    names = {"school": "g", "test_score": "x1", "experience": "x2", "performance": "y"}
    return pd.read_csv(ul.example("locked-out")).rename(columns=names)


@pytest.fixture(scope="module")
def found(shut_out):
    return quick(shut_out, shares=SHARES)


def test_the_locked_out_example_needs_an_intervention_that_works(shut_out):
    found = audit(shut_out, "g", "y", FEATURES, shares=SHARES, effort=0.1, threads=1)
    assert (found.verdict, found.meets_target) == ("intervene", True)
    assert found.groups["uncertainty_ratio"][0] < 1 < 2 < found.groups["uncertainty_ratio"][1]
    again = simulate(found.scenario.with_changes(seed=2, runs=1000), 1, curves=False)
    assert again.estimate("do nothing", "under_hired", "bootcamp").mean > 0.5
    assert (found.process["model"], found.recommended) == ("separate", "go blind")
    # The groups are in truth alike, so a blind firm should give each its share.
    assert again.estimate("go blind", "hires", "bootcamp").mean == pytest.approx(100, abs=20)
    assert found.policies.set_index("policy")["risk"]["go blind"] < 0.1


def test_ample_data_need_no_action_and_the_gap_goes_to_its_cause(history):
    table = history(a=3000, b=1500)
    minority = table["g"] == "b"
    worse_features = table.assign(x1=table["x1"] - 0.7 * minority, y=table["y"] - 2.1 * minority)
    worse_outcomes = table.assign(y=table["y"] - 2.1 * minority)
    for changed, cause in ((worse_features, "gap_features"), (worse_outcomes, "gap_outcomes")):
        found = quick(changed, model="separate")
        assert (found.verdict, found.recommended) == ("no action", "do nothing")
        gaps = found.groups.iloc[1][["gap_learning", "gap_features", "gap_outcomes"]]
        assert gaps.sum() == pytest.approx(found.groups["gap"][1])
        assert gaps[cause] > 0.8 * gaps.sum() > 15


def test_a_dozen_rows_are_too_little(history, tmp_path):
    found = quick(history(a=9, b=3))
    assert (found.verdict, found.to_json()["policies"]) == ("too little data", {})
    assert ul.load(ul.save(found, tmp_path)).to_json() == found.to_json()


def test_a_group_too_rare_to_assess_is_never_called_safe(history):
    found = quick(history(a=300, b=3), shares={"b": 0.001}, model="separate")
    assert found.verdict == "too little data"
    assert found.to_json()["groups"]["b"]["risk"] is None
    assert "choose 'b' too rarely" in quick(history(a=300, b=3), shares={"b": 0.001}).reason


@pytest.mark.parametrize("name", ["shifted", "rescaled", "duplicated", "summed"])
def test_rewriting_the_table_changes_no_forecast(shut_out, found, rewritings, name):
    change, features = rewritings[name]
    table = change(shut_out).assign(y=100 * shut_out["y"] + 7).sample(frac=1, random_state=1)
    other = quick(table, features, shares=SHARES)
    other.policies[["loss", "loss_95", "payments"]] /= 100
    assert other.recommended == found.recommended
    assert other.notes[-1] == found.notes[-1]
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


def test_no_share_is_invented_and_larger_ones_are_shown(shut_out, found):
    plain = quick(shut_out)
    assert plain.groups["applicant_share"][1] == pytest.approx(3 / 300)
    assert plain.verdict == "too little data"
    assert "--share" in plain.reason
    tenth, quarter = plain.larger_shares
    assert (tenth["group"], tenth["share"], quarter["share"]) == ("bootcamp", 0.1, 0.25)
    assert tenth["risk"] == pytest.approx(found.groups["risk"][1], abs=0.05)
    assert not found.larger_shares


def test_one_group_or_an_endless_forecast_is_refused(history):
    with pytest.raises(InputError, match="times the largest"):
        quick(history(a=50, b=50), rounds=100_000, pool_size=1000)
    with pytest.raises(InputError, match="only 'a' applies"):
        quick(history(a=50))


NAMES = {"university": "<script>", "bootcamp": "=1+1"}


@pytest.fixture
def hostile(cli, shut_out):
    """Folders of an audit and of advice on groups with hostile names; the table, and what was printed."""
    table = shut_out.replace({"g": NAMES})
    table.to_csv("past.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    table[:8].assign(name="@who").to_parquet("today.parquet")
    options = [
        "--rounds",
        200,
        "--effort",
        0.01,
        "--share",
        "=1+1=10%",
        "--max-risk",
        "10%",
        "--out",
        "audit",
    ]
    printed = cli("audit", "past.csv", *COLUMNS, *options).stdout
    options = ["--candidates", "today.parquet", "--follow", "audit", "--id", "name", "--out", "advice"]
    return table, printed, json.loads(cli("advise", "past.csv", *COLUMNS, *options, "--json").stdout)


def test_commands_and_folders_keep_names_as_text(hostile):
    table, printed, advice = hostile
    stored, expected = ul.load("audit"), quick(table, shares={"=1+1": 0.1})
    assert printed.startswith("Intervene")
    assert stored.to_json() == expected.to_json()
    assert Scenario.load("audit/scenario.toml") == expected.scenario
    assert advice["mechanism"]["rule"] == stored.recommended_mechanism().rule
    assert json.loads(json.dumps(ul.load("advice").to_json())) == advice
    assert set(pd.read_csv("advice/candidates.csv")["group"]) == {"<script>", "'=1+1"}
    for figure in ("audit/figures/hires.svg", "advice/figures/candidates.svg"):
        drawn = "".join(ElementTree.parse(figure).getroot().itertext())
        assert all(name in drawn for name in NAMES.values())


def test_pages_keep_names_as_text(open_report, hostile, tmp_path):
    for folder in ("audit", "advice"):
        for width in (1100, 375):
            text = open_report(tmp_path / folder / "report.html", width).inner_text("body")
            assert all(name in text for name in [*NAMES.values(), "legal review"])


def test_a_bad_option_is_one_message(cli, shut_out):
    shut_out.to_csv("past.csv")
    answer = cli("audit", "past.csv", *COLUMNS, "--share", "bootcamp")
    assert (answer.exit_code, answer.stdout) == (2, "")
    assert "'bootcamp' is not GROUP=SHARE" in answer.stderr
