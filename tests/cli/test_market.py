"""`simulate` and `replay`, from the command line to a result that opens again."""

import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from underlearn.report.market import stored

HIRING = ul.example("hiring")
SMALL = ("--set", "runs=50", "--set", "rounds=150", "--threads", 1)
SCENARIO = ul.Scenario.load(HIRING, {"runs": 50, "rounds": 150})


def assert_same_history(loaded, original):
    assert (type(loaded), loaded.scenario) == (type(original), original.scenario)
    for table in ("rounds", "candidates", "beliefs"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(original, table))


def test_a_simulation_is_printed_saved_and_opened_whole(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "_RUNS_PER_PIECE", 16)
    answer = cli("simulate", HIRING, *SMALL, "--json", "--out", "result")
    folder, result = tmp_path / "result", ul.simulate(SCENARIO, threads=1)
    assert answer.stderr == ""
    assert json.loads(answer.stdout) == result.to_json() == json.loads((folder / "summary.json").read_text())
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["package_version"], manifest["seed"]) == (
        1,
        ul.__version__,
        1,
    )
    assert {path.suffix for path in folder.glob("figures/regret.*")} == {".pdf", ".svg", ".png"}

    loaded = ul.load(folder)
    assert loaded.scenario == SCENARIO
    for table in ("runs", "curves", "beliefs", "summary"):
        pd.testing.assert_frame_equal(getattr(loaded, table)(), getattr(result, table)())

    (folder / "tables/runs.parquet").write_bytes(b"PAR1")
    with pytest.raises(ul.InputError, match="missing, damaged or changed"):
        ul.load(folder)
    SCENARIO.with_changes(seed=2).save(folder / "scenario.toml")
    with pytest.raises(ul.InputError, match="was changed after"):
        ul.load(folder)


def test_a_result_without_curves_can_be_saved(tmp_path):
    result = ul.simulate(SCENARIO, threads=1, curves=False)
    loaded = ul.load(ul.save(result, tmp_path))
    np.testing.assert_array_equal(loaded.per_run["ucb"], result.per_run["ucb"])
    with pytest.raises(ul.InputError, match="final values only"):
        loaded.curves()


def test_the_terminal_names_a_run_that_trace_explains(cli, tmp_path):
    text = cli("simulate", HIRING, *SMALL).stdout
    assert max(map(len, text.splitlines())) <= 80
    run = int(text.split()[-1].rstrip("."))
    assert "locked out" in cli("simulate", HIRING, *SMALL, "--trace", run, "--out", "run").stdout
    loaded = ul.load(tmp_path / "run")
    assert loaded.run == run
    assert_same_history(loaded, ul.trace(SCENARIO, run))


def test_a_replay_is_printed_saved_and_opened_whole(cli, tmp_path):
    printed = json.loads(cli("replay", HIRING, ul.example("rounds"), "--json", "--out", "replay").stdout)
    replay = ul.replay(ul.Scenario.load(HIRING), ul.example("rounds"))
    assert printed == replay.to_json()
    assert_same_history(ul.load(tmp_path / "replay"), replay)
    assert "minority was locked out" in " ".join(cli("replay", HIRING, ul.example("rounds")).stdout.split())


@pytest.mark.parametrize(("name", "groups"), [("five-features", 2), ("rooney", 2), ("three-groups", 3)])
def test_bundled_scenarios_load(name, groups):
    assert len(ul.Scenario.load(ul.example(name)).groups) == groups


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.toml", "--out", HIRING.parent], "already holds other files"),
        (["missing.toml"], "missing.toml: cannot be read"),
        ([HIRING, "--set", "market.noise=1"], "market.noise: unknown key. Did you mean 'noise_sd'?"),
        ([HIRING, "--trace", 2000], "from 0 to 1999"),
        ([HIRING, "--trace-rounds", 5], "--trace RUN"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    answer = cli("simulate", *arguments)
    assert (answer.exit_code, answer.stdout, answer.stderr.count("\n")) == (2, "", 1)
    assert message in answer.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_the_command_quietly(tmp_path):
    (tmp_path / "rules.py").write_text("print('started', flush=True)\nimport time\ntime.sleep(60)\n")
    arguments = ["simulate", HIRING, "--rules", "rules.py", "--out", "result"]
    with subprocess.Popen(
        [sys.executable, "-m", "underlearn", *arguments],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell starts background jobs with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"")
    assert process.returncode == -signal.SIGINT
    assert not (tmp_path / "result").exists()
