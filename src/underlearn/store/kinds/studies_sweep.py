"""A sweep's folder. `docs/studies.md` describes it."""

import numpy as np

from underlearn.files.models import read_json
from underlearn.files.writing import json_text
from underlearn.market.measures import columns
from underlearn.market.scenario import Scenario
from underlearn.store.kind import Contents, Folder, Kind
from underlearn.studies.grid import Grid
from underlearn.studies.surface import NUMBERS, Sweep


def _contents(sweep: Sweep) -> Contents:
    options = json_text({"vary": sweep.grid.vary, "precision": sweep.precision})
    return Contents(
        summary=sweep.to_json(lazy=True),
        files={**sweep.scenario.files(), "sweep.json": options},
        tables={"points": sweep.pieces()},
        seed=sweep.scenario.seed,
        details={"identity": sweep.identity},
    )


def _restore(folder: Folder) -> Sweep:
    scenario, options = (
        Scenario.load_stored(folder.path / "scenario.toml"),
        read_json(folder.path / "sweep.json"),
    )
    grid = Grid(options["vary"])
    shape = (len(grid), len(scenario.mechanisms), len(columns(scenario)), len(NUMBERS))
    numbers = folder.table("points", NUMBERS).to_numpy(np.float64).reshape(shape)
    return Sweep(scenario, grid, numbers, options["precision"], folder.details["identity"])


KIND = Kind(Sweep, _contents, _restore)
