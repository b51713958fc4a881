"""Where each candidate stands in the round, for rules that look at all of it."""

from math import inf

from underlearn.market.kernel.beliefs import dot
from underlearn.market.kernel.rows import features_of
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import Lanes, doubles, where
from underlearn.market.kernel.simd.memory import Lanes1, put
from underlearn.market.kernel.state import Policy


@step
def foresee_all(policy: Policy, d: int, varying: bool, from_table: bool) -> Lanes:
    """Fill `foreseen` with everybody's x·θ̂. Gives the largest."""
    pool, best = policy.pool, doubles(-inf)
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            x = features_of(pool, slot, from_table, policy.scratch[1])
            policy.foreseen[slot] = predicted = dot(policy.belief.estimate[group], x, d)
            best = max(where(pool.expected[slot] > -inf, predicted, -inf) if varying else predicted, best)
    return best


@step
def sort_falling(scores: Lanes1, owners: Lanes1, count: int) -> None:
    """Batcher's merge exchange. Its comparisons do not depend on the scores, so all lanes share them."""
    half = 1
    while 2 * half < count:
        half *= 2
    bit = half
    while bit:
        reach, side, gap = half, 0, bit
        while gap:
            for low in range(count - gap):
                if low & bit == side:
                    high = low + gap
                    swap, one, other = scores[low] < scores[high], owners[low], owners[high]
                    owners[low], owners[high] = where(swap, other, one), where(swap, one, other)
                    scores[low], scores[high] = max(scores[low], scores[high]), min(scores[low], scores[high])
            gap, reach, side = reach - bit, reach >> 1, bit
        bit >>= 1


@step
def rank_all(policy: Policy) -> None:
    """Fill the first row of `ranks` with one more than the number of candidates who are predicted better."""
    pool, count = policy.pool, 0
    ranks, scores, owners = policy.ranks[0], policy.ranks[1], policy.ranks[2]
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            scores[count] = where(pool.expected[slot] > -inf, policy.foreseen[slot], -inf)
            owners[count] = pool.reals[slot]
            count += 1
    sort_falling(scores, owners, count)
    rank = doubles(1.0)
    for place in range(count):
        rank = where(scores[place] < scores[max(place - 1, 0)], pool.reals[place + 1], rank)
        put(ranks, owners[place], rank)
