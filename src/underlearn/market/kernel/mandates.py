"""Rules that name hires outright."""

from functools import cache
from math import inf
from typing import Any

from underlearn.market.kernel.cohorts import copy_slots, line_up, valued
from underlearn.market.kernel.ranking import ADDING, AFRESH, BY_PREDICTION, take, take_from
from underlearn.market.kernel.scoring import as_policy
from underlearn.market.kernel.selection import best
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.lanes import Lanes, any_lane, doubles, floor, where
from underlearn.market.kernel.state import BAR, SLOT, Policy


@cache
def enforcer() -> Any:
    """The kernel that overrules the firm's choice with the strongest positive claim.

    Equal claims go to the larger prediction.
    """

    def enforce_mandate(address: Any, round_: int) -> None:
        policy = as_policy(address)
        pool, claims, eligible = policy.pool, policy.bonus, policy.pool.waiting
        strongest = best(pool, round_, claims).score
        for group in range(pool.group_count):
            for slot in range(pool.first[group], pool.stop[group]):
                chosen = (claims[slot] == strongest) & (strongest > 0.0)
                eligible[slot] = where(chosen, policy.predicted[slot], -inf)
        named = best(pool, round_, eligible).slot
        policy.hire[SLOT] = where(named >= 0.0, named, policy.hire[SLOT])

    return compile_kernel(enforce_mandate)


@step
def strongest_claim(policy: Policy, first: int, stop: int) -> Lanes:
    """The largest claim in a range of groups, or 0."""
    pool, strongest = policy.pool, doubles(0.0)
    for group in range(first, stop):
        for slot in range(pool.first[group], pool.stop[group]):
            strongest = max(policy.bonus[slot], strongest)
    return strongest


@step
def keep_claims(policy: Policy, chosen: float) -> None:
    """Drop the claims of all but those who are chosen (1), or of all but those who are not (0)."""
    pool = policy.pool
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            policy.bonus[slot] = where(policy.shortlist.chosen[slot] == chosen, policy.bonus[slot], 0.0)


@step
def seat_claims(policy: Policy, round_: int, seats: Lanes) -> Lanes:
    """Choose the strongest positive claims, and equal ones by prediction. Gives how many."""
    pool, shortlist, claims = policy.pool, policy.shortlist, policy.bonus
    copy_slots(pool, claims, pool.waiting)
    take(shortlist, round_, seats, 0.0, AFRESH)
    bar, count = shortlist.terms[BAR], doubles(0.0)
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            shortlist.chosen[slot] = where(claims[slot] > bar, 1.0, 0.0)
            pool.waiting[slot] = where((claims[slot] == bar) & (bar > 0.0), policy.predicted[slot], -inf)
            count += shortlist.chosen[slot]
    return count + take(shortlist, round_, seats - count, -inf, ADDING)


@step
def seat_group(policy: Policy, round_: int, group: int) -> None:
    """Give a group the seats that it is owed: first to the firm's own choices, then to its best predicted."""
    pool, shortlist = policy.pool, policy.shortlist
    owed = floor(strongest_claim(policy, group, group + 1))
    if not pool.finalists:
        # In one stage, the firm's own choices are the best predicted.
        take_from(shortlist, round_, owed, -inf, BY_PREDICTION, group, group + 1)
        return
    for slot in range(pool.first[group], pool.stop[group]):
        pool.waiting[slot] = where(shortlist.chosen[slot] > 0.0, valued(shortlist, slot, True), -inf)
    owed -= take_from(shortlist, round_, owed, -inf, AFRESH, group, group + 1)
    for slot in range(pool.first[group], pool.stop[group]):
        pool.waiting[slot] = where(shortlist.chosen[slot] > 0.0, -inf, policy.predicted[slot])
    take_from(shortlist, round_, owed, -inf, ADDING, group, group + 1)


@cache
def cohort_enforcer(by_group: bool, for_outsiders: bool) -> Any:
    """The kernel that gives seats to the strongest claims, and lets the firm fill the rest.

    With either option, a claim's whole part is a number of seats: for the best predicted of the claimant's
    group, or for those whom the firm would not have hired.
    """

    def enforce_in_cohort(address: Any, round_: int) -> None:
        policy = as_policy(address)
        pool, shortlist = policy.pool, policy.shortlist
        seats, strongest = doubles(pool.openings), strongest_claim(policy, 0, pool.group_count)
        if not any_lane(strongest > 0.0):
            return
        if for_outsiders:
            seats = min(floor(strongest), seats)
            keep_claims(policy, 0.0)
        if by_group:
            for group in range(pool.group_count):
                seat_group(policy, round_, group)
            keep_claims(policy, 1.0)
        left = pool.openings - seat_claims(policy, round_, seats)
        line_up(shortlist, pool.finalists > 0, True)
        take(shortlist, round_, left, pool.cutoff, ADDING)

    return compile_kernel(enforce_in_cohort, by_group, for_outsiders)
