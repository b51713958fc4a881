"""The posterior distribution of the true coefficients, given the records.

Each group's coefficients are shared ones plus a deviation, θ_g = θ + δ_g, with Gaussian priors in units of
the noise. Three scales are unknown: of the shared slopes, and of deviations in level and in slopes.
Each has a wide prior on a grid, so the posterior is an exact mixture of Gaussians, and the data say how alike
the groups are. Under a logit or log link, the likelihood is taken to be quadratic near the fit.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underlearn.auditing.fitting.links import LOGISTIC_NOISE, LOGIT, STRAIGHT, Link
from underlearn.auditing.fitting.records import Records
from underlearn.auditing.fitting.whitening import chunks
from underlearn.base.arrays import Array
from underlearn.base.newton import NEWTON_STEPS

GRID_CELLS = 2**19
"""The grid of scales is worked on in parts whose matrices hold about this many numbers."""
SHARED_LEVEL_SD = 3.0
NO_GAPS = {1e-3: 0.0}
"""The prior of a blind fit's deviations, which are too small to matter."""


def _prior(typical: float, spread: float, lowest: int, highest: int) -> dict[float, float]:
    """Log weights for `typical` times powers of two. Tails are heavy, so that clear evidence always wins."""
    return {
        typical * 2.0**step: -3 * np.log1p((step / spread) ** 2 / 5) for step in range(lowest, highest + 1)
    }


SHARED_SLOPES = _prior(1.0, 1.3, -4, 8)
LEVEL_GAPS = _prior(0.3, 1.2, -3, 6)
SLOPE_GAPS = _prior(0.25, 1.2, -3, 6)
"""Slopes are sized by their total over the features: the sd of what they add to a score."""


class Scales(NamedTuple):
    """Prior standard deviations, in units of the noise."""

    shared_slopes: float
    level_gap: float
    slope_gap: float

    def shared_sd(self, width: int) -> Array:
        return _by_coefficient(SHARED_LEVEL_SD * np.maximum(1.0, self.level_gap), self.shared_slopes, width)

    def deviation_sd(self, width: int) -> Array:
        return _by_coefficient(self.level_gap, self.slope_gap, width)


def _by_coefficient(level: Any, slopes: Any, width: int) -> Array:
    """Along a new last axis."""
    each_slope = np.expand_dims(slopes, -1) / max(width - 1, 1) ** 0.5
    return np.where(np.arange(width) == 0, np.expand_dims(level, -1), each_slope)


def moments(points: NDArray[Any], values: Array, weights: Array | None = None) -> Array:
    """[X y]ᵀ·W·[X y], which is all that a regression needs of its rows."""
    total = np.zeros((points.shape[1] + 1,) * 2)
    for rows in chunks(len(values)):
        block = np.column_stack([points[rows], values[rows]])
        if weights is not None:
            block *= np.sqrt(weights[rows, None])
        total += block.T @ block
    return total


class _Deviations:
    """The regression with each group's deviation integrated out, for each row of `sd`."""

    def __init__(self, sums: Array, sd: Array) -> None:
        self.gram, self.cross = sums[:, :-1, :-1], sums[:, :-1, -1]
        self.root = _covariance_root(self.gram, sd[..., None, :])
        self.covariance = self.root.mT @ self.root
        alone = np.vecdot(self.covariance, self.cross[:, None])
        self.shared_gram = (self.covariance @ self.gram).sum(axis=-3) / sd[..., None] ** 2
        self.shared_cross = alone.sum(axis=-2) / sd**2
        self.misfit = sums[:, -1, -1].sum() - np.vecdot(alone, self.cross).sum(axis=-1)
        self.log_volume = np.log(np.linalg.diagonal(self.root) / sd[..., None, :]).sum(axis=(-2, -1))


def _covariance_root(gram: Array, prior_sd: Array) -> Array:
    """R, such that the posterior covariance is RᵀR."""
    return np.linalg.inv(np.linalg.cholesky(gram + np.eye(gram.shape[-1]) / prior_sd[..., None] ** 2))


class _Component:
    """The Gaussian posterior for one value of the scales, or for each row of `sd`."""

    def __init__(self, deviations: _Deviations, sd: Array) -> None:
        self.deviations = deviations
        self.root = _covariance_root(deviations.shared_gram, sd)
        explained = np.vecdot(self.root, deviations.shared_cross[..., None, :])
        self.shared = np.vecdot(self.root.mT, explained[..., None, :])
        self.misfit = deviations.misfit - np.vecdot(explained, explained)
        self.log_volume = deviations.log_volume + np.log(np.linalg.diagonal(self.root) / sd).sum(axis=-1)

    def coefficients(self, shared: Array) -> Array:
        """Each group's expected coefficients, for each row of shared ones: groups × rows × coefficients."""
        part = self.deviations
        return np.asarray(shared + (part.cross[:, None] - shared @ part.gram) @ part.covariance)

    def draw(self, noise: Array, random: np.random.Generator) -> Array:
        """A draw for each value of the noise's sd."""
        shape = (len(noise), len(self.shared))
        shared = self.shared + noise[:, None] * random.standard_normal(shape) @ self.root
        own = random.standard_normal((len(self.deviations.root), *shape)) @ self.deviations.root
        return self.coefficients(shared) + noise[:, None] * own


@dataclass(frozen=True, eq=False)
class Posterior:
    """Coefficients give an index, which the link turns into an expected score."""

    sums: Array
    """By group, the `moments` of the features and of the index less the prior's."""
    prior_mean: Array
    degrees: float | None
    """The degrees of freedom for the noise, or None where it is known."""
    link: Link = STRAIGHT
    blind: bool = False
    """Whether all groups have the same coefficients."""

    @classmethod
    def fit(
        cls, records: Records, link: Link = STRAIGHT, blind: bool = False, line: Array | None = None
    ) -> Self:
        """`line` is the prior's mean, which by default predicts the average score for everyone."""
        prior = np.eye(records.width)[0] * link.index(records.mean_score) if line is None else line
        degrees = None if link == LOGIT else max(1.0, sum(map(np.sum, records.weights)) - 1)
        scores = np.concatenate(records.scores)
        coefficients, weights = np.tile(prior, (len(records.groups), 1)), np.concatenate(records.weights)
        index = start = _indexes_by_group(records, coefficients)
        for _ in range(NEWTON_STEPS):
            responses, own = link.linearised(index, scores)
            parts = zip(records.points, *map(records.split, (responses - start, own * weights)), strict=True)
            sums = [moments(*part) for part in parts]
            fitted = cls(np.array(sums), prior, degrees, link, blind)
            if link == STRAIGHT or np.linalg.norm(step := fitted.mean - coefficients, axis=1).max() < 1e-3:
                break
            pace = link.pace(index, move := _indexes_by_group(records, step), weights)
            coefficients, index = coefficients + pace * step, index + pace * move
        return fitted

    @property
    def width(self) -> int:
        return int(self.sums.shape[1] - 1)

    @property
    def centre(self) -> float:
        return float(self.prior_mean[0])

    @property
    def learned(self) -> Array:
        """The sums of each regression: one for every group, or one for all."""
        return self.sums.sum(axis=0, keepdims=True) if self.blind else self.sums

    def for_each_group(self, values: Array) -> Array:
        return np.repeat(values, len(self.sums), axis=0) if self.blind else values

    def _component(self, scales: Scales) -> _Component:
        return _Component(
            _Deviations(self.learned, scales.deviation_sd(self.width)), scales.shared_sd(self.width)
        )

    @cached_property
    def _mixture(self) -> tuple[Array, Array, Array, Array]:
        """The grid of `Scales`, with each point's probability, misfit and mean coefficients."""
        levels, slopes = (NO_GAPS, NO_GAPS) if self.blind else (LEVEL_GAPS, SLOPE_GAPS)
        grid = np.array(list(product(levels, slopes, SHARED_SLOPES)))[:, [2, 0, 1]]
        rows = grid.reshape(-1, len(SHARED_SLOPES), 3)
        priors = np.add.outer(np.add.outer([*levels.values()], [*slopes.values()]), [*SHARED_SLOPES.values()])
        cells = len(rows) * (len(self.learned) + len(SHARED_SLOPES)) * self.width**2
        parts = map(self._along, np.array_split(rows, min(len(rows), 1 + cells // GRID_CELLS)))
        log_volumes, misfits, means = map(np.concatenate, zip(*parts, strict=True))
        misfit = np.maximum(misfits, 1e-14 * self.sums[:, -1, -1].sum())
        surprise = misfit / LOGISTIC_NOISE**2 if self.degrees is None else self.degrees * np.log(misfit)
        return grid, special.softmax(priors.ravel() + log_volumes - surprise / 2), misfit, means

    def _along(self, grid: Array) -> tuple[Array, Array, Array]:
        """Each point's log volume, misfit and mean coefficients. Those of a row share their deviations."""
        scales = Scales(*np.moveaxis(grid, -1, 0))
        deviations = _Deviations(self.learned, scales.deviation_sd(self.width)[:, :1])
        part = _Component(deviations, scales.shared_sd(self.width))
        means = part.coefficients(part.shared[:, None, None]).swapaxes(2, 3)
        return part.log_volume.ravel(), part.misfit.ravel(), means.reshape(-1, *means.shape[-2:])

    @property
    def mean(self) -> Array:
        """The expected coefficients, a row for each group."""
        _, weights, _, means = self._mixture
        return self.for_each_group(np.tensordot(weights, means, 1) + self.prior_mean)

    @property
    def noise_sd(self) -> float:
        """One estimate for all groups: a few rows of their own would understate it badly."""
        _, weights, misfits, _ = self._mixture
        return LOGISTIC_NOISE if self.degrees is None else float(np.sqrt(weights @ misfits / self.degrees))

    @property
    def scales(self) -> Scales:
        """The expected scales, for a learner that can hold only one value of each."""
        grid, weights, _, _ = self._mixture
        return Scales(*(weights @ grid).tolist())

    def beliefs(self, newcomers: int = 0, scales: Scales | None = None) -> tuple[Array, Array]:
        """At the expected scales, each regression's mean coefficients less the prior's, and their covariance
        in units of the noise. Groups with no history follow the others."""
        sums, scales = np.pad(self.learned, [(0, newcomers), (0, 0), (0, 0)]), scales or self.scales
        own = _Deviations(sums, scales.deviation_sd(self.width))
        part = _Component(own, scales.shared_sd(self.width))
        borrowed = part.root @ (np.eye(self.width) - own.gram @ own.covariance)
        return part.coefficients(part.shared[None])[:, 0], own.covariance + borrowed.mT @ borrowed

    def draws(self, count: int, seed: int) -> Array:
        """Truths that the records leave plausible: groups × draws × coefficients."""
        grid, weights, misfits, _ = self._mixture
        random = np.random.default_rng(seed)
        chosen = np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count)
        parts = []
        for point, repeats in zip(*np.unique(chosen, return_counts=True), strict=True):
            if self.degrees is None:
                noise = np.full(repeats, LOGISTIC_NOISE)
            else:
                noise = np.sqrt(misfits[point] / random.chisquare(self.degrees, repeats))
            parts.append(self._component(Scales(*grid[point])).draw(noise, random))
        return self.for_each_group(np.concatenate(parts, axis=1) + self.prior_mean)


def _indexes_by_group(records: Records, coefficients: Array) -> Array:
    return np.concatenate(list(map(indexes, records.points, coefficients)))


def indexes(points: NDArray[Any], coefficients: Array) -> Array:
    """x·θ for each row, without a copy of them all in double precision."""
    return np.concatenate([[], *(points[rows] @ coefficients for rows in chunks(len(points)))])
