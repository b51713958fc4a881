"""Telling an ID or a counter from an amount. It says nothing of a person, and new rows lie beyond it."""

import re

import numpy as np

from underlearn.auditing.reading.suspects import FEWEST_CELLS, is_whole
from underlearn.base.arrays import Array
from underlearn.base.errors import InputError
from underlearn.tables.table import Table

_ID = re.compile(r"\b(u?u?id|identifier)$")
_COUNTER = re.compile(
    r"id$|^id\b|\b(no|nr|num|number|key|ref|serial|ssn|badge|code)$"
    r"|^(index|row|rownames|unnamed|column|employee|applicant|student|customer|account|person|case)$"
)
_AMOUNT = re.compile(
    r"salar|income|wage|pa(y|id)\b|price|amount|revenue|sales|balance|cost|value|score|rank|percentile|\bbid"
)


def check_not_id(table: Table, column: str, cells: Array) -> None:
    """Refuse a feature that numbers the rows."""
    values = cells[~np.isnan(cells)]
    if len(values) > 2 and is_whole(values) and _is_id(column, values):
        remedy = (
            "Leave it out of the features. Name it in --categories if its numbers stand for a few "
            "categories, or in --as-is if they are amounts."
        )
        raise InputError("it looks like an ID or a counter", remedy, f"column '{column}'", table.file)


def _is_id(column: str, values: Array) -> bool:
    name = " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))
    count, different, span = len(values), len(np.unique(values)), np.ptp(values)
    if _ID.search(name):
        return different > 2
    if different < 0.98 * count or count < FEWEST_CELLS or _AMOUNT.search(name):
        return False
    # Among this many measurements in so narrow a range, at least a dozen would coincide.
    too_distinct = count**2 / (2 * span) > 12 + 3 * (count - different)
    # Measurements thin out towards their ends, and serial numbers do not.
    even = (
        np.abs(np.sort(values) - np.linspace(values.min(), values.max(), count)).max() < 2 * span / count**0.5
    )
    steps = np.diff(values)
    long = values.min() >= 1e6 and len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    serial = count >= 100 and even and (long or (steps > 0).all() or (steps < 0).all())
    return bool(
        _COUNTER.search(name) or too_distinct or serial or (count >= 30 and long and span < values.min() / 10)
    )
