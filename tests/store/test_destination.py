"""A result folder never costs the user a file."""

import json
import os
import shutil
from pathlib import Path

import pytest

import underlearn as ul
from tests.store.folders import everything_in, store, texts
from underlearn.store.layout import read_manifest

STORED = Path(__file__).parent / "format-1"


def test_other_work_is_refused_without_force(tmp_path):
    store(tmp_path / "result", {"a": "1"})
    for folder, cause in [("result", "holds a result"), (".", "other files"), ("result/a/b", "is a file")]:
        with pytest.raises(ul.InputError, match=cause):
            store(tmp_path / folder, {"a": "2"})
    assert texts(tmp_path) == {"result/a": "1"}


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


def test_edits_are_kept_whether_or_not_their_name_is_needed(tmp_path):
    store(tmp_path, {"a.txt": "old", "b.txt": "old", "c.txt": "old"})
    for name in ("a.txt", "b.txt", "a.backup-1.txt"):
        (tmp_path / name).write_text(f"my {name}")
    store(tmp_path, {"a.txt": "new"}, force=True)
    mine = {"a.backup-1.txt": "my a.backup-1.txt", "a.backup-2.txt": "my a.txt", "b.backup-1.txt": "my b.txt"}
    assert texts(tmp_path) == {"a.txt": "new", **mine}


def test_a_file_where_a_folder_must_be_is_kept(tmp_path):
    (tmp_path / "tables").write_text("mine")
    store(tmp_path, {"tables/a": "1", "tables/b": "2"}, force=True)
    assert texts(tmp_path) == {"tables.backup-1": "mine", "tables/a": "1", "tables/b": "2"}


def test_a_result_without_digests_is_kept_but_not_its_peoples_rows(tmp_path):
    folder = shutil.copytree(STORED / "audit", tmp_path / "audit")
    (folder / "scenario.toml").write_text("my edit")
    os.utime(folder / "scenario-data.npz", (0, 0))
    before = everything_in(folder)
    store(folder, {"scenario.toml": "new"}, force=True)
    del before["manifest.json"], before["scenario-data.npz"]
    assert everything_in(folder / "earlier.backup-1") == before
    assert {path.name for path in folder.iterdir()} == {"earlier.backup-1", "manifest.json", "scenario.toml"}


@pytest.mark.parametrize("kind", ["advice", "replication"])
def test_every_csv_file_has_a_byte_order_mark(tmp_path, kind):
    ul.save(ul.load(STORED / kind), tmp_path)
    assert {path.read_bytes()[:3] for path in tmp_path.rglob("*.csv")} == {b"\xef\xbb\xbf"}


def test_what_cannot_be_loaded_or_saved_says_why(tmp_path):
    with pytest.raises(ul.InputError, match="not a result folder"):
        ul.load(tmp_path)
    store(tmp_path, {})
    with pytest.raises(ul.InputError, match="Upgrade underlearn"):
        ul.load(tmp_path)
    with pytest.raises(ul.InputError, match="a dict is not a result"):
        ul.save({}, tmp_path / "other")


def test_saving_a_scenario_keeps_a_stranger_with_its_data_files_name(tmp_path):
    (tmp_path / "mine-data.npz").write_text("my own arrays")
    scenario = ul.load(STORED / "audit").scenario
    scenario.save(tmp_path / "mine.toml")
    assert (tmp_path / "mine-data.backup-1.npz").read_text() == "my own arrays"
    assert ul.Scenario.load(tmp_path / "mine.toml") == scenario


@pytest.mark.parametrize("name", ["../precious", r"tables\..\..\precious", "C:precious", "/precious"])
def test_a_manifest_that_names_a_file_elsewhere_is_not_ours(tmp_path, name):
    store(tmp_path, {"a": "1"})
    (tmp_path / "manifest.json").write_text(json.dumps(read_manifest(tmp_path) | {"files": ["a", name]}))
    assert read_manifest(tmp_path) is None
