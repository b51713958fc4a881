"""The Bayes value of independent arms, from each arm alone, by Whittle's (1980) formula.

Let φ_a(λ) be the value of arm a when the learner may retire on a sure payoff λ. With payoffs in [0, 1], the
value of all the arms together is 1 − ∫₀¹ Π_a φ_a′(λ) dλ.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from underlearn.automata.bandit import Bandit, distinct_rows
from underlearn.automata.beliefs import Graph, Learner, work_back
from underlearn.automata.probabilities import Floats, sum_by

FIRST_GRID = 49
POINTS_PER_ROUND = 256
MAX_ROUNDS = 12


class Curve(NamedTuple):
    """One arm's beliefs, and how many arms are like it."""

    means: Floats  # of each of its types
    graph: Graph
    copies: int

    def at(self, retirement: Floats) -> Floats:
        """φ by [point, low or high]. Where the graph ends, the arm teaches nothing more, or everything."""
        revealed = np.maximum.outer(self.means, retirement)

        def guess(traits: Floats) -> Floats:
            return np.hstack([np.maximum(traits[:, :1], retirement), traits[:, 1:] @ revealed])

        return work_back(self.graph, guess, np.tile(retirement, 2)).reshape(2, -1).T


def are_independent(bandit: Bandit) -> bool:
    """Whether the prior is the product of the arms' own. The worlds must be distinct and possible."""
    product = np.ones(len(bandit.prior))
    for arm in range(bandit.arm_count):
        kind = distinct_rows(bandit.types[:, arm])[1]
        product *= sum_by(kind, bandit.prior)[kind]
    return bool(np.abs(product - bandit.prior).sum() + abs(1 - product.sum()) < 1e-11)


def whittle_bracket(bandit: Bandit, tolerance: float, budget: float) -> tuple[float, float]:
    """Bounds on the Bayes value. The grid of λ is refined where the integral is most in doubt."""
    kinds, copies = np.unique(bandit.twins, return_counts=True)
    curves = [
        _curve(bandit.restricted([arm]), int(count), tolerance, budget / 2 / len(kinds))
        for arm, count in zip(kinds, copies, strict=True)
    ]
    # The slope of an arm that teaches nothing jumps at its mean.
    grid = np.unique(np.append(np.linspace(0, 1, FIRST_GRID), bandit.prior @ bandit.means).round(9))
    values = np.array([curve.at(grid) for curve in curves])
    nodes = sum(len(layer.traits) + 40 for curve in curves for layer in curve.graph.layers)
    for _ in range(int(np.clip(budget / (3 * POINTS_PER_ROUND * nodes), 1, MAX_ROUNDS))):
        least, most = _cell_integrals(grid, np.repeat(values[..., 0], copies, axis=0))
        doubts = most - least
        truncation = float((values[..., 1] - values[..., 0]).max())
        if doubts.sum() < max(tolerance / 2, truncation / 10):
            break
        # Cutting a cell in n divides its doubt by about n².
        need = np.cbrt(np.maximum(doubts, 0) * (np.diff(grid) > 1e-9))
        cuts = (POINTS_PER_ROUND * need**2 / max((need**2).sum(), 1e-300)).astype(np.int64)
        added = [
            np.linspace(grid[cell], grid[cell + 1], cuts[cell] + 2)[1:-1] for cell in np.flatnonzero(cuts)
        ]
        if not added:
            break
        points = np.concatenate(added)
        grid, order = np.unique(np.append(grid, points), return_index=True)
        values = np.concatenate([values, [curve.at(points) for curve in curves]], axis=1)[:, order]
    # φ by [arm, point] if the arm teaches nothing beyond its graph, and if it teaches everything.
    low, high = np.moveaxis(np.repeat(values, copies, axis=0), 2, 0)
    return 1 - float(_cell_integrals(grid, low)[1].sum()), 1 - float(_cell_integrals(grid, high)[0].sum())


def _curve(arm: Bandit, copies: int, tolerance: float, budget: float) -> Curve:
    means = arm.means[:, 0]

    def spread(traits: Floats) -> Floats:
        deviation: Floats = (traits[:, 1:] * np.abs(means - traits[:, :1])).sum(axis=1)
        return deviation

    learner = Learner(arm, np.column_stack([means, np.eye(len(means))]), spread)
    rounds = min(np.log(tolerance) / np.log(arm.discount), 300)
    width = int(np.clip(budget / learner.node_cost() / max(rounds, 1), 16, 20_000))
    return Curve(means, learner.unfold(width, tolerance / 100, budget), copies)


def _cell_integrals(grid: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The least and the most that ∫ Π φ′ can be over each cell, given φ by [arm, point].

    Each φ′ rises, has a known average on the cell, and lies between its averages on the two neighbours. The
    integral is least if each is flat, and most if each makes that whole rise in one step.
    """
    widths = np.diff(grid)
    slopes = np.clip(np.diff(values) / widths, 0, 1)
    padded = np.pad(slopes, ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1)))
    before, after = np.minimum(padded[:, :-2], slopes), np.maximum(padded[:, 2:], slopes)
    step = (after - slopes) / np.maximum(after - before, 1e-300)
    edges = np.pad(np.sort(step, axis=0), ((1, 1), (0, 0)), constant_values=((0, 1), (0, 0)))
    most = sum(
        (end - begin) * np.where(step <= begin, after, before).prod(axis=0) for begin, end in pairwise(edges)
    )
    return widths * slopes.prod(axis=0), widths * most
