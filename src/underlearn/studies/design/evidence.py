"""Simulating settings, and keeping only the sums that the search needs."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from underlearn.base.progress import Progress
from underlearn.market.estimates import Estimate, mean_interval, risk_interval
from underlearn.market.results import Result
from underlearn.market.rules.mechanisms import Mechanism
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate_runs
from underlearn.studies.design.goal import LEVEL, Goal
from underlearn.studies.design.settings import DO_NOTHING, Setting
from underlearn.studies.execution.checkpoints import Checkpoints
from underlearn.studies.execution.effort import seconds_per_run, split
from underlearn.studies.execution.workers import Task, Workers

BILL, REGRET, EXCESS, OUTPUT, FIRST_GROUP = range(5)
MECHANISMS_PER_TASK = 16


@dataclass(frozen=True)
class SettingTally:
    """Count, sum and sum of squares of the bill, regret, loss beside laissez-faire, output and risks."""

    sums: NDArray[np.float64]

    def __add__(self, other: "SettingTally") -> "SettingTally":
        return SettingTally(self.sums + other.sums)

    @property
    def runs(self) -> int:
        return int(self.sums[REGRET, 0])

    @property
    def assessed(self) -> NDArray[np.float64]:
        return self.sums[FIRST_GROUP:, 0]

    @property
    def events(self) -> NDArray[np.float64]:
        return self.sums[FIRST_GROUP:, 1]

    def mean_and_se(self, row: int) -> tuple[float, float]:
        count, total, squares = self.sums[row].tolist()
        variance = max(0.0, squares - total * total / count) / (count - 1) if count > 1 else math.nan
        return total / count, math.sqrt(variance / count)

    def estimate(self, row: int) -> Estimate:
        (count, total, _), (mean, se) = self.sums[row].tolist(), self.mean_and_se(row)
        is_risk = row >= FIRST_GROUP
        low, high = risk_interval(total, count, LEVEL) if is_risk else mean_interval(mean, se, count, LEVEL)
        return Estimate(mean, se, float(low), float(high), int(count))


def _sums(
    mechanisms: Sequence[Mechanism], runs: range, goal: Goal, scenario: Scenario, progress: Progress | None
) -> NDArray[np.float64]:
    """Each mechanism's `SettingTally.sums`. Laissez-faire runs beside them, to pair the regrets."""
    free = DO_NOTHING.mechanism
    names = ["free" if mechanism == free else str(at) for at, mechanism in enumerate(mechanisms)]
    scenario = scenario.model_copy(
        update={"mechanisms": {"free": free, **dict(zip(names, mechanisms, strict=True))}}
    )
    values = Result(scenario, simulate_runs(scenario, runs, 1, progress)).values
    # Where groups respond, each mechanism has its own oracle, and only output compares them.
    sign, measure = (-1, "output") if scenario.responds else (1, "regret")
    rows = np.array(
        [
            [
                values(name, f"{goal.bill}_subsidy"),
                values(name, "regret"),
                sign * values(name, measure) - sign * values("free", measure),
                values(name, "output"),
                *(values(name, goal.risk, group) for group in scenario.groups),
            ]
            for name in names
        ]
    )
    return np.stack([(~np.isnan(rows)).sum(-1), np.nansum(rows, -1), np.nansum(rows * rows, -1)], -1)


def _checkpoint_name(settings: Sequence[Setting], runs: range) -> str:
    """Named by content and not by order, since on another processor the search may try other settings."""
    return hashlib.sha256(repr([runs, *(setting.name for setting in settings)]).encode()).hexdigest()


@dataclass
class Laboratory:
    """Runs settings on the workers."""

    scenario: Scenario
    goal: Goal
    workers: Workers
    checkpoints: Checkpoints
    budget: int
    """Runs, summed over mechanisms, that the whole design expects to take."""
    progress: Progress
    spent: int = 0

    def extend(
        self, tallies: dict[Setting, SettingTally], wanted: Mapping[Setting, int], first_run: int = 0
    ) -> None:
        """Bring each setting's tally up to the wanted number of runs, which count from `first_run`."""
        by_runs = defaultdict(list)
        for setting, runs in wanted.items():
            done = tallies[setting].runs if setting in tallies else 0
            if done < runs:
                by_runs[range(first_run + done, first_run + runs)].append(setting)
        seconds = seconds_per_run(self.scenario)
        task_seconds = max(0.04, min(self.budget * seconds / 500, 2.0))
        batches = [
            (together, part)
            for runs, settings in by_runs.items()
            for at in range(0, len(settings), MECHANISMS_PER_TASK)
            for together in [settings[at : at + MECHANISMS_PER_TASK]]
            for part in split(runs, seconds * (len(together) + 1), task_seconds)
        ]
        for (settings, _), found in zip(batches, self._perform(batches), strict=True):
            for setting, sums in zip(settings, found, strict=True):
                tallies[setting] = (
                    tallies[setting] + SettingTally(sums) if setting in tallies else SettingTally(sums)
                )

    def _perform(self, batches: Sequence[tuple[list[Setting], range]]) -> list[NDArray[np.float64]]:
        found, waiting = {}, {}
        for at, (settings, runs) in enumerate(batches):
            saved = self.checkpoints.get(_checkpoint_name(settings, runs))
            if saved is None:
                task: Task = partial(_sums, [setting.mechanism for setting in settings], runs, self.goal)
                waiting[self.workers.submit(task)] = at
            else:
                found[at] = saved
                self._count(settings, runs)
        for future in as_completed(waiting):
            at = waiting[future]
            found[at] = future.result()
            self.checkpoints.put(_checkpoint_name(*batches[at]), found[at])
            self._count(*batches[at])
        return [found[at] for at in range(len(batches))]

    def _count(self, settings: Sequence[Setting], runs: range) -> None:
        self.spent += len({DO_NOTHING, *settings}) * len(runs)
        self.progress(min(0.99, self.spent / self.budget))
