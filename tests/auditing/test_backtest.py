"""Backtests against a plain replay, closed forms, and tables on which the answer is known."""

import html
import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import underlearn as ul
from tests.auditing.replaying import design_matrix, replay
from tests.auditing.spoiling import TABLES, read
from underlearn.report.auditing.backtest_text import backtest_findings

PUBLIC_TABLES = os.environ.get("UNDERLEARN_PUBLIC_TABLES")
COLUMNS = {"outcome": "y", "features": ["x1", "x2"]}
QUICK = {"runs": 64, "rounds": 10, "threads": 1}


@pytest.fixture(scope="module")
def people(history):
    return history(a=3000, b=1000)


def quick(table, **options):
    return ul.backtest(table, **COLUMNS | QUICK | options)


@pytest.mark.parametrize("name", [*(TABLES if PUBLIC_TABLES else ["acs12.csv"]), "two-valued"])
def test_a_real_table_agrees_with_a_plain_replay(name):
    columns = TABLES.get(name, TABLES["acs12.csv"])
    table = read(name if name in TABLES else "acs12.csv", PUBLIC_TABLES)
    table = table.dropna(subset=[columns["group"], columns["outcome"]])
    if name == "two-valued":
        table["income"] = (table["income"] > 40_000).astype(int)
    y = table[columns["outcome"]]
    y = (y == columns["good"] if "good" in columns else y).to_numpy(float)
    found = ul.backtest(table, **columns, policies=["ucb"], runs=512, threads=1)
    for policy, runs in replay(design_matrix(table, columns["features"]), y, runs=80).items():
        ours = found.estimate(policy)
        assert ours.mean == pytest.approx(np.mean(runs), abs=3.5 * np.hypot(ours.se, stats.sem(runs))), policy
    random = found.estimate("random")
    assert random.mean == pytest.approx(y.mean(), abs=3.5 * random.se)
    for group, share in table[columns["group"]].value_counts(normalize=True).items():
        hires = found.estimate("random", "hires", str(group))
        assert hires.mean == pytest.approx(300 * share, abs=4 * hires.se)


def test_full_knowledge_gets_the_top_tenth_of_a_normal_signal(people):
    found = quick(people, runs=256)
    signal = (50 + 3 * people["x1"] + 2 * people["x2"]).to_numpy()
    top = stats.norm.ppf((np.arange(91, 101) - 0.375) / 100.25).mean()
    luck = (people["y"] - signal)[signal > np.quantile(signal, 0.9)].mean()
    assert found.estimate("full knowledge").mean == pytest.approx(50 + top * 13**0.5 + luck, abs=0.25)
    gain, outcomes = found.estimate("ucb", "gain"), [found.estimate(name) for name in ("ucb", "do nothing")]
    assert gain.mean == pytest.approx(outcomes[0].mean - outcomes[1].mean)
    assert gain.se < outcomes[0].se / 2
    last = found.curves.query("round == 10").set_index("policy").loc["ucb"]
    assert (last["outcome"], last["total_gain"]) == pytest.approx((outcomes[0].mean, 100 * gain.mean))


def test_the_verdict_follows_the_table(people):
    """A rare kind of applicant is far better, but a short history seldom shows one."""
    rare = people.index % 25 == 0
    hidden = people.assign(
        x1=people["x1"].where(~rare, -1), x2=rare, y=people["y"] + 25 * rare, g=np.where(rare, "b", "a")
    )
    found = quick(hidden, group="g", history=10, rounds=30, policies=["ucb:2"])
    assert (found.verdict, found.best) == ("exploring pays", "ucb:2")
    assert found.estimate("ucb:2", "extra_hires", "b").low > 0
    assert re.search(r"'b' [\d.]+ more", html.unescape(ul.report_html(found)))

    found = quick(people, policies=["epsilon-greedy:0.3", "Do Nothing"])
    assert (found.verdict, len(found.policies)) == ("doing nothing wins", 4)
    assert "<h2>Doing nothing wins</h2>" in ul.report_html(found)
    assert quick(people, policies=["ucb:0"]).verdict == "no clear difference"


def test_a_cutoff_is_in_the_outcomes_units_whichever_way_it_runs(people):
    found = quick(people, cutoff=53)
    hires, outcome = (found.estimate("full knowledge", measure).mean for measure in ("hires", "outcome"))
    assert hires == pytest.approx(1000 * stats.norm.sf(3 / 13**0.5), rel=0.1)
    assert found.estimate("full knowledge", "surplus").mean == pytest.approx(hires * (outcome - 53), rel=0.01)
    assert found.estimate("random", "hires").mean == 1000

    mirrored = quick(people.assign(y=100 - people["y"]), cutoff=47, lower_is_better=True)
    for measure, expected in (
        ("outcome", 100 - found.estimate("ucb").mean),
        ("gain", found.estimate("ucb", "gain").mean),
    ):
        assert mirrored.estimate("ucb", measure).mean == pytest.approx(expected, rel=1e-6)


def test_each_setting_takes_effect(people):
    people = people.assign(y=people["y"] + 6 * (people["g"] == "b"), hired=people.index % 4 == 0)

    def outcome(policy="do nothing", measure="outcome", group=None, **options):
        return quick(people, group="g", **options).estimate(policy, measure, group).mean

    assert outcome(history=0, delay=8) + 0.5 < outcome(history=0) < outcome(history=500)
    assert outcome(history=200, delay=400) == pytest.approx(outcome(history=200), abs=0.4)
    assert outcome(model="blind") + 1 < min(outcome(model="pooled"), outcome(model="separate"))
    assert outcome("full knowledge") + 1 < outcome("full knowledge", model="separate")
    assert outcome(measure="hires", selected="hired") == 250
    assert outcome(measure="hires", pool_size=20) == 20
    assert outcome("random", "share", "b", shares={"b": 0.6}) == pytest.approx(0.6, abs=0.03)
    brief = {"brief": ul.Blind(until=5)}
    assert outcome("random") + 2 < outcome("brief", policies=brief) < outcome() - 2


RULES = """
import underlearn as ul

@ul.rule
def two_errors(candidate):
    return 2 * candidate.se
"""


def test_the_command_takes_a_users_rule_and_stores_no_row(cli, people, tmp_path):
    table = people.replace({"g": {"b": "<b>=1"}})
    table.loc[:4, "g"] = "few"
    table.to_csv("all.csv", index=False)
    (tmp_path / "mine.py").write_text(RULES)
    command = ["backtest", "all.csv", "--outcome", "y", "--features", "x1,x2", "--group", "g", "--runs", 64]
    command += ["--rules", "mine.py", "--policies", "two_errors,ucb:2"]
    printed = json.loads(cli(*command, "--json", "--out", "found").stdout)
    mine, ucb = (printed["policies"][name] for name in ("two_errors", "ucb:2"))
    assert mine["outcome"]["mean"] == pytest.approx(ucb["outcome"]["mean"])
    assert sum(group["hires"]["mean"] for group in mine["groups"].values()) == pytest.approx(300)
    assert mine["groups"]["few"]["outcome"] is None
    assert json.loads(json.dumps(ul.load("found").to_json())) == printed
    assert {path.suffix for path in (tmp_path / "found").iterdir()} == {".json", ".html", ""}
    assert "<b>=1" in cli(*command).stdout


def test_the_page(open_report, people, tmp_path):
    folder = ul.save(quick(people.replace({"g": {"b": "<script>"}}), group="g"), tmp_path / "found")
    assert "<script>" in open_report(folder / "report.html", 375).inner_text("body")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"openings": 0}, "openings: a round cannot select 0 applicants"),
        ({}, {"openings": 21, "pool_size": 20}, "cannot select 21 of 20"),
        (
            {"y": lambda table: table["y"] > 50},
            {"cutoff": 1.0},
            "every outcome is 0 or 1, and 1 is not between",
        ),
        (
            {"y": lambda table: table["y"].where(table["x1"] > -1)},
            {},
            "only for those selected.*mislead.*audit",
        ),
        (
            {"y": lambda table: table["y"].where(table["x1"] > -2), "hired": lambda table: table["x1"] > -2},
            {"selected": "hired", "drop_unknown": True},
            "only for those selected",
        ),
        ({"hired": 1}, {"selected": "hired"}, "every row was selected"),
        (
            {
                "y": lambda table: table["y"].mask(table.index % 9 == 0),
                "hired": lambda table: table["x1"] > 0,
            },
            {"selected": "hired"},
            "add --drop-unknown",
        ),
        ({}, {"policies": ["quota"]}, "about groups"),
        ({}, {"policies": [ul.UCB(start=40)], "rounds": 30}, "round 40, after the last one, 30"),
        ({}, {"policies": [ul.UCB(learning={"delay": 80})]}, "Use --delay"),
        ({}, {"policies": ["ubc"]}, "no policy 'ubc'"),
        ({}, {"policies": ["rooney"]}, "interviews"),
        ({}, {"policies": ["ucb", "ucb"]}, "two policies"),
        ({}, {"model": "separate"}, "there are none"),
        ({}, {"history": 3000}, "needs 6000"),
        ({"x1": lambda table: table["x1"].mask(table.index == 7, -999)}, {}, "row 7, column 'x1'"),
    ],
)
def test_bad_input_gets_one_message(people, change, options, message):
    with pytest.raises(ul.InputError, match=message):
        quick(people.assign(**change), **options)


def test_any_argument_gives_a_result_or_a_message(people):
    odd = [None, True, -1, 2.5, np.nan, 10**30, "", "3", b"x", [], [[1]], {1: 2}, len, pd.Series({"a": 0.5})]
    odd.append(np.array(1.0))
    names = [
        "group",
        "openings",
        "cutoff",
        "history",
        "delay",
        "model",
        "policies",
        "rules",
        "selected",
        "runs",
    ]
    table, refused = people[::20], 0
    assert quick(table).estimate("random", "hires").mean == 100
    for name in [*names, "drop_unknown", "shares", "pool_size", "rounds"]:
        for value in odd:
            try:
                assert quick(table, **{"policies": [], "runs": 2, "rounds": 1, name: value}).to_json()[
                    "policies"
                ]
            except ul.InputError:
                refused += 1
    assert refused > 100


def test_amounts_and_budgets_are_in_the_outcomes_units(people):
    def shares(unit):
        policies = {"flat": ul.FlatSubsidy(amount=unit, groups=["b"]), "short": ul.UCB(budget=2 * unit)}
        found = quick(people.assign(y=people["y"] * unit), group="g", policies=policies)
        return found.estimate("flat", "share", "b").mean, found.estimate("short", "payments").mean / unit

    assert shares(1e8) == pytest.approx(shares(1), rel=1e-3)


def test_no_mean_outcome_is_one_persons(public):
    table, columns = public("acs12.csv")
    found = ul.backtest(table, **columns, drop_unknown=True, cutoff=100_000, runs=64, policies=[])
    means = found.estimates.query("measure == 'outcome'")["mean"]
    assert means.notna().sum() >= 10
    assert not means.isin(table["income"].dropna()).any()


def test_a_bar_that_nearly_all_clear_is_not_blamed_on_the_features(people):
    findings = " ".join(backtest_findings(quick(people, cutoff=people["y"].min())))
    assert "selects nearly everyone" in findings
    assert "hardly predict" not in findings


def test_only_a_selection_of_the_same_few_people_is_refused(people):
    good = people[:200].assign(y=lambda rows: rows["y"] > 44)
    assert quick(good, openings=1).estimate("do nothing").mean > 0.9
    alone = people[:400].assign(x2=0, x1=lambda rows: rows["x1"].clip(-1, 1).mask(rows.index == 0, 9))
    alone["y"] = 50 + 5 * alone["x1"] + 0.1 * people["x2"]
    with pytest.raises(ul.InputError, match="would reveal them"):
        quick(alone, cutoff=80, as_is=["x1", "y"])
