"""From runs to checks. A check is met only if its whole 95% interval lies where the claim needs it."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from underlearn.base.numbers import number, percent
from underlearn.market.estimates import Estimate, estimate_mean, estimate_risk, estimate_risk_difference
from underlearn.market.results import UNDEFINED
from underlearn.papers.record import Check, Status

Runs = NDArray[np.float64]
Format = Callable[[float], str]

LOG_ALLOWANCE = 0.1
"""One factor of log N adds 0.097 to a slope from 10,000 to 100,000 rounds, and 0.11 from 1,000."""
NEXT_ORDER = 0.5
"""The paper contrasts growth as 1, √N and N, whose slopes are this far apart."""


def exact(value: float) -> Estimate:
    """A value with no sampling error."""
    return Estimate(value, 0.0, value, value, 1)


def risk(events: Runs) -> Estimate:
    return estimate_risk(events) or UNDEFINED


def difference(first: Runs, second: Runs) -> Estimate:
    """The mean of `first` less that of `second`, paired run by run."""
    return estimate_mean(first - second) or UNDEFINED


def risk_difference(first: Runs, second: Runs) -> Estimate:
    return estimate_risk_difference(first - second) or UNDEFINED


def ratio(top: Runs, bottom: Runs) -> Estimate:
    """The ratio of two means over the same runs, with an interval by the delta method."""
    if not len(bottom) or bottom.mean() <= 0:
        return UNDEFINED
    value = top.mean() / bottom.mean()
    return estimate_mean(value + (top - value * bottom) / bottom.mean()) or UNDEFINED


def slope(late: Runs, early: Runs, stretch: float) -> Estimate:
    """The b for which a mean grows as N^b, from the same runs at two horizons `stretch` times apart."""
    growth = ratio(late, early)
    if math.isnan(growth.mean):
        return UNDEFINED
    # Regret with interviews can be negative, so a mean that has stopped growing may end below zero.
    value, low, high = (
        math.log(x, stretch) if x > 0 else -math.inf for x in (growth.mean, growth.low, growth.high)
    )
    se = growth.se / (growth.mean * math.log(stretch)) if growth.mean > 0 else math.nan
    return Estimate(value, se, low, high, growth.runs)


def nearer(value: Runs, to: Runs, than: Runs) -> Estimate:
    """The distance between the first two means, as a signed share of that between `to` and `than`."""
    sign = 1 if than.mean() > to.mean() else -1
    return ratio(sign * (value - to), sign * (than - to))


def thousandths(value: float) -> str:
    return f"{value:z.3f}" if math.isfinite(value) else "−∞" if value < 0 else number(value)


def _limit(value: float, show: Format) -> str:
    return f"{100 * value:g}%" if show is percent and value else f"{value:g}"


def _check(quantity: str, found: Estimate, floor: float, ceiling: float, needs: str, show: Format) -> Check:
    inside = (floor < found.low or floor == -math.inf) and found.high < ceiling
    overlaps = floor < found.high and found.low < ceiling
    measured, ends = show(found.mean), (show(found.low), show(found.high))
    if ends[0] != ends[1]:
        measured += f" ({ends[0]} to {ends[1]})"
    value, low, high = (float(x) if math.isfinite(x) else None for x in (found.mean, found.low, found.high))
    status: Status = "met" if inside else "unclear" if overlaps or math.isnan(found.low) else "not met"
    return Check(quantity, value, low, high, measured, needs, status)


def over(quantity: str, found: Estimate, limit: float, show: Format = number) -> Check:
    return _check(quantity, found, limit, math.inf, f"over {_limit(limit, show)}", show)


def under(quantity: str, found: Estimate, limit: float, show: Format = number) -> Check:
    return _check(quantity, found, -math.inf, limit, f"under {_limit(limit, show)}", show)


def between(quantity: str, found: Estimate, low: float, high: float) -> Check:
    return _check(quantity, found, low, high, f"{low:g} to {high:g}", number)


def never(quantity: str, happened: NDArray[np.generic]) -> Check:
    """That none of these cases is true. With no case at all, nothing is shown."""
    count = int(np.count_nonzero(happened))
    status: Status = "not met" if count else "met" if happened.size else "unclear"
    return Check(quantity, count, count, count, f"{count:,} of {happened.size:,}", "none", status)


def at_most(quantity: str, found: Estimate, order: float) -> Check:
    """That it grows at most as N^order, times any power of log N.

    No finite range can rule out every power. So a slope past what one factor adds is only unclear, until it
    comes that near to the next order.
    """
    check = under(f"Slope of {quantity}", found, order + LOG_ALLOWANCE, thousandths)
    return _doubted(check, found.low > order + NEXT_ORDER - LOG_ALLOWANCE)


def at_least(quantity: str, found: Estimate, order: float) -> Check:
    """That it grows at least as N^order, divided by any power of log N."""
    check = over(f"Slope of {quantity}", found, order - LOG_ALLOWANCE, thousandths)
    return _doubted(check, found.high < order - NEXT_ORDER + LOG_ALLOWANCE)


def _doubted(check: Check, has_next_order: bool) -> Check:
    return replace(check, status="unclear") if check.status == "not met" and not has_next_order else check


def sublinear(quantity: str, found: Estimate) -> Check:
    return under(f"Slope of {quantity}", found, 1 - LOG_ALLOWANCE, thousandths)
