"""How many of each group apply in a round, and who is its initial hire."""

import math

from underlearn.market.kernel.draws import OUTPUTS, Purpose, random_words, stream, uniform
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import (
    Lanes,
    any_lane,
    counted,
    doubles,
    in_lane,
    long_words,
    where,
    words,
)
from underlearn.market.kernel.simd.philox import LOW_WORD
from underlearn.market.kernel.state import NOBODY, DrawnSource, Pool


@step
def initial_group(source: DrawnSource, round_: int) -> int:
    """Whose turn it is, where initial hires are counted by group."""
    group = 0
    while round_ > source.initial_ends[group]:
        group += 1
    return group


@step
def poisson_arrivals(source: DrawnSource, phase: int) -> None:
    """Counts by inversion."""
    pool = source.pool
    for group in range(pool.group_count):
        chance = uniform(source.words[phase, source.normal_count + 1 + group])
        arrived = doubles(0.0)
        slot = pool.first[group]
        while slot < pool.first[group + 1] and any_lane(chance > source.arrival_cdf[slot]):
            arrived += where(chance > source.arrival_cdf[slot], 1.0, 0.0)
            slot += 1
        pool.arrived[group] = arrived
        pool.stop[group] = max(slot, pool.first[group] + 1)


@step
def list_needed(source: DrawnSource, first_round: int) -> tuple[int, int]:
    """Fill `needed` for a batch of rounds. Gives how many are normals, and how many there are in all."""
    pool, first_tick = source.pool, (first_round - 1) // OUTPUTS
    for group in range(0 if source.places else pool.group_count):
        highest = words(0)
        for tick in range(first_tick, first_tick + source.batch_rounds // OUTPUTS):
            a, b, c, d = random_words(pool.seed, pool.run[0], tick, stream(Purpose.ARRIVALS, group, 0))
            highest = max(max(max(a, b), max(c, d)), highest)
        chance = uniform(highest)
        for slot in range(pool.first[group] + 1, pool.first[group + 1]):
            source.may_fill[slot] = any_lane(chance > source.arrival_cdf[slot])
    normals = count = 0
    for index in range(source.stream_count):
        source.needed[count] = index
        count += source.may_fill[source.stream_slots[index]]
        if index < source.normal_count:
            normals = count
    return normals, count


@step
def any_arrival(source: DrawnSource, round_: int) -> Lanes:
    """The first candidate of a group drawn by its share, which is sent one if it had none."""
    pool = source.pool
    chance = uniform(random_words(pool.seed, pool.run[0], round_, stream(Purpose.INITIAL_ORDER, 0, 0))[0])
    slot = doubles(NOBODY)
    for group in range(pool.group_count):
        chance -= pool.share[group] if group < pool.group_count - 1 else 1.0
        chosen = (slot < 0.0) & (chance < 0.0)
        slot = where(chosen, pool.first[group], slot)
        pool.arrived[group] = where(chosen, max(pool.arrived[group], 1.0), pool.arrived[group])
    return slot


@step
def multinomial_arrivals(source: DrawnSource, phase: int) -> None:
    """Each place in the round goes to a group drawn by its share."""
    pool, first_place = source.pool, source.stream_count - source.places
    shares, before = 0.0, doubles(0.0)
    for group in range(pool.group_count):
        shares += pool.share[group]
        so_far = doubles(source.places)
        if group < pool.group_count - 1:
            # Words below this one give uniform draws below the shares so far.
            bound, count = words(long_words(int(min(math.ceil(shares * 2.0**32 - 0.5), LOW_WORD)))), words(0)
            for place in range(first_place, source.stream_count):
                count = counted(count, source.words[phase, place] < bound)
            so_far = doubles(count)
        pool.arrived[group] = min(so_far - before, pool.reals[pool.first[group + 1] - pool.first[group]])
        before, filled = so_far, max(1, int(in_lane(pool.arrived[group], 0)))
        while any_lane(pool.arrived[group] > pool.reals[filled]):
            filled += 1
        pool.stop[group] = pool.first[group] + filled


@step
def resize(pool: Pool, one_each: bool) -> None:
    """Fill all of each group's slots, or only the first."""
    for group in range(pool.group_count):
        size = 1 if one_each else pool.first[group + 1] - pool.first[group]
        pool.arrived[group], pool.stop[group] = pool.reals[size], pool.first[group] + size


@step
def initial_hire(source: DrawnSource, round_: int, by_share: bool) -> Lanes:
    """The slot of an initial round's hire. Such a round always has somebody to hire."""
    pool = source.pool
    if source.initial_by_group:
        group = initial_group(source, round_)
        pool.arrived[group] = max(pool.arrived[group], 1.0)
        return doubles(pool.first[group])
    if by_share:
        return any_arrival(source, round_)
    return source.initial_order[(round_ - 1) % pool.first[pool.group_count]]
