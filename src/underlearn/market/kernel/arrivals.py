"""How many of each group apply in a round, and who is its initial hire."""

import math

from underlearn.market.kernel.draws import OUTPUTS, Purpose, random_words, stream, uniform
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import (
    Lanes,
    counted,
    doubles,
    largest_word,
    where,
    words,
)
from underlearn.market.kernel.simd.philox import LOW_WORD
from underlearn.market.kernel.state import NOBODY, DrawnSource, Pool


@step
def draw_stream(source: DrawnSource, run: Lanes, first_round: int, phase: int, index: int) -> None:
    """A stream's words for four rounds of the batch, from `phase` on.

    Given `run` as a value, LLVM works out once what all streams share of Philox's first rounds.
    """
    cells, tick = source.words, (first_round - 1 + phase) // OUTPUTS
    drawn = random_words(source.pool.seed, run, tick, source.streams[index])
    cells[phase, index], cells[phase + 1, index], cells[phase + 2, index], cells[phase + 3, index] = drawn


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
        word, arrived = source.words[phase, source.normal_count + 1 + group], words(0)
        slot, highest = pool.first[group], largest_word(word)
        while slot < pool.first[group + 1] and highest >= source.least_word[slot]:
            arrived = counted(arrived, word >= source.least_word[slot])
            slot += 1
        pool.arrived[group] = doubles(arrived)
        pool.stop[group] = max(slot, pool.first[group] + 1)


@step
def list_needed(source: DrawnSource, first_round: int) -> tuple[int, int]:
    """Draw a batch of rounds' Poisson arrivals, and fill `needed` with the other streams that it needs.

    Gives how many are normals, and how many there are in all.
    """
    pool = source.pool
    for group in range(0 if source.places else pool.group_count):
        index, tops = source.normal_count + 1 + group, words(0)
        for phase in range(0, source.batch_rounds, OUTPUTS):
            draw_stream(source, pool.run[0], first_round, phase, index)
            for turn in range(OUTPUTS):
                tops = max(source.words[phase + turn, index], tops)
        highest = largest_word(tops)
        for slot in range(pool.first[group] + 1, pool.first[group + 1]):
            source.may_fill[slot] = highest >= source.least_word[slot]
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
    shares, before = 0.0, words(0)
    for group in range(pool.group_count):
        shares += pool.share[group]
        so_far = words(source.places)
        if group < pool.group_count - 1:
            # Words below this one give uniform draws below the shares so far.
            bound, so_far = words(min(math.ceil(shares * 2.0**32 - 0.5), LOW_WORD)), words(0)
            for place in range(first_place, source.stream_count):
                so_far = counted(so_far, source.words[phase, place] < bound)
        arrived = min(so_far - before, pool.first[group + 1] - pool.first[group])
        pool.arrived[group], before = doubles(arrived), so_far
        pool.stop[group] = pool.first[group] + max(1, largest_word(arrived))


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
