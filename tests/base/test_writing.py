import json

import numpy as np
import pandas as pd
import pytest

from underlearn.base.errors import InputError
from underlearn.base.writing import atomic_path, csv_text, json_text


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "kept.txt"
    target.write_text("old")

    def fill_the_disk():
        with atomic_path(target) as partial:
            partial.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(InputError, match=r"kept\.txt: cannot be written \(No space"):
        fill_the_disk()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_json_has_null_for_nan():
    document = {"a": np.array([1.0, np.nan]), "b": (np.int64(2), float("inf"))}
    assert json.loads(json_text(document)) == {"a": [1.0, None], "b": [2, None]}


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    table = pd.DataFrame({"@name": pd.Categorical(["=1+1", "b"]), "x": [-1.5, 2.0], "n": [1, 2]})
    assert csv_text(table).splitlines() == ["'@name,x,n", "'=1+1,-1.5,1", "b,2.0,2"]
