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
FURTHEST_NEW = 2.0
"""A value that no past selection had lies this far out, as the two sides of an even yes-or-no feature do."""

Cells = Sequence[NDArray[Any]]


def chunks(count: int) -> Iterator[slice]:
    """Pieces of a long table, small enough to copy."""
    return (slice(start, start + CHUNK_ROWS) for start in range(0, count, CHUNK_ROWS))


def _expanded(features: Sequence[Feature], cells: Cells) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    for rows in chunks(len(cells[0])):
        parts = [feature.expand(column[rows]) for feature, column in zip(features, cells, strict=True)]
        yield rows, np.concatenate(parts).T


def _squares(features: Sequence[Feature], cells: Cells, centre: Array) -> Array:
    """The mean of the outer products of the rows' distances from the centre."""
    total = np.zeros((len(centre), len(centre)))
    for _, raw in _expanded(features, cells):
        raw -= centre
        total += raw.T @ raw / len(cells[0])
    return total


def _split(squares: Array, directions: Array) -> tuple[Array, Array]:
    """Within these directions, those in which the rows vary, scaled to a mean square of 1, and the rest."""
    variances, turns = np.linalg.eigh(directions.T @ squares @ directions)
    kept = variances > NULL_VARIANCE
    return directions @ turns[:, kept] / np.sqrt(variances[kept]), directions @ turns[:, ~kept]


def _fixed(
    features: Sequence[Feature], cells: Cells, centre: Array, white: Array, marks: Array, remote: float
) -> Array:
    """White axes, turned to a position that depends on the rows alone, and shortened for remote rows."""
    d, count = white.shape[1], len(marks)
    if not d:
        return white
    spread, shape, lean = np.zeros((d, d)), np.zeros((d, d)), np.zeros(d)
    for rows, raw in _expanded(features, cells):
        z = (raw - centre) @ white
        leverage = np.einsum("ij,ij->i", z, z)
        # Plain whitening puts a category of one row in 2,000 at 45 sd, where any prior on slopes
        # allows absurd effects. Counting remote rows several times keeps them within a few sd.
        spread += z.T @ (z * np.maximum(1, leverage / remote)[:, None]) / count
        weights = np.log1p(leverage) + marks[rows]
        shape += z.T @ (z * weights[:, None]) / count
        lean += np.exp(weights) @ z
    tamed = np.linalg.inv(np.linalg.cholesky(spread)).T
    turn = tamed @ np.linalg.eigh(tamed.T @ shape @ tamed)[1]
    return np.asarray(white @ (turn * np.where(lean @ turn < 0, -1, 1)))


@dataclass(frozen=True, eq=False)
class Whitening:
    """The map from cells to an intercept and uncorrelated features of mean 0 and about variance 1."""

    features: Sequence[Feature]
    centre: Array
    axes: Array
    redundancies: Array
    """Combinations of the columns, in their standard deviations, that are 0 in every fitted row."""

    @classmethod
    def fit(
        cls, features: Sequence[Feature], cells: Cells, marks: Array, seen: int, one_scale: bool = False
    ) -> Self:
        """From rows of which the first `seen` have an outcome. Those alone set the axes in which they vary.

        What only the other rows have, such as a category that was never selected, gets axes of its own. Its
        prior effect is then nil, where joint axes would have it cancel that of those rows' other features.
        `marks` is any number for each row that does not depend on its features, to help fix the axes.
        Columns on `one_scale` are not standardised, since that would magnify any that these rows lack.
        """
        past, others = [column[:seen] for column in cells], [column[seen:] for column in cells]
        centre = np.sum([raw.sum(axis=0) for _, raw in _expanded(features, past)], axis=0) / seen
        covariance, beyond = (_squares(features, rows, centre) for rows in (past, others))
        # A column that is constant in the history takes its scale from the others, and else has none.
        varies = covariance.diagonal() > NULL_VARIANCE**2 * np.maximum(beyond.diagonal(), centre**2)
        sds = np.sqrt(np.where(varies, covariance.diagonal(), beyond.diagonal()))
        scales = np.divide(1, sds, np.zeros_like(sds), where=sds > NULL_VARIANCE * np.abs(centre))
        white, constant = _split(covariance, np.eye(len(centre)) if one_scale else np.diag(scales))
        new, redundancies = _split(beyond, constant)
        axes = [
            _fixed(features, past, centre, white, marks[:seen], 2 * white.shape[1] + 12),
            _fixed(features, others, centre, new, marks[seen:], FURTHEST_NEW**2),
        ]
        return cls(features, centre, np.hstack(axes), redundancies)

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
