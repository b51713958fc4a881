"""The numbers that a sweep keeps of each point: estimates, paired differences and their intervals."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.market.estimates import (
    estimate_mean,
    interval,
    mean_interval,
    risk_difference_interval,
)
from underlearn.market.measures import (
    RISKS,
    columns,
    columns_of,
)
from underlearn.market.results import ESTIMATE_COLUMNS, UNDEFINED
from underlearn.market.scenario import Scenario

NUMBERS = (*ESTIMATE_COLUMNS, "difference", "difference_se", "difference_low", "difference_high")
MEAN, SE, LOW, HIGH, RUNS = range(5)
Array = NDArray[np.float64]


def summarise(scenario: Scenario, per_run: Iterable[Array]) -> Array:
    """One point's `NUMBERS` by mechanism and measure, from each mechanism's values by measure and run.

    Differences are from the first mechanism, paired.
    """
    first, *others = per_run
    own = np.array([_moments(values) for values in (first, *others)])
    paired = np.array([np.full_like(own[0], np.nan), *(_moments(values - first) for values in others)])
    return _with_intervals(scenario, own.swapaxes(0, 1), paired.swapaxes(0, 1), 0.95)


def _moments(values: Array) -> Array:
    """Each row's mean, standard error and count of runs, to the last digit as `estimate_mean` gives them."""
    values, runs = np.ascontiguousarray(values), values.shape[1]
    moments = np.full((3, len(values)), np.nan)
    moments[0], moments[2] = values.mean(axis=1), runs
    if runs > 1:
        moments[1] = values.std(axis=1, ddof=1) / math.sqrt(runs)
    for row in np.flatnonzero(np.isnan(moments[0])):  # some of its runs are left out
        found = estimate_mean(values[row]) or UNDEFINED
        moments[:, row] = found.mean, found.se, found.runs
    return moments


def at_level(scenario: Scenario, numbers: Array, level: float) -> Array:
    """The same numbers with other intervals."""
    mean, se, _, _, runs, change, change_se, _, _ = np.moveaxis(numbers, -1, 0)
    # Exact unless groups respond, when two mechanisms may leave different runs out of `under_hired`.
    pairs = np.minimum(runs, runs[:, :1])
    return _with_intervals(scenario, (mean, se, runs), (change, change_se, pairs), level)


def _with_intervals(scenario: Scenario, own: Iterable[Array], paired: Iterable[Array], level: float) -> Array:
    """`NUMBERS`, from the means, errors and counts of runs of each measure and of its difference."""
    (mean, se, runs), (change, change_se, pairs) = own, paired
    is_risk = np.array([measure in RISKS for measure, _ in columns(scenario)])
    pairs = np.where(np.isnan(change), np.nan, pairs)
    # Paired risks differ by −1, 0 or 1, so their sum of squares counts the runs in which they differ.
    differing = np.where(is_risk, pairs * (np.nan_to_num(change_se) ** 2 * (pairs - 1) + change**2), np.nan)
    rises, falls = (np.rint((differing + sign * change * pairs) / 2).clip(0) for sign in (1, -1))
    low, high = np.where(
        is_risk,
        risk_difference_interval(rises, falls, pairs, level),
        mean_interval(change, change_se, pairs, level),
    )
    return np.stack(
        [mean, se, *interval(mean, se, runs, is_risk, level), runs, change, change_se, low, high], -1
    )


def numbers_by_name(scenario: Scenario, points: int, table: pd.DataFrame) -> Array:
    """The `Sweep.numbers` behind this `summary`. A measure that it lacks is newer, and undefined."""
    numbers = np.full((points, len(scenario.mechanisms), len(columns(scenario)), len(NUMBERS)), np.nan)
    numbers[..., RUNS] = 0
    for measure, rows in table.groupby("measure"):
        stored = rows[list(NUMBERS)].to_numpy(np.float64)
        numbers[:, :, columns_of(scenario, str(measure))] = stored.reshape(
            *numbers.shape[:2], -1, len(NUMBERS)
        )
    return numbers


def imprecise(scenario: Scenario, numbers: NDArray[Any], precision: Mapping[str, float]) -> NDArray[Any]:
    """Each point's widest interval as a multiple of the wanted width. Undefined measures count as 0."""
    measures = [measure for measure, _ in columns(scenario)]
    numbers = numbers[..., [measure in precision for measure in measures], :]
    wanted = np.array([precision[measure] for measure in measures if measure in precision])
    reach = np.maximum(numbers[..., HIGH] - numbers[..., MEAN], numbers[..., MEAN] - numbers[..., LOW])
    # One run gives a mean with no interval, which is not precise at all.
    reach = np.where(np.isnan(reach), np.where(numbers[..., RUNS] > 0, np.inf, 0), reach)
    return np.asarray((np.minimum(reach, 1e6 * wanted) / wanted).max(axis=(-2, -1)))
