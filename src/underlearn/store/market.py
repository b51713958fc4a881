"""What the market's kinds of stored result share: the scenario, and the tables of one history."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from typing import Any

import pandas as pd

from underlearn.files.errors import InputError
from underlearn.files.models import read_toml
from underlearn.market.decisions import Decisions
from underlearn.market.scenario import Scenario
from underlearn.store.kind import Contents, Folder

_SCENARIO = "scenario.toml"
_HISTORY_TABLES = ("rounds", "candidates", "beliefs")


def _digest(document: Mapping[str, Any]) -> str:
    """Of the values and not the bytes, so that comments and line endings may change."""
    return hashlib.sha256(json.dumps(document, default=str).encode()).hexdigest()


def market_contents(
    scenario: Scenario, summary: Mapping[str, Any], tables: Mapping[str, Any], **details: Any
) -> Contents:
    """The contents of a result that `scenario` gave."""
    files = scenario.files(_SCENARIO)
    details["scenario_digest"] = _digest(tomllib.loads(files[_SCENARIO].decode()))
    return Contents(summary, files, tables, scenario.seed, details)


def stored_scenario(folder: Folder) -> Scenario:
    """The scenario of a folder, unless it has been edited and so no longer describes the tables."""
    path = folder.path / _SCENARIO
    if _digest(read_toml(path)) != folder.details["scenario_digest"]:
        remedy = "Undo the change, or run it again. Edit a copy next time."
        raise InputError("this scenario was changed after its result was saved", remedy, file=path)
    return Scenario.load_stored(path)


def history_contents(history: Decisions, **details: Any) -> Contents:
    tables = {"summary": history.summary(), **{name: getattr(history, name) for name in _HISTORY_TABLES}}
    return market_contents(history.scenario, history.to_json(), tables, **details)


def history_tables(folder: Folder) -> list[pd.DataFrame]:
    """The tables of a `Decisions`, in the order of its fields."""
    return [folder.table(name) for name in _HISTORY_TABLES]
