"""Means over runs, with standard errors and intervals. NaN marks a run that is left out."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underlearn.base.results import check_level


@dataclass(frozen=True)
class Estimate:
    """A mean over `runs` runs. With one run, `se` is NaN, and so is the interval unless it is a risk."""

    mean: float
    se: float
    low: float
    high: float
    runs: int


def _tail(level: float) -> float:
    check_level(level)
    return (1 - level) / 2


def risk_interval(events: Any, runs: Any, level: float = 0.95) -> tuple[Any, Any]:
    """Clopper and Pearson's exact interval, which covers at least `level` even with no event at all.

    It takes counts, or arrays of them.
    """
    tail, others = _tail(level), runs - events
    low = np.where(others == runs, 0.0, special.betaincinv(events, others + 1, tail))
    high = np.where(others == 0, 1.0, special.betaincinv(events + 1, others, 1 - tail))
    return low.tolist(), high.tolist()


def mean_interval(mean: Any, se: Any, runs: Any, level: float = 0.95) -> tuple[Any, Any]:
    """Student's interval. It takes numbers, or arrays of them."""
    reach = se * special.stdtrit(np.maximum(runs - 1, 1), 1 - _tail(level))
    return mean - reach, mean + reach


def interval(mean: Any, se: Any, runs: Any, is_risk: Any, level: float) -> NDArray[np.float64]:
    """The `low` and `high` of estimates whose runs are gone."""
    exact = risk_interval(np.rint(np.where(is_risk, mean * runs, np.nan)), runs, level)
    return np.where(is_risk, exact, mean_interval(mean, se, runs, level))


def estimate_mean(values: NDArray[np.float64], level: float = 0.95) -> Estimate | None:
    """The mean with Student's interval, or None if every run is left out."""
    check_level(level)
    missing = np.isnan(values)
    kept = values[~missing] if missing.any() else values
    if not len(kept):
        return None
    mean = float(kept.mean())
    se = float(kept.std(ddof=1)) / math.sqrt(len(kept)) if len(kept) > 1 else math.nan
    low, high = mean_interval(mean, se, len(kept), level)
    return Estimate(mean, se, float(low), float(high), len(kept))


def estimate_risk(values: NDArray[np.float64], level: float = 0.95) -> Estimate | None:
    """The share of ones, with its exact interval."""
    plain = estimate_mean(values, level)
    if plain is None:
        return None
    low, high = risk_interval(int(np.count_nonzero(values == 1)), plain.runs, level)
    return Estimate(plain.mean, plain.se, low, high, plain.runs)


def estimate_risk_difference(changes: NDArray[np.float64], level: float = 0.95) -> Estimate | None:
    """The mean of paired differences that are −1, 0 or 1.

    It is the share of rises less the share of falls. Their exact intervals combine by the method of
    variance estimates recovery, so the interval stays open when no run differs.
    """
    plain = estimate_mean(changes, level)
    if plain is None:
        return None
    rises, falls = (int(np.count_nonzero(changes == sign)) for sign in (1, -1))
    low, high = risk_difference_interval(rises, falls, plain.runs, level)
    return Estimate(plain.mean, plain.se, float(low), float(high), plain.runs)


def risk_difference_interval(rises: Any, falls: Any, runs: Any, level: float) -> tuple[Any, Any]:
    """The interval of `estimate_risk_difference`. It takes counts, or arrays of them."""
    up, down = rises / runs, falls / runs
    (up_low, up_high), (down_low, down_high) = (
        np.array(risk_interval(n, runs, level)) for n in (rises, falls)
    )
    # A run cannot both rise and fall, so the two shares err in opposite directions.
    opposition = np.sqrt(up * down / np.where(up * down > 0, (1 - up) * (1 - down), 1))

    def reach(a: Any, b: Any) -> Any:
        return np.sqrt(a * a + b * b + 2 * opposition * a * b)

    change = (rises - falls) / runs
    return change - reach(up - up_low, down_high - down), change + reach(up_high - up, down - down_low)
