"""Single runs of a simulation, round by round."""

from numbers import Integral

import numpy as np

from underlearn.base.errors import InputError
from underlearn.base.progress_line import shows_progress
from underlearn.market.decisions import Trace
from underlearn.market.engine.arrivals import DrawnCandidates, check_simulable
from underlearn.market.engine.dynamics import meetings
from underlearn.market.engine.probes import check_log_size, choices, observe, watch
from underlearn.market.engine.runner import Progress
from underlearn.market.scenario import Scenario, check_is_scenario


@shows_progress("Tracing")
def trace(scenario: Scenario, run: int, rounds: int | None = None, progress: Progress | None = None) -> Trace:
    """One run, round by round, exactly as `simulate` plays it.

    Parameters
    ----------
    scenario : Scenario
        The market and the mechanisms to compare.
    run : int
        The run's number, from 0.
    rounds : int, default=None
        Stop after this many rounds. None plays them all.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1. None shows a line of progress.

    Returns
    -------
    Trace
        Every decision, and the beliefs behind it.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> int(ul.trace(scenario, 5, rounds=20).rounds["round"].max())
    20
    """
    check_is_scenario(scenario)
    check_simulable(scenario)
    rounds = scenario.rounds if rounds is None else rounds
    for name, value, low, high in (
        ("run", run, 0, scenario.runs - 1),
        ("rounds", rounds, 1, scenario.rounds),
    ):
        if not isinstance(value, Integral) or not low <= int(value) <= high:
            remedy = f"Give a whole number from {low} to {high}."
            raise InputError(f"{value!r} is outside the scenario", remedy, name, scenario.file)
    new_source = DrawnCandidates(scenario)
    rows = int(rounds) * new_source.slots
    check_log_size(scenario, int(rounds), rows)
    initial = np.arange(rounds) < scenario.initial_rounds
    return Trace(scenario, run=int(run), **observe(scenario, new_source, int(run), initial, rows, progress))


def decisions_changed(scenario: Scenario, runs: int) -> dict[str, float]:
    """By mechanism, the share of decisions that differ from the first mechanism's, over this many runs.

    In cohorts it is the share of the two mechanisms' hires that only one of them makes.
    """
    new_source, changed, decisions = DrawnCandidates(scenario), 0, 0
    for run in range(runs):
        size = scenario.rounds, scenario.rounds * new_source.slots
        logs = [own for part in meetings(scenario) for own in watch(part, new_source(), run, size, choices)]
        hired = np.array([log[:, 0] for own in logs for log in own.values()])
        changed += (hired != hired[0]).sum(axis=1)
        decisions += (hired + hired[0]).sum(axis=1) if scenario.in_cohorts else scenario.rounds
    return dict(zip(scenario.mechanisms, changed / np.maximum(decisions, 1), strict=True))
