"""Learning from a round's hires: one or many, at once or late, for good or for a while, alone or together."""

from functools import cache
from typing import Any

from underlearn.market.kernel.beliefs import as_record, dot, restart
from underlearn.market.kernel.simd.calling import call
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.elementary import logistic
from underlearn.market.kernel.simd.lanes import any_lane, doubles, sqrt, where
from underlearn.market.kernel.simd.memory import Lanes1, tail
from underlearn.market.kernel.state import (
    GROUP,
    LESSON_HEAD,
    NOBODY,
    OUTCOME,
    PUBLISHED,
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
def copy_cells(source: Lanes1, target: Lanes1, count: int) -> None:
    for cell in range(count):
        target[cell] = source[cell]


@step
def recall(record: Record, round_: int, sign: float, new: bool, foreign: bool) -> bool:
    """Learn or forget the hires of a round. Gives whether forgetting has lost digits.

    Of a `foreign` round, which was another firm's, only what was published counts.
    """
    belief, at, fragile = record.belief, round_ % record.length, False
    done, cells = 0, LESSON_HEAD + belief.feature_count
    if record.update_pairs and sign > 0:
        call(record.update_pairs, record, round_)
        done = record.lesson_counts[at] // 2 * 2
    for hire in range(done, record.lesson_counts[at]):
        lesson = record.lessons[at, hire]
        if foreign and not any_lane(lesson[PUBLISHED] > 0.0):
            continue
        copy_cells(lesson, belief.lesson, cells)
        if foreign:
            belief.lesson[GROUP] = where(lesson[PUBLISHED] > 0.0, lesson[GROUP], NOBODY)
        if new and record.logistic:
            linearise(belief, belief.lesson)
            if record.window:
                copy_cells(belief.lesson, lesson, cells)
        belief.lesson[SIGN] = sign
        call(record.update, record, round_)
        fragile |= sign < 0 and any_lane(~(belief.lesson[SURPRISE_VARIANCE] < -FRAGILE))
    return fragile


@step
def recall_rounds(
    record: Record, firm: int, firms: int, after: int, through: int, sign: float, new: bool
) -> bool:
    """`recall` of all that one firm can see of a span of rounds."""
    round_, own, fragile = after + 1, after + 1 + (firm - after) % firms, False
    while True:
        if round_ > record.last_public[0]:
            round_ = own
        if round_ > through:
            return fragile
        fragile |= recall(record, round_, sign, new, firms > 1 and round_ != own)
        if round_ == own:
            own += firms
        round_ += 1


@step
def hand_over(record: Record, round_: int) -> None:
    """Put away the belief of this round's firm, and take out the next firm's as it was left."""
    belief = record.belief
    copy_cells(belief.cells, record.firm_cells[(round_ - 1) % record.firms], belief.cell_count)
    if round_ < record.firms:
        restart(belief)
    else:
        copy_cells(record.firm_cells[round_ % record.firms], belief.cells, belief.cell_count)


@cache
def record_keeper(private: bool) -> Any:
    """The kernel that learns a round's hires `delay` rounds late, and forgets them `window` rounds after.

    With `private` records, it brings the next round's firm up to date with all since its last turn.
    """

    def keep_record(address: Any, round_: int) -> None:
        record = as_record(address)
        belief, firms = record.belief, record.firms if private else 1
        if not record.in_cohorts:
            kept = record.lessons[round_ % record.length, 0]
            copy_cells(belief.lesson, kept, LESSON_HEAD + belief.feature_count)
        if private:
            hand_over(record, round_)
        firm, newest = round_ % firms, round_ - record.delay
        if newest < 1:
            return
        known, expired = max(newest - firms, 0), max(newest - record.window, 0) if record.window else 0
        recall_rounds(record, firm, firms, max(known, expired), newest, 1.0, True)
        if expired:
            forgotten = max(known - record.window, 0)
            fragile = recall_rounds(record, firm, firms, forgotten, min(known, expired), -1.0, False)
            # Forgetting subtracts, so rounding errors stay. Starting afresh now and then clears them.
            if fragile or newest % max(record.window, REBUILD_ROUNDS) < firms:
                restart(belief)
                recall_rounds(record, firm, firms, expired, newest, 1.0, False)

    return compile_kernel(keep_record, private)
