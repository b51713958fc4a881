"""Tidy tables from what the kernel kept along the way."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.market.estimates import risk_interval
from underlearn.market.measures import RISKS, columns, undefined_measures
from underlearn.market.scenario import Scenario

EVEN_CHECKPOINTS = 100
BAND = (0.05, 0.95)


def checkpoints(rounds: int) -> NDArray[np.int64]:
    """A hundred evenly spaced rounds, and before the first of them 1, 2, 3, 5, 7, 10, 20 and so on."""
    even = np.ceil(np.arange(1, EVEN_CHECKPOINTS + 1) * rounds / EVEN_CHECKPOINTS).astype(np.int64)
    early = np.outer(10 ** np.arange(8), [1, 2, 3, 5, 7]).ravel()
    return np.union1d(even, early[early < even[0]])


def grid(axes: Mapping[str, Any], **values: NDArray[Any]) -> pd.DataFrame:
    """Arrays that share these axes, as a table with a row per cell. Text labels become categories."""
    places = np.indices([len(axis) for axis in axes.values()], np.int32).reshape(len(axes), -1)
    labels = {
        name: pd.Categorical.from_codes(at, dtype=_categories(tuple(axis)), validate=False)
        if isinstance(axis, list)
        else np.asarray(axis, np.int64)[at]
        for (name, axis), at in zip(axes.items(), places, strict=True)
    }
    return pd.DataFrame(labels | {name: cells.ravel() for name, cells in values.items()}, copy=False)


@lru_cache(maxsize=16)
def _categories(names: tuple[str, ...]) -> pd.CategoricalDtype:
    """Checking the names takes longer than playing a short run."""
    return pd.CategoricalDtype(list(names))


def _by_run(blocks: NDArray[Any], runs: int) -> NDArray[Any]:
    """(block, …, lane) as (…, run), without the runs that only pad the last block."""
    return np.moveaxis(blocks, 0, -2).reshape(*blocks.shape[1:-1], -1)[..., :runs]


def _mechanism_curves(
    scenario: Scenario, stripe_sums: NDArray[Any], left_out: NDArray[Any], samples: NDArray[Any]
) -> NDArray[Any]:
    """(mean, se, low, high) by column and checkpoint. `samples` has the columns that are not risks."""
    sums, counts = stripe_sums.sum(axis=0).T, scenario.runs - left_out.sum(axis=0).T
    counts[counts == 0] = np.nan
    mean = sums / counts
    risks = np.array([name in RISKS for name, _ in columns(scenario)])
    divisors = np.where(counts > 1, counts, np.nan)
    variance, ends = mean * (1 - mean) * divisors / (divisors - 1), np.empty((2, *mean.shape))
    ends[:, risks] = risk_interval(sums[risks], counts[risks])
    # A column at a time stays in the processor's cache, and needs no fresh memory.
    for kept, column in enumerate(np.flatnonzero(~risks)):
        runs = _by_run(samples[:, :, kept], scenario.runs)
        count = runs.shape[-1]
        variance[column] = runs.var(axis=-1, dtype=np.float64) * count / max(count - 1, 1)
        # Sorting is vectorised, and so several times faster than selecting the two quantiles.
        ends[:, column] = np.sort(runs)[:, np.rint(np.multiply(BAND, count - 1)).astype(int)].T
    return np.stack([mean, np.sqrt(variance / divisors), *ends])


def curve_table(
    scenario: Scenario, rounds: NDArray[np.int64], kept: Mapping[str, tuple[NDArray[Any], ...]]
) -> pd.DataFrame:
    """The table behind `Result.curves`, from each mechanism's sums, counts of runs left out, and samples."""
    measures, groups = (np.array(part, object) for part in zip(*columns(scenario), strict=True))
    tables = []
    for name, arrays in kept.items():
        numbers = _mechanism_curves(scenario, *arrays)
        numbers[:, np.isin(measures, undefined_measures(scenario, name))] = np.nan
        labels = {"measure": measures.repeat(len(rounds)), "group": groups.repeat(len(rounds))}
        values = dict(zip(("mean", "se", "low", "high"), numbers.reshape(4, -1), strict=True))
        tables.append(
            pd.DataFrame({"mechanism": name, **labels, "round": np.tile(rounds, len(measures)), **values})
        )
    return pd.concat(tables, ignore_index=True)


def belief_table(scenario: Scenario, kept: Mapping[str, NDArray[Any]]) -> pd.DataFrame:
    """The table behind `Result.beliefs`. Features count from 1."""
    estimates = np.array([np.moveaxis(_by_run(blocks, scenario.runs), -1, 0) for blocks in kept.values()])
    axes = {
        "mechanism": list(kept),
        "run": range(estimates.shape[1]),
        "group": list(scenario.groups),
        "feature": range(1, scenario.feature_count + 1),
    }
    return grid(axes, estimate=estimates)
