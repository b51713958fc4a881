"""Learning from a round's hires: one or many, at once or late, for good or for a while."""

from functools import cache
from typing import Any

from underlearn.market.kernel.beliefs import as_record, dot, restart
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.elementary import logistic
from underlearn.market.kernel.simd.lanes import any_lane, doubles, sqrt, where
from underlearn.market.kernel.simd.memory import Lanes1, call, tail
from underlearn.market.kernel.state import (
    GROUP,
    LESSON_HEAD,
    OUTCOME,
    SIGN,
    SURPRISE_VARIANCE,
    Belief,
    Record,
)

FRAGILE = 1e-4
"""Forgetting a hire that carried all but this share of what is known in its direction loses digits."""

REBUILD_ROUNDS = 1024

LEAST_WEIGHT = 1e-12
"""Stands in for p(1 − p) where a prediction rounds to 0 or 1."""


@step
def linearise(belief: Belief, lesson: Lanes1) -> None:
    """Turn a 0/1 outcome into the linear lesson whose update is one Laplace step from the present belief.

    With w = p(1 − p), that step is V += w·xxᵀ and θ̂ += V⁻¹x·(y − p).
    """
    x, d, log_odds = tail(lesson, LESSON_HEAD), belief.feature_count, doubles(0.0)
    for group in range(belief.group_count):
        mine = lesson[GROUP] == group
        if any_lane(mine):
            log_odds = where(mine, dot(belief.estimate[group], x, d), log_odds)
    chance = logistic(log_odds)
    root = sqrt(max(chance * (1.0 - chance), LEAST_WEIGHT))
    lesson[OUTCOME] = root * log_odds + (lesson[OUTCOME] - chance) / root
    for j in range(d):
        x[j] *= root


@step
def recall(record: Record, round_: int, sign: float, new: bool) -> bool:
    """Learn or forget the hires of a round. Gives whether forgetting has lost digits."""
    belief, at, fragile = record.belief, round_ % record.length, False
    done = 0
    if record.update_pairs and sign > 0:
        call(record.update_pairs, record, round_)
        done = record.lesson_counts[at] // 2 * 2
    for hire in range(done, record.lesson_counts[at]):
        lesson = record.lessons[at, hire]
        if new and record.logistic:
            linearise(belief, lesson)
        for cell in range(LESSON_HEAD + belief.feature_count):
            belief.lesson[cell] = lesson[cell]
        belief.lesson[SIGN] = sign
        call(record.update, record, round_)
        fragile |= sign < 0 and any_lane(~(belief.lesson[SURPRISE_VARIANCE] < -FRAGILE))
    return fragile


@cache
def record_keeper() -> Any:
    """The kernel that learns a round's hires `delay` rounds late, and forgets them `window` rounds after."""

    def keep_record(address: Any, round_: int) -> None:
        record = as_record(address)
        belief = record.belief
        if not record.in_cohorts:
            for cell in range(LESSON_HEAD + belief.feature_count):
                record.lessons[round_ % record.length, 0, cell] = belief.lesson[cell]
        newest = round_ - record.delay
        if newest < 1:
            return
        recall(record, newest, 1.0, True)
        if record.window and newest > record.window:
            fragile = recall(record, newest - record.window, -1.0, False)
            # Forgetting subtracts, so rounding errors stay. Starting afresh now and then clears them.
            if fragile or newest % max(record.window, REBUILD_ROUNDS) == 0:
                restart(belief)
                for earlier in range(newest - record.window + 1, newest + 1):
                    recall(record, earlier, 1.0, False)

    return compile_kernel(keep_record)
