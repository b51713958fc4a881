"""What firms are paid for a round's choice: the index subsidy and the cost-saving one."""

from math import inf

from underlearn.market.kernel.cohorts import valued
from underlearn.market.kernel.selection import of_chosen
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import Lanes, any_lane, doubles, where
from underlearn.market.kernel.simd.memory import pick
from underlearn.market.kernel.state import (
    BEST_PREDICTED,
    LOWEST_BONUS,
    PAID,
    SCORE,
    SLOT,
    UNAIDED,
    Policy,
    Pool,
)


@step
def compensation(pool: Pool, policy: Policy) -> Lanes:
    """What the firm expects to lose by obeying a mandate. It replaces the claims as the hire's bonus."""
    named, unaided = policy.hire[SLOT], policy.hire[UNAIDED]
    loss = doubles(0.0)
    if any_lane(~(named == unaided)):
        loss = pick(policy.predicted, unaided, 0) - pick(policy.predicted, named, 0)
        if pool.finalists:
            loss += pick(pool.interview, unaided, 0) - pick(pool.interview, named, 0)
    payment = max(loss, 0.0)
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            policy.bonus[slot] = where(named == slot, payment, 0.0)
    return payment


@step
def pay_for_hire(pool: Pool, policy: Policy, ruled: bool) -> None:
    """Add the hire's bonus s to the index subsidy, and max q̂ − q̂ to the cost-saving one."""
    hire, tally = policy.hire, policy.tally
    hire[PAID] = index = least = doubles(0.0)
    if pool.initial[0]:
        if pool.count_initial:
            least = hire[BEST_PREDICTED] - pick(policy.predicted, hire[SLOT], 0)
    elif not ruled:
        return
    elif policy.enforce:
        index = least = compensation(pool, policy)
    elif pool.finalists:
        index = pick(policy.shortlist.bonus, hire[SLOT], 0) - hire[LOWEST_BONUS]
    else:
        predicted = of_chosen(pool, hire[SLOT], policy.predicted, 1, 0)
        index, least = hire[SCORE] - predicted - hire[LOWEST_BONUS], hire[BEST_PREDICTED] - predicted
    hired = hire[SLOT] >= 0.0
    hire[PAID] = index = where(hired, index, 0.0)
    tally.index_subsidy[0] += index
    tally.cost_saving_subsidy[0] += where(hired, least, 0.0)


@step
def pay_for_cohort(pool: Pool, policy: Policy, mandated: bool) -> None:
    """Add Σ s to the index subsidy, and to the cost-saving one what lifts each hire to the best alternative.

    That is the cutoff, or the firm's favourite among those left out. A mandate pays only this.
    """
    shortlist, interviewed = policy.shortlist, pool.finalists > 0
    alternative = doubles(pool.cutoff)
    index = offered = least = hires = doubles(0.0)
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            hired = shortlist.chosen[slot] > 0.0
            alternative = where(hired, alternative, max(valued(shortlist, slot, interviewed), alternative))
            index, hires = where(hired, index + policy.bonus[slot], index), hires + shortlist.chosen[slot]
            offered = where(hired, offered + max(policy.bonus[slot], 0.0), offered)
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            value = policy.predicted[slot] + pool.interview[slot] if interviewed else policy.predicted[slot]
            payment = where(shortlist.chosen[slot] > 0.0, max(alternative - value, 0.0), 0.0)
            least += payment
            if mandated:
                policy.bonus[slot] = payment
    if pool.cutoff > -inf:
        # Raising negative bonuses while a seat is free would lift others over the cutoff.
        policy.hire[LOWEST_BONUS] = where(hires < pool.openings, 0.0, policy.hire[LOWEST_BONUS])
        index = where(hires < pool.openings, offered, index)
    policy.tally.index_subsidy[0] += least if mandated else index - hires * policy.hire[LOWEST_BONUS]
    policy.tally.cost_saving_subsidy[0] += least
