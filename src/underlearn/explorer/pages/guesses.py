"""What each column of a table holds, and which part it probably plays. The user confirms every guess."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn import InputError
from underlearn.auditing.reading.identifiers import check_not_id
from underlearn.auditing.reading.periods import read_periods
from underlearn.base.text import label_key
from underlearn.tables.numerals import TRUTH_WORDS
from underlearn.tables.table import Table

_MOST_LEVELS, _MOST_GROUPS, _MOST_FEATURES = 30, 12, 30
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{2}")

# Each pattern matches whole words of a header. Where there are several, the likeliest comes first.
_SELECTED = r"(select|approv|hir|accept|fund|grant|offer)ed|admit(ted)?|hire|chosen|decision"
_OUTCOMES = (
    r"outcome|result|target|label|y",
    r"perform\w*|repaid|default(ed)?|success\w*|retained|graduated|churn(ed)?|passed",
    r"(col(lege)?|final|first year|fy) ?(gpa|grade|score)|rating|status|g3",
    r"gpa|grade|sales|productivity|wage|salary|earnings|income",
)
_PROTECTED = (
    r"race|ethnic\w*|sex|gender|female|male|minority|black|white|hispanic|religion|caste|disab\w*"
    r"|nationality|citizen\w*|marital|married|pregnan\w*"
)
_GROUPS = (r"group", r"race|ethnic\w*", r"sex|gender|female", _PROTECTED, r"school|region|origin|source")
_PERIOD = r"period|cohort|month|quarter|intake|round|term|semester|year|week|date"
_NOT_A_FEATURE = r"weights?|probability|chance|name|e ?mail"
_WANTED = r"(re)?paid|fully paid|good|pass(ed)?|success\w*|retained|stayed|graduated|completed|high"
_UNWANTED = r"default(ed)?|churn(ed)?|bad|fail(ed|ure)?|late|left|quit|attrition|drop(ped)? ?out|charged off"


def _says(pattern: str, text: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return bool(re.search(rf"\b({pattern})\b", " ".join(words)))


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Literal["numbers", "categories", "text", "an ID", "periods", "dates", "faulty"]
    filled: NDArray[np.bool_]
    distinct: int = 0
    values: Sequence[str] = ()
    """The commonest few, or the least and greatest of many numbers."""
    yes: NDArray[np.bool_] | None = None
    """Where it says yes, if it holds only yes and no."""
    fault: str = ""

    @classmethod
    def of(cls, table: Table, name: str) -> Self:
        try:
            return cls._read(table, name)
        except InputError as error:
            return cls(name, "faulty", np.ones(len(table), bool), fault=f"{error.place}: {error.cause}")

    @classmethod
    def _read(cls, table: Table, name: str) -> Self:
        try:
            numbers, dated = table.numbers(name), False
        except InputError:
            dated = bool(_DATE.match(next(filter(None, table.texts(name)), "")))
            if table.is_mostly_numbers(name) and not dated and not _is_period(table, name):
                raise
            numbers = None
        if numbers is not None and (distinct := pd.Series(numbers).nunique()) > _MOST_LEVELS:
            ends = [f"{np.nanmin(numbers):,.10g} to {np.nanmax(numbers):,.10g}"]
            return cls(
                name,
                "an ID" if _is_id(table, name, numbers) else "numbers",
                ~np.isnan(numbers),
                distinct,
                ends,
            )
        labels = table.labels(name)
        words = [
            str(word) for word in labels.value_counts().sort_values(ascending=False, kind="stable").index
        ]
        truths = {word: TRUTH_WORDS.get(label_key(word).removesuffix(".0")) for word in words[:_MOST_LEVELS]}
        yes = (
            None
            if None in truths.values()
            else np.asarray(labels.isin([word for word in truths if truths[word]]))
        )
        filled, values = ~np.asarray(labels.isna()), words[:_MOST_LEVELS]
        if _is_period(table, name):
            return cls(name, "periods", filled, len(words), values)
        if numbers is not None:
            return cls(
                name, "an ID" if _is_id(table, name, numbers) else "numbers", filled, len(words), values, yes
            )
        if dated:
            return cls(name, "dates", filled, len(words), values)
        is_text = len(words) > min(_MOST_LEVELS, max(2, filled.sum() / 2))
        return cls(name, "text" if is_text else "categories", filled, len(words), values, yes)

    @property
    def read_as(self) -> str:
        return "yes or no" if self.kind == "numbers" and self.yes is not None else self.kind

    @property
    def names_rows(self) -> bool:
        return self.kind in ("an ID", "text") and self.distinct == len(self.filled)

    @property
    def can_be_outcome(self) -> bool:
        """With a faulty cell or a stray third word it still can, so that the audit names that row."""
        if self.kind == "categories":
            return self.distinct == 2 or _says("|".join(_OUTCOMES[:2]), self.name)
        return self.kind == "faulty" or (self.kind == "numbers" and self.distinct > 1)


def _is_id(table: Table, name: str, numbers: NDArray[np.float64]) -> bool:
    try:
        check_not_id(table, name, numbers)
    except InputError:
        return True
    return False


def _is_period(table: Table, name: str) -> bool:
    if not _says(_PERIOD, name) or _says(r"birth|born|first|loan|in|of|per", name):
        return False
    try:
        return len(read_periods(table, name).categories) > 1
    except InputError:
        return False


def _first_named(patterns: Iterable[str], columns: Sequence[Column]) -> str | None:
    return next(
        (column.name for pattern in patterns for column in columns if _says(pattern, column.name)), None
    )


def _only_where(selected: Column, column: Column) -> bool:
    """Whether the column is known only for those selected, as an outcome is."""
    yes = selected.yes
    if yes is None or yes.all() or not yes.any() or column is selected:
        return False
    return bool(column.filled[~yes].mean() < 0.02 and column.filled[yes].mean() > 0.3)


def guess_selected(columns: Sequence[Column]) -> str | None:
    """A yes-or-no column that says where another is filled in, or that is named as a decision."""
    marks = [column for column in columns if column.yes is not None and column.distinct <= 2]
    gating = [mark for mark in marks if any(_only_where(mark, column) for column in columns)]
    two_valued = [column for column in columns if column.distinct == 2]
    return _first_named([_SELECTED], gating + two_valued) or next((mark.name for mark in gating), None)


def guess_outcome(columns: Sequence[Column], selected: Column | None) -> str | None:
    possible = [column for column in columns if column.can_be_outcome and column is not selected]
    later = [column for column in possible if selected and _only_where(selected, column)]
    possible = later or [column for column in possible if not _says(_PROTECTED, column.name)]
    return _first_named(_OUTCOMES, possible) or next((column.name for column in reversed(possible)), None)


def guess_group(columns: Sequence[Column]) -> list[str]:
    possible = [column for column in columns if 2 <= column.distinct <= _MOST_GROUPS]
    if named := _first_named(_GROUPS, possible):
        return [named]
    words = [column.name for column in possible if column.kind == "categories"]
    return words if len(words) == 1 else []


def guess_period(columns: Sequence[Column]) -> str | None:
    return next((column.name for column in columns if column.kind == "periods"), None)


def guess_features(columns: Sequence[Column], selected: Column | None) -> list[str]:
    """Whatever may have been known beforehand, except traits by which it is seldom lawful to select."""
    return [
        column.name
        for column in columns
        if (column.kind == "faulty" or (column.kind in ("numbers", "categories") and column.distinct > 1))
        and not _says(f"{_PROTECTED}|{_NOT_A_FEATURE}", column.name)
        and not (selected and _only_where(selected, column))
    ][:_MOST_FEATURES]


def guess_good(outcome: Column) -> str | None:
    """Of two words, the one that is wanted, if the words show it."""
    for word, other in permutations(outcome.values[:2]):
        if _says(f"{_WANTED}|{_UNWANTED}", word):
            return word if _says(_WANTED, word) != _says("not?|non", word) else other
    return None


def guess_lower_is_better(outcome: Column) -> bool:
    return _says(_UNWANTED, outcome.name)
