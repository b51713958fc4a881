"""A spreadsheet's sheet as rows of text, as it looks on the screen."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from underlearn.tables.grids import Row
from underlearn.tables.numerals import UNCALCULATED

Merges = Collection[tuple[int, int, int]]
"""Each merged cell's column, from 0, and its first and last row, from 1."""


@dataclass(frozen=True)
class Sheet:
    """`uncalculated` gives, by row number, the columns of formulas that have no result."""

    title: str
    values: Iterable[Iterable[object]]
    merges: Merges
    uncalculated: Mapping[int, Collection[int]] = field(default_factory=dict)

    def rows(self) -> Iterator[Row]:
        """The text of each row's cells, from the first row of the sheet."""
        starting = defaultdict(list)
        for index, first, last in self.merges:
            starting[first].append((index, last))
        spans: dict[int, tuple[int, str]] = {}
        for number, values in enumerate(self.values, 1):
            row = [_cell_text(cell) for cell in values]
            _fill(row, ((index, UNCALCULATED) for index in self.uncalculated.get(number, ())))
            # A merged cell is stored once, but holds for every row of data beside it.
            if any(row):
                _fill(row, ((index, text) for index, (last, text) in spans.items() if number <= last))
            spans |= {
                index: (last, row[index]) for index, last in starting.get(number, ()) if index < len(row)
            }
            yield row


def _fill(row: list[str], cells: Iterable[tuple[int, str]]) -> None:
    for index, text in cells:
        row += [""] * (index + 1 - len(row))
        row[index] = text


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if not isinstance(cell, float):
        return "" if cell is None else str(cell)
    # The number is certain, so its text must not look like grouped thousands.
    return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell)).removesuffix(".0")
