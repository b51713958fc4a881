"""Folders of automata and replications that earlier releases wrote must keep opening. Never rewrite them."""

import json
from pathlib import Path

import pytest

import underlearn as ul


@pytest.mark.parametrize("kind", ["evaluation", "solution", "frontier", "replication"])
def test_a_folder_of_format_1_opens(kind):
    folder = Path(__file__).parent / "format-1" / kind
    result = ul.load(folder)
    assert json.loads((folder / "summary.json").read_bytes()).items() <= result.to_json().items()
    assert (ul.plot(result, figure=5) if kind == "replication" else ul.plot(result)).axes
