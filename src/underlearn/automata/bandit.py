"""A problem as arrays, with payoffs scaled to [0, 1] so that no tolerance depends on their unit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from underlearn.automata.kernel.blocks import BLOCK_LANES, Blocks, new_blocks
from underlearn.automata.probabilities import Floats, Indices, sum_by
from underlearn.automata.problem import Problem

# Arms whose means are this close, as a share of the payoffs' range, are tied.
TIED_MEANS = 1e-12

Scaled = TypeVar("Scaled", float, Floats)


@dataclass(frozen=True, eq=False)
class Bandit:
    """`prior` by world, `chances` by [world, arm, payoff] and `means` by [world, arm].

    A mean of r stands for a pay of `origin + unit * r`. If `signalled`, what this package calls payoffs are
    only signals, and the means do not follow from their chances.
    """

    prior: Floats
    chances: Floats
    means: Floats
    discount: float
    origin: float
    unit: float
    signalled: bool

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Every world of `problem`, in order."""
        Problem.expect(problem)
        (prior, chances), (lowest, highest) = problem.tabulate(), problem.pay_range
        unit = highest - lowest or 1.0
        if problem.signals:
            means = (problem.tabulate_mean_pay() - lowest) / unit
        else:
            means = chances @ ((np.array(problem.payoffs) - lowest) / unit)
        return cls(prior, chances, means, problem.discount, lowest, unit, bool(problem.signals))

    def in_payoffs(self, value: Scaled) -> Scaled:
        """A value on the scale of the user's payoffs."""
        return self.origin + self.unit * value

    @property
    def arm_count(self) -> int:
        return int(self.chances.shape[1])

    @property
    def payoff_count(self) -> int:
        return int(self.chances.shape[2])

    @cached_property
    def types(self) -> Floats:
        """By [world, arm], the numbers that say how the arm behaves."""
        return np.dstack([self.chances, self.means]) if self.signalled else self.chances

    @cached_property
    def possible(self) -> NDArray[np.bool_]:
        """By [arm, payoff], whether the arm ever gives the payoff."""
        return np.tensordot(self.prior, self.chances, 1) > 0

    def restricted(self, arms: Sequence[int]) -> Self:
        """The bandit with only these arms. Equal worlds are merged and impossible ones dropped."""
        worlds = np.flatnonzero(self.prior > 0)
        first, kind = distinct_rows(self.types[worlds][:, list(arms)])
        kept = worlds[first, None], np.array(arms)
        prior = sum_by(kind, self.prior[worlds])
        return replace(self, prior=prior, chances=self.chances[kept], means=self.means[kept])

    def distinct(self) -> Self:
        """The same bandit with no equal or impossible worlds."""
        return self.restricted(range(self.arm_count))

    def blocks(self, most_lanes: int = BLOCK_LANES) -> Blocks:
        """The worlds in equal blocks of about `most_lanes` at most."""
        return new_blocks(self.prior, self.chances, self.means, self.discount, most_lanes)

    @cached_property
    def twins(self) -> Indices:
        """For each arm, the first arm that it is interchangeable with, which may be itself."""
        worlds, arms, numbers = self.types.shape
        kinds = distinct_rows(self.types.reshape(-1, numbers))[1].reshape(worlds, arms).astype(np.float64)
        average = np.tensordot(self.prior, self.types, 1)

        def swaps(arm: int, other: int) -> bool:
            if np.abs(average[arm] - average[other]).max() > 1e-12:
                return False
            swapped = kinds.copy()
            swapped[:, [arm, other]] = kinds[:, [other, arm]]
            world = distinct_rows(np.concatenate([kinds, swapped]))[1]
            return bool(np.abs(sum_by(world, np.append(self.prior, -self.prior))).sum() < 1e-13)

        twins = np.arange(arms)
        for arm in range(arms):
            twins[arm] = next((other for other in np.unique(twins[:arm]) if swaps(arm, other)), arm)
        return twins


def distinct_rows(table: Floats) -> tuple[Indices, Indices]:
    """The first row of each kind, and the kind of each row. Rows equal to 14 places are of one kind."""
    rows = np.ascontiguousarray(table.reshape(len(table), -1).round(14) + 0.0)
    keys = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return first, kind
