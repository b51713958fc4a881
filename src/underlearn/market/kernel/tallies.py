"""Counting what happens, and turning the counts into measures."""

from math import inf, nan

from underlearn.market.kernel.selection import belongs, best
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import Lanes, doubles, where
from underlearn.market.kernel.simd.memory import Lanes1, pick
from underlearn.market.kernel.state import (
    APPLICANTS,
    EXPECTED,
    FORCED,
    GROUP,
    INITIAL_HIRES,
    ORACLE_HIRES,
    POSITIVE_SLOT,
    POSITIVES,
    SCORE,
    SLOT,
    Policy,
    Pool,
    Shortlist,
    Tally,
    Worker,
)


@step
def count_pool(pool: Pool, oracle: Lanes) -> None:
    """Count what is the same for all mechanisms."""
    positive = pool.facts[POSITIVE_SLOT]
    for group in range(pool.group_count):
        pool.counts[APPLICANTS, group] += pool.arrived[group]
        pool.counts[POSITIVES, group] += belongs(pool, positive, group)
        pool.counts[ORACLE_HIRES, group] += belongs(pool, oracle, group)
    if pool.initial[0]:
        for group in range(pool.group_count):
            pool.counts[INITIAL_HIRES, group] += belongs(pool, oracle, group)


@step
def count_hire(pool: Pool, policy: Policy, oracle: Shortlist, round_: int, worth: Lanes) -> None:
    """Count the hire that has just been revealed, and what its `worth` lost against the oracles."""
    hire, tally = policy.hire, policy.tally
    slot, hired_from = hire[SLOT], policy.belief.lesson[GROUP]
    was_positive = where(slot == pool.facts[POSITIVE_SLOT], 1.0, 0.0)
    for group in range(pool.group_count):
        mine = where(hired_from == group, 1.0, 0.0)
        tally.hires[group] += mine
        tally.last_hire[group] = max(mine * round_, tally.last_hire[group])
        tally.true_positives[group] += mine * was_positive
    if pool.initial[0]:
        if pool.count_initial:
            tally.regret[0] += oracle.choice[SCORE] - hire[EXPECTED]
        return
    hired = slot >= 0.0
    tally.output[0] += where(hired, worth, 0.0)
    tally.regret[0] += where(hired, oracle.choice[SCORE] - worth, 0.0)
    if pool.finalists:
        tally.constrained_regret[0] += where(hired, policy.benchmark.choice[SCORE] - worth, 0.0)


@step
def harvest(pool: Pool, chosen: Lanes1, positives: Lanes1, group: int) -> tuple[Lanes, Lanes, Lanes]:
    """Of a group's chosen: how many, how many are positives, and their Σ q, with η in two stages."""
    hires = true_positives = worth = doubles(0.0)
    for slot in range(pool.first[group], pool.stop[group]):
        value = pool.expected[slot] + pool.interview[slot] if pool.finalists else pool.expected[slot]
        hires, true_positives = hires + chosen[slot], true_positives + chosen[slot] * positives[slot]
        worth = where(chosen[slot] > 0.0, worth + value, worth)
    return hires, true_positives, worth


@step
def count_cohort_pool(worker: Worker) -> None:
    """Count what is the same for all mechanisms, and each oracle's output."""
    pool, positives = worker.pool, worker.positives.chosen
    for index in range(worker.oracle_count):
        oracle, output = worker.oracles[index], doubles(0.0)
        for group in range(pool.group_count):
            hires, _, worth = harvest(pool, oracle.chosen, positives, group)
            output += worth - hires * pool.break_even
            if index:
                continue
            pool.counts[APPLICANTS, group] += pool.arrived[group]
            pool.counts[POSITIVES, group] += (
                harvest(pool, positives, positives, group)[0] if pool.interviewed or pool.finalists else hires
            )
            if pool.initial[0]:
                hires = belongs(pool, pool.facts[FORCED], group)
                pool.counts[INITIAL_HIRES, group] += hires
            pool.counts[ORACLE_HIRES, group] += hires
        oracle.choice[SCORE] = output


@step
def count_cohort(worker: Worker, policy: Policy, round_: int) -> None:
    """Count the hires, their output, and how far that falls short of the oracles'."""
    pool, tally, output = worker.pool, policy.tally, doubles(0.0)
    for group in range(pool.group_count):
        hires, true_positives, worth = harvest(pool, policy.shortlist.chosen, worker.positives.chosen, group)
        output += worth - hires * pool.break_even
        tally.hires[group] += hires
        tally.last_hire[group] = where(hires > 0.0, round_, tally.last_hire[group])
        tally.true_positives[group] += true_positives
        if pool.real and not pool.initial[0]:
            tally.later_hires[group] += hires
            tally.later_outcomes[group] += worth
    if not pool.initial[0]:
        tally.output[0] += output
        tally.regret[0] += worker.oracles[0].choice[SCORE] - output
        tally.constrained_regret[0] += policy.benchmark.choice[SCORE] - output
    elif pool.count_initial:
        ablest = best(pool, round_, pool.expected)
        tally.regret[0] += ablest.score - pick(pool.expected, pool.facts[FORCED], 0)


@step
def widened(low: Lanes, high: Lanes, part: Lanes, whole: Lanes) -> tuple[Lanes, Lanes]:
    """The range of rates with part/whole added. Counts are whole numbers, and 0/0 counts as 0."""
    rate = part / max(whole, 1.0)
    return min(rate, low), max(rate, high)


@step
def measure(pool: Pool, tally: Tally, round_: int) -> None:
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
        tally.dropped[group] = where(tally.last_hire[group] <= round_ >> 1, 1.0, 0.0)
        assessed = oracle_hires - initial >= tally.fewest_oracle_hires
        tally.under_hired[group] = where(assessed, under_hired, nan)
    tally.demographic_disparity[0] = hired_high - hired_low
    tally.equalized_odds_disparity[0] = (true_high - true_low) + (false_high - false_low)
