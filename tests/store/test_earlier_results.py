"""Folders that earlier releases wrote must keep opening. Add new ones; never rewrite these."""

import json
from pathlib import Path

import pytest

import underlearn as ul


@pytest.mark.parametrize("kind", ["simulation", "trace", "replay"])
def test_a_market_folder_of_format_1_opens(kind):
    folder = Path(__file__).parent / "format-1" / kind
    stored = json.loads((folder / "summary.json").read_text())["mechanisms"]["ucb"]["regret"]
    assert ul.load(folder).to_json()["mechanisms"]["ucb"]["regret"] == pytest.approx(stored)
