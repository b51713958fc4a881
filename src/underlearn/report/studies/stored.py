"""Sweeps and designs in a result folder. `docs/studies.md` describes the files."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.base.models import read_json
from underlearn.base.writing import json_text
from underlearn.market.estimates import Estimate
from underlearn.market.results import Result
from underlearn.market.rules.mechanisms import BUILT_IN, UserMechanism, as_mechanism
from underlearn.market.scenario import Scenario
from underlearn.store.contents import Codec, Contents, Folder
from underlearn.studies.design.goal import Goal
from underlearn.studies.design.recommendation import Design, Option
from underlearn.studies.sweep.grid import Grid
from underlearn.studies.sweep.numbers import NUMBERS, numbers_by_name
from underlearn.studies.sweep.surface import Sweep


def _sweep_contents(sweep: Sweep) -> Contents:
    options = json_text({"vary": sweep.grid.vary, "precision": sweep.precision})
    return Contents(
        summary=sweep.to_json(lazy=True),
        files={**sweep.scenario.files(), "sweep.json": options},
        tables={"points": sweep.pieces()} | ({} if sweep.kept is None else {"runs": sweep.run_pieces()}),
        seed=sweep.scenario.seed,
        details={"identity": sweep.identity, "keeps_runs": sweep.kept is not None},
    )


def _restore_sweep(folder: Folder) -> Sweep:
    scenario, options = (
        Scenario.load_stored(folder.path / "scenario.toml"),
        read_json(folder.path / "sweep.json"),
    )
    grid = Grid(options["vary"])
    numbers = numbers_by_name(scenario, len(grid), folder.table("points", ["measure", *NUMBERS]))
    kept = _kept_runs(scenario, folder) if folder.details.get("keeps_runs") else None
    return Sweep(scenario, grid, numbers, options["precision"], folder.details["identity"], kept)


def _kept_runs(scenario: Scenario, folder: Folder) -> dict[int, NDArray[np.float64]]:
    results = (
        Result.from_tables(scenario, runs, None, None) for _, runs in folder.table("runs").groupby("point")
    )
    return {point: np.stack(list(result.per_run.values())) for point, result in enumerate(results)}


SWEEP = Codec(_sweep_contents, _restore_sweep)


ANSWER, GIVEN = "scenario.toml", "input.toml"


def _heading(design: Design) -> str:
    """The file may travel without its folder, so it says whether it holds an answer."""
    answer = 'The mechanism "best" is the answer.' if design.best else 'No mechanism is named "best".'
    return f"# Verdict: {design.verdict}. {answer}\n\n"


def _design_contents(design: Design) -> Contents:
    files = design.scenario.files(ANSWER)
    files[ANSWER] = _heading(design).encode() + files[ANSWER]
    return Contents(
        summary=design.to_json(),
        # Written under one name, the two scenarios share one file of data.
        files={GIVEN: design.given.files(ANSWER)[ANSWER], **files},
        tables={"families": design.summary(), "frontier": design.frontier_table(), "search": design.search},
        seed=design.scenario.seed,
        details={"identity": design.identity},
    )


def _estimate(stored: Mapping[str, Any]) -> Estimate:
    return Estimate(**{key: math.nan if value is None else value for key, value in stored.items()})  # type: ignore[arg-type]


def _option(stored: Mapping[str, Any]) -> Option:
    table = stored["mechanism"]
    return Option(
        family=stored["family"],
        mechanism=as_mechanism(table)
        if table["rule"] in BUILT_IN
        else UserMechanism.from_settings(table, None),
        risks={group: _estimate(risk) for group, risk in stored["risks"].items()},
        bill=_estimate(stored["bill"]),
        regret=_estimate(stored["regret"]),
        excess_regret=_estimate(stored["excess_regret"]),
        on_target=stored["on_target"],
        confirmed=stored["confirmed"],
        output=_estimate(stored["output"]) if "output" in stored else None,
    )


def _restore_design(folder: Folder) -> Design:
    stored = folder.summary()
    goal = stored["goal"]
    if goal.pop("regret_limit") == "none":
        goal["max_regret"] = math.inf
    return Design(
        verdict=stored["verdict"],
        best=stored["best"] and _option(stored["best"]),
        closest=stored["closest"] and _option(stored["closest"]),
        baseline=_option(stored["baseline"]),
        families={name: _option(option) for name, option in stored["families"].items()},
        frontier=[*map(_option, stored["frontier"])],
        too_rare=stored["too_rare"],
        goal=Goal(**goal),
        scenario=Scenario.load_stored(folder.path / ANSWER),
        given=Scenario.load_stored(folder.path / GIVEN),
        search=folder.table("search"),
        runs=stored["runs"],
        identity=folder.details["identity"],
    )


DESIGN = Codec(_design_contents, _restore_design)
