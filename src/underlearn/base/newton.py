"""How far to follow a step of Newton's method, in a regression whose predictions bend."""

from collections.abc import Callable
from typing import Any

from underlearn.base.arrays import Array

NEWTON_STEPS = 100


def safe_pace(
    expected: Callable[[Array], Any], index: Array, move: Array, promised: float, weights: Any = 1.0
) -> float:
    """The share of a step that is sure to improve the fit, under any normal prior.

    A whole step can overshoot for ever where an outcome is rare, or a few rows lie far out. It would change
    each row's `index` by `move`. The fit improves at a rate of at least `promised`, which is
    Σ curvature·move², less what the predictions have moved so far. That only grows along the step, so two
    points bound it.
    """
    start, pace = expected(index), 1.0

    def spent(share: float) -> float:
        return float((weights * move) @ (expected(index + share * move) - start))

    whole, half = spent(1.0), spent(0.5)
    while whole + half > 2 * promised and pace > 1e-9:
        pace, whole, half = pace / 2, half, spent(pace / 4)
    return pace
