"""A sweep of a problem in a result folder. It is restored from `problem.toml` and its summary."""

from underlearn.automata import Problem
from underlearn.store.contents import Codec, Contents, Folder
from underlearn.studies.sweep.grid import Grid
from underlearn.studies.sweep.regions import ProblemSweep

PROBLEM = "problem.toml"


def _contents(swept: ProblemSweep) -> Contents:
    return Contents(
        summary=swept.to_json(),
        files={PROBLEM: swept.problem.to_toml()},
        tables={"points": swept.summary()},
        seed=swept.search.get("seed", 0),
        details={"identity": swept.identity, "vary": list(swept.grid.vary.items())},
    )


def _restore(folder: Folder) -> ProblemSweep:
    summary, grid = folder.summary(), Grid(dict(folder.details["vary"]))
    points = [{key: value for key, value in point.items() if key != "values"} for point in summary["points"]]
    return ProblemSweep(
        Problem.load(folder.path / PROBLEM), grid, summary["search"], points, folder.details["identity"]
    )


SWEEP = Codec(_contents, _restore)
