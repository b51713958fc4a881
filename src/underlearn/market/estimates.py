"""Means over runs, with standard errors and intervals. NaN marks a run that is left out."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underlearn.base.errors import InputError


@dataclass(frozen=True)
class Estimate:
    """A mean over `runs` runs. With one run, `se` is NaN, and so is the interval unless it is a risk."""

    mean: float
    se: float
    low: float
    high: float
    runs: int


def _tail(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"a confidence level of {level!r} is not between 0 and 1", "Write 95% as 0.95.")
    return (1 - level) / 2


def risk_interval(events: Any, runs: Any, level: float = 0.95) -> tuple[Any, Any]:
    """Clopper and Pearson's exact interval, which covers at least `level` even with no event at all.

    It takes counts, or arrays of them.
    """
    tail, others = _tail(level), runs - events
    low = np.where(others == runs, 0.0, special.betaincinv(events, others + 1, tail))
    high = np.where(others == 0, 1.0, special.betaincinv(events + 1, others, 1 - tail))
    return low.tolist(), high.tolist()


def estimate_mean(values: NDArray[np.float64], level: float = 0.95) -> Estimate | None:
    """The mean with Student's interval, or None if every run is left out."""
    tail, missing = _tail(level), np.isnan(values)
    kept = values[~missing] if missing.any() else values
    if not len(kept):
        return None
    mean = float(kept.mean())
    se = float(kept.std(ddof=1)) / math.sqrt(len(kept)) if len(kept) > 1 else math.nan
    reach = se * float(special.stdtrit(max(len(kept) - 1, 1), 1 - tail))
    return Estimate(mean, se, mean - reach, mean + reach, len(kept))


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
    up, down = rises / plain.runs, falls / plain.runs
    (up_low, up_high), (down_low, down_high) = (risk_interval(n, plain.runs, level) for n in (rises, falls))
    # A run cannot both rise and fall, so the two shares err in opposite directions.
    opposition = math.sqrt(up * down / ((1 - up) * (1 - down))) if rises and falls else 0.0

    def reach(a: float, b: float) -> float:
        return math.sqrt(a * a + b * b + 2 * opposition * a * b)

    low = plain.mean - reach(up - up_low, down_high - down)
    high = plain.mean + reach(up_high - up, down - down_low)
    return Estimate(plain.mean, plain.se, low, high, plain.runs)
