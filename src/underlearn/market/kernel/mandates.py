"""Rules that name the hire outright, and the least payment that makes a firm comply."""

from functools import cache
from math import inf
from typing import Any

from underlearn.market.kernel.scoring import as_policy
from underlearn.market.kernel.selection import best
from underlearn.market.kernel.simd.compiler import compile_kernel
from underlearn.market.kernel.simd.lanes import doubles, where
from underlearn.market.kernel.simd.memory import pick
from underlearn.market.kernel.state import BONUS, GAP, SLOT


@cache
def enforcer() -> Any:
    """The kernel that overrules the firm's choice with the strongest positive claim.

    Equal claims go to the larger prediction. The firm is paid what it expects to lose, after the
    interview if there is one.
    """

    def enforce_mandate(address: Any, round_: int) -> None:
        policy = as_policy(address)
        pool, claims, eligible = policy.pool, policy.bonus, policy.shortlist.waiting
        strongest = best(pool, round_, claims, claims).score
        for group in range(pool.group_count):
            for slot in range(pool.first[group], pool.stop[group]):
                chosen = (claims[slot] == strongest) & (strongest > 0.0)
                eligible[slot] = where(chosen, policy.predicted[slot], -inf)
        named = best(pool, round_, eligible, pool.interview)

        free = policy.hire[SLOT]
        loss = pick(policy.predicted, free, 0) - named.score
        if pool.finalists:
            loss += pick(pool.interview, free, 0) - named.detail
        payment = where(named.slot >= 0.0, max(loss, 0.0), 0.0)
        policy.hire[SLOT] = where(named.slot >= 0.0, named.slot, free)
        policy.hire[BONUS], policy.hire[GAP] = payment, payment
        for group in range(pool.group_count):
            for slot in range(pool.first[group], pool.stop[group]):
                policy.bonus[slot] = where(named.slot == slot, payment, doubles(0.0))

    return compile_kernel(enforce_mandate)
