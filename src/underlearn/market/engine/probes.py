"""Watching a single run from outside, and writing up what was seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.base.progress import part_of
from underlearn.market.curves import grid
from underlearn.market.engine.dynamics import meetings
from underlearn.market.engine.runner import Progress, Source, Study
from underlearn.market.kernel import state
from underlearn.market.kernel.simd.lanes import WIDTH
from underlearn.market.kernel.state import Pool, Probe, Worker
from underlearn.market.measures import TOTALS, undefined_measures
from underlearn.market.scenario import Scenario
from underlearn.market.spec.limits import MAX_RESULT_CELLS, check_limit

Logs = dict[str, NDArray[Any]]
BY_CANDIDATE = (
    "features",
    "expected",
    "interview",
    "position",
    "predicted",
    "bonus",
    "chosen",
    "finalist",
    "skill",
)


def _watched(worker: Worker) -> list[Logs]:
    """The arrays to log: the pool's, then each policy's."""
    names = ("arrived", "features", "expected", "interview", "position", "truth")
    parts = [{name: getattr(worker.pool, name) for name in names}]
    oracle = worker.oracles[0]
    parts[0] |= {"chosen": oracle.chosen} if worker.pool.in_cohorts else {"choice": oracle.choice}
    for policy in worker.policies:
        shortlist = policy.shortlist
        cohort = {"chosen": shortlist.chosen, "finalist": shortlist.finalist, "skill": policy.skill}
        parts.append(
            {name: getattr(policy, name) for name in ("hire", "predicted", "bonus")}
            | {name: getattr(policy.tally, name)[:1] for name in TOTALS}
            | {"estimate": policy.belief.estimate}
            | (cohort if worker.pool.in_cohorts else {"seats": shortlist.seats})
        )
    return parts


def check_log_size(scenario: Scenario, rounds: int, rows: int) -> None:
    """Refuse a history that is too long to keep. Call it before making anything with an entry per round."""
    groups, d = scenario.population.coefficients.shape
    seats = min(scenario.market.finalists or 0, rows)
    cells = len(scenario.mechanisms) * (
        rows * (d + 8 + 3 * scenario.in_cohorts) + rounds * (groups * (3 * d + 1) + seats + 20)
    )
    check_limit(
        cells, MAX_RESULT_CELLS, "the count of numbers to keep", "Ask for fewer rounds.", scenario.file
    )


def watch(
    scenario: Scenario,
    source: Source,
    run: int,
    size: tuple[int, int],
    cells_of: Callable[[Worker], list[Logs]],
    progress: Progress | None = None,
) -> list[Logs]:
    """One run's values of the arrays that `cells_of` names, for a `size` of (rounds, candidates at most)."""
    rounds, rows = size
    study = Study(scenario, range(run, run + 1), np.array([rounds]), keep=False)
    worker = study.new_worker(source, probed=True)

    def probe(name: str, cells: NDArray[Any]) -> Probe:
        by_candidate, flat = name in BY_CANDIDATE, cells.reshape(-1, WIDTH)
        width = len(flat) // len(cells) if by_candidate else len(flat)
        log = np.zeros((rows if by_candidate else rounds, width))
        return Probe(
            by_candidate=by_candidate, width=width, cells=flat, log=log, filled=np.zeros(1, np.int64)
        )

    parts = cells_of(worker)
    probes = [{name: probe(name, cells) for name, cells in part.items()} for part in parts]
    flat = [probe for part in probes for probe in part.values()]
    study.run([replace(worker, probes=flat, probe_count=len(flat))], progress)
    return [{name: probe.log[: probe.filled[0]] for name, probe in part.items()} for part in probes]


def choices(worker: Worker) -> list[Logs]:
    """For `watch`: whom each policy hires. A trace would also log every candidate's features."""
    if worker.pool.in_cohorts:
        return [{"chosen": policy.shortlist.chosen} for policy in worker.policies]
    return [{"slot": policy.hire[state.SLOT]} for policy in worker.policies]


def observe(
    scenario: Scenario,
    new_source: Callable[[], Source],
    run: int,
    initial: NDArray[np.bool_],
    rows: int,
    progress: Progress | None,
) -> dict[str, pd.DataFrame]:
    """The tables of `Decisions` for one run: a round for each of `initial`, and at most `rows` candidates."""
    rounds, parts, beliefs, markets = len(initial), [], [], meetings(scenario)
    for at, market in enumerate(markets):
        source, share = new_source(), part_of(progress, at / len(markets), 1 / len(markets))
        pool = source.state.pool
        shared, *own = watch(market, source, run, (rounds, rows), _watched, share)
        listing = _Listing(scenario, pool, shared, initial)
        parts += [listing.columns(name, logs) for name, logs in zip(market.mechanisms, own, strict=True)]
        beliefs += [(logs["estimate"], shared["truth"] * (np.nan if pool.real else 1)) for logs in own]
    by_round, by_candidate = zip(*parts, strict=True)
    estimates, truth = map(np.array, zip(*beliefs, strict=True))
    axes = {
        "mechanism": list(scenario.mechanisms),
        "round": range(1, rounds + 1),
        "group": list(scenario.groups),
        "feature": range(1, pool.feature_count + 1),
    }
    return {
        "rounds": _stacked(scenario, by_round, slice(None)),
        "candidates": _stacked(scenario, by_candidate, listing.as_listed()),
        "beliefs": grid(axes, estimate=estimates, truth=truth),
    }


def _stacked(scenario: Scenario, parts: Sequence[Logs], order: slice | NDArray[np.int64]) -> pd.DataFrame:
    """All mechanisms' rows, each in this order. Built column by column, it is never held twice."""
    mechanism = np.arange(len(parts), dtype=np.int8).repeat(len(parts[0]["round"]))
    table: dict[str, Any] = {"mechanism": pd.Categorical.from_codes(mechanism, pd.Index(scenario.mechanisms))}
    for name in parts[0]:
        table[name] = np.concatenate([part[name][order] for part in parts])
        if name.endswith("group"):
            table[name] = pd.Categorical.from_codes(table[name], pd.Index(scenario.groups))
    return pd.DataFrame(table, copy=False)


class _Listing:
    """The logged candidates, who stand round by round and group by group."""

    def __init__(self, scenario: Scenario, pool: Pool, logs: Logs, initial: NDArray[np.bool_]) -> None:
        self.scenario, self.pool, self.logs, self.initial = scenario, pool, logs, initial
        arrived = logs["arrived"].astype(np.int64)
        self.first_row = (arrived.cumsum() - arrived.ravel()).reshape(arrived.shape)
        self.round, self.group = np.divmod(np.arange(arrived.size).repeat(arrived.ravel()), pool.group_count)
        drawn = np.arange(len(self.round)) - self.first_row[self.round, 0]
        self.position = logs["position"][:, 0].astype(np.int64) if pool.given else drawn

    def as_listed(self) -> slice | NDArray[np.int64]:
        """The rows by round and position. Usually they stand so already, and need no copy."""
        places = self.first_row[self.round, 0] + self.position
        return slice(None) if (np.diff(places) > 0).all() else np.argsort(places, kind="stable")

    def rows(self, slots: NDArray[Any]) -> NDArray[np.int64]:
        """The row of the candidate in each round's slots, or −1 for nobody."""
        group = (np.searchsorted(self.pool.first, slots, side="right") - 1).clip(0)
        rows = np.take_along_axis(self.first_row, group, axis=1) + slots - self.pool.first[group]
        return np.where(slots >= 0, rows, -1).astype(np.int64)

    def marks(self, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.bincount(rows[rows >= 0], minlength=len(self.round)) > 0

    def columns(self, name: str, logs: Logs) -> tuple[Logs, Logs]:
        """One mechanism's rounds and candidates, with groups as their places in the scenario."""
        count = len(self.initial)
        logs = logs | {"predicted": logs["predicted"] - self.pool.taste[self.group, None]}
        hires, marks = (self._cohorts if self.pool.in_cohorts else self._single_hires)(logs)
        by_round = {
            "round": np.arange(1, count + 1),
            "initial": self.initial,
            **hires,
            **{total: logs[total][:, 0] for total in TOTALS}
            | dict.fromkeys(undefined_measures(self.scenario, name), np.full(count, np.nan)),
        }
        by_candidate = {
            "round": self.round + 1,
            "position": self.position,
            "group": self.group,
            **{f"x{j + 1}": column for j, column in enumerate(self.logs["features"].T)},
            "expected": self.logs["expected"][:, 0],
            "interview": self.logs["interview"][:, 0],
            "predicted": logs["predicted"][:, 0],
            "bonus": logs["bonus"][:, 0] - logs["hire"][self.round, state.LOWEST_BONUS],
            **marks,
        }
        return by_round, by_candidate

    def _single_hires(self, logs: Logs) -> tuple[Logs, Logs]:
        hire = logs["hire"]
        hired = self.rows(hire[:, [state.SLOT]])[:, 0]
        oracle = self.rows(self.logs["choice"][:, [state.SLOT]])[:, 0]

        def of(values: NDArray[Any], rows: NDArray[np.int64], nobody: float) -> NDArray[Any]:
            return np.append(values, nobody)[rows]

        by_round = {
            "hired": of(self.position, hired, -1),
            "group": of(self.group, hired, -1),
            "predicted": of(logs["predicted"][:, 0], hired, np.nan),
            "bonus": hire[:, state.PAID],
            "expected": np.where(hired >= 0, hire[:, state.EXPECTED], np.nan),
            "skill": np.where(hired >= 0, hire[:, state.SKILL], np.nan),
            "oracle_hired": of(self.position, oracle, -1),
            "oracle_group": of(self.group, oracle, -1),
        }
        interviewed = ~self.initial & (self.pool.finalists > 0)
        return by_round, {
            "finalist": self.marks(self.rows(logs["seats"])[interviewed]),
            "hired": self.marks(hired),
        }

    def _cohorts(self, logs: Logs) -> tuple[Logs, Logs]:
        initial, hired = self.initial[self.round], logs["chosen"][:, 0] > 0
        oracle = np.where(initial, hired, self.logs["chosen"][:, 0] > 0)
        skill = self.logs["expected"] if self.pool.real else logs["skill"]
        by_round = {
            name: np.bincount(self.round[marks], minlength=len(self.initial))
            for name, marks in (("hires", hired), ("oracle_hires", oracle))
        }
        return by_round, {
            "finalist": (logs["finalist"][:, 0] > 0) & ~initial,
            "hired": hired,
            "skill": np.where(hired, skill[:, 0], np.nan),
            "oracle_hired": oracle,
        }
