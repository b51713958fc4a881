"""The column that says which cohort each row belongs to, put in order of time."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from underlearn.auditing.reading.labels import categorical
from underlearn.auditing.reading.period_labels import label_moments
from underlearn.base.errors import InputError
from underlearn.tables.table import Table

MAX_PERIODS = 10_000
_MONTH_AND_YEAR = re.compile(r"(0?[1-9]|1[0-2])[./-]((?:19|20)\d\d?|(?<![.])\d\d)")
_NUMERIC_DATE = re.compile(r"\d{1,2}([./-])\d{1,2}\1\d{2}(\d{2})?\b")


def read_periods(table: Table, column: str) -> pd.Categorical:
    """Each row's period, with the earliest as the first category. It is `ordered` if the labels show that."""
    labels, place = table.labels(column), f"column '{table.find(column)}'"
    if labels.isna().any():
        place = table.place(int(labels.isna().argmax()), column)
        raise InputError("the period is missing", "Fill it in, or leave out --period.", place, table.file)
    names = [str(name) for name in labels.categories]
    if len(names) > min(MAX_PERIODS, len(table) / 2):
        cause = f"{len(table):,} rows have {len(names):,} different periods, too many to be cohorts"
        raise InputError(
            cause, "Give all who competed together one label, such as the month.", place, table.file
        )
    try:
        moments = _moments(names)
    except InputError as error:
        raise InputError(error.cause, error.remedy, place, table.file) from None
    if moments is None:
        return labels.reorder_categories(sorted(names))
    # Two spellings of one date are one period.
    spelling = dict(sorted(zip(moments, names, strict=True)))
    order = {moment: at for at, moment in enumerate(spelling)}
    codes = np.array([order[moment] for moment in moments])[labels.codes]
    return categorical(codes, spelling.values()).as_ordered()


def _moments(names: Sequence[str]) -> list[Any] | None:
    """A key for each name that sorts it in time, unless they do not show their order."""
    if all(months := [_MONTH_AND_YEAR.fullmatch(name) for name in names]):
        return _months(names, [(int(each[1]), each[2]) for each in months if each])
    if not pd.isna(numbers := pd.to_numeric(pd.Series(names), errors="coerce")).any():
        return list(numbers)
    readings = [dates for day_first in (False, True) if (dates := _dates(names, day_first)) is not None]
    if not readings:
        return label_moments(names)
    if not readings[0].rank().equals(readings[-1].rank()):
        example = names[int((readings[0] != readings[-1]).argmax())]
        raise InputError(f"'{example}' may have the day or the month first", "Write dates as 2026-03-31.")
    return list(readings[0])


def _months(names: Sequence[str], parts: Sequence[tuple[int, str]]) -> list[Any]:
    """A number that is read back from a spreadsheet has lost the last zero of a year such as 2020."""
    moments = [(int(year.ljust(4, "0") if len(year) > 2 else year), month) for month, year in parts]
    may_be_days = all(year <= 31 for year, _ in moments)
    if may_be_days and sorted(moments) != sorted(moments, key=lambda moment: moment[::-1]):
        raise InputError(f"'{names[0]}' may end in a year or in a day", "Write months as 2026-03.")
    return moments


def _dates(names: Sequence[str], day_first: bool) -> "pd.Series[Any] | None":
    """The names as dates, unless one is no date with the day, or the month, in front."""
    dates = []
    for name in names:
        ambiguous = bool(_NUMERIC_DATE.match(name))
        with warnings.catch_warnings(action="ignore"):
            # pandas guesses no format for a year of two digits.
            full = re.sub(r"^(\d+\D\d+\D)(\d\d)\b", r"\g<1>20\2", name) if ambiguous else name
            form = guess_datetime_format(full, dayfirst=day_first and ambiguous)
        if form is None or "%Y" not in form or (ambiguous and form.startswith("%d") != day_first):
            return None
        dates.append(pd.to_datetime(full, format=form, utc=True))
    return pd.Series(dates)
