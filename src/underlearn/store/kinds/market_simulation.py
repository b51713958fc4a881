"""A simulation, stored."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from underlearn.market.results import Result
from underlearn.store.kind import Contents, Folder, Kind
from underlearn.store.market import market_contents, stored_scenario

_RUNS_PER_PIECE = 2**17


def _run_pieces(result: Result) -> Iterator[pd.DataFrame]:
    """The table of runs as views of the result, which may be too large to copy."""
    for name in result.scenario.mechanisms:
        runs = result.runs(name)
        for start in range(0, len(runs), _RUNS_PER_PIECE):
            yield runs.iloc[start : start + _RUNS_PER_PIECE]


def _contents(result: Result) -> Contents:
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


def _restore(folder: Folder) -> Result:
    scenario = stored_scenario(folder)
    curves, beliefs = (
        folder.table(name) if name in folder.details["tables_kept"] else None
        for name in ("curves", "beliefs")
    )
    with folder.columns("runs") as runs:
        return Result.from_tables(scenario, runs, curves, beliefs)


KIND = Kind(Result, _contents, _restore)
