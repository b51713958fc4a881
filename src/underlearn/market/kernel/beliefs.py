"""Ridge regression, one hire at a time.

The covariance V⁻¹ is held in factors and updated by Bierman's method, whose variances stay positive
however long the run and however badly the features are scaled.
"""

from functools import cache
from typing import Any, NamedTuple

from underlearn.market.kernel.simd.compiler import Shape, compile_kernel, step
from underlearn.market.kernel.simd.elementary import LOG_TWO, log, split
from underlearn.market.kernel.simd.lanes import Lanes, any_lane, doubles, where
from underlearn.market.kernel.simd.memory import Lanes1, known, registers, tail, viewer
from underlearn.market.kernel.state import (
    GROUP,
    OUTCOME,
    SIGN,
    SURPRISE_VARIANCE,
    Belief,
    Record,
)

as_record = viewer(Record)

PANEL = 4
"""Columns of a factor are worked on this many at a time, to share loads and to overlap their latencies."""


@step
def dot(a: Lanes1, b: Lanes1, count: int) -> Lanes:
    """Σ aᵢbᵢ. Adding to −0.0 costs nothing, because it changes no number."""
    total = doubles(-0.0)
    for i in range(count):
        total += a[i] * b[i]
    return total


@step
def own_column(factor: Lanes1, j: int) -> Any:
    """How the features before j depend on own error j. Feature j does so with weight 1, and the rest not."""
    return tail(factor, j * (j - 1) >> 1)


@step
def find_loadings(factor: Lanes1, x: Lanes1, start: int, count: int, loadings: Lanes1) -> None:
    """How x·θ depends on `count` own errors from `start` on."""
    for k in range(count):
        loadings[k] = x[start + k] + dot(tail(own_column(factor, start + k), start), tail(x, start), k)
    for i in range(start):
        for k in range(count):
            loadings[k] += own_column(factor, start + k)[i] * x[i]


@step
def own_variance(belief: Belief, group: int, x: Lanes1, start: int, count: int) -> Lanes:
    loadings, total = registers(PANEL), doubles(-0.0)
    find_loadings(belief.own[group], x, start, count, loadings)
    for k in range(count):
        total += belief.own_variance[group, start + k] * loadings[k] * loadings[k]
    return total


@step
def squared_width(belief: Belief, group: int, x: Lanes1, d: int, own: bool, shared: bool) -> Lanes:
    """xᵀV⁻¹x: the sum over errors of variance × loading²."""
    total = doubles(-0.0)
    if own:
        total = own_variance(belief, group, x, 0, d % PANEL)
        for start in range(d % PANEL, d, PANEL):
            total += own_variance(belief, group, x, start, PANEL)
    if shared:
        for j in range(d):
            loading = dot(belief.shared[group, j], x, d)
            total += belief.shared_variance[j] * loading * loading
    return total


@step
def log_volume(variances: Lanes1, d: int) -> Lanes:
    """Σ log variance, with one logarithm. Exponents are set aside before a product can underflow."""
    product, twos = doubles(1.0), doubles(-0.0)
    for j in range(d % PANEL):
        product *= variances[j]
    for start in range(d % PANEL, d, PANEL):
        panel = variances[start]
        for k in range(1, PANEL):
            panel *= variances[start + k]
        product, exponent = split(product * panel)
        twos += exponent
    return log(product) + twos * LOG_TWO


@step
def log_det(belief: Belief, group: int, d: int, own: bool, shared: bool) -> Lanes:
    """log det(V/ridge): how far the variances have shrunk."""
    total = doubles(belief.log_prior_volume)
    if own:
        total -= log_volume(belief.own_variance[group], d)
    if shared:
        total -= log_volume(belief.shared_variance, d)
    return max(total, 0.0)


@step
def restart(belief: Belief) -> None:
    for cell in range(belief.cell_count):
        belief.cells[cell] = belief.start[cell]


@step
def share_estimate(belief: Belief) -> None:
    for group in range(1, belief.group_count):
        for j in range(belief.feature_count):
            belief.estimate[group, j] = belief.estimate[0, j]


class Surprise(NamedTuple):
    """The variance of the outcome about its prediction, over the errors counted so far."""

    variance: Lanes
    precision: Lanes


@step
def shrink(variances: Lanes1, j: int, loading: Lanes, so_far: Surprise) -> tuple[Lanes, Lanes, Surprise]:
    """Count error j in. Gives its weight in the gain, how far the gain turns its column, and the surprise."""
    weight = variances[j] * loading
    variance = so_far.variance + weight * loading
    precision = 1.0 / variance
    variances[j] *= so_far.variance * precision
    return weight, loading * so_far.precision, Surprise(variance, precision)


@step
def rotate(column: Lanes1, i: int, gain: Lanes, weight: Lanes, turn: Lanes) -> Lanes:
    """Update one entry of a factor, and add its part to that feature's gain."""
    entry = column[i]
    column[i] = entry - turn * gain
    return gain + entry * weight


@step
def learn_own(
    belief: Belief, group: int, mine: Lanes, start: int, count: int, surprise: Surprise
) -> Surprise:
    """Update `count` own errors from `start` on, and the gain of the features that depend on them."""
    factor, gain = belief.own[group], belief.gain[group]
    loadings, weights, turns = registers(PANEL), registers(PANEL), registers(PANEL)
    find_loadings(factor, belief.hired_features, start, count, loadings)
    for k in range(count):
        loading = where(mine, loadings[k], 0.0)
        weights[k], turns[k], surprise = shrink(belief.own_variance[group], start + k, loading, surprise)
    for i in range(start):
        so_far = gain[i]
        for k in range(count):
            so_far = rotate(own_column(factor, start + k), i, so_far, weights[k], turns[k])
        gain[i] = so_far
    for i in range(count):
        so_far = weights[i]
        for k in range(i + 1, count):
            so_far = rotate(own_column(factor, start + k), start + i, so_far, weights[k], turns[k])
        gain[start + i] = so_far
    return surprise


@cache
def learner(shape: Shape, own: bool, shared: bool, alike: bool) -> Any:
    """The kernel for θ̂ += V⁻¹x·(y − x·θ̂)/(1 + w²) and V += xxᵀ, or their undoing.

    Lanes that hired from another group take x = 0, which changes nothing.
    """
    groups, features = shape

    def learn_lesson(address: Any, round_: int) -> None:
        belief = as_record(address).belief
        known(belief.group_count, groups)
        known(belief.feature_count, features)
        d, lesson, x = belief.feature_count, belief.lesson, belief.hired_features
        hired, error = lesson[GROUP], lesson[OUTCOME]
        if alike:
            hired = min(hired, 0.0)
        noise = surprise = Surprise(lesson[SIGN], lesson[SIGN])

        # Scoring has just left the last group's factor in the fastest cache.
        for group in range(0 if alike else belief.group_count - 1, -1, -1):
            mine, gain, estimate = hired == group, belief.gain[group], belief.estimate[group]
            # With few features, the work costs less than a mispredicted branch.
            if d > 2 and not shared and not any_lane(mine):
                continue
            error = where(mine, error - dot(estimate, x, d), error)
            part = noise
            if own:
                part = learn_own(belief, group, mine, 0, d % PANEL, part)
                for start in range(d % PANEL, d, PANEL):
                    part = learn_own(belief, group, mine, start, PANEL, part)
            if not own:
                for j in range(d):
                    gain[j] = 0.0
            if not shared:
                for j in range(d):
                    estimate[j] += gain[j] * (error * part.precision)
            surprise = Surprise(
                where(mine, part.variance, surprise.variance), where(mine, part.precision, surprise.precision)
            )

        if shared:
            for j in range(d):
                loading = doubles(0.0)
                for group in range(belief.group_count):
                    loading = where(hired == group, dot(belief.shared[group, j], x, d), loading)
                weight, turn, surprise = shrink(belief.shared_variance, j, loading, surprise)
                for group in range(belief.group_count):
                    gain = belief.gain[group]
                    for i in range(d):
                        gain[i] = rotate(belief.shared[group, j], i, gain[i], weight, turn)
            for group in range(belief.group_count):
                for i in range(d):
                    belief.estimate[group, i] += belief.gain[group, i] * (error * surprise.precision)
        if alike:
            share_estimate(belief)
        lesson[SURPRISE_VARIANCE] = surprise.variance

    return compile_kernel(learn_lesson, shape, own, shared, alike)
