"""One mechanism at two horizons, each under the premises that the theorems state for that horizon."""

import math
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from underlearn.market.estimates import Estimate
from underlearn.papers import evidence
from underlearn.papers.komiyama_noda.experiments import premises
from underlearn.papers.lab import Changes, Lab, Outcome

HORIZONS = (10_000, 100_000)
RUNS = 128
"""Enough for slopes to about ±0.02, where no rare lock-out drives them."""

ByHorizon = Callable[[int], Changes]


class Growth:
    """Runs with the same number have the same draws, so the two horizons are compared in pairs.

    `beside` are mechanisms that other claims need in this market. Simulated together, they share the draws.
    """

    def __init__(
        self,
        lab: Lab,
        variant: str,
        mechanism: str,
        changes: ByHorizon = lambda rounds: {},
        beside: Sequence[str] = (),
        horizons: tuple[int, int] = HORIZONS,
        curves: bool = False,
    ) -> None:
        together = dict.fromkeys([*beside, mechanism])
        early, late = (
            lab.run(variant, {"runs": RUNS, "rounds": rounds, **changes(rounds)}, together, curves)
            for rounds in horizons
        )
        self.early, self.late, self.stretch = early[mechanism], late[mechanism], horizons[1] / horizons[0]
        self.premises = f"{premises(late.scenario, mechanism)}; slopes from N = {horizons[0]:,}"

    def slope(self, measure: str, group: str | None = None) -> Estimate:
        return self.slope_of(lambda outcome: outcome.values(measure, group))

    def slope_of(self, values: Callable[[Outcome], evidence.Runs]) -> Estimate:
        return evidence.slope(values(self.late), values(self.early), self.stretch)


def estimation_errors(outcome: Outcome) -> evidence.Runs:
    """‖θ̂ − θ‖ for the majority, whose error no lock-out can explain."""
    beliefs, truth = outcome.result.beliefs(), outcome.result.scenario.population.coefficients[0]
    rows = beliefs[(beliefs["mechanism"] == outcome.mechanism) & (beliefs["group"] == "majority")]
    return np.asarray(np.linalg.norm(rows["estimate"].to_numpy().reshape(-1, len(truth)) - truth, axis=1))


def smallest_majority(rounds: int, interviews: bool) -> int:
    """Theorem 3 assumes K₁ > log₂ N, and Theorem 10 that K₁ − log₂(K₁ + 1) > log₂ N."""
    return next(size for size in count(1) if size - interviews * math.log2(size + 1) > math.log2(rounds))
