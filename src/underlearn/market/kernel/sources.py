"""Where candidates come from. A source fills the pool each round, and prepares a new block in round 0."""

from functools import cache
from math import inf
from typing import Any

from underlearn.market.kernel.arrivals import (
    draw_stream,
    initial_hire,
    list_needed,
    multinomial_arrivals,
    poisson_arrivals,
    resize,
)
from underlearn.market.kernel.beliefs import dot
from underlearn.market.kernel.draws import (
    OUTPUTS,
    Purpose,
    factorise,
    on_circle,
    one_of,
    radius_of,
    stream,
    uniform,
)
from underlearn.market.kernel.rows import copy_row, draw_rows, split_rows
from underlearn.market.kernel.simd.calling import known, viewer
from underlearn.market.kernel.simd.compiler import Shape, compile_kernel, step
from underlearn.market.kernel.simd.elementary import logistic
from underlearn.market.kernel.simd.lanes import Lanes, doubles, where
from underlearn.market.kernel.simd.memory import Singles1, pick, put, tail
from underlearn.market.kernel.state import (
    FORCED,
    NOISE,
    DrawnSource,
    GivenSource,
    Pool,
)

as_drawn_source = viewer(DrawnSource)
as_given_source = viewer(GivenSource)

STRETCH = 48
"""Normals are made this many streams at a time, so that what is halfway stays in the fastest cache."""


@step
def start_runs(source: DrawnSource) -> None:
    """Draw each run's truth, and shuffle the slots for its initial hires."""
    pool = source.pool
    truth = one_of(pool.seed, pool.run[0], stream(Purpose.TRUTH, 0, 0), source.truth_count)
    for group in range(pool.group_count):
        for j in range(pool.feature_count):
            pool.truth[group, j] = pick(source.truths, truth, group * pool.feature_count + j)

    order, slots = source.initial_order, pool.first[pool.group_count]
    for slot in range(slots):
        order[slot] = slot
    for slot in range(min(slots, source.initial_hires)):
        other = slot + one_of(pool.seed, pool.run[0], stream(Purpose.INITIAL_ORDER, 0, slot), slots - slot)
        chosen = pick(order, other, 0)
        put(order, other, order[slot])
        order[slot] = chosen


@step
def draw_batch(source: DrawnSource, first_round: int, varying: bool) -> None:
    """The random numbers of the next `batch_rounds` rounds."""
    run, normals, count = source.pool.run[0], source.normal_count, source.stream_count
    if varying:
        normals, count = list_needed(source, first_round)
    for phase in range(0, source.batch_rounds, OUTPUTS):
        for place in range(count):
            draw_stream(source, run, first_round, phase, source.needed[place] if varying else place)
    for phase in range(0, source.batch_rounds, 2):
        for start in range(0, normals, STRETCH):
            make_normals(source, phase, start, min(STRETCH, normals - start), varying)


@step
def make_normals(source: DrawnSource, phase: int, start: int, count: int, varying: bool) -> None:
    """`normal_pair` of two rounds' words, in loops so short that the processor can overlap their turns."""
    radial, angular, halfway = source.words[phase], source.words[phase + 1], source.halfway
    for at in range(count):
        halfway[at, 0], halfway[at, 1] = factorise(
            radial[source.needed[start + at] if varying else start + at]
        )
    for at in range(count):
        halfway[at, 0] = radius_of(halfway[at, 0], halfway[at, 1])
    for at in range(count):
        index = source.needed[start + at] if varying else start + at
        source.normals[phase, index], source.normals[phase + 1, index] = on_circle(
            halfway[at, 0], radial[index], angular[index]
        )


@step
def make_features(
    pool: Pool, group: int, slot: int, z: Singles1, responsive: bool, correlated: bool
) -> Lanes:
    """Set a candidate's x = mean + root·z. Gives x·θ."""
    root, expected = pool.root[group], doubles(-0.0)
    for j in range(pool.feature_count):
        centre = pool.present_mean[group, j] if responsive else doubles(pool.mean[group, j])
        x = centre + root[j, j] * doubles(z[j])
        if correlated:
            for i in range(j):
                x += root[j, i] * doubles(z[i])
        expected += x * pool.truth[group, j]
        pool.features[slot, j] = x
    return expected


@cache
def drawn_source(
    shape: Shape, resampled: bool, varying: bool, binary: bool, responsive: bool, correlated: bool
) -> Any:
    """The kernel that draws x = mean + root·z, or a row of the group's table, and then q, η and ε."""

    groups, features = shape

    def draw_candidates(address: Any, round_: int) -> None:
        source = as_drawn_source(address)
        pool = source.pool
        known(pool.group_count, groups)
        known(pool.feature_count, features)
        if round_ == 0:
            start_runs(source)
            if resampled and pool.holdout:
                split_rows(source)
            return
        phase = (round_ - 1) & (source.batch_rounds - 1)
        if phase == 0 and not pool.held_out[0]:
            draw_batch(source, round_, varying)

        slots, real = pool.first[pool.group_count], resampled and pool.real != 0
        initial = round_ <= source.initial_hires
        pool.initial[0] = initial
        if real:
            resize(pool, initial)
        if varying and not (real and initial):
            if source.places:
                multinomial_arrivals(source, phase)
            else:
                poisson_arrivals(source, phase)
        if initial:
            pool.facts[FORCED] = initial_hire(source, round_, varying or real)

        if binary:
            pool.facts[NOISE] = uniform(source.words[phase, source.normal_count])
        else:
            pool.facts[NOISE] = doubles(source.normals[phase, 0]) * pool.noise_sd
        first_feature = 1
        if pool.interviewed:
            first_feature += slots
            silent = initial and not source.initial_signal
            for group in range(pool.group_count):
                interview_sd = 0.0 if silent else source.interview_sd[group]
                for slot in range(pool.first[group], pool.stop[group]):
                    pool.interview[slot] = doubles(source.normals[phase, 1 + slot]) * interview_sd

        d = pool.feature_count
        for group in range(pool.group_count):
            truth = pool.truth[group]
            if resampled:
                draw_rows(source, group, phase)
            for slot in range(pool.first[group], pool.stop[group]):
                if resampled:
                    if not source.has_worth or pool.probed[0]:
                        copy_row(pool, slot, pool.features[slot], d)
                    expected = pool.expected[slot] if source.has_worth else dot(pool.features[slot], truth, d)
                else:
                    z = tail(source.normals[phase], first_feature + slot * d)
                    expected = make_features(pool, group, slot, z, responsive, correlated)
                if binary:
                    expected = logistic(expected)
                if varying:
                    expected = where(pool.arrived[group] > slot - pool.first[group], expected, -inf)
                pool.expected[slot] = expected

    return compile_kernel(draw_candidates, shape, resampled, varying, binary, responsive, correlated)


@cache
def given_source() -> Any:
    """The kernel that copies a round of a table into every lane."""

    def copy_candidates(address: Any, round_: int) -> None:
        source = as_given_source(address)
        pool = source.pool
        if round_ == 0:
            return
        for group in range(pool.group_count):
            pool.stop[group] = pool.first[group]
            pool.arrived[group] = 0.0
        pool.initial[0] = source.forced_row[round_ - 1] >= 0
        for row in range(source.first_row[round_ - 1], source.first_row[round_]):
            group = source.group[row]
            slot = pool.stop[group]
            pool.stop[group] += 1
            pool.arrived[group] += 1.0
            expected = doubles(0.0)
            for j in range(pool.feature_count):
                pool.features[slot, j] = source.features[row, j]
                expected += source.features[row, j] * pool.truth[group, j]
            pool.expected[slot] = logistic(expected) if pool.binary else expected
            if pool.real:
                pool.expected[slot] = source.skill[row]
            pool.interview[slot] = source.interview[row]
            pool.skill[slot] = source.skill[row]
            pool.position[slot] = source.position[row]
            if row == source.forced_row[round_ - 1]:
                pool.facts[FORCED] = slot

    return compile_kernel(copy_candidates)
