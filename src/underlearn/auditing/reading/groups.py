"""The group of each row, from no column, from one, or as the intersection of several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from underlearn.auditing.reading.labels import COMMON_ROWS, categorical, check_groups, extended, recode
from underlearn.auditing.reading.remarks import Reader
from underlearn.base.text import label_key
from underlearn.tables.numerals import TRUTH_WORDS

EVERYONE = "everyone"
"""The one group of a table without groups."""
NO_GROUP = "(no group)"
AND = " & "


class Grouping(NamedTuple):
    """A table's groups."""

    parts: list[pd.Categorical]
    """One for each column."""
    whole: pd.Categorical
    """Their intersection, which is missing where any part is."""


def read_groupings(readers: Sequence[Reader], known: Sequence[Sequence[str]] | None = None) -> list[Grouping]:
    """Each table's groups, spelt alike in all. `known` has the history's labels in each column."""
    parts: list[list[pd.Categorical]] = [[] for _ in readers]
    for at, column in enumerate(readers[0].question.group_columns):
        names = list(known[at]) if known else []
        common = names or _common(readers, column)
        for reader, own in zip(readers, parts, strict=True):
            labels = reader.groups(column, common)
            names = extended(names, labels)
            check_groups(reader.table, column, names)
            own.append(categorical(recode(labels, names), names))
    return [
        Grouping(own, intersection(own, reader.question.group_columns, len(reader.table)))
        for reader, own in zip(readers, parts, strict=True)
    ]


def _common(readers: Sequence[Reader], column: str) -> list[str] | None:
    """A label that is common in either table is no slip in the other."""
    if len(readers) == 1:
        return None
    counts = pd.concat([reader.table.labels(column).value_counts() for reader in readers])
    return list({label_key(name): str(name) for name in counts.index[counts >= COMMON_ROWS]}.values())


def self_explaining(column: str, label: str) -> str:
    """A label, with its column if it is only a code such as 1 or yes."""
    return f"{column} {label}" if label.isdecimal() or label_key(label) in TRUTH_WORDS else label


def intersection(parts: Sequence[pd.Categorical], columns: Sequence[str], rows: int) -> pd.Categorical:
    codes, names = np.zeros(rows, np.int64), [EVERYONE]
    for at, part in enumerate(parts):
        labels = [self_explaining(columns[at], name) if len(parts) > 1 else name for name in part.categories]
        width = len(labels)
        pairs = pd.Series(codes * width + part.codes).where((codes >= 0) & (part.codes >= 0))
        codes, found = pd.factorize(pairs, sort=True)
        names = [f"{names[int(pair) // width]}{AND}" * bool(at) + labels[int(pair) % width] for pair in found]
    # Labels that hold the joining sign can spell two intersections alike.
    places, distinct = pd.factorize(np.array(names, object))
    return categorical(np.append(places, -1)[codes], distinct)
