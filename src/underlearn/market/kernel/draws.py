"""Random numbers as a pure function of (seed, run, tick, purpose, group, index).

No generator has state, so a run's draws never depend on threads, on other runs or on other mechanisms,
and a group's draws never depend on another group's size.
"""

import math
from enum import IntEnum

from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.elementary import polynomial
from underlearn.market.kernel.simd.lanes import (
    Lanes,
    doubles,
    floor,
    fused,
    long_words,
    reinterpret,
    singles,
    sqrt,
)
from underlearn.market.kernel.simd.philox import philox

GROUP_BITS = 8
INDEX_BITS = 20
SLOT_DIGITS = 2.0**INDEX_BITS
"""A lot times this leaves room for a slot in its low digits."""
OUTPUTS = 4
"""Philox gives four words at once. Candidates' draws spend them on four consecutive rounds."""

# Interpolated at Chebyshev nodes, each to the precision of float32.
# −2·log(1 + t)/t for 1 + t between √½ and √2:
LOG_FIT = (-1.99999988, 1.00000751, -0.66669214, 0.49937814, -0.39826697, 0.34556413, -0.32252496, 0.19790702)
# sin(πt/2)/t and cos(πt/2) as polynomials in t², for t between −1 and 1:
SINE_FIT = (1.57079632, -0.64596376, 0.0796899183, -0.00467414384, 0.000151671704)
COSINE_FIT = (0.999999953, -1.2336982, 0.253650674, -0.0208105152, 0.000858134467)
ROOT_HALF_BITS = 0x3F3504F3
SIGN_AND_EXPONENT = 0xFF800000
PER_EXPONENT = -2 * math.log(2) / 2**23


class Purpose(IntEnum):
    """What a draw is for. Renumbering these would change what every seed gives."""

    FEATURE = 0
    INTERVIEW = 1
    NOISE = 2
    ROW = 3
    ARRIVALS = 4
    SUCCESS = 5
    TIE = 6
    INITIAL_ORDER = 7
    TRUTH = 8
    RULE_DRAW = 9
    RULE_COIN = 10
    OWN_POSTERIOR = 11
    SHARED_POSTERIOR = 12
    OWN_OUTCOME = 13
    SPLIT = 14
    PLACE = 15


@step
def stream(purpose: Purpose, group: Lanes, index: Lanes) -> Lanes:
    """The 32-bit name of one sequence of draws within a run."""
    return (((purpose.value << GROUP_BITS) + group) << INDEX_BITS) + index


@step
def random_words(seed: int, run: Lanes, tick: int, name: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Four independent words. In this order of the counter, streams share most of Philox's first rounds."""
    found: tuple[Lanes, Lanes, Lanes, Lanes] = philox(seed, (tick, run, 0, name))
    return found


@step
def uniform(word: Lanes) -> Lanes:
    """Uniform strictly between 0 and 1."""
    return (doubles(long_words(word)) + 0.5) * 2.0**-32


@step
def factorise(radial: Lanes) -> tuple[Lanes, Lanes]:
    """The word as a uniform u = m·2ᵉ, with m between √½ and √2. Gives 2²³·e and m − 1."""
    bits = reinterpret(singles(radial >> 1) * 2.0**-31 + 2.0**-32)
    exponent = (bits - ROOT_HALF_BITS) & SIGN_AND_EXPONENT
    return singles(exponent), reinterpret(bits - exponent) - 1.0


@step
def radius_of(exponent: Lanes, excess: Lanes) -> Lanes:
    """√(−2·log u), from `factorise`."""
    return sqrt(fused(exponent, singles(PER_EXPONENT), excess * polynomial(LOG_FIT, excess)))


@step
def on_circle(radius: Lanes, radial: Lanes, angular: Lanes) -> tuple[Lanes, Lanes]:
    """Read as signed, `angular` picks an angle on half a circle. The spare bit of `radial` picks the half."""
    turn = singles(angular) * 2.0**-31
    square = turn * turn
    mirrored = reinterpret(reinterpret(radius) ^ (radial << 31))
    return radius * turn * polynomial(SINE_FIT, square), mirrored * polynomial(COSINE_FIT, square)


@step
def normal_pair(radial: Lanes, angular: Lanes) -> tuple[Lanes, Lanes]:
    """Two standard normals in float32 by Box–Muller: √(−2·log u) times the sine and cosine of an angle.

    u is at least 2⁻³², so the tails reach 6.66 standard deviations.
    """
    exponent, excess = factorise(radial)
    return on_circle(radius_of(exponent, excess), radial, angular)


@step
def one_of(seed: int, run: Lanes, name: int, choices: Lanes) -> Lanes:
    """A whole number below `choices`, fixed for the run."""
    return floor(uniform(random_words(seed, run, 0, name)[0]) * choices)
