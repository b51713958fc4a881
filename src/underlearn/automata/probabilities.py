"""Probability distributions as users type them."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from underlearn.base.errors import InputError
from underlearn.base.models import Number

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

# Thirds typed to six places pass. What passes is then scaled to sum to 1.
SUM_TOLERANCE = 1e-5


def check_probability(value: float) -> float:
    """`value`, if it lies in [0, 1] up to rounding."""
    if not -1e-12 <= value <= 1 + 1e-12:
        raise InputError(f"{value:g} is not a probability", "Use a number from 0 to 1.")
    return min(max(value, 0.0), 1.0)


def check_sum(values: Sequence[float], place: str = "", what: str = "probabilities") -> Sequence[float]:
    """`values`, if they sum to 1."""
    total = math.fsum(values)
    if abs(total - 1) > SUM_TOLERANCE:
        remedy = "Make them sum to 1, with at least six decimal places for a fraction such as 1/3."
        raise InputError(f"the {what} sum to {total:.10g}, not 1", remedy, place)
    return values


Probability = Annotated[Number, AfterValidator(check_probability)]
Distribution = Annotated[tuple[Probability, ...], AfterValidator(check_sum)]


def count_of(given: object) -> int:
    """How many entries a list or an array has, before it is validated. Anything else has none."""
    if isinstance(given, np.ndarray):
        return len(given) if given.ndim else 0
    return len(given) if isinstance(given, list | tuple) else 0


def normalised(weights: Any) -> Floats:
    """`weights` scaled to sum to 1 along the last axis."""
    array = np.asarray(weights, dtype=np.float64)
    scaled: Floats = array / array.sum(axis=-1, keepdims=True)
    return scaled


def sum_by(kind: Indices, weights: Floats) -> Floats:
    """The total weight of each kind, 0, 1, 2 and so on."""
    return np.asarray(np.bincount(kind, weights), np.float64)


def beta_quadrature(a: float, b: float, nodes: int) -> tuple[Floats, Floats]:
    """Success rates and weights that share their first 2·nodes − 1 moments with Beta(a, b).

    This is Gauss–Jacobi quadrature by the Golub–Welsch method. SciPy's routine scales its weights by a
    factor that overflows for a prior such as Beta(2, 5000).
    """
    k = np.arange(1, nodes, dtype=np.float64)
    total = a + b + 2 * k
    # The coefficients of the Beta law's continued fraction give its three-term recurrence.
    odd = np.append(a / (a + b), (a + k) * (a + b + k - 1) / ((total - 1) * total))
    even = np.append(0.0, k * (b + k - 1) / ((total - 2) * (total - 1)))
    rates, vectors = np.linalg.eigh(np.diag(odd + even) + np.diag(np.sqrt(odd[:-1] * even[1:]), -1))
    return np.clip(rates, 0, 1), normalised(vectors[0] ** 2)
