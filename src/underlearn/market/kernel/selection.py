"""Choosing the best candidate, in one stage or two."""

from functools import cache
from math import inf
from typing import Any, NamedTuple

from underlearn.market.kernel.draws import SLOT_DIGITS, Purpose, random_words, stream
from underlearn.market.kernel.simd.calling import call, viewer
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.lanes import Lanes, any_lane, doubles, long_words, rarely, where
from underlearn.market.kernel.simd.memory import Floats1, Lanes1, pick, put
from underlearn.market.kernel.state import NOBODY, SCORE, SLOT, Pool, Shortlist

as_pool = viewer(Pool)
as_shortlist = viewer(Shortlist)

FEW_SLOTS = 8
"""Up to this many, looking at every slot is quicker than working out each lane's address."""


class Leader(NamedTuple):
    """The best candidate so far."""

    score: Lanes
    slot: Lanes


@step
def nobody() -> Leader:
    return Leader(doubles(-inf), doubles(NOBODY))


@step
def replaced(leader: Leader, rival: Leader, wins: Lanes) -> Leader:
    # `max` keeps the comparison out of the chain from one candidate to the next.
    return Leader(max(rival.score, leader.score), where(wins, rival.slot, leader.slot))


@step
def better_listed(leader: Leader, score: Lanes, slot: float) -> Leader:
    """The better of two in one group. Its candidates come in no order, so a tie goes to the first."""
    return replaced(leader, Leader(score, doubles(slot)), score > leader.score)


@step
def of_chosen(pool: Pool, slot: Lanes, cells: Lanes1, width: int, column: int) -> Lanes:
    """One of the `width` cells that each candidate has, for each lane's chosen slot."""
    slots = pool.first[pool.group_count]
    if slots > FEW_SLOTS:
        return pick(cells, slot * width, column)
    found = cells[column]
    for index in range(1, slots):
        found = where(slot == pool.reals[index], cells[index * width + column], found)
    return found


@step
def belongs(pool: Pool, slot: Lanes, group: int) -> Lanes:
    """1 where the slot is the group's, and 0 elsewhere. Masks are slow to combine without AVX-512."""
    reached = where(slot >= pool.reals[pool.first[group]], 1.0, 0.0)
    if group == pool.group_count - 1:
        return reached
    return reached - where(slot >= pool.reals[pool.first[group + 1]], 1.0, 0.0)


@step
def group_of(pool: Pool, slot: Lanes) -> Lanes:
    group = doubles(NOBODY)
    for index in range(pool.group_count):
        group = where(slot >= pool.reals[pool.first[index]], index, group)
    return group


@step
def of_group(pool: Pool, values: Floats1, group: Lanes) -> Lanes:
    """Each lane's own group's value. Nobody has the first group's."""
    found = doubles(values[0])
    for index in range(1, pool.group_count):
        found = where(group == index, values[index], found)
    return found


@step
def has_seat(shortlist: Shortlist, group: int, round_: int) -> bool:
    return shortlist.reserved[group] != 0 and shortlist.start <= round_ <= shortlist.until


@step
def queue_place(pool: Pool, round_: int, slot: Lanes) -> Lanes:
    """The order in which ties are won: as listed in a given round, and otherwise groups at random."""
    if pool.given:
        return pick(pool.position, slot, 0)
    name = stream(Purpose.TIE, long_words(max(group_of(pool, slot), 0.0)), 0)
    return doubles(long_words(random_words(pool.seed, pool.run[0], round_, name)[0])) * SLOT_DIGITS + slot


@cache
def queuer() -> Any:
    """The kernel that turns the two slots in `Pool.tied` into their places in the queue."""

    def queue_up(address: Any, round_: int) -> None:
        pool = as_pool(address)
        for side in range(2):
            pool.tied[side] = queue_place(pool, round_, pool.tied[side])

    return compile_kernel(queue_up)


@step
def better(pool: Pool, round_: int, leader: Leader, rival: Leader) -> Leader:
    """The better of any two candidates."""
    found = replaced(leader, rival, rival.score > leader.score)
    if rarely(any_lane(rival.score == leader.score)):
        # Working from `found` lets the usual path forget `leader`, for which there are no registers.
        tied = where(rival.slot == found.slot, NOBODY, where(rival.score == found.score, rival.slot, NOBODY))
        if any_lane(tied >= 0.0):
            pool.tied[0], pool.tied[1] = tied, found.slot
            call(pool.queue_up, pool, round_)
            return Leader(found.score, where((tied >= 0.0) & (pool.tied[0] < pool.tied[1]), tied, found.slot))
    return found


@step
def so_far(pool: Pool, round_: int, leader: Leader, group: int, rival: Leader) -> Leader:
    """The leader after a group's best has been seen. The first group has nobody to beat."""
    return better(pool, round_, leader, rival) if group else rival


@step
def best_in_group(pool: Pool, group: int, scores: Lanes1) -> Leader:
    leader = nobody()
    for slot in range(pool.first[group], pool.stop[group]):
        leader = better_listed(leader, scores[slot], pool.reals[slot])
    return leader


@step
def best(pool: Pool, round_: int, scores: Lanes1) -> Leader:
    leader = nobody()
    for group in range(pool.group_count):
        leader = so_far(pool, round_, leader, group, best_in_group(pool, group, scores))
    return leader


@cache
def two_stages() -> Any:
    """The kernel that seats the best of each protected group, fills the other seats by q̂ + s, and hires
    the finalist with the largest q̂ + s + η."""

    def interview_finalists(address: Any, round_: int) -> None:
        shortlist = as_shortlist(address)
        pool, waiting = shortlist.pool, shortlist.pool.waiting
        for group in range(pool.group_count):
            for slot in range(pool.first[group], pool.stop[group]):
                waiting[slot] = shortlist.predicted[slot] + shortlist.bonus[slot]
        # Lanes with nobody to seat strike off this spare slot instead.
        spare = doubles(pool.first[pool.group_count])
        winner, seats_left = nobody(), doubles(pool.finalists)

        for seat in range(pool.group_count + pool.finalists):
            is_open = seat >= pool.group_count
            if not (any_lane(seats_left > 0.0) and (is_open or (has_seat(shortlist, seat, round_)))):
                shortlist.seats[seat] = NOBODY
                continue
            finalist = best(pool, round_, waiting) if is_open else best_in_group(pool, seat, waiting)
            seated = (finalist.slot >= 0.0) & (seats_left > 0.0)
            slot = where(seated, finalist.slot, NOBODY)
            shortlist.seats[seat] = slot
            value = where(seated, finalist.score + of_chosen(pool, slot, pool.interview, 1, 0), -inf)
            winner = better(pool, round_, winner, Leader(value, slot))
            seats_left -= where(seated, 1.0, 0.0)
            if any_lane(seats_left > 0.0):
                put(waiting, where(seated, slot, spare), doubles(-inf))

        shortlist.choice[SLOT] = winner.slot
        shortlist.choice[SCORE] = winner.score

    return compile_kernel(interview_finalists)
