"""Predicting each candidate's skill, asking the rule for a bonus, and finding the firm's favourite."""

from functools import cache
from math import inf, nan
from typing import Any, NamedTuple

from underlearn.market.candidate import Candidate
from underlearn.market.kernel.beliefs import dot, log_det, width_of
from underlearn.market.kernel.door import PROGRAMS, apply_rule, note_fault
from underlearn.market.kernel.draws import Purpose, stream
from underlearn.market.kernel.fields import (
    in_chances,
    rule_uniform,
    sample_posterior,
    seats_filled,
    spread_of_chances,
    variance_along,
)
from underlearn.market.kernel.pairs import squared_widths
from underlearn.market.kernel.rows import features_of, lay_like_rows, row_dot
from underlearn.market.kernel.selection import Leader, better_listed, nobody, so_far
from underlearn.market.kernel.simd.calling import known, viewer
from underlearn.market.kernel.simd.compiler import ANY, Shape, compile_kernel
from underlearn.market.kernel.simd.elementary import logistic
from underlearn.market.kernel.simd.lanes import (
    absolute,
    any_lane,
    doubles,
    sqrt,
    where,
)
from underlearn.market.kernel.simd.memory import registers
from underlearn.market.kernel.standings import foresee_all, rank_all
from underlearn.market.kernel.state import BEST_PREDICTED, LOWEST_BONUS, SCORE, SLOT, Policy

as_policy = viewer(Policy)

ROUND_FIELDS = frozenset({"best", "rank"})
"""Fields for which the whole round is predicted first."""
DOUBT_FIELDS = frozenset({"se", "width", "sampled", "log_det"})
"""Those that depend on how a belief holds its variances."""


class Variant(NamedTuple):
    """All but the rule that a scoring kernel is compiled for."""

    shape: Shape
    own: bool
    shared: bool
    varying: bool
    log_odds: bool
    from_table: bool
    amends: bool
    """Whether there are tastes or a budget."""


@cache
def scorer(fingerprint: str, variant: Variant) -> Any:
    """The kernel that finds the largest q̂ + s under a rule, or under laissez-faire for an empty fingerprint.

    A bonus is never negative: if the rule gives one that is, all of the round's bonuses rise to match.
    A mandate's answers are stored for `enforce`, and do not enter the score.
    Beliefs about `log_odds` reach the rule as chances, unless it works in log-odds itself.
    The rule sees q̂. What is kept as the prediction is the firm's value, which has its taste in it.
    """
    shape, own, shared, varying, log_odds, from_table, amends = variant
    program = PROGRAMS.get(fingerprint)
    has_rule = program is not None
    pays = program is not None and not program.mandate
    watched = program is not None and not program.sound
    prepares = program is not None and program.prepare is not None
    reads = program.reads if program else frozenset()
    needs_width = bool(reads & {"se", "width"})
    needs_sample, needs_draw = "sampled" in reads, "draw" in reads
    needs_log_det, needs_spread, needs_coin = ("log_det" in reads, "spread" in reads, "coin" in reads)
    needs_filled, needs_rank = "filled" in reads, "rank" in reads
    sees_round = bool(reads & ROUND_FIELDS)
    as_chances = log_odds and not (program is not None and program.log_odds)
    groups, features = shape
    single = features == 1
    in_pairs = from_table and needs_width and features == ANY and not shared
    predicts_only = from_table and not (needs_width or needs_sample or sees_round)

    def score_candidates(address: Any, round_: int) -> None:
        policy = as_policy(address)
        pool, belief = policy.pool, policy.belief
        known(pool.group_count, groups)
        known(pool.feature_count, features)
        d = pool.feature_count
        keeps_scores = policy.keeps_scores | pool.initial[0]
        width = sampled = draw = prepared = spread = coin = best = rank = doubles(nan)
        if sees_round:
            best = foresee_all(policy, d, varying, from_table)
            if as_chances:
                best = logistic(best)
        if needs_rank:
            rank_all(policy)
        bill = policy.bill[0]
        if needs_coin:
            coin = rule_uniform(pool, round_, stream(Purpose.RULE_COIN, 0, 0))
        filled = doubles(round_)
        if needs_filled and pool.in_cohorts:
            filled = seats_filled(policy, log_odds, from_table)
        hire, top, lowest, total = policy.hire, doubles(-inf), doubles(0.0), doubles(0.0)

        # In a loop of their own, the groups' logarithms and roots overlap in the processor.
        for part in range(0 if belief.summarises else 1 if belief.alike else pool.group_count):
            if needs_log_det:
                belief.log_det[part] = log_det(belief, part, d, own, shared)
            if needs_width and single:
                # With one feature w = |x|·√(V⁻¹), which saves a square root per candidate.
                one = registers(1, belief.lesson)
                one[0] = 1.0
                belief.unit_width[part] = width_of(belief, part, one, 1, own, shared)

        for group in range(pool.group_count):
            estimate, parameters = belief.estimate[group], policy.parameters[group]
            part = 0 if belief.alike else group
            if needs_spread:
                spread = sqrt(variance_along(pool, group, estimate, d))
                if as_chances:
                    spread = spread_of_chances(pool, group, estimate, spread)
            if needs_sample:
                sample_posterior(policy, round_, part, own, shared)
            if predicts_only:
                lay_like_rows(estimate, policy.scratch[1], d)
            hires = policy.tally.hires[group]
            common = (
                group,
                pool.share[group],
                hires,
                belief.log_det[part],
                spread,
                round_,
                pool.rounds,
                belief.noise_sd,
                coin,
                pool.usual_openings,
                filled,
                best,
                bill,
                round_ - policy.tally.last_hire[group],
                policy.remembered[group],
            )
            if prepares:
                unknown = doubles(nan)
                anyone = Candidate(unknown, unknown, unknown, unknown, unknown, unknown, *common, unknown)
                prepared = apply_rule(fingerprint, "prepare", anyone, parameters)

            favourite, following = nobody(), policy.scratch[2]
            squared = squared_following = doubles(nan)
            for slot in range(pool.first[group], pool.stop[group]):
                if predicts_only:
                    x = policy.scratch[1]
                elif not in_pairs:
                    x = features_of(pool, slot, from_table, policy.scratch[1])
                elif (slot - pool.first[group]) % 2:
                    x, squared = following, squared_following
                else:
                    x = features_of(pool, slot, from_table, policy.scratch[1])
                    following = features_of(
                        pool, min(slot + 1, pool.stop[group] - 1), from_table, policy.scratch[2]
                    )
                    squared, squared_following = squared_widths(belief, part, x, following, d)
                if sees_round:
                    predicted = policy.foreseen[slot]
                elif predicts_only:
                    predicted = row_dot(pool, slot, policy.scratch[1], d)
                else:
                    predicted = dot(estimate, x, d)
                if needs_rank:
                    rank = policy.ranks[0, slot]
                bonus = doubles(0.0)
                if needs_width:
                    if single:
                        width = absolute(x[0]) * belief.unit_width[part]
                    elif in_pairs:
                        width = sqrt(squared)
                    else:
                        width = width_of(belief, part, x, d, own, shared)
                if needs_sample:
                    sampled = dot(policy.scratch[0], x, d)
                if as_chances:
                    predicted, width = in_chances(predicted, width)
                    if needs_sample:
                        sampled = logistic(sampled)
                if needs_draw:
                    draw = rule_uniform(
                        pool, round_, stream(Purpose.RULE_DRAW, group, slot - pool.first[group])
                    )
                if has_rule:
                    se = width * belief.noise_sd
                    candidate = Candidate(predicted, se, width, sampled, draw, prepared, *common, rank)
                    bonus = apply_rule(fingerprint, "bonus", candidate, parameters)
                if log_odds and not as_chances:
                    if pays:
                        # The last term is 0, but passes on a fault that `logistic` would hide.
                        bonus = logistic(predicted + bonus) - logistic(predicted) + bonus * 0.0
                    predicted = logistic(predicted)
                if amends:
                    predicted += pool.taste[group]
                    bonus = where(bill < policy.budget, bonus, 0.0)
                if varying:
                    present = pool.expected[slot] > -inf
                    predicted = where(present, predicted, -inf)
                    if watched or keeps_scores:
                        bonus = where(present, bonus, 0.0)
                policy.predicted[slot] = predicted
                if has_rule and keeps_scores:
                    policy.bonus[slot] = bonus
                if watched:
                    total += bonus
                if pays and watched:
                    lowest = min(bonus, lowest)
                if pays:
                    top = max(predicted, top)
                favourite = better_listed(
                    favourite, predicted + bonus if pays else predicted, pool.reals[slot]
                )
            if not has_rule and keeps_scores and policy.pays:
                for slot in range(pool.first[group], pool.stop[group]):
                    policy.bonus[slot] = 0.0
            # The leader waits in memory, which leaves the registers to the loop above.
            hire[SCORE], hire[SLOT] = so_far(pool, round_, Leader(hire[SCORE], hire[SLOT]), group, favourite)

        if pays or keeps_scores:
            hire[BEST_PREDICTED], hire[LOWEST_BONUS] = top if pays else hire[SCORE], lowest
        if watched and any_lane(~(absolute(total) < inf)):
            note_fault(pool, policy.fault, round_, total)

    return compile_kernel(score_candidates, fingerprint, variant)
