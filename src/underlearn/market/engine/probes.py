"""Watching a single run from outside, and writing up what was seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.market.curves import grid
from underlearn.market.engine.runner import Progress, Source, Study
from underlearn.market.kernel import state
from underlearn.market.kernel.simd.lanes import WIDTH
from underlearn.market.kernel.state import Policy, Pool, Probe
from underlearn.market.measures import TOTALS, undefined_measures
from underlearn.market.scenario import Scenario
from underlearn.market.spec.limits import MAX_RESULT_CELLS, check_limit

Logs = dict[str, NDArray[Any]]
BY_CANDIDATE = ("features", "expected", "interview", "position", "predicted", "bonus")


def _watched(pool: Pool, policies: list[Policy]) -> list[Logs]:
    """The arrays to log: the pool's, then each policy's."""
    shared = {name: getattr(pool, name) for name in ("arrived", "facts", *BY_CANDIDATE[:4])}
    return [shared] + [
        {name: getattr(policy, name) for name in ("hire", *BY_CANDIDATE[4:])}
        | {name: getattr(policy.tally, name)[:1] for name in TOTALS}
        | {"seats": policy.shortlist.seats, "estimate": policy.belief.estimate}
        for policy in policies
    ]


def check_log_size(scenario: Scenario, rounds: int, rows: int) -> None:
    """Refuse a history that is too long to keep. Call it before making anything with an entry per round."""
    groups, d = scenario.population.coefficients.shape
    seats = min(scenario.market.finalists or 0, rows)
    cells = len(scenario.mechanisms) * (rows * (d + 8) + rounds * (groups * (3 * d + 1) + seats + 20))
    check_limit(
        cells, MAX_RESULT_CELLS, "the count of numbers to keep", "Ask for fewer rounds.", scenario.file
    )


def watch(
    scenario: Scenario,
    source: Source,
    run: int,
    size: tuple[int, int],
    cells_of: Callable[[Pool, list[Policy]], list[Logs]],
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

    parts = cells_of(worker.pool, worker.policies)
    probes = [{name: probe(name, cells) for name, cells in part.items()} for part in parts]
    flat = [probe for part in probes for probe in part.values()]
    study.run([replace(worker, probes=flat, probe_count=len(flat))], progress)
    return [{name: probe.log[: probe.filled[0]] for name, probe in part.items()} for part in probes]


def hired_slots(pool: Pool, policies: list[Policy]) -> list[Logs]:
    """For `watch`: whom each policy hires. A trace would also log every candidate, at far more cost."""
    return [{"slots": policy.hire[state.SLOT]} for policy in policies]


def observe(
    scenario: Scenario,
    source: Source,
    run: int,
    initial: NDArray[np.bool_],
    rows: int,
    progress: Progress | None,
) -> dict[str, pd.DataFrame]:
    """The tables of `Decisions` for one run: a round for each of `initial`, and at most `rows` candidates."""
    pool, rounds = source.state.pool, len(initial)
    shared, *own = watch(scenario, source, run, (rounds, rows), _watched, progress)
    listing = _Listing(scenario, pool, shared, initial)
    parts = [listing.columns(name, logs) for name, logs in zip(scenario.mechanisms, own, strict=True)]
    by_round, by_candidate = zip(*parts, strict=True)
    estimates = np.array([logs["estimate"] for logs in own])
    axes = {
        "mechanism": list(scenario.mechanisms),
        "round": range(1, rounds + 1),
        "group": list(scenario.groups),
        "feature": range(1, pool.feature_count + 1),
    }
    truth = np.broadcast_to(pool.truth[..., run % WIDTH].ravel(), estimates.shape)
    return {
        "rounds": _stacked(scenario, by_round, np.arange(rounds)),
        "candidates": _stacked(scenario, by_candidate, np.lexsort((listing.position, listing.round))),
        "beliefs": grid(axes, estimate=estimates, truth=truth),
    }


def _stacked(scenario: Scenario, parts: Sequence[Logs], order: NDArray[np.int64]) -> pd.DataFrame:
    """All mechanisms' rows, each in this order. Built column by column, it is never held twice."""
    mechanism = np.arange(len(parts), dtype=np.int8).repeat(len(order))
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

    def rows(self, slots: NDArray[Any]) -> NDArray[np.int64]:
        """The row of the candidate in each round's slots, or −1 for nobody."""
        group = (np.searchsorted(self.pool.first, slots, side="right") - 1).clip(0)
        rows = np.take_along_axis(self.first_row, group, axis=1) + slots - self.pool.first[group]
        return np.where(slots >= 0, rows, -1).astype(np.int64)

    def marks(self, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.bincount(rows[rows >= 0], minlength=len(self.round)) > 0

    def columns(self, name: str, logs: Logs) -> tuple[Logs, Logs]:
        """One mechanism's rounds and candidates, with groups as their places in the scenario."""
        hire = logs["hire"]
        hired = self.rows(hire[:, [state.SLOT]])[:, 0]
        oracle = self.rows(self.logs["facts"][:, [state.ORACLE_SLOT]])[:, 0]
        predicted = logs["predicted"][:, 0]

        def of(values: NDArray[Any], rows: NDArray[np.int64], nobody: float) -> NDArray[Any]:
            return np.append(values, nobody)[rows]

        totals = {total: logs[total][:, 0] for total in TOTALS}
        by_round = {
            "round": np.arange(1, len(hire) + 1),
            "initial": self.initial,
            "hired": of(self.position, hired, -1),
            "group": of(self.group, hired, -1),
            "predicted": of(predicted, hired, np.nan),
            "bonus": hire[:, state.PAID],
            "expected": np.where(hired >= 0, hire[:, state.EXPECTED], np.nan),
            "skill": np.where(hired >= 0, hire[:, state.SKILL], np.nan),
            "oracle_hired": of(self.position, oracle, -1),
            "oracle_group": of(self.group, oracle, -1),
            **totals | dict.fromkeys(undefined_measures(self.scenario, name), np.full(len(hire), np.nan)),
        }
        interviewed = ~self.initial & (self.pool.finalists > 0)
        by_candidate = {
            "round": self.round + 1,
            "position": self.position,
            "group": self.group,
            **{f"x{j + 1}": column for j, column in enumerate(self.logs["features"].T)},
            "expected": self.logs["expected"][:, 0],
            "interview": self.logs["interview"][:, 0],
            "predicted": predicted,
            "bonus": logs["bonus"][:, 0] - hire[self.round, state.LOWEST_BONUS],
            "finalist": self.marks(self.rows(logs["seats"])[interviewed]),
            "hired": self.marks(hired),
        }
        return by_round, by_candidate
