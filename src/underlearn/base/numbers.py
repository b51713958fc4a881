"""Numbers as text, rounded to the digits that carry information."""

import math
from collections.abc import Sequence

UNDEFINED = "n/a"


def _decimals(size: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(abs(float(f"{size:.{digits}g}"))))


def number(value: float | None, digits: int = 3) -> str:
    """About `digits` significant digits, and every digit before the point: 0.0123, 8.20, 12,346."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if value == 0:
        return "0"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(0, _decimals(value, digits))}f}"


def with_error(mean: float | None, se: float | None) -> str:
    """A mean and its standard error, both rounded to the error's second digit: 8.21 ± 0.14."""
    if mean is None or se is None or not (math.isfinite(mean) and 0 < se < math.inf):
        return number(mean)
    if not 1e-6 <= se < 1e10 or abs(mean) >= 1e12:
        return f"{number(mean)} ± {number(se, 2)}"
    decimals = max(0, _decimals(se, 2))
    return f"{mean:z,.{decimals}f} ± {se:,.{decimals}f}"


def to_error(value: float, se: float) -> str:
    """A number rounded to the first digit of its standard error: 8.2 for 8.214 ± 0.14."""
    if not (math.isfinite(value) and 1e-6 <= se < 1e10):
        return number(value)
    return f"{value:z,.{max(0, _decimals(se, 1))}f}"


def percent(share: float | None) -> str:
    """A share as a percentage that reads 0% or 100% only if it is exactly that: 0.05%, 3.1%, 14.2%."""
    if share is None or not math.isfinite(share):
        return UNDEFINED
    distance = 100 * min(abs(share), abs(1 - share))
    decimals = max(1, _decimals(distance, 2 if distance >= 0.1 else 1)) if distance > 1e-9 else 0
    return f"{100 * share:z.{decimals}f}%"


def counted(count: int, noun: str) -> str:
    """A count with its regular noun: 1 run, 2,000 runs."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    """Items as in a sentence: a, b and c."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
