"""Comparing mechanisms by Monte Carlo."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.base.progress import part_of
from underlearn.base.progress_line import shows_progress
from underlearn.base.threads import thread_count
from underlearn.market.curves import belief_table, checkpoints, curve_table
from underlearn.market.engine.arrivals import DrawnCandidates, check_simulable
from underlearn.market.engine.dynamics import meetings
from underlearn.market.engine.runner import Progress, Study
from underlearn.market.measures import columns, columns_of, undefined_measures
from underlearn.market.results import Result
from underlearn.market.scenario import Scenario, check_is_scenario
from underlearn.market.spec.limits import MAX_RESULT_CELLS, MAX_RUNS, MAX_WORK, RANKING_STEPS, check_limit


@shows_progress("Simulating")
def simulate(
    scenario: Scenario, threads: int | None = None, progress: Progress | None = None, curves: bool = True
) -> Result:
    """Run every mechanism of the scenario on the same random candidates.

    Parameters
    ----------
    scenario : Scenario
        The market and the mechanisms to compare. It alone decides the numbers.
    threads : int, default=None
        How many threads to use. None means all cores. The numbers do not depend on it.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1. None shows a line of progress.
    curves : bool, default=True
        Keep the measures by round, and the final beliefs. False keeps only final values, which saves time on
        small studies.

    Returns
    -------
    Result
        Every measure of every mechanism in every run.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> result = ul.simulate(scenario)
    >>> result.estimate("hybrid", "regret").mean < result.estimate("baseline", "regret").mean
    True
    """
    check_is_scenario(scenario)
    check_type(curves, bool | np.bool_, "True or False", "curves")
    studies = _run(scenario, range(scenario.runs), threads, progress, curves)
    if not curves:
        return Result(scenario, _per_run(studies))
    recordings = {name: kept for study in studies for name, kept in study.recordings.items()}
    kept = {name: (kept.curve_sums, kept.left_out, kept.curve_samples) for name, kept in recordings.items()}
    beliefs = {name: kept.kept_beliefs for name, kept in recordings.items()}
    make_curves = partial(curve_table, scenario, studies[0].schedule.checkpoints, kept)
    return Result(scenario, _per_run(studies), make_curves, partial(belief_table, scenario, beliefs))


def simulate_runs(
    scenario: Scenario, runs: range, threads: int | None = None, progress: Progress | None = None
) -> dict[str, NDArray[np.float64]]:
    """`Result.per_run` for any range of run numbers, which may go past `scenario.runs`.

    A run's values depend only on its number, so ranges done apart join up to the whole study.
    """
    if runs.step != 1 or not 0 <= runs.start < runs.stop <= MAX_RUNS:
        raise InputError(f"{runs} is not a range of runs", f"Give consecutive numbers below {MAX_RUNS:,}.")
    return _per_run(_run(scenario, runs, threads, progress, curves=False))


def check_size(scenario: Scenario, runs: int) -> None:
    """Refuse a scenario that cannot be simulated this many times, before any work starts."""
    check_simulable(scenario)
    mechanisms, file = len(scenario.mechanisms), scenario.file
    cells = runs * mechanisms * len(columns(scenario))
    check_limit(cells, MAX_RESULT_CELLS, "runs × mechanisms × measures", "Use fewer runs.", file)
    candidates = scenario.population.candidates.sum()
    d, finalists = scenario.feature_count, min(scenario.market.finalists or 0, candidates)
    steps, what = candidates * (d + finalists), "candidates × (features + finalists)"
    if scenario.in_cohorts:
        steps = candidates * (d + RANKING_STEPS) + scenario.most_hires(candidates) * d * d
        what = f"(candidates × (features + {RANKING_STEPS}) + openings × features²)"
    learners = map(scenario.learning_of, scenario.mechanisms.values())
    if readers := max((min(own.firms or 0, scenario.rounds) for own in learners if own.sharing), default=0):
        steps, what = (
            steps + readers * scenario.most_hires(candidates) * d * d,
            f"({what} + firms × features²)",
        )
    if scenario.has_holdout:
        steps, what = 2 * steps, f"2 × {what}"
    work, what = runs * scenario.rounds * steps * mechanisms, f"runs × rounds × {what} × mechanisms"
    check_limit(work, MAX_WORK, what, "Use fewer runs or rounds.", file)


def _run(
    scenario: Scenario, runs: range, threads: int | None, progress: Progress | None, curves: bool
) -> list[Study]:
    threads = thread_count(threads)
    check_size(scenario, len(runs))
    # With real outcomes the initial rounds only stand for a history, and may far outnumber the others.
    skipped = scenario.initial_rounds * scenario.has_real_outcomes
    rounds = skipped + checkpoints(scenario.rounds - skipped) if curves else np.array([scenario.rounds])
    studies = [Study(part, runs, rounds, keep=curves) for part in meetings(scenario)]
    new_source = DrawnCandidates(scenario)
    for at, study in enumerate(studies):
        workers = [study.new_worker(new_source()) for _ in range(min(threads, study.schedule.stripe_count))]
        study.run(workers, part_of(progress, at / len(studies), 1 / len(studies)))
    return studies


def _per_run(studies: list[Study]) -> dict[str, NDArray[np.float64]]:
    per_run = {}
    for study in studies:
        for name in study.scenario.mechanisms:
            per_run[name] = values = study.final_values(name)
            values[columns_of(study.scenario, *undefined_measures(study.scenario, name))] = np.nan
    return per_run
