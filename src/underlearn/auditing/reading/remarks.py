"""Sentences that point to rows of a table. They are stored, so none quotes a feature or an outcome."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.auditing.question import TableQuestion
from underlearn.auditing.reading.labels import COMMON_ROWS, mended, placeholders, read_groups
from underlearn.auditing.reading.suspects import check_amounts, lost_digits, refusal
from underlearn.tables.table import Table

HISTORY, APPLICANTS, CANDIDATES = "the history", "the applicants", "the candidates"
NAMED_ROWS = 5
FEW_STRAYS = 3
"""More labels of one row than this are simply a column of rare categories."""


def rows_named(table: Table, rows: Sequence[int] | NDArray[Any], role: str = HISTORY) -> str:
    """Such as "row 7, row 12 of the history"."""
    named = ", ".join(f"row {label}" for label in table.row_labels[list(rows[:NAMED_ROWS])])
    more = f" and {len(rows) - NAMED_ROWS:,} more" if len(rows) > NAMED_ROWS else ""
    return f"{named}{more} of {role}"


class Reader:
    """Reads a table's columns with an eye for bad cells, and remarks on each one that it lets through."""

    def __init__(self, table: Table, question: TableQuestion, role: str) -> None:
        self.table, self.question, self.role = table, question, role
        self.remarks: list[str] = []

    def remark(self, rows: Sequence[int] | NDArray[Any], column: str, what: str) -> None:
        if len(rows):
            self.remarks.append(
                f"Check '{self.table.find(column)}' in {rows_named(self.table, rows, self.role)}: {what}."
            )

    def groups(self, column: str, common: Sequence[str] | None = None) -> pd.Categorical:
        """A column of groups, with slips put right. A group whose share the user has stated is no slip."""
        labels = read_groups(self.table, column)
        if not self.question.doubts(column):
            return labels
        if blanks := placeholders(labels):
            self.remark(np.flatnonzero(labels.isin(blanks)), column, "the label is read as a missing group")
            labels = labels.remove_categories(blanks)
        return self._mended(labels, column, common, list(self.question.shares))

    def _mended(
        self, labels: pd.Categorical, column: str, common: Sequence[str] | None, vouched: Sequence[str] = ()
    ) -> pd.Categorical:
        labels, slips = mended(labels, common, vouched)
        for slip in slips:
            if self.role == CANDIDATES and not slip.sure:
                cause = f"the history has no '{slip.written}', but has '{slip.meant}'"
                raise refusal(self.table, slip.rows[0], column, cause, "Correct it if it is a slip.")
            is_group = column in self.question.group_columns
            written, meant = (
                (f"'{slip.written}'", f"'{slip.meant}'") if is_group else ("it", "a common label")
            )
            what = (
                "is likely a slip, and is read as {} (--as-is keeps it)"
                if slip.sure
                else "may be a slip for {}"
            )
            self.remark(slip.rows, column, f"{written} {what.format(meant)}")
        return labels

    def categories(self, column: str, common: Sequence[str] | None = None) -> pd.Categorical:
        """A feature's labels, with slips put right."""
        labels = self.table.labels(column)
        if not self.question.doubts(column):
            return labels
        labels = self._mended(labels, column, common)
        counts = labels.value_counts()
        if common is None and (counts == 1).sum() <= FEW_STRAYS and counts.median() >= COMMON_ROWS:
            strays = np.flatnonzero(labels.isin(counts.index[counts == 1]))
            self.remark(strays, column, "no other row has that label, so the row teaches little")
        return labels

    def check(
        self, column: str, cells: NDArray[np.float64], known: NDArray[np.float64] | None = None
    ) -> None:
        """Refuse a code or a slip among a feature's numbers, going also by its `known` values."""
        if self.question.doubts(column):
            check_amounts(self.table, column, cells, known)
            what = "it has decimals where all other rows have none, so the decimal point may have slipped"
            self.remark(lost_digits(cells, known), column, what)
