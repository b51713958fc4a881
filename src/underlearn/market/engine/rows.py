"""A scenario's rows of applicants, laid out for the kernel."""

import numpy as np
from numpy.typing import NDArray

from underlearn.market.scenario import Scenario
from underlearn.market.spec.data import MarketData

SPARE = 4
"""The kernel reads four numbers at a time, and may read this far past the last row."""
STRIDES = 256
LARGEST_STRIDE = 2**20
"""Strides times rows stay exact in double precision."""


class Rows:
    """All groups' rows in one table: the features, and then any real outcome.

    For a holdout, each group's rows are shuffled once, and a run takes them in its own stride.
    """

    def __init__(self, scenario: Scenario) -> None:
        data, d = scenario.data or MarketData(), scenario.feature_count
        self.first_row = np.cumsum([0, *(len(data.applicants.get(name, ())) for name in scenario.groups)])
        count, width = self.first_row[-1], d + scenario.has_real_outcomes
        self.rows = np.zeros(count * width + SPARE)[:-SPARE].reshape(count, width)
        self.strides = np.ones((STRIDES, len(scenario.groups)))
        for group, name in enumerate(scenario.groups if count else ()):
            own, places = self.rows[self.first_row[group] : self.first_row[group + 1]], slice(None)
            if data.outcomes and data.holdout:
                rng = np.random.default_rng([scenario.seed, group])
                places, self.strides[:, group] = rng.permutation(len(own)), _strides(rng, len(own))  # type: ignore[assignment]
            own[places, :d] = data.applicants[name]
            if data.outcomes:
                own[places, d] = data.outcomes[name]


def _strides(rng: np.random.Generator, rows: int) -> NDArray[np.int64]:
    """Steps that visit every row once before they come round."""
    steps = rng.integers(1, LARGEST_STRIDE, 16 * STRIDES)
    return np.resize(steps[np.gcd(steps, rows) == 1], STRIDES)
