"""Ridge regression, one hire at a time.

The covariance V⁻¹ is held in factors and updated by Bierman's method, whose variances stay positive
however long the run and however badly the features are scaled.
"""

from functools import cache
from typing import Any

from underlearn.market.kernel.compiler import compile_kernel, step
from underlearn.market.kernel.elementary import log
from underlearn.market.kernel.lanes import Lanes, any_lane, doubles, where
from underlearn.market.kernel.memory import Lanes1, call, viewer
from underlearn.market.kernel.state import (
    GROUP,
    LESSON_HEAD,
    OUTCOME,
    SIGN,
    SURPRISE_VARIANCE,
    Belief,
    Record,
)

as_record = viewer(Record)

FRAGILE = 1e-4
"""Forgetting a hire that carried all but this share of what is known in its direction loses digits."""

REBUILD_ROUNDS = 1024


@step
def dot(a: Lanes1, b: Lanes1, count: int, start: Lanes) -> Lanes:
    """start + Σ aᵢbᵢ. Adding to −0.0 costs nothing, because it changes no number."""
    total = doubles(start)
    for i in range(count):
        total += a[i] * b[i]
    return total


@step
def squared_width(belief: Belief, group: int, x: Lanes1, d: int, own: bool, shared: bool) -> Lanes:
    """xᵀV⁻¹x: the sum over errors of variance × loading²."""
    total = doubles(-0.0)
    for j in range(d):
        if own:
            loading = dot(belief.own[group, j], x, j, x[j])
            total += belief.own_variance[group, j] * loading * loading
        if shared:
            loading = dot(belief.shared[group, j], x, d, -0.0)
            total += belief.shared_variance[j] * loading * loading
    return total


@step
def log_det(belief: Belief, group: int, d: int, own: bool, shared: bool) -> Lanes:
    """log det(V/ridge): how far the variances have shrunk. Short products cannot underflow."""
    total, product = doubles(belief.log_prior_volume), doubles(1.0)
    for j in range(d):
        if own:
            product *= belief.own_variance[group, j]
        if shared:
            product *= belief.shared_variance[j]
        if j % (2 if own and shared else 5) == (1 if own and shared else 4) or j == d - 1:
            total, product = total - log(product), doubles(1.0)
    return max(total, 0.0)


@step
def restart(belief: Belief) -> None:
    for cell in range(belief.cell_count):
        belief.cells[cell] = belief.start[cell]


@step
def shrink(variances: Lanes1, j: int, loading: Lanes, surprise: Lanes, precision: Lanes) -> tuple[Lanes, ...]:
    """Account for error j. `surprise` is the outcome's variance so far, and `precision` its reciprocal.

    Returns the error's weight in the gain, how the gain so far turns its column, and the new pair.
    """
    weight = variances[j] * loading
    grown = surprise + weight * loading
    reciprocal = 1.0 / grown
    variances[j] *= surprise * reciprocal
    return weight, loading * precision, grown, reciprocal


@step
def rotate(column: Lanes1, gain: Lanes1, count: int, weight: Lanes, turn: Lanes) -> None:
    for i in range(count):
        entry, so_far = column[i], gain[i]
        column[i] = entry - turn * so_far
        gain[i] = so_far + entry * weight


@cache
def learner(features: int, own: bool, shared: bool) -> Any:
    """The kernel for θ̂ += V⁻¹x·(y − x·θ̂)/(1 + w²) and V += xxᵀ, or their undoing.

    Lanes that hired from another group take x = 0, which changes nothing.
    """

    def learn_lesson(address: Any, round_: int) -> None:
        belief = as_record(address).belief
        d = features if features else belief.feature_count
        lesson, x = belief.lesson, belief.hired_features
        hired, sign = lesson[GROUP], lesson[SIGN]
        error, surprise, precision = lesson[OUTCOME], sign, sign

        for group in range(belief.group_count):
            mine, gain = hired == group, belief.gain[group]
            # With one feature, the work costs less than a mispredicted branch.
            if d > 1 and not shared and not any_lane(mine):
                continue
            estimate = belief.estimate[group]
            error = where(mine, error - dot(estimate, x, d, -0.0), error)
            own_surprise, own_precision = sign, sign
            for j in range(d):
                if own:
                    column = belief.own[group, j]
                    loading = where(mine, dot(column, x, j, x[j]), 0.0)
                    weight, turn, own_surprise, own_precision = shrink(
                        belief.own_variance[group], j, loading, own_surprise, own_precision
                    )
                    rotate(column, gain, j, weight, turn)
                    gain[j] = weight
                else:
                    gain[j] = 0.0
            surprise, precision = where(mine, own_surprise, surprise), where(mine, own_precision, precision)
            if not shared:
                for j in range(d):
                    estimate[j] += gain[j] * (error * own_precision)

        if shared:
            for j in range(d):
                loading = doubles(0.0)
                for group in range(belief.group_count):
                    if any_lane(hired == group):
                        loading = where(hired == group, dot(belief.shared[group, j], x, d, -0.0), loading)
                weight, turn, surprise, precision = shrink(
                    belief.shared_variance, j, loading, surprise, precision
                )
                for group in range(belief.group_count):
                    rotate(belief.shared[group, j], belief.gain[group], d, weight, turn)
            for group in range(belief.group_count):
                for j in range(d):
                    belief.estimate[group, j] += belief.gain[group, j] * (error * precision)
        lesson[SURPRISE_VARIANCE] = surprise

    return compile_kernel(learn_lesson, features, own, shared)


@step
def recall(record: Record, round_: int, sign: float) -> None:
    """Learn or forget the hire of an earlier round."""
    belief = record.belief
    for cell in range(LESSON_HEAD + belief.feature_count):
        belief.lesson[cell] = record.lessons[round_ % record.length, cell]
    belief.lesson[SIGN] = sign
    call(record.update, record, round_)


@cache
def slow_learner() -> Any:
    """The kernel for outcomes that arrive `delay` rounds late, and are forgotten `window` rounds after."""

    def learn_late(address: Any, round_: int) -> None:
        record = as_record(address)
        belief = record.belief
        for cell in range(LESSON_HEAD + belief.feature_count):
            record.lessons[round_ % record.length, cell] = belief.lesson[cell]
        newest = round_ - record.delay
        if newest < 1:
            return
        recall(record, newest, 1.0)
        if record.window and newest > record.window:
            recall(record, newest - record.window, -1.0)
            # Forgetting subtracts, so rounding errors stay. Starting afresh now and then clears them.
            stale = newest % max(record.window, REBUILD_ROUNDS) == 0
            if stale or any_lane(where(belief.lesson[SURPRISE_VARIANCE] < -FRAGILE, 0.0, 1.0) > 0.0):
                restart(belief)
                for earlier in range(newest - record.window + 1, newest + 1):
                    recall(record, earlier, 1.0)

    return compile_kernel(learn_late)
