"""The draws behind outcomes and lotteries, worked out in plain Python, for the oracle."""

import math

FEATURE, NOISE, ARRIVALS, SUCCESS, RULE_DRAW, RULE_COIN, OWN_OUTCOME = 0, 2, 4, 5, 9, 10, 13


def philox(seed, run, tick, purpose, group=0, index=0):
    """Philox4x32-10 of the counter that `docs/architecture.md` describes."""
    counter, key = [tick, run, 0, purpose << 28 | group << 20 | index], [seed % 2**32, seed >> 32]
    for _ in range(10):
        (high, low), (other_high, other_low) = (
            divmod(product, 2**32) for product in (counter[0] * 0xD2511F53, counter[2] * 0xCD9E8D57)
        )
        counter = [other_high ^ counter[1] ^ key[0], other_low, high ^ counter[3] ^ key[1], low]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return counter


def normals(radial, angular):
    radius = math.sqrt(-2 * math.log((radial // 2 + 0.5) / 2**31))
    angle = math.pi / 2 * ((angular + 2**31) % 2**32 - 2**31) / 2**31
    return radius * math.sin(angle), radius * math.cos(angle) * (-1) ** (radial % 2)


def uniform(word):
    return (word + 0.5) / 2**32


def round_normal(seed, run, round_, *name):
    tick, phase = divmod(round_ - 1, 4)
    a, b, c, d = philox(seed, run, tick, *name)
    return (*normals(a, b), *normals(c, d))[phase]


def round_uniform(seed, run, round_, *name):
    tick, phase = divmod(round_ - 1, 4)
    return uniform(philox(seed, run, tick, *name)[phase])


def shared_luck(*when):
    """The standard normal and the uniform that whoever is a round's one hire meets."""
    return round_normal(*when, NOISE), round_uniform(*when, SUCCESS)


def own_luck(seed, run, round_, group, index):
    """The same for one candidate in a cohort."""
    a, b, c, _ = philox(seed, run, round_, OWN_OUTCOME, group, index)
    return normals(a, b)[0], uniform(c)


def publication(seed, run, round_, group, index):
    return uniform(philox(seed, run, round_, OWN_OUTCOME, group, index)[3])


def rule_draw(seed, run, round_, group, index):
    return uniform(philox(seed, run, round_, RULE_DRAW, group, index)[0])


def rule_coin(seed, run, round_):
    return uniform(philox(seed, run, round_, RULE_COIN)[0])
