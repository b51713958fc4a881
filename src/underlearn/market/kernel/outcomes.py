"""What a hire reveals."""

from underlearn.market.kernel.selection import group_of, of_chosen
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import where
from underlearn.market.kernel.simd.memory import pick
from underlearn.market.kernel.state import (
    ABILITY,
    EXPECTED,
    GROUP,
    NOISE,
    OUTCOME,
    SIGN,
    SKILL,
    SLOT,
    Policy,
    Pool,
)


@step
def reveal(pool: Pool, policy: Policy) -> None:
    """See the hire's skill y = q + η + ε, and make the lesson that the record learns from."""
    hire, lesson = policy.hire, policy.belief.lesson
    slot = hire[SLOT]
    for j in range(pool.feature_count):
        policy.belief.hired_features[j] = of_chosen(pool, slot, pool.features[0], pool.feature_count, j)
    expected = ability = where(slot >= 0.0, of_chosen(pool, slot, pool.expected, 1, 0), 0.0)
    if pool.interviewed:
        ability += of_chosen(pool, slot, pool.interview, 1, 0)
    if pool.given:
        skill = pick(pool.skill, slot, 0)
    elif pool.binary:
        skill = where(pool.facts[NOISE] < ability, 1.0, 0.0)
    else:
        skill = ability + pool.facts[NOISE]
    hire[EXPECTED], hire[ABILITY], hire[SKILL] = expected, ability, skill
    lesson[GROUP], lesson[OUTCOME], lesson[SIGN] = group_of(pool, slot), skill, 1.0
