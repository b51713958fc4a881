import pytest

from underlearn.papers import lab
from underlearn.papers.replicate import replicate


@pytest.fixture(scope="session")
def watched():
    simulated, simulate = [], lab.simulate

    def recording(scenario, threads, progress, curves):
        market = scenario.to_document()
        simulated.extend(repr(market | {"mechanisms": rule}) for rule in market["mechanisms"].values())
        return simulate(scenario, threads, progress, curves=curves)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lab, "simulate", recording)
        return replicate(scale=0.04), simulated


@pytest.fixture
def small(watched):
    """All three papers, with a twenty-fifth of the runs."""
    return watched[0]


@pytest.fixture
def simulated(watched):
    """Each mechanism that `small` simulated, with its market."""
    return watched[1]
