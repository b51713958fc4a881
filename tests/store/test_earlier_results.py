"""Folders that earlier releases wrote must keep opening. Add new ones; never rewrite these."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import underlearn as ul
from underlearn.base.writing import json_text
from underlearn.kinds import KINDS, kind_name
from underlearn.report.view import view_of
from underlearn.studies.sweep.numbers import numbers_by_name

FOLDERS = sorted(Path(__file__).parent.glob("format-*/*"))


def assert_holds(found, stored, place="summary"):
    """Everything that was stored is there. A later release may add keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        for index, pair in enumerate(zip(found, stored, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    else:
        assert found == (pytest.approx(stored) if isinstance(stored, float) else stored), place


def assert_has_rows(found, stored):
    """Every stored row is there. A later release may add rows and columns, and name a group "all"."""

    def rows(table):
        cells = table[list(stored.columns)].astype(object).fillna("all")
        return Counter(
            tuple(f"{cell:.9g}" if isinstance(cell, float | int) else str(cell) for cell in row)
            for row in cells.itertuples(index=False)
        )

    assert not rows(stored) - rows(found)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_stored_folder_opens_whole(folder):
    result = ul.load(folder)
    assert_holds(json.loads(json_text(result.to_json())), json.loads((folder / "summary.json").read_bytes()))
    tables = KINDS[kind_name(result)].codec.contents(result).tables
    for file in folder.glob("tables/*.parquet"):
        found = tables[file.stem]
        assert_has_rows(found if isinstance(found, pd.DataFrame) else pd.concat(found), pd.read_parquet(file))
    assert (ul.plot(result, figure=5) if folder.name == "replication" else ul.plot(result)).axes
    view = view_of(result)
    assert "</html>" in view.page(result, defaultdict(bytes))
    assert "<table" in result._repr_html_()


def test_a_measure_that_a_folder_lacks_is_undefined_and_moves_no_other():
    sweep = ul.load(Path(__file__).parent / "format-1" / "sweep")
    stored = sweep.summary().query("measure != 'regret'")
    numbers = numbers_by_name(sweep.scenario, len(sweep.grid), stored)
    without = replace(sweep, numbers=numbers)
    assert without.summary().query("measure != 'regret'").equals(stored)
    assert {own["regret"] for own in without.to_json()["points"][0]["mechanisms"].values()} == {None}


def test_every_kind_of_result_has_a_stored_folder():
    kinds = {json.loads((folder / "manifest.json").read_bytes())["kind"] for folder in FOLDERS}
    assert kinds == set(KINDS)
