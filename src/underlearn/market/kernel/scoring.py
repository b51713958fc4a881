"""Predicting each candidate's skill, asking the rule for a bonus, and finding the firm's favourite."""

from functools import cache
from math import inf, nan, pi
from typing import Any

from underlearn.market.candidate import Candidate
from underlearn.market.kernel.beliefs import dot, log_det, own_column, squared_width, squared_widths
from underlearn.market.kernel.door import PROGRAMS, apply_rule
from underlearn.market.kernel.draws import Purpose, normal_pair, random_words, stream, uniform
from underlearn.market.kernel.rows import features_of, lay_like_rows, row_dot
from underlearn.market.kernel.selection import better_listed, nobody, so_far
from underlearn.market.kernel.simd.compiler import ANY, Shape, compile_kernel, step
from underlearn.market.kernel.simd.elementary import logistic
from underlearn.market.kernel.simd.lanes import (
    WIDTH,
    Lanes,
    absolute,
    any_lane,
    doubles,
    in_lane,
    sqrt,
    where,
)
from underlearn.market.kernel.simd.memory import Lanes1, known, viewer
from underlearn.market.kernel.state import BEST_PREDICTED, LOWEST_BONUS, PREDICTED, SCORE, SLOT, Policy, Pool

as_policy = viewer(Policy)


@step
def rule_uniform(pool: Pool, round_: int, name: int) -> Lanes:
    return uniform(random_words(pool.seed, pool.run[0], round_, name)[0])


@step
def posterior_error(pool: Pool, round_: int, name: int, variance: Lanes) -> Lanes:
    a, b, _, _ = random_words(pool.seed, pool.run[0], round_, name)
    return doubles(normal_pair(a, b)[0]) * sqrt(variance)


@step
def sample_posterior(policy: Policy, round_: int, group: int, own: bool, shared: bool) -> None:
    """Draw the group's coefficients into the first row of the scratch space."""
    pool, belief, sample = policy.pool, policy.belief, policy.scratch[0]
    for j in range(pool.feature_count):
        sample[j] = belief.estimate[group, j]
    for j in range(pool.feature_count):
        if own:
            name = stream(Purpose.OWN_POSTERIOR, group, j)
            error = posterior_error(pool, round_, name, belief.own_variance[group, j]) * belief.noise_sd
            sample[j] += error
            for i in range(j):
                sample[i] += own_column(belief.own[group], j)[i] * error
        if shared:
            name = stream(Purpose.SHARED_POSTERIOR, 0, j)
            error = posterior_error(pool, round_, name, belief.shared_variance[j]) * belief.noise_sd
            for i in range(pool.feature_count):
                sample[i] += belief.shared[group, j, i] * error


@step
def variance_along(pool: Pool, group: int, direction: Lanes1, d: int) -> Lanes:
    """vᵀΣv: the variance of x·v over the group's candidates."""
    root, total = pool.root[group], doubles(-0.0)
    for j in range(d):
        part = direction[j] * root[j, j]
        if pool.correlated:
            for i in range(j + 1, d):
                part += direction[i] * root[i, j]
        total += part * part
    return total


@step
def spread_of_chances(pool: Pool, group: int, estimate: Lanes1, spread: Lanes) -> Lanes:
    """Roughly the sd of the group's predicted chances, from that of its log-odds, by the probit's formula."""
    centre, damping = doubles(0.0), 1.0 / sqrt(1.0 + spread * spread * (pi / 8))
    for j in range(pool.feature_count):
        centre += estimate[j] * pool.mean[group, j]
    chance = logistic(centre * damping)
    return chance * (1.0 - chance) * spread * damping


@step
def seats_filled(policy: Policy, log_odds: bool, from_table: bool) -> Lanes:
    """All hires so far, plus as many as the firm's own predictions would bring in this round."""
    pool, hires, passing = policy.pool, doubles(0.0), doubles(0.0)
    for group in range(pool.group_count):
        hires += policy.tally.hires[group]
        for slot in range(pool.first[group], pool.stop[group]):
            passes = pool.expected[slot] > -inf
            if pool.cutoff > -inf:
                x = features_of(pool, slot, from_table, policy.scratch[1])
                predicted = dot(policy.belief.estimate[group], x, pool.feature_count)
                passes = passes & ((logistic(predicted) if log_odds else predicted) > pool.cutoff)
            passing += where(passes, 1.0, 0.0)
    return hires + min(passing, pool.openings)


@step
def note_fault(policy: Policy, round_: int, total: Lanes) -> None:
    """Remember a run in which the rule's answers were not all finite."""
    for lane in range(WIDTH):
        if not abs(in_lane(total, lane)) < inf and not policy.fault[0]:
            policy.fault[0] = round_
            policy.fault[1] = in_lane(policy.pool.run[0], lane)


@cache
def scorer(
    fingerprint: str, shape: Shape, own: bool, shared: bool, varying: bool, log_odds: bool, from_table: bool
) -> Any:
    """The kernel that finds the largest q̂ + s under a rule, or under laissez-faire for an empty fingerprint.

    A bonus is never negative: if the rule gives one that is, all of the round's bonuses rise to match.
    A mandate's answers are stored for `enforce`, and do not enter the score.
    Beliefs about `log_odds` reach the rule as chances, unless it works in log-odds itself.
    """
    program = PROGRAMS.get(fingerprint)
    has_rule = program is not None
    pays = program is not None and not program.mandate
    prepares = program is not None and program.prepare is not None
    reads = program.reads if program else frozenset()
    needs_width = bool(reads & {"se", "width"})
    needs_sample, needs_draw = "sampled" in reads, "draw" in reads
    needs_log_det, needs_spread, needs_coin = ("log_det" in reads, "spread" in reads, "coin" in reads)
    needs_filled = "filled" in reads
    as_chances = log_odds and not (program is not None and program.log_odds)
    groups, features = shape
    single = features == 1
    in_pairs = from_table and needs_width and features == ANY and not shared
    predicts_only = from_table and not (needs_width or needs_sample)

    def score_candidates(address: Any, round_: int) -> None:
        policy = as_policy(address)
        pool, belief = policy.pool, policy.belief
        known(pool.group_count, groups)
        known(pool.feature_count, features)
        d = pool.feature_count
        keeps_scores = policy.keeps_scores | pool.initial[0]
        width = sampled = draw = prepared = taught = spread = coin = unit_width = doubles(nan)
        if needs_coin:
            coin = rule_uniform(pool, round_, stream(Purpose.RULE_COIN, 0, 0))
        filled = doubles(round_)
        if needs_filled and pool.in_cohorts:
            filled = seats_filled(policy, log_odds, from_table)
        leader, top, lowest, total = nobody(), doubles(-inf), doubles(0.0), doubles(0.0)

        for group in range(pool.group_count):
            estimate, parameters = belief.estimate[group], policy.parameters[group]
            part = 0 if belief.alike else group
            if needs_log_det:
                taught = log_det(belief, part, d, own, shared)
            if needs_spread:
                spread = sqrt(variance_along(pool, group, estimate, d))
                if as_chances:
                    spread = spread_of_chances(pool, group, estimate, spread)
            if needs_sample:
                sample_posterior(policy, round_, part, own, shared)
            if needs_width and single:
                # With one feature w = |x|·√(V⁻¹), which saves a square root per candidate.
                policy.scratch[1, 0] = 1.0
                unit_width = sqrt(squared_width(belief, part, policy.scratch[1], 1, own, shared))
            if predicts_only:
                lay_like_rows(estimate, policy.scratch[1], d)
            hires = policy.tally.hires[group]
            common = (
                group,
                pool.share[group],
                hires,
                taught,
                spread,
                round_,
                pool.rounds,
                belief.noise_sd,
                coin,
                pool.usual_openings,
                filled,
            )
            if prepares:
                unknown = doubles(nan)
                anyone = Candidate(unknown, unknown, unknown, unknown, unknown, unknown, *common)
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
                predicted = (
                    row_dot(pool, slot, policy.scratch[1], d) if predicts_only else dot(estimate, x, d)
                )
                bonus = doubles(0.0)
                if needs_width:
                    if single:
                        width = absolute(x[0]) * unit_width
                    elif in_pairs:
                        width = sqrt(squared)
                    else:
                        width = sqrt(squared_width(belief, part, x, d, own, shared))
                if needs_sample:
                    sampled = dot(policy.scratch[0], x, d)
                if as_chances:
                    if needs_width:
                        width = logistic(predicted + width) - logistic(predicted)
                    if needs_sample:
                        sampled = logistic(sampled)
                    predicted = logistic(predicted)
                if needs_draw:
                    draw = rule_uniform(
                        pool, round_, stream(Purpose.RULE_DRAW, group, slot - pool.first[group])
                    )
                if has_rule:
                    se = width * belief.noise_sd
                    candidate = Candidate(predicted, se, width, sampled, draw, prepared, *common)
                    bonus = apply_rule(fingerprint, "bonus", candidate, parameters)
                if log_odds and not as_chances:
                    if pays:
                        # The last term is 0, but passes on a fault that `logistic` would hide.
                        bonus = logistic(predicted + bonus) - logistic(predicted) + bonus * 0.0
                    predicted = logistic(predicted)
                if varying:
                    present = pool.expected[slot] > -inf
                    predicted, bonus = where(present, predicted, -inf), where(present, bonus, 0.0)
                if keeps_scores:
                    policy.predicted[slot] = predicted
                    if has_rule or policy.pays:
                        policy.bonus[slot] = bonus
                if has_rule:
                    total += bonus
                if pays:
                    top, lowest = max(predicted, top), min(bonus, lowest)
                    favourite = better_listed(favourite, predicted + bonus, pool.reals[slot], predicted)
                else:
                    favourite = better_listed(favourite, predicted, pool.reals[slot], predicted)
            leader = so_far(pool, round_, leader, group, favourite)

        hire = policy.hire
        hire[SLOT], hire[SCORE], hire[PREDICTED] = leader.slot, leader.score, leader.detail
        hire[BEST_PREDICTED], hire[LOWEST_BONUS] = top if pays else leader.score, lowest
        if has_rule and any_lane(~(absolute(total) < inf)):
            note_fault(policy, round_, total)

    return compile_kernel(score_candidates, fingerprint, shape, own, shared, varying, log_odds, from_table)
