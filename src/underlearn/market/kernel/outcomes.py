"""What a hire reveals."""

from underlearn.market.kernel.cohorts import list_chosen
from underlearn.market.kernel.draws import Purpose, normal_pair, random_words, stream, uniform
from underlearn.market.kernel.rows import copy_row
from underlearn.market.kernel.selection import group_of, of_chosen, of_group
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import Lanes, doubles, long_words, where
from underlearn.market.kernel.simd.memory import Lanes1, pick, put, tail
from underlearn.market.kernel.state import (
    EXPECTED,
    GROUP,
    LESSON_HEAD,
    NOISE,
    OUTCOME,
    SIGN,
    SKILL,
    SLOT,
    Policy,
    Pool,
)


@step
def describe(pool: Pool, slot: Lanes, lesson: Lanes1) -> None:
    """Fill in all of a hire's lesson but the outcome."""
    for j in range(pool.feature_count):
        lesson[LESSON_HEAD + j] = of_chosen(pool, slot, pool.features[0], pool.feature_count, j)
    lesson[GROUP], lesson[SIGN] = group_of(pool, slot), 1.0


@step
def describe_in_cohort(pool: Pool, slot: Lanes, lesson: Lanes1) -> None:
    """`describe`. A table's rows are read again, since each lane's features lie together there."""
    if not pool.from_table:
        describe(pool, slot, lesson)
        return
    spare = pool.first[pool.group_count]
    pool.row_starts[spare] = pick(pool.row_starts, slot, 0)
    copy_row(pool, spare, tail(lesson, LESSON_HEAD), pool.feature_count)
    lesson[GROUP], lesson[SIGN] = group_of(pool, slot), 1.0


@step
def merit(pool: Pool, slot: Lanes) -> tuple[Lanes, Lanes]:
    """A hire's q, and its ability q + η."""
    expected = where(slot >= 0.0, of_chosen(pool, slot, pool.expected, 1, 0), 0.0)
    return expected, expected + of_chosen(pool, slot, pool.interview, 1, 0) if pool.interviewed else expected


@step
def skill_of(pool: Pool, slot: Lanes, ability: Lanes, luck: Lanes) -> Lanes:
    """The outcome y. `luck` is ε, or for 0/1 outcomes a uniform draw."""
    if pool.given:
        return pick(pool.skill, slot, 0)
    if pool.unequal_noise:
        luck *= of_group(pool, pool.noise_ratio, group_of(pool, slot))
    return where(luck < ability, 1.0, 0.0) if pool.binary else ability + luck


@step
def weigh(pool: Pool, lesson: Lanes1) -> None:
    """Scale a lesson so that it counts in inverse proportion to the variance of its group's noise."""
    root = 1.0 / of_group(pool, pool.noise_ratio, lesson[GROUP])
    lesson[OUTCOME] *= root
    for j in range(pool.feature_count):
        lesson[LESSON_HEAD + j] *= root


@step
def reveal(pool: Pool, policy: Policy) -> Lanes:
    """Make the lesson of a round's one hire. Whoever it is meets the same luck.

    Gives the hire's worth: q, or in two stages q + η.
    """
    hire, lesson = policy.hire, policy.belief.lesson
    slot = hire[SLOT]
    describe(pool, slot, lesson)
    expected, ability = merit(pool, slot)
    hire[EXPECTED] = expected
    hire[SKILL] = lesson[OUTCOME] = skill_of(pool, slot, ability, pool.facts[NOISE])
    return ability if pool.finalists else expected


@step
def own_words(pool: Pool, round_: int, slot: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """A candidate's draws, which are the same under every mechanism that hires them."""
    name = doubles(0.0)
    for group in range(pool.group_count):
        first = pool.reals[pool.first[group]]
        name = where(slot >= first, slot - first + stream(Purpose.OWN_OUTCOME, group, 0), name)
    return random_words(pool.seed, pool.run[0], round_, long_words(name))


@step
def own_luck(pool: Pool, round_: int, slot: Lanes) -> Lanes:
    a, b, c, _ = own_words(pool, round_, slot)
    return uniform(c) if pool.binary else doubles(normal_pair(a, b)[0]) * pool.noise_sd


@step
def reveal_cohort(pool: Pool, policy: Policy, round_: int) -> None:
    """Put the lessons of a cohort on the record."""
    record = policy.record
    at, length = round_ % record.length, list_chosen(policy.shortlist)
    record.lesson_counts[at] = length
    for hire in range(length):
        slot, lesson = policy.shortlist.listed[hire], record.lessons[at, hire]
        describe_in_cohort(pool, slot, lesson)
        ability = merit(pool, slot)[1]
        lesson[OUTCOME] = (
            ability if pool.real else skill_of(pool, slot, ability, own_luck(pool, round_, slot))
        )
        if pool.probed[0]:
            put(
                policy.skill,
                where(slot >= 0.0, slot, pool.reals[pool.first[pool.group_count]]),
                lesson[OUTCOME],
            )
