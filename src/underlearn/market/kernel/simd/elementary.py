"""Logarithm and exponential for lanes, in float64. A call to the C library would take one lane at a time."""

import math

from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import Lanes, doubles, floor, long_words, reinterpret

LOG_TWO = math.log(2)
MANTISSA_BITS = 52
MANTISSA = 2**MANTISSA_BITS - 1
ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
ONE_BITS = 0x3FF0000000000000
ATANH_SERIES = tuple(2 / odd for odd in range(1, 19, 2))
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13))


@step
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """c₀ + c₁x + c₂x² + …, as a polynomial in x² whose terms can be worked out side by side."""
    count, square = len(coefficients), x * x
    top = x * coefficients[-1] + coefficients[-2]
    if count % 2:
        top = square * coefficients[-1] + (x * coefficients[-2] + coefficients[-3])
    for power in range(count - 4 - count % 2, -1, -2):
        top = top * square + (x * coefficients[power + 1] + coefficients[power])
    return top


@step
def split(x: Lanes) -> tuple[Lanes, Lanes]:
    """The m between √½ and √2, and the whole e, for which x = m·2ᵉ. Needs x > 0."""
    bits = reinterpret(x) + (ONE_BITS - ROOT_HALF_BITS)
    return reinterpret((bits & MANTISSA) + ROOT_HALF_BITS), doubles(bits >> MANTISSA_BITS) - 1023.0


@step
def log(x: Lanes) -> Lanes:
    """log(m·2ᵉ) = e·log 2 + 2·atanh((m − 1)/(m + 1))."""
    mantissa, exponent = split(x)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * LOG_TWO + ratio * polynomial(ATANH_SERIES, ratio * ratio)


@step
def logistic(x: Lanes) -> Lanes:
    """1/(1 + e⁻ˣ), with e⁻ˣ = 2ⁿ·eʳ and r small."""
    power = max(min(0.0 - x, 700.0), -700.0)
    twos = floor(power * (1 / LOG_TWO) + 0.5)
    scale = reinterpret(long_words(twos + 1023.0) << MANTISSA_BITS)
    return 1.0 / (1.0 + scale * polynomial(EXP_SERIES, power - twos * LOG_TWO))
