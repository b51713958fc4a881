"""From the runs of a replayed market to a backtest's tables."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from underlearn.auditing.fitting.records import FEWEST_SHOWN, Records
from underlearn.auditing.reading.outcomes import Scale
from underlearn.auditing.results import DO_NOTHING
from underlearn.base.arrays import Array
from underlearn.base.errors import InputError
from underlearn.market.estimates import estimate_mean
from underlearn.market.results import ESTIMATE_COLUMNS, UNDEFINED, Result

SHOWN_ROWS = 20
"""A smaller group's mean outcome is never shown."""

ByPolicy = Mapping[str, Result]
"""Each policy's name, and the simulation in which it ran."""


def _mean_outcome(scale: Scale, scores: Any, hires: Any) -> Any:
    return scale.origin + scale.unit * scores / np.where(hires > 0, hires, np.nan)


def _reveals(means: Array, hires: Array, draws: float) -> bool:
    """Whether most runs select the same one or two people. Each row applies `draws` times in a run."""
    repeats = np.unique(means[hires > 0].astype(np.float32), return_counts=True)[1]
    return bool(hires.mean() < FEWEST_SHOWN * draws and 2 * repeats.max(initial=0) > repeats.sum())


def _per_run(name: str, result: Result, records: Records) -> dict[tuple[str, str | None], Array]:
    """By measure and group. `gain` still has to have that of doing nothing taken off."""
    scale, groups = records.scale, list(result.scenario.groups)
    hires, scores = (
        np.array([result.values(name, measure, group) for group in groups])
        for measure in ("later_hires", "later_outcomes")
    )
    total = hires.sum(axis=0)
    outcome, output = (
        _mean_outcome(scale, scores.sum(axis=0), total),
        abs(scale.unit) * result.values(name, "output"),
    )
    scenario = result.scenario
    applicants = (scenario.rounds - scenario.initial_rounds) * scenario.population.candidates
    # With two outcomes, equal means do not show that the people were the same.
    if not scale.binary and _reveals(outcome, total, applicants.sum() / records.rows.sum()):
        cause = f"'{name}' selects the same one or two people in most runs, so its figures would reveal them"
        raise InputError(cause, "Select more people, with a laxer --cutoff or more --openings.")
    found: dict[tuple[str, str | None], Array] = {("outcome", None): outcome, ("hires", None): total}
    if result.scenario.market.cutoff is None:
        found["gain", None] = np.sign(scale.unit) * outcome
    else:
        found["surplus", None] = found["gain", None] = output
    found["payments", None] = abs(scale.unit) * result.values(name, "cost_saving_subsidy")
    for group, own_hires, own_scores, applied in zip(groups, hires, scores, applicants, strict=True):
        found["hires", group] = found["extra_hires", group] = own_hires
        found["share", group] = own_hires / np.where(total > 0, total, np.nan)
        rows, means = records.rows[records.groups.index(group)], _mean_outcome(scale, own_scores, own_hires)
        shown = rows >= SHOWN_ROWS and not _reveals(means, own_hires, applied / rows)
        found["outcome", group] = np.where(shown, means, np.nan)
    return found


def estimate_table(results: ByPolicy, records: Records) -> pd.DataFrame:
    """`gain` and `extra_hires` are paired with doing nothing, run by run."""
    runs = {name: _per_run(name, result, records) for name, result in results.items()}

    def rows() -> Iterator[tuple[Any, ...]]:
        for name, measures in runs.items():
            for (measure, group), values in measures.items():
                paired = (
                    values - runs[DO_NOTHING][measure, group]
                    if measure in ("gain", "extra_hires")
                    else values
                )
                yield name, measure, group, *astuple(estimate_mean(paired) or UNDEFINED)

    return pd.DataFrame(rows(), columns=["policy", "measure", "group", *ESTIMATE_COLUMNS])


def curve_table(results: ByPolicy, scale: Scale) -> pd.DataFrame:
    """Rounds count from the first selection after the history."""

    def totals(name: str) -> pd.DataFrame:
        curves, history = results[name].curves(), results[name].scenario.initial_rounds
        own = curves[(curves["mechanism"] == name) & (curves["round"] > history)]
        return own.assign(round=own["round"] - history).pivot_table("mean", "round", "measure", "sum")

    tables, baseline = [], totals(DO_NOTHING)["output"]
    for name in results:
        own = totals(name)
        outcome = _mean_outcome(scale, own["later_outcomes"], own["later_hires"])
        gain = abs(scale.unit) * (own["output"] - baseline)
        tables.append(pd.DataFrame({"policy": name, "outcome": outcome, "total_gain": gain}).reset_index())
    return pd.concat(tables, ignore_index=True)[["policy", "round", "outcome", "total_gain"]]
