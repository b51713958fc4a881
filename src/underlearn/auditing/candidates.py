"""Today's candidates, read in the terms of the history."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.columns import Amount, Feature
from underlearn.auditing.labels import check_groups, extended, read_groups, recode
from underlearn.auditing.process import Process
from underlearn.base.errors import InputError
from underlearn.market.spec.limits import MAX_CANDIDATES, check_limit
from underlearn.tables.reading import TableSource, read_table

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
    """Whether some value, gap or combination of them never occurs in the history."""
    flags: list[str]
    names: list[str]
    """From the ID column, or else numbered from 1."""

    @classmethod
    def read(cls, source: TableSource, process: Process, id_column: str | None) -> Self:
        records, question = process.records, process.question
        required = [question.group, *question.features, *([] if id_column is None else [id_column])]
        table = read_table(source, required, needs_others=False)
        check_limit(len(table), MAX_CANDIDATES, "the count of candidates", "Give fewer.", table.file)
        labels = read_groups(table, question.group)
        names, ungrouped = extended(records.groups, labels), labels.isna()
        group = recode(labels, names).astype(np.int64)
        if ungrouped.any():
            names = list(dict.fromkeys([*names, NO_GROUP]))
            group[ungrouped] = names.index(NO_GROUP)
        check_groups(table, question.group, names)

        features = records.whitening.features
        cells = [feature.read(table) for feature in features]
        gaps = [feature.missing(column) for feature, column in zip(features, cells, strict=True)]
        if (blank := ungrouped & np.all(gaps, axis=0)).any():
            cause, place = "it has no group and no features", f"row {table.row_labels[int(blank.argmax())]}"
            raise InputError(
                cause, "Fill them in, or remove the row if it is no candidate.", place, table.file
            )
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
            "outside the history's range": np.any(
                [distance > FAR * furthest, *map(_leaves_constant, features, cells)], axis=0
            ),
        }
        novel = np.zeros(len(table), bool)
        for feature, column, missing in zip(features, cells, gaps, strict=True):
            unseen = feature.unseen(column)
            marks |= {
                f"missing {feature.name}": missing,
                f"unseen category in {feature.name}": unseen & ~missing,
            }
            novel |= unseen
        unprecedented = records.whitening.breaks_redundancy(cells) & ~novel
        marks["unseen combination of values"] = unprecedented
        novel |= unprecedented
        flags: list[list[str]] = [[] for _ in group]
        for flag, marked in marks.items():
            for row in np.flatnonzero(marked):
                flags[row].append(flag)
        ids = table.texts(id_column) if id_column is not None else [""] * len(table)
        called = [given or f"candidate {number}" for number, given in enumerate(ids, 1)]
        return cls(names, group, points, novel, ["; ".join(own) for own in flags], called)


def _leaves_constant(feature: Feature, cells: NDArray[Any]) -> NDArray[np.bool_]:
    if feature.varies or not isinstance(feature, Amount):
        return np.zeros(len(cells), bool)
    return np.asarray(~np.isnan(cells) & ~np.isclose(cells, feature.mean, rtol=1e-6, atol=0))


def _distances(points: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.sqrt(np.vecdot(points, points)))
