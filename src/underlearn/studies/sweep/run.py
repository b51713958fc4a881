"""`sweep`, and simulating a scenario at every point of a grid."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated, Any, overload

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from underlearn.automata.problem import Problem
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.base.models import Model, Number, Whole
from underlearn.base.progress import Progress, part_of
from underlearn.base.progress_line import shows_progress
from underlearn.market.measures import check_name, columns, defined_measures, measures_of
from underlearn.market.scenario import Scenario, check_is_scenario
from underlearn.market.simulate import check_size, simulate_runs
from underlearn.market.spec.limits import MAX_RESULT_CELLS, MAX_RUNS, check_limit
from underlearn.studies.execution.checkpoints import Checkpoints, identity, open_checkpoints
from underlearn.studies.execution.effort import seconds_per_run, split, whole_blocks
from underlearn.studies.execution.placement import open_workers
from underlearn.studies.execution.workers import Workers
from underlearn.studies.sweep.grid import Grid, at_point
from underlearn.studies.sweep.numbers import NUMBERS, Array, imprecise, summarise
from underlearn.studies.sweep.surface import Sweep as Sweep

if TYPE_CHECKING:
    from underlearn.studies.sweep.regions import ProblemSweep

DEFAULT_MAX_RUNS = 200_000


class _Stopping(Model):
    precision: Mapping[str, Annotated[Number, Field(gt=0)]]
    max_runs: Annotated[Whole, Field(ge=1, le=MAX_RUNS)]


@overload
def sweep(scenario: Scenario, vary: Mapping[str, Iterable[Any]], **options: Any) -> Sweep: ...
@overload
def sweep(scenario: Problem, vary: Mapping[str, Iterable[Any]], **options: Any) -> "ProblemSweep": ...
@shows_progress("Sweeping")
def sweep(
    scenario: Scenario | Problem,
    vary: Mapping[str, Iterable[Any]],
    *,
    precision: Mapping[str, float] | None = None,
    max_runs: int = DEFAULT_MAX_RUNS,
    keep_runs: bool = False,
    threads: int | None = None,
    scheduler: Any = None,
    checkpoints: str | Path | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **search: Any,
) -> "Sweep | ProblemSweep":
    """Simulate a scenario for every combination of some keys' values, on the same draws at each point.

    Given a bandit problem, find its best automaton at each point.

    Parameters
    ----------
    scenario : Scenario or automata.Problem
        The market or problem before any key is varied.
    vary : dict of str to list
        Dotted keys of the scenario, each with its values. For a problem, the paths that its `with_changes`
        takes, and "states", "state_cost" and "arrow_cost".
    precision : dict of str to float, default=None
        Such as `{"regret": 0.5}`. Runs are added to a point until the 95% interval of each named measure is
        within that distance of its mean, for all mechanisms and groups. None keeps the scenario's `runs`.
    max_runs : int, default=200_000
        The most runs that `precision` may give a point.
    keep_runs : bool, default=False
        Keep every run's values, for `per_run` and `result_at`. They take 8 bytes each.
    threads : int, default=None
        How many threads to use if there is no `scheduler`. None means all cores.
    scheduler : distributed.Client or str, default=None
        A Dask client, or a Dask scheduler's address, to do the work. The numbers are the same as on threads.
    checkpoints : str or Path, default=None
        A folder in which to save finished work, and from which the same call resumes.
    force : bool, default=False
        Start afresh if `checkpoints` holds work on other input. Otherwise such a folder is refused.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1. None shows a line of progress.
    **search : object
        For a problem: `states`, and any of `deterministic`, `random_arms`, `arrow_cost`, `certify`,
        `tolerance`, `effort` and `seed`, as for `automata.solve`. With `state_cost`, each point gets its best
        size up to `states`.

    Returns
    -------
    Sweep or ProblemSweep
        Every measure at every point.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> swept = ul.sweep(scenario, {"groups.majority.candidates": [2, 10, 30], "rounds": [50, 100]})
    >>> swept.array("baseline", "regret").shape
    (3, 2)
    """
    stopping = _Stopping(precision={} if precision is None else precision, max_runs=max_runs)
    check_type(keep_runs, bool, "True or False", "keep_runs")
    if isinstance(scenario, Problem):
        from underlearn.studies.sweep.problems import sweep_problem

        given = {"precision": stopping.precision, "max_runs": stopping.max_runs != DEFAULT_MAX_RUNS}
        given["keep_runs"] = keep_runs
        for name in filter(given.get, given):
            raise InputError("a problem is solved exactly, and has no runs", "Leave this option out.", name)
        return sweep_problem(scenario, vary, search, threads, scheduler, checkpoints, force, progress)
    check_is_scenario(scenario)
    for name in search:
        raise InputError("a scenario has no such option", "Leave it out, or sweep a bandit problem.", name)
    if not stopping.precision and stopping.max_runs != DEFAULT_MAX_RUNS:
        raise InputError(
            "it limits only the runs that a precision adds", "Set runs in the scenario instead.", "max_runs"
        )
    grid, progress = Grid.of(scenario, vary), part_of(progress)
    for measure in stopping.precision:
        check_name(measure, measures_of(scenario), "measure")
    shape = (len(grid), len(scenario.mechanisms), len(columns(scenario)), len(NUMBERS))
    check_limit(math.prod(shape), MAX_RESULT_CELLS, "the count of numbers in the result", "Use fewer points.")
    runs, seconds = _checked_costs(scenario, grid, stopping, keep_runs)
    study = identity(scenario, "sweep", grid.vary, stopping.precision and stopping, keep_runs)
    with (
        open_workers(scenario, threads, scheduler) as workers,
        open_checkpoints(checkpoints, study, force) as saved,
    ):
        answer = Sweep(scenario, grid, np.empty(shape), stopping.precision, study, {} if keep_runs else None)
        _Filler(answer, runs, seconds, stopping.max_runs, saved, progress).fill(workers)
    return answer


def _checked_costs(
    base: Scenario, grid: Grid, stopping: _Stopping, keep_runs: bool
) -> tuple[NDArray[np.int64], Array]:
    """Each point's runs, and the seconds that each takes. A bad point is refused before any is begun."""
    runs, seconds = np.full(len(grid), 1 if "runs" in grid.vary else base.runs), np.empty(len(grid))

    def check_kept() -> None:
        most = int(runs.clip(stopping.max_runs if stopping.precision else 0).sum())
        values = keep_runs * most * len(base.mechanisms) * len(columns(base))
        remedy = "Use fewer points or runs, or a lower max_runs, or do not keep the runs."
        check_limit(values, MAX_RESULT_CELLS, "the count of values to keep", remedy)

    check_kept()  # what is known already, since a large grid takes minutes to check
    undefined = set(stopping.precision)
    for point in grid.checking_order():
        scenario = _checked_scenario(base, grid.values(point), stopping)
        runs[point], seconds[point] = scenario.runs, seconds_per_run(scenario) * len(scenario.mechanisms)
        undefined.difference_update(defined_measures(scenario) if undefined else ())
    for measure in sorted(undefined):
        raise InputError(
            f"no point has the measure '{measure}'", "Choose one that its summary shows.", "precision"
        )
    check_kept()
    return runs, seconds


def _checked_scenario(base: Scenario, values: Mapping[str, Any], stopping: _Stopping) -> Scenario:
    try:
        scenario = base.with_changes(values)
        check_size(scenario, max(scenario.runs, stopping.max_runs if stopping.precision else 0))
        if [*scenario.mechanisms, "", *scenario.groups] != [*base.mechanisms, "", *base.groups]:
            remedy = "Add any new one to the scenario first."
            raise InputError("every point must have the scenario's mechanisms and groups", remedy)
    except InputError as error:
        raise at_point(error, values) from None
    return scenario


def _simulate(
    values: Mapping[str, Any], runs: range, whole: bool, base: Scenario, progress: Progress | None
) -> Array:
    """A whole point's summary, or else part of its runs, by mechanism, measure and run."""
    scenario = base.with_changes(values)
    try:
        per_run = simulate_runs(scenario, runs, 1, progress)
    except InputError as error:
        raise at_point(error, values) from None
    return summarise(scenario, per_run.values()) if whole else np.stack(list(per_run.values()))


@dataclass
class _Point:
    """A point that has been begun. Its parts are joined run by run, so no split changes a digit."""

    number: int
    runs: int = 0
    whole: bool = False
    """Whether one task does it all, and sends back only its summary."""
    parts: dict[range, Array | None] = field(default_factory=dict)
    missing: int = 0

    def name(self, part: range | None = None) -> str:
        return f"point {self.number}" + ("" if part is None else f", runs {part.start} to {part.stop}")


class _Filler:
    """Keeps the workers fed with the earliest unfinished work, so that few points are open at once."""

    def __init__(
        self,
        answer: Sweep,
        runs: NDArray[Any],
        seconds: Array,
        max_runs: int,
        saved: Checkpoints,
        progress: Progress,
    ) -> None:
        self.answer, self.first_runs, self.seconds, self.max_runs = answer, runs, seconds, max_runs
        self.saved, self.progress = saved, progress
        self.total, self.done = float(runs @ seconds), 0.0
        # Long enough to dwarf the cost of a task, and short enough to share out a sweep of few points.
        self.task_seconds = max(0.1, min(self.total / 64, 1.0))
        self.ready: deque[tuple[_Point, range]] = deque()
        self.unopened = self._unopened()

    def fill(self, workers: Workers) -> None:
        waiting: dict[Future[Array], tuple[_Point, range]] = {}
        finished: SimpleQueue[Future[Array]] = SimpleQueue()
        while True:
            while len(waiting) < workers.backlog() and (work := self._next()):
                point, part = work
                future = workers.submit(
                    partial(_simulate, self.answer.grid.values(point.number), part, point.whole)
                )
                waiting[future] = work
                future.add_done_callback(finished.put)
            if not waiting:
                break
            future = finished.get()
            point, part = waiting.pop(future)
            found = future.result()
            if not point.whole:
                self.saved.put(point.name(part), found)
            self._receive(point, part, found)
        self.progress(1.0)

    def _unopened(self) -> Iterator[_Point]:
        for point in map(_Point, range(len(self.first_runs))):
            found = self.saved.get(point.name())
            if found is None:
                yield point
            else:
                if self.answer.kept is not None:
                    self.answer.kept[point.number], found = found, summarise(self.answer.scenario, found)
                self.answer.numbers[point.number] = found
                self.done += self.first_runs[point.number] * self.seconds[point.number]

    def _next(self) -> tuple[_Point, range] | None:
        """The next part that is not saved already."""
        while True:
            if not self.ready:
                if (point := next(self.unopened, None)) is None:
                    return None
                self._raise_runs(point, int(self.first_runs[point.number]))
            point, part = self.ready.popleft()
            found = None if point.whole else self.saved.get(point.name(part))
            if found is None:
                return point, part
            self._receive(point, part, found)

    def _raise_runs(self, point: _Point, runs: int) -> None:
        parts = split(range(point.runs, runs), self.seconds[point.number], self.task_seconds)
        point.runs, point.missing = runs, len(parts)
        point.whole = len(parts) == 1 and not self.answer.precision and self.answer.kept is None
        point.parts |= dict.fromkeys(parts)
        self.ready.extend((point, part) for part in parts)

    def _receive(self, point: _Point, part: range, found: Array) -> None:
        point.parts[part] = found
        point.missing -= 1
        if part.start < self.first_runs[point.number]:
            self.done += len(part) * self.seconds[point.number]
        if not point.missing:
            parts = [part for part in point.parts.values() if part is not None]
            self._conclude(point, found if point.whole else np.concatenate(parts, axis=-1))
        self.progress(min(self.done / self.total, 0.999))

    def _conclude(self, point: _Point, found: Array) -> None:
        scenario, precision = self.answer.scenario, self.answer.precision
        numbers = found if point.whole else summarise(scenario, found)
        too_wide = float(imprecise(scenario, numbers, precision)) if precision else 0.0
        if too_wide > 1 and point.runs < self.max_runs:
            # Widths fall with the root of the runs. A few runs misjudge a width, so growth is capped.
            wanted = whole_blocks(point.runs * min(1.15 * too_wide**2, 16) + 16)
            self._raise_runs(point, min(wanted, self.max_runs))
            return
        self.answer.numbers[point.number] = numbers
        if self.answer.kept is not None:
            self.answer.kept[point.number] = found
        parts = () if point.whole else map(point.name, point.parts)
        self.saved.put(point.name(), numbers if self.answer.kept is None else found, replaces=parts)
