"""Counting what happens, and turning the counts into measures."""

from math import inf, nan

from underlearn.market.kernel.selection import belongs
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import Lanes, doubles, where
from underlearn.market.kernel.simd.memory import Lanes1
from underlearn.market.kernel.state import (
    ABILITY,
    APPLICANTS,
    EXPECTED,
    INITIAL_HIRES,
    ORACLE_HIRES,
    ORACLE_SLOT,
    POSITIVE_SLOT,
    POSITIVES,
    SCORE,
    SLOT,
    Policy,
    Pool,
    Shortlist,
    Tally,
)


@step
def count(counts: Lanes1, group: int, happened: Lanes) -> None:
    counts[group] += where(happened, 1.0, 0.0)


@step
def count_pool(pool: Pool) -> None:
    """Count what is the same for all mechanisms."""
    oracle = pool.facts[ORACLE_SLOT]
    for group in range(pool.group_count):
        pool.counts[APPLICANTS, group] += pool.arrived[group]
        count(pool.counts[POSITIVES], group, belongs(pool, pool.facts[POSITIVE_SLOT], group))
        count(pool.counts[ORACLE_HIRES], group, belongs(pool, oracle, group))
        if pool.initial[0]:
            count(pool.counts[INITIAL_HIRES], group, belongs(pool, oracle, group))


@step
def count_hire(pool: Pool, policy: Policy, oracle: Shortlist) -> None:
    """Count the hire, and what it lost against the oracles."""
    hire, tally = policy.hire, policy.tally
    slot = hire[SLOT]
    hired, was_positive = slot >= 0.0, slot == pool.facts[POSITIVE_SLOT]
    for group in range(pool.group_count):
        mine = belongs(pool, slot, group)
        count(tally.hires, group, mine)
        count(tally.true_positives, group, mine & was_positive)
    if pool.finalists and not pool.initial[0]:
        tally.regret[0] += where(hired, oracle.choice[SCORE] - hire[ABILITY], 0.0)
        tally.constrained_regret[0] += where(hired, policy.benchmark.choice[SCORE] - hire[ABILITY], 0.0)
    elif pool.count_initial or not pool.initial[0]:
        tally.regret[0] += where(hired, oracle.choice[SCORE] - hire[EXPECTED], 0.0)


@step
def widened(low: Lanes, high: Lanes, part: Lanes, whole: Lanes) -> tuple[Lanes, Lanes]:
    """The range of rates with part/whole added. Counts are whole numbers, and 0/0 counts as 0."""
    rate = part / max(whole, 1.0)
    return min(rate, low), max(rate, high)


@step
def measure(pool: Pool, tally: Tally) -> None:
    """Bring up to date the measures that are not running totals."""
    hired_low = true_low = false_low = doubles(inf)
    hired_high = true_high = false_high = doubles(-inf)
    for group in range(pool.group_count):
        hires, true_positives = tally.hires[group], tally.true_positives[group]
        applicants, positives = pool.counts[APPLICANTS, group], pool.counts[POSITIVES, group]
        hired_low, hired_high = widened(hired_low, hired_high, hires, applicants)
        true_low, true_high = widened(true_low, true_high, true_positives, positives)
        false_low, false_high = widened(false_low, false_high, hires - true_positives, applicants - positives)

        oracle_hires, initial = pool.counts[ORACLE_HIRES, group], pool.counts[INITIAL_HIRES, group]
        under_hired = where((hires - initial) * 2.0 < oracle_hires - initial, 1.0, 0.0)
        tally.oracle_hires[group] = oracle_hires
        tally.never_hired[group] = where(hires == initial, 1.0, 0.0)
        assessed = oracle_hires - initial >= tally.fewest_oracle_hires
        tally.under_hired[group] = where(assessed, under_hired, nan)
    tally.demographic_disparity[0] = hired_high - hired_low
    tally.equalized_odds_disparity[0] = (true_high - true_low) + (false_high - false_low)
