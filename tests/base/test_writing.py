import json
import os

import numpy as np
import pandas as pd
import pytest

from underlearn.base.errors import InputError
from underlearn.base.writing import csv_text, json_text, write_file


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("name", ["kept.txt", "new/deep/kept.txt"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, step, name):
    (tmp_path / "kept.txt").write_text("old")

    def fill_the_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, step, fill_the_disk)
    with pytest.raises(InputError, match=r"kept\.txt: cannot be written \(No space"):
        write_file(tmp_path / name, "new", backup=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept.txt": "old"}


def test_only_a_different_file_is_backed_up(tmp_path):
    kept = [write_file(tmp_path / "a.txt", text, backup=True) for text in ("one", "one", "two")]
    assert kept == [None, None, tmp_path / "a.backup-1.txt"]
    assert kept[2].read_text() == "one"


def test_json_has_null_for_nan():
    document = {"a": np.array([1.0, np.nan]), "b": (np.int64(2), float("inf"))}
    assert json.loads(json_text(document)) == {"a": [1.0, None], "b": [2, None]}


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    table = pd.DataFrame({"@name": pd.Categorical(["=1+1", "b"]), "x": [-1.5, 2.0], "n": [1, 2]})
    assert csv_text(table).splitlines() == ["\ufeff'@name,x,n", "'=1+1,-1.5,1", "b,2.0,2"]
