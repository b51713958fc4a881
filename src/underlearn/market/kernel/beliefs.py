"""Ridge regression, one hire at a time.

The covariance V⁻¹ is held in factors and updated by Bierman's method, whose variances stay positive
however long the run and however badly the features are scaled.
"""

from functools import cache
from typing import Any, NamedTuple

from underlearn.market.kernel.simd.calling import known, viewer
from underlearn.market.kernel.simd.compiler import ANY, Shape, compile_kernel, step
from underlearn.market.kernel.simd.elementary import LOG_TWO, log, split
from underlearn.market.kernel.simd.lanes import HALF, QUARTER, WIDTH, Lanes, any_lane, doubles, sqrt, where
from underlearn.market.kernel.simd.memory import Lanes1, Lanes2, as_cell, piece, registers, tail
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

PANEL = 4
"""Columns of a factor are worked on this many at a time, to share loads and to overlap their latencies."""
FEW_FEATURES = 3
"""Up to this many, a factor has no more entries than there are features, and is one panel."""
HIRED, ERROR, VARIANCE, PRECISION, PROGRESS_CELLS = range(5)
"""What an update carries from one group to the next."""


@step
def dot(a: Lanes1, b: Lanes1, count: int) -> Lanes:
    """Σ aᵢbᵢ. Adding to −0.0 costs nothing, because it changes no number."""
    total = as_cell(-0.0, a)
    for i in range(count):
        total += a[i] * b[i]
    return total


@step
def own_column(factor: Lanes1, j: int) -> Any:
    """How the features before j depend on own error j. Feature j does so with weight 1, and the rest not."""
    return tail(factor, j * (j - 1) >> 1)


@step
def begin_loadings(factor: Lanes1, x: Lanes1, start: int, count: int, loadings: Lanes1) -> None:
    """How the features from `start` on make x·θ depend on `count` own errors from `start` on."""
    for k in range(count):
        loadings[k] = x[start + k] + dot(tail(own_column(factor, start + k), start), tail(x, start), k)


@step
def finish_loadings(factor: Lanes1, x: Lanes1, start: int, count: int, loadings: Lanes1) -> None:
    """Add the part of the features before `start`."""
    for i in range(start):
        for k in range(count):
            loadings[k] += own_column(factor, start + k)[i] * x[i]


@step
def own_variance(belief: Belief, group: int, x: Lanes1, start: int, count: int) -> Lanes:
    factor, loadings, total = belief.own[group], registers(PANEL, x), doubles(-0.0)
    begin_loadings(factor, x, start, count, loadings)
    for lane in range(0, WIDTH, HALF):
        columns, xs, sums = piece(factor, lane, HALF), piece(x, lane, HALF), piece(loadings, lane, HALF)
        finish_loadings(columns, xs, start, count, sums)
    for k in range(count):
        total += belief.own_variance[group, start + k] * loadings[k] * loadings[k]
    return total


@step
def squared_width(belief: Belief, group: int, x: Lanes1, d: int, own: bool, shared: bool) -> Lanes:
    """xᵀV⁻¹x: the sum over errors of variance × loading²."""
    total = doubles(-0.0)
    if own:
        if d % PANEL:
            total = own_variance(belief, group, x, 0, d % PANEL)
        for start in range(d % PANEL, d, PANEL):
            total += own_variance(belief, group, x, start, PANEL)
    if shared:
        for j in range(d):
            loading = dot(belief.shared[group, j], x, d)
            total += belief.shared_variance[j] * loading * loading
    return total


@step
def width_of(belief: Belief, group: int, x: Lanes1, d: int, own: bool, shared: bool) -> Lanes:
    return sqrt(squared_width(belief, group, x, d, own, shared))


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


class Part(NamedTuple):
    """One group's share of a belief, and working space."""

    estimate: Lanes1
    factor: Lanes1
    variances: Lanes1
    gain: Lanes1


@step
def learn_own(part: Part, x: Lanes1, mine: Lanes, start: int, count: int, surprise: Surprise) -> Surprise:
    """Update `count` own errors from `start` on, and the gain of the features that depend on them."""
    factor, gain = part.factor, part.gain
    loadings, weights, turns = registers(PANEL, x), registers(PANEL, x), registers(PANEL, x)
    begin_loadings(factor, x, start, count, loadings)
    finish_loadings(factor, x, start, count, loadings)
    for k in range(count):
        loading = where(mine, loadings[k], 0.0)
        weights[k], turns[k], surprise = shrink(part.variances, start + k, loading, surprise)
    for i in range(start):
        gained = gain[i]
        for k in range(count):
            gained = rotate(own_column(factor, start + k), i, gained, weights[k], turns[k])
        gain[i] = gained
    for i in range(count):
        so_far = weights[i]
        for k in range(i + 1, count):
            so_far = rotate(own_column(factor, start + k), start + i, so_far, weights[k], turns[k])
        gain[start + i] = so_far
    return surprise


@step
def learn_group(
    part: Part, x: Lanes1, mine: Lanes, sign: Lanes, progress: Lanes1, d: int, own: bool, shared: bool
) -> None:
    """Update a group's own part. With a shared part too, the estimate must wait for its gain."""
    error = progress[ERROR] = where(mine, progress[ERROR] - dot(part.estimate, x, d), progress[ERROR])
    surprise = Surprise(sign, sign)
    if own:
        if d % PANEL:
            surprise = learn_own(part, x, mine, 0, d % PANEL, surprise)
        for start in range(d % PANEL, d, PANEL):
            surprise = learn_own(part, x, mine, start, PANEL, surprise)
    else:
        for j in range(d):
            part.gain[j] = 0.0
    if not shared:
        for j in range(d):
            part.estimate[j] += part.gain[j] * (error * surprise.precision)
    progress[VARIANCE] = where(mine, surprise.variance, progress[VARIANCE])
    progress[PRECISION] = where(mine, surprise.precision, progress[PRECISION])


@step
def of_hired(cells: Lanes2, count: int, groups: int, hired: Lanes, copy: Lanes1) -> Lanes1:
    """Fill `copy` with the cells of each lane's own group."""
    for cell in range(count):
        copy[cell] = cells[0, cell]
    for group in range(1, groups):
        for cell in range(count):
            copy[cell] = where(hired == group, cells[group, cell], copy[cell])
    return copy


@step
def put_back(cells: Lanes2, count: int, groups: int, hired: Lanes, copy: Lanes1) -> None:
    for group in range(groups):
        for cell in range(count):
            cells[group, cell] = where(hired == group, copy[cell], cells[group, cell])


@step
def learn_once(belief: Belief) -> None:
    """Update a copy of each lane's own group. With few features that beats updating every group."""
    d, groups, variances = belief.feature_count, belief.group_count, registers(FEW_FEATURES, belief.lesson)
    entries = d * (d - 1) >> 1
    for lane in range(0, WIDTH, QUARTER):
        lesson = piece(belief.lesson, lane, QUARTER)
        estimates, factors = piece(belief.estimate, lane, QUARTER), piece(belief.own, lane, QUARTER)
        own_variances, hired, x = (
            piece(belief.own_variance, lane, QUARTER),
            lesson[GROUP],
            tail(lesson, LESSON_HEAD),
        )
        part = Part(
            of_hired(estimates, d, groups, hired, registers(FEW_FEATURES, x)),
            of_hired(factors, entries, groups, hired, registers(FEW_FEATURES, x)),
            of_hired(own_variances, d, groups, hired, piece(variances, lane, QUARTER)),
            registers(FEW_FEATURES, x),
        )
        error, everyone = lesson[OUTCOME] - dot(part.estimate, x, d), as_cell(0.0, x) == 0.0
        surprise = learn_own(part, x, everyone, 0, d, Surprise(lesson[SIGN], lesson[SIGN]))
        for j in range(d):
            part.estimate[j] += part.gain[j] * (error * surprise.precision)
        put_back(own_variances, d, groups, hired, part.variances)
        put_back(factors, entries, groups, hired, part.factor)
        put_back(estimates, d, groups, hired, part.estimate)
        lesson[SURPRISE_VARIANCE] = where(hired >= 0.0, surprise.variance, lesson[SIGN])
    if belief.summarises:
        taught = max(belief.log_prior_volume - log_volume(variances, d), 0.0)
        for group in range(groups):
            mine = belief.lesson[GROUP] == group
            belief.log_det[group] = where(mine, taught, belief.log_det[group])
            if d == 1:
                belief.unit_width[group] = where(mine, sqrt(variances[0]), belief.unit_width[group])


def learns_once(features: int, shared: bool, alike: bool) -> bool:
    """Whether `learner` uses `learn_once`."""
    return 1 <= features <= FEW_FEATURES and not shared and not alike


@cache
def learner(shape: Shape, own: bool, shared: bool, alike: bool) -> Any:
    """The kernel for θ̂ += V⁻¹x·(y − x·θ̂)/(1 + w²) and V += xxᵀ, or their undoing.

    Lanes that hired from another group take x = 0, which changes nothing.
    A piece that has only such lanes is skipped.
    """
    groups, features = shape
    once = learns_once(features, shared, alike)
    # A large factor does not fit the fastest cache, so it is best read in whole cache lines.
    width = HALF if features == ANY else QUARTER

    def learn_lesson(address: Any, round_: int) -> None:
        belief = as_record(address).belief
        known(belief.group_count, groups)
        known(belief.feature_count, features)
        if once:
            learn_once(belief)
            return
        d, lesson, x = belief.feature_count, belief.lesson, belief.hired_features
        progress = registers(PROGRESS_CELLS, lesson)
        progress[ERROR], progress[VARIANCE], progress[PRECISION] = lesson[OUTCOME], lesson[SIGN], lesson[SIGN]
        progress[HIRED] = min(lesson[GROUP], 0.0) if alike else lesson[GROUP]

        # Scoring has just left the last group's factor in the fastest cache.
        for group in range(0 if alike else belief.group_count - 1, -1, -1):
            for lane in range(0, WIDTH, width):
                kept, xs = piece(progress, lane, width), piece(x, lane, width)
                mine = kept[HIRED] == group
                if not shared and not any_lane(mine):
                    continue
                part = Part(
                    piece(belief.estimate[group], lane, width),
                    piece(belief.own[group], lane, width),
                    piece(belief.own_variance[group], lane, width),
                    piece(belief.gain[group], lane, width),
                )
                learn_group(part, xs, mine, piece(lesson, lane, width)[SIGN], kept, d, own, shared)
        hired, error = progress[HIRED], progress[ERROR]
        surprise = Surprise(progress[VARIANCE], progress[PRECISION])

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
