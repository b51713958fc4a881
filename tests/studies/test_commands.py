import json
import math
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from tests.studies.markets import market
from underlearn.cli.values import parse_values
from underlearn.market.scenario import Scenario
from underlearn.studies.design.run import design
from underlearn.studies.sweep.run import sweep

SWEEP = ("sweep", "market.toml", "--vary", "groups.majority.candidates=2,10")
DESIGN = ("design", "market.toml", "--families", "ucb", "--effort", "0.1", "--max-risk")


@pytest.fixture(autouse=True)
def scenario_file(tmp_path):
    market().save(tmp_path / "market.toml")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("2, 10 ,30,", [2, 10, 30]),
        ("0:0.3:0.1", [0.0, 0.1, 0.2, 0.3]),
        ("1:3,10:4:-3", [1, 2, 3, 10, 7, 4]),
        ("50,none", [50, None]),
        ("authors,1.5,true", ["authors", 1.5, True]),
        ('[1, 2],["a,b"],{a = 1, b = 2}', [[1, 2], ["a,b"], {"a": 1, "b": 2}]),
    ],
)
def test_values_as_people_type_them(text, values):
    assert repr(parse_values(text, "--vary")) == repr(values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("sweep", "market.toml", "--vary", "rounds"), "--vary rounds=100,1000"),
        ((*SWEEP, "--vary", "groups.majority.candidates=3"), "given twice"),
        ((*SWEEP, "--vary", "seed=5:1"), "do not lead"),
        ((*SWEEP, "--vary", "seed=1:1e30"), "count of points"),
        ((*SWEEP, "--vary", "groups.minorty.sd=1"), "Did you mean 'minority'"),
        ((*SWEEP, "--precision", "regret=fine"), "not a number"),
        ((*DESIGN, "5"), "5% is 0.05"),
        ((*DESIGN, "0.05", "--set", "rounds=5"), "initial hires"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, tmp_path, arguments, message):
    answer = cli(*arguments, "--out", "result")
    assert (answer.exit_code, answer.stdout) == (2, "")
    assert message in answer.stderr
    assert not (tmp_path / "result").exists()


def test_a_killed_and_resumed_sweep_equals_an_unbroken_one(cli, tmp_path, simulated):
    arguments = ["sweep", "market.toml", "--set=runs=1500", "--vary=seed=1:40", "--threads=1", "--json"]
    log = tmp_path / "result/checkpoints/finished.sqlite-wal"
    with subprocess.Popen([sys.executable, "-m", "underlearn", *arguments, "--out=result"]) as process:
        while process.poll() is None and not (log.exists() and log.stat().st_size > 100_000):
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    with pytest.raises(ul.InputError, match="not a result folder"):
        ul.load("result")
    assert "different scenario" in cli(*arguments, "--set=rounds=200", "--out=result").stderr
    resumed = cli(*arguments, "--out=result")
    assert 0 < len(simulated) < 40
    assert resumed.stdout == cli(*arguments).stdout == (tmp_path / "result/summary.json").read_text()
    assert ul.load("result").to_json() == json.loads(resumed.stdout)


def test_a_finished_folder_is_printed_again_and_never_changed(cli, tmp_path, simulated, open_report):
    first = cli(*SWEEP, "--out", "result")
    assert "under-hiring peaks at groups.majority.candidates=10" in " ".join(first.stdout.lower().split())
    assert max(map(len, first.stdout.splitlines())) <= 80
    assert open_report(tmp_path / "result/report.html", 400).locator("img").count() == 5
    before = files_in(tmp_path / "result")
    simulated.clear()
    again = cli(*SWEEP, "--out", "result")
    assert (again.exit_code, simulated) == (0, [])
    assert first.stdout.startswith(again.stdout)
    for other in [(*SWEEP, "--set", "seed=2"), (*DESIGN, "0.1")]:
        assert cli(*other, "--out", "result").exit_code == 2
    assert files_in(tmp_path / "result") == before
    assert cli(*SWEEP, "--out", ".").exit_code == 2


def test_the_designs_scenario_holds_the_answer(cli, tmp_path, open_report):
    printed = json.loads(cli(*DESIGN, "5%", "--max-regret", "inf", "--json", "--out", "result").stdout)
    assert (
        Scenario.load("result/scenario.toml").mechanisms["best"].to_document() == printed["best"]["mechanism"]
    )
    made, opened = (
        design(market(), 0.05, max_regret=math.inf, families=["ucb"], effort=0.1),
        ul.load("result"),
    )
    for field in ("verdict", "best", "baseline", "families", "frontier", "goal", "scenario", "given"):
        assert getattr(opened, field) == getattr(made, field)
    pd.testing.assert_frame_equal(opened.search, made.search)
    assert "Use ucb (radius" in open_report(tmp_path / "result/report.html", 400).inner_text(".findings")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("0.6",), "Do nothing"),
        (("0.05", "--max-regret", "0.1"), "Nothing that was tried"),
        (("0.05", "--set", "rounds=18"), "No group can be assessed"),
        (("0.05", "--set", "groups.minority.mean=-3"), "Too rare to assess: minority"),
    ],
)
def test_every_verdict_is_told_and_drawn(cli, options, words, monkeypatch):
    designs = []
    monkeypatch.setattr("underlearn.report.saving.save", lambda found, *_, **__: designs.append(found))
    assert words in " ".join(cli(*DESIGN, *options, "--out", "result").stdout.split())
    assert len(ul.plot(designs[0]).axes) == 2


def test_a_heat_map_shows_the_slice_that_was_asked_for():
    vary = {"seed": [1, 2], "market.noise_sd": [3, 1, 2, 4], "groups.majority.candidates": [2, 3, 4, 5, 6]}
    found = sweep(market(runs=16), vary)
    drawn = ul.plot(found, "regret", at={"seed": 2}, mechanisms="ucb").axes[0].images[0].get_array()
    table = found.summary("regret").query("seed == 2 and mechanism == 'ucb'")
    expected = table.pivot(index="market.noise_sd", columns="groups.majority.candidates", values="mean")
    np.testing.assert_array_equal(drawn, expected)
    line = ul.plot(found, x="market.noise_sd", y="seed", mechanisms="ucb").axes[1].lines[0]
    np.testing.assert_array_equal(line.get_xydata().T, [expected.index, expected[2]])
    with pytest.raises(ul.InputError, match="no point has"):
        ul.plot(found, at={"seed": 3})


def test_names_stay_text_and_a_users_rule_reloads_without_its_code(tmp_path, rules_file, open_report):
    name = "<script>$x$"
    changes = {f"mechanisms.{name}.rule": "fading", "runs": 16}
    scenario = Scenario.load(tmp_path / "market.toml", changes, [rules_file])
    found = sweep(scenario, {f"mechanisms.{name}.until": [20, 30, 50, None], "seed": range(4)})
    ul.save(found, tmp_path / "result")
    assert name in open_report(tmp_path / "result/report.html").inner_text(".findings")
    pd.testing.assert_frame_equal(ul.load(tmp_path / "result").summary(), found.summary())


def test_a_sweep_over_the_cutoff_shows_output(cli):
    printed = cli(
        "sweep", ul.example("lending"), "--set", "runs=16", "--vary", "market.cutoff=0.6,0.95"
    ).stdout
    assert "Output" in printed
    assert "a cutoff of" not in printed


def test_a_setting_may_need_the_key_that_is_varied(cli):
    whole = ("--set", "learning.sharing=0.5", "--vary", "learning.firms=2,5", "--set", "runs=16")
    points = json.loads(cli("sweep", "market.toml", *whole, "--json").stdout)["points"]
    assert [point["values"] for point in points] == [{"learning.firms": 2}, {"learning.firms": 5}]
