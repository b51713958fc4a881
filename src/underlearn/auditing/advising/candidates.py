"""Today's candidates, read in the terms of the history."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.auditing.fitting.predictor import Predictor
from underlearn.auditing.fitting.process import sees_group
from underlearn.auditing.question import Question
from underlearn.auditing.reading.columns import Amount, Feature
from underlearn.auditing.reading.groups import AND, NO_GROUP, read_groupings
from underlearn.auditing.reading.labels import check_groups, extended, recode
from underlearn.auditing.reading.remarks import CANDIDATES, Reader
from underlearn.auditing.reading.sources import open_table
from underlearn.auditing.reading.suspects import is_short_scale, spelt_as_codes
from underlearn.base.errors import InputError
from underlearn.market.spec.limits import MAX_CANDIDATES, check_limit
from underlearn.tables.reading import TableSource
from underlearn.tables.table import Table

FAR = 1.5
"""A candidate this many times further from the average than any past selection is an extrapolation."""
MARGIN = 0.25
"""So is one with a value that lies beyond all past ones by this share of their range."""
ABSURD_DISTANCE = 1e6


def read_candidate_table(
    source: TableSource,
    question: Question,
    uses_group: bool,
    id_column: str | None,
    own_model: Any,
    beside: Table | None,
) -> Table:
    """Blind advice shows the group if the table has it, and does without it otherwise."""
    needed = [
        *question.group_columns * uses_group,
        *question.predictors,
        *([] if id_column is None else [id_column]),
    ]
    table = open_table(source, needed, question, own_model, beside, needs_others=not uses_group)
    check_limit(len(table), MAX_CANDIDATES, "the count of candidates", "Give fewer.", table.file)
    return table


@dataclass(frozen=True, eq=False)
class Candidates:
    """Arrays have an entry for each candidate, in the table's order."""

    groups: list[str]
    """The history's groups, then any new ones."""
    group: NDArray[np.int64]
    points: NDArray[np.float64]
    twins: NDArray[np.intp]
    """The same number for candidates whom the model cannot tell apart."""
    own_scores: NDArray[np.float64] | None
    novel: NDArray[np.bool_]
    """Whether some value, gap or combination of them never occurs in the history."""
    flags: list[str]
    names: list[str]
    """From the ID column, or else numbered from 1."""
    remarks: list[str]

    @classmethod
    def read(cls, table: Table, fit: Predictor, question: Question, id_column: str | None) -> Self:
        reader = Reader(table, question, CANDIDATES)
        has_groups = all(table.find(column) for column in question.group_columns)
        labels = (
            read_groupings([reader], fit.labels)[0].whole
            if has_groups
            else pd.Categorical([None] * len(table))
        )
        names, ungrouped = extended(fit.groups, labels), labels.isna()
        group = recode(labels, names).astype(np.int64)
        if ungrouped.any():
            names = list(dict.fromkeys([*names, NO_GROUP]))
            group[ungrouped] = names.index(NO_GROUP)
        check_groups(table, AND.join(question.group_columns), names)

        features = fit.whitening.features
        cells = [_read(reader, feature) for feature in features]
        gaps = [feature.missing(column) for feature, column in zip(features, cells, strict=True)]
        if (blank := ungrouped & np.all(gaps, axis=0) & has_groups).any():
            cause, place = "it has no group and no features", f"row {table.row_labels[int(blank.argmax())]}"
            raise InputError(
                cause, "Fill them in, or remove the row if it is no candidate.", place, table.file
            )
        # Equal candidates must tie exactly, and a matrix product rounds each row in its own way.
        _, first, alike = np.unique(np.nan_to_num(np.column_stack(cells), nan=np.inf), True, True, axis=0)
        points = fit.whitening.apply([column[first] for column in cells])[alike.ravel()]
        distance = _distances(points)
        if distance.max() > ABSURD_DISTANCE:
            cause = "the features are a million standard deviations from the history's"
            place = f"row {table.row_labels[int(distance.argmax())]}"
            raise InputError(cause, "Give them in the same units.", place, table.file)

        for feature, column in zip(features, cells, strict=True):
            if isinstance(feature, Amount):
                reader.check(feature.name, column, feature.sample)
        outside = [distance > FAR * fit.furthest, *map(_out_of_range, features, cells)]
        marks = {"outside the history's range": np.any(outside, axis=0)}
        if sees_group(fit.model):
            new = np.flatnonzero((group >= len(fit.groups)) & ~ungrouped)
            reader.remark(new, question.group_columns[0], "no past selection is in that group")
            newcomers = (0, len(names) - len(fit.groups))
            rows, thin = np.pad(fit.outcomes, newcomers)[group], np.pad(fit.mostly_prior, newcomers)[group]
            marks = {"group has no history": rows == 0, "mostly prior": thin | (rows == 0), **marks}
        novel = np.zeros(len(table), bool)
        for feature, column, missing in zip(features, cells, gaps, strict=True):
            unseen = feature.unseen(column)
            marks |= {
                f"missing {feature.name}": missing,
                f"unseen category in {feature.name}": unseen & ~missing,
            }
            novel |= unseen
            odd = np.flatnonzero(unseen & ~missing | _out_of_range(feature, column))
            reader.remark(odd, feature.name, "no past selection has a value like it")
        unprecedented = fit.whitening.breaks_redundancy(cells) & ~novel
        marks["unseen combination of values"] = unprecedented
        novel |= unprecedented
        flags: list[list[str]] = [[] for _ in group]
        for flag, marked in marks.items():
            for row in np.flatnonzero(marked):
                flags[row].append(flag)
        ids = table.texts(id_column) if id_column is not None else [""] * len(table)
        called = [given or f"candidate {number}" for number, given in enumerate(ids, 1)]
        twins = np.unique(alike.ravel() * len(names) + group * sees_group(fit.model), return_inverse=True)[1]
        own_scores = None if fit.line is None else cells[fit.line.place]
        joined = ["; ".join(own) for own in flags]
        return cls(names, group, points, twins, own_scores, novel, joined, called, reader.remarks)


def _read(reader: Reader, feature: Feature) -> NDArray[Any]:
    if isinstance(feature, Amount):
        return feature.read(reader.table)
    return recode(reader.categories(feature.name, feature.keys), feature.keys)


def _out_of_range(feature: Feature, cells: NDArray[Any]) -> NDArray[np.bool_]:
    if not isinstance(feature, Amount):
        return np.zeros(len(cells), bool)
    low, high = feature.sample[[0, -1]] if len(feature.sample) else (0, 0)
    margin = MARGIN * (high - low) if feature.varies else 1e-6 * abs(low)
    # One step off a short scale is as odd as a long way off a measurement.
    margin *= not is_short_scale(feature.sample)
    coded = ((cells < low) | (cells > high)) & feature.varies
    coded[coded] = spelt_as_codes(cells[coded])
    return np.asarray((cells < low - margin) | (cells > high + margin) | coded)


def _distances(points: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.sqrt(np.vecdot(points, points)))
