"""From a hire's skill to what goes on record: how it is rated, how much it weighs, and who hears of it."""

from functools import cache
from typing import Any, NamedTuple

from underlearn.market.kernel.beliefs import dot, squared_width
from underlearn.market.kernel.draws import uniform
from underlearn.market.kernel.fields import in_chances
from underlearn.market.kernel.outcomes import own_words, weigh
from underlearn.market.kernel.remembering import as_memory, place_in_ring
from underlearn.market.kernel.selection import of_chosen, of_group
from underlearn.market.kernel.simd.calling import known, viewer
from underlearn.market.kernel.simd.compiler import Shape, compile_kernel, step
from underlearn.market.kernel.simd.lanes import Lanes, any_lane, doubles, sqrt, where
from underlearn.market.kernel.simd.memory import Lanes1, tail
from underlearn.market.kernel.state import (
    DOUBT,
    FORESEEN,
    GROUP,
    LESSON_HEAD,
    OUTCOME,
    PUBLISHED,
    WAS_INITIAL,
    Belief,
    Debrief,
)

as_debrief = viewer(Debrief)


class Noting(NamedTuple):
    """How to note hires for a rule with a memory."""

    own: bool
    shared: bool
    needs_width: bool
    as_chances: bool


@step
def publish(debrief: Debrief, round_: int, slot: Lanes, lesson: Lanes1) -> None:
    """Mark whether all firms see the outcome. Whoever is a round's one hire meets the same draw."""
    pool, published = debrief.pool, doubles(debrief.pool.initial[0])
    if debrief.sharing > 0.0 and not pool.initial[0]:
        word = own_words(pool, round_, slot if pool.in_cohorts else doubles(0.0))[3]
        published = where(uniform(word) < debrief.sharing, 1.0, 0.0)
    lesson[PUBLISHED] = published
    if any_lane(published > 0.0):
        debrief.record.last_public[0] = round_


@step
def foresee(
    belief: Belief, lesson: Lanes1, own: bool, shared: bool, needs_width: bool
) -> tuple[Lanes, Lanes]:
    """x·θ̂ and the width of a hire, from the belief that chose them."""
    x, d = tail(lesson, LESSON_HEAD), belief.feature_count
    predicted = squared = doubles(0.0)
    for group in range(belief.group_count):
        mine = lesson[GROUP] == group
        if belief.group_count > 2 and not any_lane(mine):
            continue
        predicted = where(mine, dot(belief.estimate[group], x, d), predicted)
        if needs_width:
            part = 0 if belief.alike else group
            squared = where(mine, squared_width(belief, part, x, d, own, shared), squared)
    return predicted, sqrt(squared) if needs_width else squared


@cache
def debriefer(shape: Shape, distorts: bool, noting: Noting | None) -> Any:
    """The kernel that amends a round's lessons, if anything `distorts` them, and notes them for the rule."""
    groups, features = shape
    notes = noting is not None
    own, shared, needs_width, as_chances = noting or Noting(False, False, False, False)

    def debrief_hires(address: Any, round_: int) -> None:
        debrief = as_debrief(address)
        pool, record, belief = debrief.pool, debrief.record, debrief.record.belief
        known(pool.group_count, groups)
        known(belief.group_count, groups)
        known(pool.feature_count, features)
        known(belief.feature_count, features)
        at = place_in_ring(round_, record.length) if record.in_cohorts else 0
        if notes:
            memory = as_memory(debrief.memory)
            noted_at = place_in_ring(round_, memory.length)
            memory.note_counts[noted_at] = record.lesson_counts[at]
        for hire in range(record.lesson_counts[at]):
            slot, lesson = (
                debrief.slots[hire],
                record.lessons[at, hire] if record.in_cohorts else belief.lesson,
            )
            if distorts:
                lesson[OUTCOME] += of_group(pool, debrief.rating_bias, lesson[GROUP])
            if notes:
                predicted, width = foresee(belief, lesson, own, shared, needs_width)
                if as_chances:
                    predicted, width = in_chances(predicted, width)
                note = memory.notes[noted_at, hire]
                note[GROUP], note[OUTCOME], note[WAS_INITIAL] = (
                    lesson[GROUP],
                    lesson[OUTCOME],
                    pool.initial[0],
                )
                note[FORESEEN], note[DOUBT] = predicted, width * belief.noise_sd
            if distorts:
                if debrief.subtracts_interview:
                    lesson[OUTCOME] -= of_chosen(pool, slot, pool.interview, 1, 0)
                if pool.unequal_noise:
                    weigh(pool, lesson)
                if record.firms > 1:
                    publish(debrief, round_, slot, lesson)

    return compile_kernel(debrief_hires, shape, distorts, noting)
