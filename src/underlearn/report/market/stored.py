"""Simulations, traces and replays in a result folder. `docs/results.md` describes the files."""

import hashlib
import json
import math
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from underlearn.base.errors import InputError
from underlearn.base.models import read_toml
from underlearn.market.decisions import Decisions, Replay, Trace
from underlearn.market.measures import TOTALS
from underlearn.market.results import Result
from underlearn.market.scenario import Scenario
from underlearn.store.contents import Codec, Contents, Folder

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
    rounds, *others = (folder.table(name) for name in _HISTORY_TABLES)
    # A total that is newer than the folder is undefined in it.
    return [rounds.assign(**{total: math.nan for total in TOTALS if total not in rounds}), *others]


_RUNS_PER_PIECE = 2**17


def _run_pieces(result: Result) -> Iterator[pd.DataFrame]:
    """The table of runs as views of the result, which may be too large to copy."""
    for name in result.scenario.mechanisms:
        runs = result.runs(name)
        for start in range(0, len(runs), _RUNS_PER_PIECE):
            yield runs.iloc[start : start + _RUNS_PER_PIECE]


def _simulation_contents(result: Result) -> Contents:
    tables: dict[str, Any] = {"summary": result.summary(), "runs": _run_pieces(result)}
    _, *others = result.scenario.mechanisms
    if others:
        differences = pd.concat({name: result.difference(name) for name in others}, names=["mechanism"])
        tables["differences"] = differences.reset_index("mechanism")
    optional = {
        "curves": result.make_curves and result.curves(),
        "beliefs": result.make_beliefs and result.beliefs(),
    }
    tables |= {name: table for name, table in optional.items() if table is not None}
    return market_contents(result.scenario, result.to_json(), tables, tables_kept=list(tables))


def _restore_simulation(folder: Folder) -> Result:
    scenario = stored_scenario(folder)
    curves, beliefs = (
        folder.table(name) if name in folder.details["tables_kept"] else None
        for name in ("curves", "beliefs")
    )
    with folder.columns("runs") as runs:
        return Result.from_tables(scenario, runs, curves, beliefs)


SIMULATION = Codec(_simulation_contents, _restore_simulation)


def _restore_trace(folder: Folder) -> Trace:
    rounds, candidates, beliefs = history_tables(folder)
    return Trace(stored_scenario(folder), rounds, candidates, beliefs, folder.details["run"])


TRACE = Codec(lambda trace: history_contents(trace, run=trace.run), _restore_trace)


REPLAY = Codec(history_contents, lambda folder: Replay(stored_scenario(folder), *history_tables(folder)))
