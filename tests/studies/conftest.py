import sys

import pytest

from tests.studies.markets import RULES


@pytest.fixture
def rules_file(tmp_path, monkeypatch):
    """A user's rule, with a helper in a module that only this process can import."""
    (tmp_path / "shrinkage.py").write_text("def shrunk(se):\n    return 1.5 * se\n")
    (tmp_path / "rules.py").write_text(RULES)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "rules.py"
    sys.modules.pop("shrinkage", None)


@pytest.fixture
def simulated(monkeypatch):
    """The ranges of runs that studies ask of the engine in this process."""
    from underlearn.market.simulate import simulate_runs

    asked = []

    def recording(scenario, runs, *rest):
        asked.append(runs)
        return simulate_runs(scenario, runs, *rest)

    for module in ("underlearn.studies.sweep.run", "underlearn.studies.design.evidence"):
        monkeypatch.setattr(f"{module}.simulate_runs", recording)
    return asked
