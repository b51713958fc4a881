"""Counting what happens, and turning the counts into measures.

The columns of measures are the four totals, the two disparities, and then GROUP_MEASURES with one column per
group each.
"""

from math import inf, nan

from underlearn.market.kernel import FEWEST_ORACLE_HIRES
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import Lanes, doubles, where
from underlearn.market.kernel.simd.memory import Lanes1
from underlearn.market.kernel.state import (
    APPLICANTS,
    HIRES,
    INITIAL_HIRES,
    ORACLE_HIRES,
    POSITIVES,
    TOTALS,
    TRUE_POSITIVES,
    Policy,
    Pool,
)

DEMOGRAPHIC_DISPARITY, EQUALIZED_ODDS_DISPARITY, MARKET_COLUMNS = range(TOTALS, TOTALS + 3)
HIRES_COLUMNS, ORACLE_COLUMNS, NEVER_COLUMNS, UNDER_COLUMNS = range(GROUP_MEASURES := 4)


@step
def belongs(pool: Pool, slot: Lanes, group: int) -> Lanes:
    return (slot >= pool.reals[pool.first[group]]) & (slot < pool.reals[pool.first[group + 1]])


@step
def count(counts: Lanes1, group: int, happened: Lanes) -> None:
    counts[group] += where(happened, 1.0, 0.0)


@step
def widened(low: Lanes, high: Lanes, part: Lanes, whole: Lanes) -> tuple[Lanes, Lanes]:
    """The range of rates with part/whole added. Counts are whole numbers, and 0/0 counts as 0."""
    rate = part / max(whole, 1.0)
    return min(rate, low), max(rate, high)


@step
def measure(policy: Policy) -> None:
    """Fill `policy.measures` with the measures as they stand."""
    pool, measures, groups = policy.pool, policy.measures, policy.pool.group_count
    for column in range(TOTALS):
        measures[column] = policy.totals[column]
    hired_low = true_low = false_low = doubles(inf)
    hired_high = true_high = false_high = doubles(-inf)
    for group in range(groups):
        hires, true_positives = policy.counts[HIRES, group], policy.counts[TRUE_POSITIVES, group]
        applicants, positives = pool.counts[APPLICANTS, group], pool.counts[POSITIVES, group]
        hired_low, hired_high = widened(hired_low, hired_high, hires, applicants)
        true_low, true_high = widened(true_low, true_high, true_positives, positives)
        false_low, false_high = widened(false_low, false_high, hires - true_positives, applicants - positives)

        oracle_hires, initial = pool.counts[ORACLE_HIRES, group], pool.counts[INITIAL_HIRES, group]
        under_hired = where((hires - initial) * 2.0 < oracle_hires - initial, 1.0, 0.0)
        column = MARKET_COLUMNS + group
        measures[column + HIRES_COLUMNS * groups] = hires
        measures[column + ORACLE_COLUMNS * groups] = oracle_hires
        measures[column + NEVER_COLUMNS * groups] = where(hires == initial, 1.0, 0.0)
        assessed = oracle_hires - initial >= FEWEST_ORACLE_HIRES
        measures[column + UNDER_COLUMNS * groups] = where(assessed, under_hired, nan)
    measures[DEMOGRAPHIC_DISPARITY] = hired_high - hired_low
    measures[EQUALIZED_ODDS_DISPARITY] = (true_high - true_low) + (false_high - false_low)
