"""Commands keep their inputs, share no folder, and explain output that fails."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import underlearn as ul
from tests.store.folders import everything_in
from underlearn.store.claim import claimed

STORED = Path(__file__).parents[1] / "store/format-1"
ADVISE = "advise past.csv --group school --outcome performance --features test_score,experience"
EVALUATE = "automaton evaluate solution/problem.toml solution/automaton.json"


@pytest.fixture
def results(tmp_path):
    for name in ("audit", "advice", "simulation", "solution", "sweep"):
        shutil.copytree(STORED / name, tmp_path / name)
    text = (tmp_path / "audit/scenario.toml").read_text()
    (tmp_path / "beside.toml").write_text(text.replace("scenario-data.npz", "audit/scenario-data.npz"))
    shutil.copy(tmp_path / "simulation/scenario.toml", tmp_path / "plain.toml")
    shutil.copy(tmp_path / "solution/problem.toml", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        f"{ADVISE} --candidates today.csv --follow audit --out audit",
        f"{ADVISE} --candidates advice/candidates.csv --out advice",
        f"{ADVISE} --candidates today.csv --applicants advice/candidates.csv --out audit/../advice",
        "simulate simulation/scenario.toml --out simulation",
        "simulate beside.toml --out audit",
        "simulate plain.toml --set data=audit/scenario-data.npz --out audit",
        "sweep plain.toml --vary data=other.npz,audit/scenario-data.npz --out audit",
        "sweep sweep/scenario.toml --vary seed=1,2 --out sweep",
        "design sweep/scenario.toml --max-risk 0.1 --out sweep",
        "replay plain.toml advice/candidates.csv --out advice",
        "automaton evaluate problem.toml solution/automaton.json --out solution",
        f"{EVALUATE} --dot solution/automaton.json",
        "automaton solve problem.toml --states 2 --dot audit/../problem.toml",
        # A file that no result lists is found to be in the way only when the new result's names are known.
        "automaton evaluate problem.toml solution/automaton.json --out .",
    ],
)
def test_no_command_replaces_its_input(cli, results, command):
    before = everything_in(results)
    answer = cli(*command.split(), "--force")
    assert answer.exit_code == 2
    assert "an input of the command" in answer.stderr
    assert everything_in(results) == before


@pytest.mark.skipif(os.name == "nt", reason="Links need a privilege")
def test_an_input_is_known_through_links(cli, results):
    (results / "link.toml").symlink_to("simulation/scenario.toml")
    (results / "link").symlink_to("simulation")
    for scenario, out in [("link.toml", "simulation"), ("simulation/scenario.toml", "link")]:
        assert "an input of the command" in cli("simulate", scenario, "--out", out, "--force").stderr


def test_an_input_may_lie_beside_the_result_and_backups_are_named(cli, results):
    command = "automaton evaluate mine/mine.toml solution/automaton.json --out mine --force --json"
    (results / "mine").mkdir()
    shutil.copy(results / "problem.toml", results / "mine/mine.toml")
    for name in ("mine/summary.json", "my.dot"):
        (results / name).write_text("my work")
    answer = cli(*command.split(), "--dot", "my.dot")
    assert answer.exit_code == 0
    for name in ("mine/summary.backup-1.json", "my.backup-1.dot"):
        assert (results / name).read_text() == "my work"
        assert str(Path(name)) in answer.stderr
    assert "End it in .dot" in cli(*command.split(), "--dot", "mine/manifest.json").stderr
    assert ul.load("mine").value == pytest.approx(ul.load("solution").value)


@pytest.mark.parametrize("force", [[], ["--force"]])
@pytest.mark.parametrize(
    "command",
    ["simulate absent.toml", "sweep absent.toml --vary seed=1", "design absent.toml --max-risk 0.1"],
)
def test_a_busy_folder_is_refused_before_the_input_is_read(cli, tmp_path, command, force):
    with claimed(tmp_path / "busy"), ThreadPoolExecutor(1) as pool:
        answer = pool.submit(cli, *command.split(), "--out", "busy", *force).result()
    assert (answer.exit_code, answer.stdout) == (2, "")
    assert "another command is working in this folder" in answer.stderr
    assert everything_in(tmp_path) == {}


def run(arguments, output):
    command = [sys.executable, "-m", "underlearn", *arguments.split()]
    return subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)


PRINTING = ["example", "example --json", "example hiring --print", "--help"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="There is no device that is always full")
@pytest.mark.parametrize("arguments", PRINTING)
def test_output_to_a_full_disk_is_one_message(arguments):
    with open("/dev/full", "w") as full:
        done = run(arguments, full)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert line.startswith("Error: the output cannot be written (No space left on device)")


@pytest.mark.parametrize("arguments", PRINTING)
def test_a_closed_pipe_is_silent(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        done = run(arguments, pipe)
    assert (done.returncode, done.stderr) == (1, "")
