"""Today's candidates, read in the terms of the history."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.field.columns import recode
from underlearn.field.process import Process
from underlearn.field.records import check_groups
from underlearn.files.errors import InputError
from underlearn.files.tables import TableSource, read_table
from underlearn.files.text import label_key
from underlearn.market.limits import MAX_CANDIDATES, check_limit

NO_GROUP = "(no group)"
FAR = 1.5
"""A candidate this many times further from the average than any past selection is an extrapolation."""
ABSURD_DISTANCE = 1e6


@dataclass(frozen=True, eq=False)
class Candidates:
    """Arrays have an entry for each candidate, in the table's order."""

    groups: list[str]
    """The history's groups, then any new ones."""
    group: NDArray[np.int64]
    points: NDArray[np.float64]
    novel: NDArray[np.bool_]
    """Whether some value, or its absence, never occurs in the history."""
    flags: list[str]
    names: list[str]
    """From the ID column, or else numbered from 1."""

    @classmethod
    def read(cls, source: TableSource, process: Process, id_column: str | None) -> Self:
        records, question = process.records, process.question
        table = read_table(source, [question.group, *question.features, *filter(None, [id_column])])
        check_limit(len(table), MAX_CANDIDATES, "the count of candidates", "Give fewer.", table.file)
        labels = table.labels(question.group)
        if labels.isna().any():
            labels = labels.set_categories(labels.categories.union([NO_GROUP])).fillna(NO_GROUP)
        names = {label_key(name): name for name in records.groups}
        for name in sorted(labels.categories):
            names.setdefault(label_key(name), name)
        check_groups(table, question.group, list(names.values()))
        group = recode(labels, list(names)).astype(np.int64)

        features = records.whitening.features
        cells = [feature.read(table) for feature in features]
        points = records.whitening.apply(cells)
        distance = _distances(points)
        if distance.max() > ABSURD_DISTANCE:
            cause = "the features are a million standard deviations from the history's"
            place = f"row {table.row_labels[int(distance.argmax())]}"
            raise InputError(cause, "Give them in the same units.", place, table.file)

        newcomers = (0, len(names) - len(records.groups))
        rows, thin = np.pad(records.rows, newcomers)[group], np.pad(process.mostly_prior, newcomers)[group]
        furthest = max(_distances(past).max(initial=0) for past in records.points)
        marks = {
            "group has no history": rows == 0,
            "mostly prior": thin | (rows == 0),
            "outside the history's range": distance > FAR * furthest,
        }
        novel = np.zeros(len(table), bool)
        for feature, column in zip(features, cells, strict=True):
            missing, unseen = feature.missing(column), feature.unseen(column)
            marks |= {
                f"missing {feature.name}": missing,
                f"unseen category in {feature.name}": unseen & ~missing,
            }
            novel |= unseen
        flags: list[list[str]] = [[] for _ in group]
        for flag, marked in marks.items():
            for row in np.flatnonzero(marked):
                flags[row].append(flag)
        ids = table.texts(id_column) if id_column else [""] * len(table)
        called = [given or f"candidate {number}" for number, given in enumerate(ids, 1)]
        return cls(list(names.values()), group, points, novel, ["; ".join(own) for own in flags], called)


def _distances(points: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.sqrt(np.vecdot(points, points)))
