"""Logarithm and exponential for lanes, in float64. A call to the C library would take one lane at a time."""

import math

from underlearn.market.kernel.compiler import step
from underlearn.market.kernel.lanes import Lanes, doubles, floor, long_words, reinterpret

LOG_TWO = math.log(2)
MANTISSA_BITS = 52
ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
ONE_BITS = 0x3FF0000000000000
ATANH_SERIES = tuple(2 / odd for odd in range(1, 19, 2))
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13))


@step
def polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """c₀ + c₁x + c₂x² + …, by Horner's rule."""
    last = len(coefficients) - 1
    total = x * coefficients[last] + coefficients[last - 1]
    for power in range(last - 2, -1, -1):
        total = total * x + coefficients[power]
    return total


@step
def log(x: Lanes) -> Lanes:
    """With x = m·2ᵉ and m between √½ and √2, log x = e·log 2 + 2·atanh((m − 1)/(m + 1)). Needs x > 0."""
    bits = reinterpret(x) + (ONE_BITS - ROOT_HALF_BITS)
    exponent = doubles(bits >> MANTISSA_BITS) - 1023.0
    mantissa = reinterpret((bits & (2**MANTISSA_BITS - 1)) + ROOT_HALF_BITS)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * LOG_TWO + ratio * polynomial(ATANH_SERIES, ratio * ratio)


@step
def logistic(x: Lanes) -> Lanes:
    """1/(1 + e⁻ˣ), with e⁻ˣ = 2ⁿ·eʳ and r small."""
    power = max(min(0.0 - x, 700.0), -700.0)
    twos = floor(power * (1 / LOG_TWO) + 0.5)
    scale = reinterpret(long_words(twos + 1023.0) << MANTISSA_BITS)
    return 1.0 / (1.0 + scale * polynomial(EXP_SERIES, power - twos * LOG_TWO))
