"""Filling a cohort's seats in waves, so that one doubt does not earn a bonus for seat after seat.

What an outcome will teach is known before it is seen. So after each wave the belief's variances shrink as if
the outcomes of those seated were in, and the rule gives its bonuses afresh. They can only fall.
"""

from functools import cache
from math import inf
from typing import Any

from underlearn.market.kernel.cohorts import copy_slots, list_chosen, valued
from underlearn.market.kernel.outcomes import describe_in_cohort, weigh
from underlearn.market.kernel.ranking import ADDING, AFRESH, take
from underlearn.market.kernel.records import copy_cells, linearise
from underlearn.market.kernel.scoring import as_policy
from underlearn.market.kernel.simd.calling import call
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.lanes import Lanes, any_lane, doubles, where
from underlearn.market.kernel.state import BAR, OUTCOME, Policy

GROWTH = 1.25
"""Waves grow by this factor, as 1, 1, 1, 1, 2, 3, 3, 4, …, so k seats take about 4·log k of them at worst."""


@step
def anticipate(policy: Policy, round_: int) -> None:
    """Shrink the variances for those just chosen, and leave the estimates as they are."""
    belief, shortlist = policy.belief, policy.shortlist
    for hire in range(list_chosen(shortlist)):
        describe_in_cohort(policy.pool, shortlist.listed[hire], belief.lesson)
        belief.lesson[OUTCOME] = 0.0
        if policy.pool.unequal_noise:
            weigh(policy.pool, belief.lesson)
        if policy.record.logistic:
            linearise(belief, belief.lesson)
        call(policy.record.update, policy.record, round_)
        copy_cells(policy.saved_belief, belief.cells, belief.group_count * belief.feature_count)


@step
def contend(policy: Policy, round_: int, seats: Lanes, floor: float, interviewed: bool) -> Lanes:
    """Choose those who would get the remaining seats at the present bonuses, and count them."""
    pool, shortlist = policy.pool, policy.shortlist
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            unseated = policy.seated[slot] == 0.0
            policy.offered[slot] = where(unseated & (seats > 0.0), policy.bonus[slot], policy.offered[slot])
            pool.waiting[slot] = where(
                unseated, valued(shortlist, slot, interviewed) + policy.bonus[slot], -inf
            )
    return take(shortlist, round_, seats, floor, AFRESH)


@step
def keep_the_sure(policy: Policy, interviewed: bool) -> Lanes:
    """Keep chosen, and count, those who clear the bar with no bonus. The other contenders wait."""
    pool, shortlist, count = policy.pool, policy.shortlist, doubles(0.0)
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            contends, value = shortlist.chosen[slot] > 0.0, valued(shortlist, slot, interviewed)
            sure = contends & (value > shortlist.terms[BAR])
            pool.waiting[slot] = where(contends & ~sure, value + policy.bonus[slot], -inf)
            shortlist.chosen[slot] = where(sure, 1.0, 0.0)
            count += shortlist.chosen[slot]
    return count


@step
def fill(policy: Policy, round_: int, seats: Lanes, floor: float, interviewed: bool) -> None:
    """Fill `seated`. The first wave is those who need no bonus, and later ones add the best who do."""
    pool, shortlist, wave = policy.pool, policy.shortlist, 0
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            policy.seated[slot] = 0.0
    while not policy.fault[0]:
        contenders = contend(policy, round_, seats, floor, interviewed)
        count = keep_the_sure(policy, interviewed)
        if wave:
            bar = shortlist.terms[BAR]
            count += take(shortlist, round_, doubles(int(GROWTH ** (wave - 1))), -inf, ADDING)
            shortlist.terms[BAR] = bar
        for group in range(pool.group_count):
            for slot in range(pool.first[group], pool.stop[group]):
                policy.seated[slot] += shortlist.chosen[slot]
        seats = where(count < contenders, seats - count, 0.0)
        if not any_lane(seats > 0.0):
            return
        if any_lane(count > 0.0):
            anticipate(policy, round_)
            call(policy.score, policy, round_)
        wave += 1


@cache
def wave_chooser() -> Any:
    """The kernel that chooses finalists, if there are any, and then the cohort, each in waves."""

    def choose_in_waves(address: Any, round_: int) -> None:
        policy = as_policy(address)
        pool, belief, shortlist = policy.pool, policy.belief, policy.shortlist
        copy_cells(belief.cells, policy.saved_belief, belief.cell_count)
        for stage in range(0 if pool.finalists else 1, 2):
            seats, floor = (pool.openings, pool.cutoff) if stage else (pool.finalists, -inf)
            fill(policy, round_, doubles(seats), floor, stage == 1 and pool.finalists > 0)
            copy_cells(policy.saved_belief, belief.cells, belief.cell_count)
            copy_slots(pool, policy.seated, shortlist.chosen if stage else shortlist.finalist)
            if not stage:
                call(policy.score, policy, round_)
        copy_slots(pool, policy.offered, policy.bonus)

    return compile_kernel(choose_in_waves)
