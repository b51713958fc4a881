"""Who was selected, when, with what chance, and how many people each row stands for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.auditing.question import TableQuestion
from underlearn.auditing.reading.columns import read_amounts
from underlearn.auditing.reading.periods import read_periods
from underlearn.auditing.reading.remarks import Reader
from underlearn.base.arrays import Array
from underlearn.base.errors import InputError
from underlearn.base.text import label_key
from underlearn.tables.numerals import TRUTH_WORDS
from underlearn.tables.table import Table

Marks = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Decisions:
    """An entry for each row of the main table."""

    selected: Marks
    """Without a column that says so, those with an outcome."""
    waiting: Marks
    """Selected, with no outcome yet."""
    weights: Array
    chances: Array
    """NaN where none was logged."""
    periods: pd.Categorical | None

    @classmethod
    def read(cls, reader: Reader, selected: Marks | None, has_outcome: Marks) -> Self:
        table, question = reader.table, reader.question
        selected = has_outcome if selected is None else selected
        return cls(
            selected,
            selected & ~has_outcome,
            read_weights(reader),
            _read_chances(table, question, selected),
            None if question.period is None else read_periods(table, question.period),
        )

    @property
    def rate(self) -> float:
        """The share of the rows that were selected."""
        return float(np.average(self.selected, weights=self.weights))

    @property
    def each_period(self) -> float | None:
        """The mean number of rows selected in a period, if there are periods."""
        return None if self.periods is None else int(self.selected.sum()) / len(self.periods.categories)


def read_selected(reader: Reader, column: str) -> Marks:
    """From yes and no in any spelling, or from two words of which only one goes with outcomes."""
    table, labels = reader.table, reader.table.labels(column)
    words = [str(word) for word in labels.value_counts().sort_values(ascending=False, kind="stable").index]
    truths = {word: TRUTH_WORDS.get(label_key(word).removesuffix(".0").removesuffix(",0")) for word in words}
    yes = [word for word in words if truths[word]]
    if strays := [word for word in words if truths[word] is None]:
        with_outcome = set(labels[~table.labels(reader.question.outcome).isna()].dropna())
        if len(strays) < len(words) or len(words) > 2 or len(with_outcome) != 1:
            place = table.place(int(np.argmax(labels == strays[-1])), column)
            remedy = "Write 1 or yes for those selected, and 0 or no for the others."
            raise InputError(f"'{strays[-1][:60]}' is neither yes nor no", remedy, place, table.file)
        yes = list(with_outcome)
    if not yes:
        remedy = "Write 1 or yes for those selected."
        raise InputError("nobody is marked as selected", remedy, f"column '{table.find(column)}'", table.file)
    if len(yes) < len(words):
        reader.remark(np.flatnonzero(labels.isna()), column, "it is empty, and is read as not selected")
    return np.asarray(labels.isin(yes))


def read_weights(reader: Reader) -> Array:
    table, column = reader.table, reader.question.weights
    if column is None:
        return np.ones(len(table))
    weights = read_amounts(table, column)
    if (odd := ~(weights >= 0)).any() or not weights.any():
        remedy = "Give each row the number of people that it stands for."
        place = table.place(int(odd.argmax()), column)
        raise InputError("a weight is missing or negative, or all are 0", remedy, place, table.file)
    reader.check(column, np.where(weights > 0, weights, np.nan))
    return weights


def _read_chances(table: Table, question: TableQuestion, selected: Marks) -> Array:
    if (column := question.probability) is None:
        return np.full(len(table), np.nan)
    chances = table.numbers(column)
    faults = {
        "it is not a chance between 0 and 1": (chances < 0) | (chances > 1),
        "this row was selected, so its chance cannot have been 0": (chances == 0) & selected,
    }
    for cause, rows in faults.items():
        if rows.any():
            remedy = "Keep the probability that advise gave, or leave it empty if the decision was another's."
            raise InputError(cause, remedy, table.place(int(rows.argmax()), column), table.file)
    return chances
