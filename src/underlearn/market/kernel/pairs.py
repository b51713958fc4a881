"""The steps of `beliefs` for two candidates at once, where a group has only an own part.

With many features, reading the factor costs more than the arithmetic, and a pair reads it half as often.
"""

from functools import cache
from typing import Any, NamedTuple

from underlearn.market.kernel.beliefs import (
    PANEL,
    Surprise,
    as_record,
    begin_loadings,
    dot,
    own_column,
    rotate,
    share_estimate,
    shrink,
)
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.lanes import QUARTER, WIDTH, Lanes, any_lane, doubles, where
from underlearn.market.kernel.simd.memory import Lanes1, piece, registers
from underlearn.market.kernel.state import GROUP, LESSON_HEAD, OUTCOME, Belief

NARROW_PANEL = 2
"""Learning two lessons holds four numbers a column, so fewer columns fit in the registers."""


@step
def two_loadings(
    factor: Lanes1, x: Lanes1, y: Lanes1, start: int, count: int, of_x: Lanes1, of_y: Lanes1
) -> None:
    """`begin_loadings` and `finish_loadings` of x and of y."""
    begin_loadings(factor, x, start, count, of_x)
    begin_loadings(factor, y, start, count, of_y)
    for lane in range(0, WIDTH, QUARTER):
        columns, xs, ys = piece(factor, lane, QUARTER), piece(x, lane, QUARTER), piece(y, lane, QUARTER)
        x_sums, y_sums = piece(of_x, lane, QUARTER), piece(of_y, lane, QUARTER)
        for i in range(start):
            for k in range(count):
                x_sums[k] += own_column(columns, start + k)[i] * xs[i]
                y_sums[k] += own_column(columns, start + k)[i] * ys[i]


@step
def own_variances(
    belief: Belief, group: int, x: Lanes1, y: Lanes1, start: int, count: int
) -> tuple[Lanes, Lanes]:
    of_x, of_y = registers(PANEL, x), registers(PANEL, x)
    two_loadings(belief.own[group], x, y, start, count, of_x, of_y)
    first = second = doubles(-0.0)
    for k in range(count):
        first += belief.own_variance[group, start + k] * of_x[k] * of_x[k]
        second += belief.own_variance[group, start + k] * of_y[k] * of_y[k]
    return first, second


@step
def squared_widths(belief: Belief, group: int, x: Lanes1, y: Lanes1, d: int) -> tuple[Lanes, Lanes]:
    """`squared_width` of x and of y."""
    first, second = own_variances(belief, group, x, y, 0, d % PANEL)
    for start in range(d % PANEL, d, PANEL):
        of_x, of_y = own_variances(belief, group, x, y, start, PANEL)
        first, second = first + of_x, second + of_y
    return first, second


class Progress(NamedTuple):
    """Two updates, over the errors counted so far."""

    first: Surprise
    second: Surprise
    overlap: Lanes
    """yᵀV⁻¹x."""


@step
def learn_panel(
    belief: Belief, group: int, x: Lanes1, y: Lanes1, start: int, count: int, so_far: Progress
) -> Progress:
    """`learn_own` of x and then of y. The overlap says how the first update changes y's loadings."""
    factor, variances, (first, second, overlap) = belief.own[group], belief.own_variance[group], so_far
    x_weights, x_turns, y_weights, y_turns = (
        registers(NARROW_PANEL, x),
        registers(NARROW_PANEL, x),
        registers(NARROW_PANEL, x),
        registers(NARROW_PANEL, x),
    )
    two_loadings(factor, x, y, start, count, x_weights, y_weights)
    for k in range(count):
        of_y = y_weights[k]
        x_weights[k], x_turns[k], first = shrink(variances, start + k, x_weights[k], first)
        y_weights[k], y_turns[k], second = shrink(variances, start + k, of_y - x_turns[k] * overlap, second)
        overlap += x_weights[k] * of_y
    x_gains, y_gains = belief.pair[2], belief.pair[3]
    for lane in range(0, WIDTH, QUARTER):
        columns, xs, ys = (
            piece(factor, lane, QUARTER),
            piece(x_gains, lane, QUARTER),
            piece(y_gains, lane, QUARTER),
        )
        x_weight, x_turn = piece(x_weights, lane, QUARTER), piece(x_turns, lane, QUARTER)
        y_weight, y_turn = piece(y_weights, lane, QUARTER), piece(y_turns, lane, QUARTER)
        for i in range(start):
            of_first, of_second = xs[i], ys[i]
            for k in range(count):
                of_first = rotate(own_column(columns, start + k), i, of_first, x_weight[k], x_turn[k])
                of_second = rotate(own_column(columns, start + k), i, of_second, y_weight[k], y_turn[k])
            xs[i], ys[i] = of_first, of_second
    for i in range(count):
        x_gain, y_gain = x_weights[i], y_weights[i]
        for k in range(i + 1, count):
            x_gain = rotate(own_column(factor, start + k), start + i, x_gain, x_weights[k], x_turns[k])
            y_gain = rotate(own_column(factor, start + k), start + i, y_gain, y_weights[k], y_turns[k])
        x_gains[start + i], y_gains[start + i] = x_gain, y_gain
    return Progress(first, second, overlap)


@step
def error_of(belief: Belief, group: int, lesson: Lanes1, mine: Lanes, x: Lanes1) -> Lanes:
    """Copy a lesson's features into x, as 0 where the hire is not the group's. Gives y − x·θ̂."""
    for j in range(belief.feature_count):
        x[j] = where(mine, lesson[LESSON_HEAD + j], 0.0)
    return lesson[OUTCOME] - dot(belief.estimate[group], x, belief.feature_count)


@cache
def pair_learner() -> Any:
    """The kernel that learns a round's lessons two at a time. It leaves an odd one over."""

    def learn_pairs(address: Any, round_: int) -> None:
        record = as_record(address)
        belief, at = record.belief, round_ % record.length
        d, x, y, last_part = (
            belief.feature_count,
            belief.pair[0],
            belief.pair[1],
            0 if belief.alike else belief.group_count - 1,
        )
        for hire in range(0, record.lesson_counts[at] - 1, 2):
            one, other = record.lessons[at, hire], record.lessons[at, hire + 1]
            for group in range(last_part + 1):
                has_one, has_other = (
                    min(one[GROUP], last_part) == group,
                    min(other[GROUP], last_part) == group,
                )
                if not any_lane(has_one | has_other):
                    continue
                x_error, y_error = (
                    error_of(belief, group, one, has_one, x),
                    error_of(belief, group, other, has_other, y),
                )
                noise = Surprise(doubles(1.0), doubles(1.0))
                so_far = learn_panel(
                    belief, group, x, y, 0, d % NARROW_PANEL, Progress(noise, noise, doubles(0.0))
                )
                for start in range(d % NARROW_PANEL, d, NARROW_PANEL):
                    so_far = learn_panel(belief, group, x, y, start, NARROW_PANEL, so_far)
                x_step = x_error * so_far.first.precision
                y_step = (y_error - so_far.overlap * x_step) * so_far.second.precision
                for j in range(d):
                    belief.estimate[group, j] += belief.pair[2, j] * x_step + belief.pair[3, j] * y_step
        if belief.alike:
            share_estimate(belief)

    return compile_kernel(learn_pairs)
