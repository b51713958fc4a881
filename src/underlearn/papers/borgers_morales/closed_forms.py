"""The paper's example, solved by hand: two independent arms that each pay 0, x or 1 for ever.

Values are expected discounted payoffs times 1 − δ. Every function takes numbers or arrays.
"""

from typing import Any

import numpy as np


def threshold(x: Any) -> Any:
    """The δ above which a learner with perfect memory tries the other arm after payoff x: equation (3)."""
    return 2 - 1 / x


def bayes_value(x: Any, discount: Any) -> Any:
    """U = U₀ + δ·max(0, 1 − 2x + δx)/9."""
    return two_state_value(x, discount, 0) + discount * np.maximum(0, 1 - 2 * x + discount * x) / 9


def two_state_value(x: Any, discount: Any, p: Any) -> Any:
    """J(p) = U₀ + (W(p) − 2x)/9, with W from equation (12) and U₀ = (1 + x)(3 + δ)/9."""
    leaving, stopping = discount * p, 1 - discount
    w = x / (1 + leaving) + (stopping * x + leaving) / (stopping + leaving)
    return ((1 + x) * (3 + discount) + w - 2 * x) / 9


def best_p(x: Any, discount: Any) -> Any:
    """The best chance of leaving the first arm after payoff x. Equation (19) gives it only where k < 1."""
    k = np.sqrt((1 - discount) * (1 - x) / x)
    surely = k * (1 + discount) >= 1
    interior = (k - 1 + discount) / np.where(surely, 1, discount * (1 - k))
    return np.where(discount <= threshold(x), 0.0, np.where(surely, 1.0, interior))


def sure_boundary(discount: Any) -> Any:
    """The x up to which the best p is 1, from k(1 + δ) = 1. It peaks at 32/59, where δ = 1/3."""
    odds = (1 - discount) * (1 + discount) ** 2
    return odds / (1 + odds)


def best_value(x: Any, discount: Any) -> Any:
    """The value of the best two-state automaton."""
    return two_state_value(x, discount, best_p(x, discount))


def loss(x: Any, discount: Any) -> Any:
    """What the best two-state automaton gives up against perfect memory."""
    return np.maximum(0, bayes_value(x, discount) - best_value(x, discount))
