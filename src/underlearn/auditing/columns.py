"""A feature's column as plain numbers: each has one type, and missing values get a flag of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.labels import MISSING, UNSEEN, extended, recode
from underlearn.base.errors import InputError
from underlearn.base.text import label_key
from underlearn.tables.table import Table

MAX_LEVELS = 100
LARGEST_VALUE = 1e100

Rows = Sequence[tuple[Table, NDArray[np.bool_]]]
"""Tables, each with the rows of it that count."""


def read_amounts(table: Table, column: str) -> NDArray[np.float64]:
    """A column of numbers whose squares can be summed."""
    values = table.numbers(column)
    if (huge := np.abs(values) > LARGEST_VALUE).any():
        cause = f"the value is larger than the limit of {LARGEST_VALUE:g}"
        raise InputError(cause, "Correct it.", table.place(int(huge.argmax()), column), table.file)
    return values


def _largest(cells: NDArray[np.float64]) -> float:
    return float(np.fmax.reduce(np.abs(cells), initial=0))


@dataclass(frozen=True)
class Amount:
    """A number or a true/false value."""

    name: str
    mean: float
    has_gaps: bool
    varies: bool
    largest: float
    is_percent: bool

    @classmethod
    def of(cls, name: str, cells: NDArray[np.float64], is_percent: bool) -> Self:
        given = cells[~np.isnan(cells)]
        if not len(given):
            return cls(name, 0.0, True, False, 0.0, is_percent)
        mean = float(given.mean())
        # Rounding, as in 0.1 + 0.2 beside 0.3, must not be whitened into a feature.
        varies = bool(np.ptp(given) > 1e-14 * abs(mean))
        return cls(name, mean, len(given) < len(cells), varies, _largest(given), is_percent)

    @property
    def width(self) -> int:
        return 1 + self.has_gaps

    def read(self, table: Table) -> NDArray[Any]:
        """The cells of another table than the first."""
        try:
            cells = read_amounts(table, self.name)
        except InputError:
            if self.varies:
                raise
            # A column that was empty or constant might as well have been one of words, and has no effect.
            return np.where(table.labels(self.name).isna(), np.nan, self.mean)
        if self.varies and table.is_percent(self.name) != self.is_percent:
            percent, plain = (self.largest, _largest(cells))[:: 1 if self.is_percent else -1]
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
        """A row for the distance from the mean, which a missing value takes, and one for the flag."""
        gaps = self.missing(cells)
        return np.array([np.where(gaps | (not self.varies), 0.0, cells - self.mean), gaps][: self.width])


@dataclass(frozen=True, eq=False)
class Category:
    """One of several labels."""

    name: str
    keys: Sequence[str]
    shares: NDArray[np.float64]
    """Of the fitted rows: those left empty, then those of each key."""

    @property
    def width(self) -> int:
        return int(np.count_nonzero(self.shares))

    @property
    def varies(self) -> bool:
        return len(self.keys) > 1

    def read(self, table: Table) -> NDArray[Any]:
        return recode(table.labels(self.name), self.keys)

    def missing(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(cells == MISSING)

    def unseen(self, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray((cells == UNSEEN) | (self.missing(cells) & (self.shares[0] == 0)))

    def expand(self, cells: NDArray[Any]) -> NDArray[np.float64]:
        """A row for each level, less its share. An unseen level counts as the average of all."""
        levels = np.flatnonzero(self.shares)[:, None]
        return np.where(self.unseen(cells), 0.0, (cells + 1 == levels) - self.shares[levels])


Feature = Amount | Category


def read_feature(name: str, rows: Rows, is_category: bool) -> tuple[Feature, NDArray[Any]]:
    """A feature, typed by the first table, and its cells in all the rows."""
    first = rows[0][0]
    name = first.find(name) or name
    if not is_category and not first.is_categorical(name):
        try:
            cells = read_amounts(first, name)[rows[0][1]]
        except InputError as error:
            if first.is_mostly_numbers(name):
                remedy = f"{error.remedy} If the column holds categories, name it in --categories."
                raise InputError(error.cause, remedy, error.place, error.file) from None
        else:
            amount = Amount.of(name, cells, first.is_percent(name))
            for table, kept in rows[1:]:
                cells = np.concatenate([cells, amount.read(table)[kept]])
                amount = Amount.of(name, cells, amount.is_percent)
            return amount, cells

    labels = [table.labels(name)[kept].remove_unused_categories() for table, kept in rows]
    keys = sorted(map(label_key, reduce(extended, labels, list[str]())))
    count = sum(map(len, labels))
    if len(keys) > MAX_LEVELS or (not is_category and len(keys) > max(12, count / 2)):
        example = str(next(label for part in labels for label in part.categories))[:40]
        cause = f"it has {len(keys):,} different texts, such as '{example}': too many to be categories"
        remedy = (
            "Leave out names and IDs, write dates and amounts as plain numbers, or merge rare categories."
        )
        raise InputError(cause, remedy, f"column '{name}'", first.file)
    codes = np.concatenate([recode(part, keys) for part in labels])
    return Category(name, keys, np.bincount(codes + 1, minlength=len(keys) + 1) / count), codes
