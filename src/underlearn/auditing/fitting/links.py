"""How an index x·θ becomes an expected score: as it is, as log-odds, or as a logarithm."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underlearn.base.arrays import Array
from underlearn.base.newton import NEWTON_STEPS, safe_pace

LOGISTIC_NOISE = 2.0
"""A 0/1 outcome at even odds tells as much of its log-odds as a Gaussian one with this sd."""
WIDEST_LOG = 12.0
"""A prediction never strays further than this from the typical outcome, on the log scale."""


@dataclass(frozen=True)
class Link:
    """A larger index is always better. With "log", an outcome's variance is taken to grow with its mean."""

    name: Literal["straight", "logit", "log"] = "straight"
    typical: float = 1.0
    """With "log", the score at an index of 0. It is negative where lower outcomes are better."""
    ceiling: float = WIDEST_LOG
    """With "log", the log of the largest multiple of `typical` that is ever expected."""

    def expected(self, index: Any) -> Any:
        if self.name == "log":
            return self.typical * np.exp(np.clip(np.sign(self.typical) * index, -WIDEST_LOG, self.ceiling))
        return special.expit(index) if self.name == "logit" else index

    def index(self, expected: float) -> float:
        if self.name == "log":
            ratio = max(expected / self.typical, np.exp(-2 * WIDEST_LOG))
            return float(np.sign(self.typical) * np.log(ratio))
        return float(special.logit(expected)) if self.name == "logit" else expected

    def slope(self, index: Any) -> Any:
        """Of `expected`."""
        expected = self.expected(index)
        if self.name == "log":
            return np.abs(expected)
        return expected * (1 - expected) if self.name == "logit" else np.ones_like(index)

    def linearised(self, index: Array, scores: Array) -> tuple[Array, Array]:
        """The responses and weights of the regression that matches the likelihood near these indexes."""
        curvature = self._curvature(index)
        return index + (scores - self.expected(index)) / curvature, curvature / self._unit

    def pace(self, index: Array, move: Array, weights: Array) -> float:
        """The share of a Newton step to take, which would change each row's index by `move`."""
        return safe_pace(self.expected, index, move, weights @ (self._curvature(index) * move**2), weights)

    @property
    def _unit(self) -> float:
        return {"straight": 1.0, "logit": LOGISTIC_NOISE**-2, "log": abs(self.typical)}[self.name]

    def _curvature(self, index: Array) -> Any:
        return np.maximum(self.slope(index), 4e-4 * self._unit)


STRAIGHT, LOGIT = Link(), Link("logit")


def ridge_fit(points: NDArray[Any], scores: Array, weights: Array, link: Link, ridge: float = 1.0) -> Array:
    """The coefficients of one regression for all rows, of which the first is a free intercept."""
    penalty = np.diag([1e-9, *[ridge] * (points.shape[1] - 1)])
    coefficients = np.eye(points.shape[1])[0] * link.index(float(np.average(scores, weights=weights)))
    for _ in range(1 if link == STRAIGHT else NEWTON_STEPS):
        responses, own = link.linearised(index := points @ coefficients, scores)
        weighted = points.T * (own * weights)
        step = np.linalg.solve(weighted @ points + penalty, weighted @ responses) - coefficients
        coefficients += step * link.pace(index, points @ step, weights)
        if np.linalg.norm(step) < 1e-3:
            break
    return np.asarray(coefficients)
