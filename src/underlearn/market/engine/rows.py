"""A scenario's rows of applicants, laid out for the kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.market.engine.dynamics import evolves
from underlearn.market.kernel.simd.memory import aligned_array
from underlearn.market.scenario import Scenario
from underlearn.market.spec.data import MarketData

STRIDES = 256
LARGEST_STRIDE = 2**20
"""Strides times rows stay exact in double precision."""


class Rows:
    """All groups' rows in one table.

    For a holdout, each group's rows are shuffled once, and a run takes them in its own stride.
    """

    def __init__(self, scenario: Scenario) -> None:
        data, d = scenario.data or MarketData(), scenario.feature_count
        self.first_row = np.cumsum([0, *(len(data.applicants.get(name, ())) for name in scenario.groups)])
        # The kernel reads four numbers at a time, and no such load should straddle two cache lines.
        count, width = self.first_row[-1], -(-d // 4) * 4
        self.rows = aligned_array(count, width)
        has_worth = scenario.in_cohorts and not data.truths and not evolves(scenario)
        self.worth = np.zeros(count * has_worth)
        """Each row's real outcome, or x·θ where cohorts can save time by looking that up."""
        self.strides = np.ones((STRIDES, len(scenario.groups)))
        for group, name in enumerate(scenario.groups if count else ()):
            rows, start = data.applicants[name], self.first_row[group]
            places: Any = slice(start, start + len(rows))
            if scenario.has_holdout:
                rng = np.random.default_rng([scenario.seed, group])
                places, self.strides[:, group] = start + rng.permutation(len(rows)), _strides(rng, len(rows))
            self.rows[places, :d] = rows
            if has_worth:
                truth = scenario.population.coefficients[group]
                self.worth[places] = data.outcomes[name] if data.outcomes else np.einsum("ij,j", rows, truth)


def _strides(rng: np.random.Generator, rows: int) -> NDArray[np.int64]:
    """Steps that visit every row once before they come round."""
    steps = rng.integers(1, LARGEST_STRIDE, 16 * STRIDES)
    return np.resize(steps[np.gcd(steps, rows) == 1], STRIDES)
