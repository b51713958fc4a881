import pytest

from underlearn.papers import lab
from underlearn.papers.borgers_morales.example import PointSolver
from underlearn.papers.replicate import replicate


@pytest.fixture(scope="session")
def solving_once():
    """A `PointSolver.solve` that remembers for all tests. A seed decides its answer."""
    solved, solve = {}, PointSolver.solve

    def remembering(solver, x, discount, states, deterministic=False):
        if (key := (solver.seed, x, discount, states, deterministic)) not in solved:
            solved[key] = solve(solver, *key[1:])
        return solved[key]

    return remembering


@pytest.fixture(autouse=True)
def _share_solutions(solving_once, monkeypatch):
    monkeypatch.setattr(PointSolver, "solve", solving_once)


@pytest.fixture(scope="session")
def watched(solving_once):
    simulated, simulate = [], lab.simulate

    def recording(scenario, threads, progress, curves):
        market = scenario.to_document()
        simulated.extend(repr(market | {"mechanisms": rule}) for rule in market["mechanisms"].values())
        return simulate(scenario, threads, progress, curves=curves)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lab, "simulate", recording)
        patch.setattr(PointSolver, "solve", solving_once)
        return replicate(scale=0.04), simulated


@pytest.fixture
def small(watched):
    """All three papers, with a twenty-fifth of the runs."""
    return watched[0]


@pytest.fixture
def simulated(watched):
    """Each mechanism that `small` simulated, with its market."""
    return watched[1]
