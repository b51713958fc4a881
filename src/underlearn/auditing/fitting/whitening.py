"""Features in a basis that does not depend on how the user wrote them.

Whitening removes origins, units and redundant columns, but leaves the axes free to rotate. Random draws are
made axis by axis, so the axes are fixed too, from quantities that no rewriting of the columns can change.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.reading.columns import Feature
from underlearn.base.arrays import Array

CHUNK_ROWS = 16_384
NULL_VARIANCE = 1e-8
"""A combination of standardised columns with less variance than this is a redundancy."""

Cells = Sequence[NDArray[Any]]


def chunks(count: int) -> Iterator[slice]:
    """Pieces of a long table, small enough to copy."""
    return (slice(start, start + CHUNK_ROWS) for start in range(0, count, CHUNK_ROWS))


def _expanded(features: Sequence[Feature], cells: Cells) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    for rows in chunks(len(cells[0])):
        parts = [feature.expand(column[rows]) for feature, column in zip(features, cells, strict=True)]
        yield rows, np.concatenate(parts).T


@dataclass(frozen=True, eq=False)
class Whitening:
    """The map from cells to an intercept and uncorrelated features of mean 0 and about variance 1."""

    features: Sequence[Feature]
    centre: Array
    axes: Array
    redundancies: Array
    """Combinations of the columns, in their standard deviations, that are 0 in every fitted row."""

    @classmethod
    def fit(cls, features: Sequence[Feature], cells: Cells, marks: NDArray[np.float64]) -> Self:
        """`marks` is any number for each row that does not depend on its features, to help fix the axes."""
        count = len(marks)
        centre = np.sum([raw.sum(axis=0) for _, raw in _expanded(features, cells)], axis=0) / count
        covariance = np.zeros((len(centre), len(centre)))
        for _, raw in _expanded(features, cells):
            raw -= centre
            covariance += raw.T @ raw / count
        sds = np.sqrt(covariance.diagonal())
        scales = np.divide(1, sds, np.zeros_like(sds), where=sds > 0)
        variances, directions = np.linalg.eigh(covariance * np.outer(scales, scales))
        kept = variances > NULL_VARIANCE
        white = scales[:, None] * directions[:, kept] / np.sqrt(variances[kept])

        d = white.shape[1]
        spread, shape, lean = np.zeros((d, d)), np.zeros((d, d)), np.zeros(d)
        for rows, raw in _expanded(features, cells):
            z = (raw - centre) @ white
            leverage = np.einsum("ij,ij->i", z, z)
            # Plain whitening puts a category of one row in 2,000 at 45 sd, where any prior on slopes
            # allows absurd effects. Counting remote rows several times keeps them within a few sd.
            spread += z.T @ (z * np.maximum(1, leverage / (2 * d + 12))[:, None]) / count
            weights = np.log1p(leverage) + marks[rows]
            shape += z.T @ (z * weights[:, None]) / count
            lean += np.exp(weights) @ z
        tamed = np.linalg.inv(np.linalg.cholesky(spread)).T
        turn = tamed @ np.linalg.eigh(tamed.T @ shape @ tamed)[1]
        axes = white @ (turn * np.where(lean @ turn < 0, -1, 1))
        return cls(features, centre, axes, scales[:, None] * directions[:, ~kept])

    def breaks_redundancy(self, cells: Cells) -> NDArray[np.bool_]:
        """By row, whether it breaks a relation between columns that held in every fitted row."""
        parts = ((raw - self.centre) @ self.redundancies for _, raw in _expanded(self.features, cells))
        return np.concatenate([np.linalg.norm(part, axis=1) > 0.1 for part in parts])

    def apply(self, cells: Cells, dtype: type = np.float64) -> NDArray[Any]:
        """A row for each row of cells: 1, then the whitened features."""
        points: NDArray[Any] = np.ones((len(cells[0]), 1 + self.axes.shape[1]), dtype)
        for rows, raw in _expanded(self.features, cells):
            points[rows, 1:] = (raw - self.centre) @ self.axes
        return points
