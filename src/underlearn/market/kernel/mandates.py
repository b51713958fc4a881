"""Rules that name the hire outright."""

from functools import cache
from math import inf
from typing import Any

from underlearn.market.kernel.scoring import as_policy
from underlearn.market.kernel.selection import best
from underlearn.market.kernel.simd.compiler import compile_kernel
from underlearn.market.kernel.simd.lanes import where
from underlearn.market.kernel.state import SLOT


@cache
def enforcer() -> Any:
    """The kernel that overrules the firm's choice with the strongest positive claim.

    Equal claims go to the larger prediction.
    """

    def enforce_mandate(address: Any, round_: int) -> None:
        policy = as_policy(address)
        pool, claims, eligible = policy.pool, policy.bonus, policy.shortlist.waiting
        strongest = best(pool, round_, claims, claims).score
        for group in range(pool.group_count):
            for slot in range(pool.first[group], pool.stop[group]):
                chosen = (claims[slot] == strongest) & (strongest > 0.0)
                eligible[slot] = where(chosen, policy.predicted[slot], -inf)
        named = best(pool, round_, eligible, eligible).slot
        policy.hire[SLOT] = where(named >= 0.0, named, policy.hire[SLOT])

    return compile_kernel(enforce_mandate)
