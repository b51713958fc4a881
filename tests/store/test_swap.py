"""Whatever stops a save, and wherever, the folder holds one whole result and nothing else."""

import builtins
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

import underlearn as ul
from tests.store.folders import everything_in, store, texts
from underlearn.store.claim import claimed
from underlearn.store.destination import check_destination

OLD = {"tables/a": "old", "stale/b": "old", "edited": "old", "report.html": "old"}
NEW = {"tables/a": "new", "fresh/c": "new", "edited": "new", "mine": "new", "report.html": "new"}
AFTERWARDS = NEW | {"edited.backup-1": "my edit", "mine.backup-1": "my file"}


@pytest.fixture(autouse=True)
def _no_wait_for_the_disk(monkeypatch):
    """Each flush is still a step at which a save may fail. Thousands of real ones would take many seconds."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def earlier_result(folder):
    store(folder, OLD)
    (folder / "edited").write_text("my edit")
    (folder / "mine").write_text("my file")
    return everything_in(folder)


@contextmanager
def at_disk_step(step, mishap, names=("mkdir", "rename", "replace", "fsync", "open")):
    """Call `mishap` before the `step`th of these calls. Yields a list that is empty if there were fewer."""
    steps, reached = count(), []

    def watched(function):
        def call(*arguments, **options):
            only_reads = arguments[1:2] == ("rb",)
            if not only_reads and next(steps) == step:
                reached.append(True)
                mishap()
            return function(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in names:
            for module in (io, builtins) if name == "open" else (os,):
                patch.setattr(module, name, watched(getattr(module, name)))
        yield reached


def fill_the_disk():
    raise OSError(28, "No space left on device")


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize(
    ("mishap", "error"), [(fill_the_disk, ul.InputError), (press_ctrl_c, KeyboardInterrupt)]
)
def test_a_mishap_at_any_step_changes_everything_or_nothing(tmp_path, mishap, error, is_new):
    undone = 0
    for step in count():
        (root := tmp_path / str(step)).mkdir()
        folder = root / "new/deep" if is_new else root
        before, failed = {} if is_new else earlier_result(folder), False
        with at_disk_step(step, mishap) as reached:
            try:
                store(folder, NEW, force=True)
            except error:
                failed = True
        assert not list(root.rglob(".*"))
        if everything_in(root) == before:
            assert failed
            undone += 1
        else:
            assert failed == (bool(reached) and mishap is press_ctrl_c)
            assert NEW.items() <= texts(folder).items()
            assert {"my edit", "my file"} <= set(texts(folder).values()) or is_new
        if not reached:
            break
    assert texts(folder) == (NEW if is_new else AFTERWARDS)
    assert undone > 20


def test_the_next_use_recovers_from_a_kill_at_any_step(tmp_path):
    names, outcomes = ("rename", "replace", "unlink", "rmdir"), set()
    for step in count():
        folder, wreck = tmp_path / str(step), tmp_path / f"wreck-{step}"
        before = earlier_result(folder)

        def photograph(folder=folder, wreck=wreck):
            shutil.copytree(folder, wreck, ignore=shutil.ignore_patterns("*-lock"))
            (wreck / ".underlearn-lock").touch()

        with at_disk_step(step, photograph, names) as reached:
            store(folder, NEW, force=True)
        if not reached:
            break
        with pytest.raises(ul.InputError, match="Upgrade underlearn"):
            ul.load(wreck)
        assert everything_in(wreck) in (before, everything_in(folder))
        outcomes.add(everything_in(wreck) == before)
    assert outcomes == {True, False}


TERMINATED = """
import os, pathlib, signal, sys
from tests.store.folders import store
def rename(source, target, rename=os.rename):
    rename(source, target)
    if "new" in pathlib.Path(source).parts:
        signal.raise_signal(signal.SIGTERM)
os.rename = rename
store(pathlib.Path(sys.argv[1]), {"tables/a": "new", "z": "new"}, force=True)
"""


def test_sigterm_amid_the_renames_undoes_them(tmp_path):
    before = earlier_result(tmp_path)
    command = [sys.executable, "-c", TERMINATED, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    assert (done.returncode, done.stderr) == (3 if os.name == "nt" else -signal.SIGTERM, b"")
    assert everything_in(tmp_path) == before


def test_a_planted_list_of_renames_cannot_reach_outside(tmp_path):
    workspace = tmp_path / "result/.underlearn-partial-x"
    workspace.mkdir(parents=True)
    (tmp_path / "precious").write_text("mine")
    renames = [[f"{workspace.name}/taken", "../precious"], [f"{workspace.name}/renames.json", "a"]]
    (workspace / "renames.json").write_text(json.dumps(renames))
    store(tmp_path / "result", {"a": "1"})
    assert texts(tmp_path) == {"precious": "mine", "result/a": "1"}


@pytest.mark.skipif(os.name != "nt", reason="Only Windows locks a file that is open")
@pytest.mark.parametrize("name", ["tables/a", "mine"])
def test_an_open_file_gets_a_refusal_and_the_old_result_stays(tmp_path, name):
    before = earlier_result(tmp_path)
    with open(tmp_path / name, "r+b"):
        with pytest.raises(ul.InputError, match=f"{Path(name).name}: cannot be written.*close any program"):
            store(tmp_path, NEW, force=True)
        if name in OLD:
            with claimed(tmp_path) as claim, pytest.raises(ul.InputError, match="close any program"):
                check_destination(claim, force=True)
    assert everything_in(tmp_path) == before
