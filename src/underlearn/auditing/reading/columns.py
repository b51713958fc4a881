"""A feature's column as plain numbers: each has one type, and missing values get a flag of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.reading.labels import MISSING, UNSEEN
from underlearn.base.arrays import Array
from underlearn.base.errors import InputError
from underlearn.tables.table import Table

LARGEST_VALUE = 1e100
SAMPLE_ENDS, SAMPLE_MIDDLE = 100, 2000


def read_amounts(table: Table, column: str) -> NDArray[np.float64]:
    """A column of numbers whose squares can be summed."""
    values = table.numbers(column)
    if (huge := np.abs(values) > LARGEST_VALUE).any():
        cause = f"the value is larger than the limit of {LARGEST_VALUE:g}"
        raise InputError(cause, "Correct it.", table.place(int(huge.argmax()), column), table.file)
    return values


def _largest(cells: NDArray[np.float64]) -> float:
    return float(np.fmax.reduce(np.abs(cells), initial=0))


@dataclass(frozen=True, eq=False)
class Amount:
    """A number or a true/false value."""

    name: str
    mean: float
    has_gaps: bool
    varies: bool
    sample: Array
    """Its values in order: all of a short column, or both ends and an even sample of a long one."""
    is_percent: bool
    knots: tuple[float, ...] = ()
    """Those of a natural cubic spline, if its effect bends."""

    @classmethod
    def of(cls, name: str, cells: NDArray[np.float64], is_percent: bool) -> Self:
        given = cells[~np.isnan(cells)]
        if not len(given):
            return cls(name, 0.0, True, False, given, is_percent)
        mean = float(given.mean())
        # Rounding, as in 0.1 + 0.2 beside 0.3, must not be whitened into a feature.
        varies = bool(np.ptp(given) > 1e-14 * abs(mean))
        given.sort()
        kept = np.zeros(len(given), bool)
        kept[:SAMPLE_ENDS] = kept[-SAMPLE_ENDS:] = kept[:: 1 + len(given) // SAMPLE_MIDDLE] = True
        return cls(name, mean, len(given) < len(cells), varies, given[kept], is_percent)

    @property
    def width(self) -> int:
        return 1 + self.has_gaps + len(self.knots[2:])

    def read(self, table: Table) -> NDArray[Any]:
        """The cells of another table than the first."""
        try:
            cells = read_amounts(table, self.name)
        except InputError:
            if self.varies:
                raise
            # A column that was empty or constant in the history has no effect, so words in it are allowed.
            return np.where(table.labels(self.name).isna(), np.nan, self.mean)
        if self.varies and table.is_percent(self.name) != self.is_percent:
            percent, plain = (_largest(self.sample), _largest(cells))[:: 1 if self.is_percent else -1]
            if plain > max(1.5, 3 * percent):
                cause = (
                    "only one of the tables writes it with %, so that 25% is 0.25 there and 25 in the other"
                )
                raise InputError(cause, "Write both alike.", f"column '{self.name}'", table.file)
        return cells

    def missing(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(cells))

    def unseen(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return self.missing(cells) & (not self.has_gaps)

    def expand(self, cells: NDArray[Any]) -> NDArray[np.float64]:
        """A row of distances from the mean, with 0 for a missing value; then a flag for those, and bends."""
        gaps = self.missing(cells)
        distances = np.where(gaps | (not self.varies), 0.0, cells - self.mean)
        return np.array([distances, *[gaps] * self.has_gaps, *self.bends(distances + self.mean)])

    def bends(self, values: NDArray[Any]) -> list[NDArray[np.float64]]:
        """With a straight line, these span the cubics between the knots that go on straight beyond them."""
        if not self.knots:
            return []
        first, span = self.knots[0], self.knots[-1] - self.knots[0]
        place = (values - first) / span
        inside, beyond = np.minimum(place, 1), np.maximum(place - 1, 0)
        *cubics, last = (
            np.maximum(inside - knot, 0) ** 3 / (1 - knot) + 3 * (1 - knot) * beyond
            for knot in (np.array(self.knots[:-1]) - first) / span
        )
        return [cubic - last for cubic in cubics]


@dataclass(frozen=True, eq=False)
class Category:
    """One of several labels."""

    name: str
    keys: Sequence[str]
    shares: Array
    """Of the fitted rows: those left empty, then those of each key."""

    @property
    def width(self) -> int:
        return int(np.count_nonzero(self.shares))

    @property
    def varies(self) -> bool:
        return len(self.keys) > 1

    def missing(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(cells == MISSING)

    def unseen(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray((cells == UNSEEN) | (self.missing(cells) & (self.shares[0] == 0)))

    def expand(self, cells: NDArray[Any]) -> NDArray[np.float64]:
        """A row for each level, less its share. An unseen level counts as the average of all."""
        levels = np.flatnonzero(self.shares)[:, None]
        return np.where(self.unseen(cells), 0.0, (cells + 1 == levels) - self.shares[levels])


Feature = Amount | Category
