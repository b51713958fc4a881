"""A result folder is whole or plainly not, and never costs the user a file."""

import json
from pathlib import Path

import pytest

import underlearn as ul
from underlearn.store.destination import check_destination, staged_result
from underlearn.store.layout import read_manifest


def store(folder, files, force=False):
    with staged_result(folder, {"kind": "none"}, force) as stage:
        for name, text in files.items():
            (stage / name).write_text(text)


def texts(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "manifest.json")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_other_work_is_refused_without_force(tmp_path):
    store(tmp_path / "result", {"a": "1"})
    for folder, cause in [("result", "holds a result"), (".", "other files"), ("result/a/b", "is a file")]:
        with pytest.raises(ul.InputError, match=cause):
            check_destination(tmp_path / folder)
    assert texts(tmp_path) == {"result/a": "1"}


def test_checking_creates_nothing(tmp_path):
    check_destination(tmp_path / "new" / "deep")
    assert list(tmp_path.iterdir()) == []


def test_force_replaces_only_the_earlier_result(tmp_path):
    store(tmp_path, {"stale": "old", "report.html": "old"})
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "scenario.toml").write_text("mine too")
    store(tmp_path, {"report.html": "new", "scenario.toml": "new"}, force=True)
    mine = {"notes": "mine", "scenario.backup-1.toml": "mine too"}
    assert texts(tmp_path) == {**mine, "report.html": "new", "scenario.toml": "new"}


def test_a_manifest_cannot_have_files_elsewhere_deleted(tmp_path):
    (tmp_path / "precious").write_text("mine")
    store(tmp_path / "result", {"a": "1"})
    manifest = read_manifest(tmp_path / "result") | {"files": ["../precious", str(tmp_path / "precious")]}
    (tmp_path / "result/manifest.json").write_text(json.dumps(manifest))
    store(tmp_path / "result", {"b": "2"}, force=True)
    assert (tmp_path / "precious").read_text() == "mine"


def test_checkpoints_are_kept_and_leftovers_cleared(tmp_path):
    for folder in ("checkpoints", ".underlearn-partial-x"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "part").write_text("1")
    store(tmp_path, {"a": "2"})
    assert texts(tmp_path) == {"checkpoints/part": "1", "a": "2"}


def test_a_failure_while_writing_keeps_the_earlier_result(tmp_path):
    store(tmp_path, {"a": "old"})
    with pytest.raises(ul.InputError, match="cannot be written"):
        store(tmp_path, {"a": "new", "no/such/folder": ""}, force=True)
    assert texts(tmp_path) == {"a": "old"}
    assert read_manifest(tmp_path)["complete"]


def test_a_crash_while_moving_in_never_looks_whole(tmp_path, monkeypatch):
    files = {"a": "1", "summary.json": "2", "report.html": "3"}
    store(tmp_path, files)
    replace = Path.replace

    def crash_at_summary(self, target):
        if self.name == "summary.json":
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", crash_at_summary)
        with pytest.raises(KeyboardInterrupt):
            store(tmp_path, files, force=True)
    assert not (tmp_path / "report.html").exists()
    with pytest.raises(ul.InputError, match="interrupted"):
        ul.load(tmp_path)
    store(tmp_path, files)
    assert texts(tmp_path) == files


def test_what_cannot_be_loaded_or_saved_says_why(tmp_path):
    with pytest.raises(ul.InputError, match="not a result folder"):
        ul.load(tmp_path)
    store(tmp_path, {})
    with pytest.raises(ul.InputError, match="Upgrade underlearn"):
        ul.load(tmp_path)
    with pytest.raises(ul.InputError, match="a dict is not a result"):
        ul.save({}, tmp_path / "other")
