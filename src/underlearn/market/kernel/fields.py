"""The costlier fields of a `Candidate`, which are worked out only for rules that read them."""

from math import inf, pi

from underlearn.market.kernel.beliefs import dot, own_column
from underlearn.market.kernel.draws import Purpose, normal_pair, random_words, stream, uniform
from underlearn.market.kernel.rows import features_of
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.elementary import logistic
from underlearn.market.kernel.simd.lanes import (
    Lanes,
    doubles,
    sqrt,
    where,
)
from underlearn.market.kernel.simd.memory import Lanes1
from underlearn.market.kernel.state import Policy, Pool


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
        common = stream(Purpose.SHARED_POSTERIOR, 0, j)
        if own:
            name = common if belief.alike else stream(Purpose.OWN_POSTERIOR, group, j)
            error = posterior_error(pool, round_, name, belief.own_variance[group, j]) * belief.noise_sd
            sample[j] += error
            for i in range(j):
                sample[i] += own_column(belief.own[group], j)[i] * error
        if shared:
            error = posterior_error(pool, round_, common, belief.shared_variance[j]) * belief.noise_sd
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
def in_chances(log_odds: Lanes, width: Lanes) -> tuple[Lanes, Lanes]:
    """A prediction as a chance, and how far one width of log-odds would raise it."""
    chance = logistic(log_odds)
    return chance, logistic(log_odds + width) - chance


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
                value = (logistic(predicted) if log_odds else predicted) + pool.taste[group]
                passes = passes & (value > pool.cutoff)
            passing += where(passes, 1.0, 0.0)
    return hires + min(passing, pool.openings)
