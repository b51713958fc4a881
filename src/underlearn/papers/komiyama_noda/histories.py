"""Traced runs, set against the paper's definitions. The engine's bonuses play no part in those."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.market.decisions import Trace

Array = NDArray[Any]
TIE = 1e-7
"""Scores this close count as equal."""


class History:
    """One mechanism's part of a trace. Arrays are by round, and then by candidate or group."""

    def __init__(self, trace: Trace, mechanism: str) -> None:
        self.scenario = scenario = trace.scenario
        self.rule = scenario.mechanisms[mechanism]
        self.ridge = np.max(scenario.learning_of(self.rule).ridge)
        self._trace, self._place = trace, list(scenario.mechanisms).index(mechanism)
        self.hired = self._column(trace.rounds, "hired")
        rounds, (groups, d) = len(self.hired), scenario.population.coefficients.shape
        self.group = np.arange(groups).repeat(scenario.population.candidates.astype(int))
        self.features = np.stack([self.by_candidate(f"x{j + 1}") for j in range(d)], axis=-1)
        self.estimates = self._column(trace.beliefs, "estimate").reshape(rounds, groups, d)
        """θ̂ after each round."""
        hires = self.features[np.arange(rounds), self.hired]
        added = np.zeros((rounds, groups, d, d))
        added[np.arange(rounds), self.group[self.hired]] = hires[:, :, None] * hires[:, None, :]
        self.grams = self.ridge * np.eye(d) + added.cumsum(axis=0)
        """V after each round."""

    def _column(self, table: pd.DataFrame, name: str) -> Array:
        return np.split(table[name].to_numpy(), len(self.scenario.mechanisms))[self._place]

    def by_candidate(self, name: str) -> Array:
        return self._column(self._trace.candidates, name).reshape(len(self.hired), -1)

    def paid(self, bill: str) -> Array:
        """What each round added to a bill."""
        return np.diff(self._column(self._trace.rounds, bill), prepend=0)

    @cached_property
    def _level(self) -> Array:
        log_det = np.linalg.slogdet(self.grams / self.ridge).logabsdet
        return np.asarray(log_det / 2 - math.log(getattr(self.rule, "delta", 0.1)))

    def radii(self, radius: str) -> Array:
        """β after each round, by group."""
        multiple = {"theorem": self.scenario.feature_count, "abbasi-yadkori": 2}[radius]
        bias = math.sqrt(self.ridge) * np.linalg.norm(self.scenario.population.coefficients, axis=1).max()
        return np.asarray(self.scenario.market.noise_sd * np.sqrt(multiple * self._level) + bias)

    def covered(self, radius: str) -> Array:
        """By group, whether ‖θ̂ − θ‖ in the norm of V stayed within β in every round."""
        errors = self.estimates - self.scenario.population.coefficients
        distances = np.sqrt(np.einsum("ngi,ngij,ngj->ng", errors, self.grams, errors))
        return np.asarray((distances <= self.radii(radius)).all(axis=0))


@dataclass(frozen=True, eq=False)
class Choices:
    """The rounds after the initial hires: what the paper's rule asks, and what the engine paid and did."""

    group: Array
    predicted: Array
    optimism: Array
    """The UCB index of Definition 3, less the prediction."""
    uncertain: Array
    """Whether the rule counts that optimism: always for UCB, and by equation (6) for the hybrid rule."""
    bonus: Array
    hired: Array
    index_paid: Array
    saving_paid: Array

    @classmethod
    def of(cls, history: History) -> "Choices":
        first, group = history.scenario.initial_rounds, history.group
        # A round is decided on the beliefs that the round before it left.
        before, x = slice(first - 1, -1), history.features[first:]
        estimates, inverses = history.estimates[before], np.linalg.inv(history.grams[before])
        widths = np.sqrt(((x[:, None] @ inverses) * x[:, None]).sum(axis=-1)[:, group, np.arange(len(group))])
        optimism = history.radii("theorem")[before, group] * widths
        covariances = history.scenario.population.covariances
        spreads = np.sqrt(np.einsum("ngi,gij,ngj->ng", estimates, covariances, estimates))
        return cls(
            group=np.broadcast_to(group, optimism.shape),
            predicted=(x * estimates[:, group]).sum(axis=-1),
            optimism=optimism,
            uncertain=optimism > getattr(history.rule, "threshold", 0.0) * spreads[:, group],
            bonus=history.by_candidate("bonus")[first:],
            hired=history.hired[first:],
            index_paid=history.paid("index_subsidy")[first:],
            saving_paid=history.paid("cost_saving_subsidy")[first:],
        )

    @classmethod
    def joined(cls, runs: list["Choices"]) -> "Choices":
        return cls(*(np.concatenate([getattr(run, field.name) for run in runs]) for field in fields(cls)))

    @cached_property
    def winner(self) -> Array:
        """The candidate whom the decision rule selects."""
        return np.asarray((self.predicted + self.optimism * self.uncertain).argmax(axis=1))

    def only_to(self, candidate: Array, amount: Array) -> Array:
        """The subsidies that pay one candidate in each round."""
        return np.asarray((np.arange(self.predicted.shape[1]) == candidate[:, None]) * amount[:, None])

    def disobeyed(self, subsidies: Array) -> Array:
        """By round, whether a firm offered these subsidies would prefer someone else to the rule's winner."""
        payoffs = self.predicted + subsidies
        return np.asarray(payoffs.max(axis=1) > payoffs[np.arange(len(payoffs)), self.winner] + TIE)

    def cheaper_index_policies(self) -> list[Array]:
        """Subsidies that undercut the engine's, and still depend only on a candidate and their group."""
        paid = self.index_paid[self.index_paid > 0]
        typical = np.median(paid) if len(paid) else 0.0
        bonus = self.bonus
        return [
            0.9 * bonus,
            np.minimum(bonus, typical),
            np.maximum(bonus - typical, 0),
            bonus * (self.group > 0),
        ]

    def definition_10(self) -> Array:
        """The hybrid cost-saving subsidy as printed: that of UCB, kept only for an uncertain candidate."""
        favourite = (self.predicted + self.optimism).argmax(axis=1)
        shortfall = self.predicted.max(axis=1) - self.predicted[np.arange(len(favourite)), favourite]
        return np.asarray(self.only_to(favourite, shortfall) * self.uncertain)
