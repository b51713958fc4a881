"""A user's tables as arrays: past selections and applicants, group by group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.auditing.fitting.whitening import Whitening
from underlearn.auditing.question import Question, TableQuestion
from underlearn.auditing.reading.columns import Amount
from underlearn.auditing.reading.features import read_feature
from underlearn.auditing.reading.labels import COMMON_ROWS, UNSEEN, check_groups, extended, places, recode
from underlearn.auditing.reading.outcomes import Scale, check_outcomes, read_outcomes
from underlearn.auditing.reading.remarks import APPLICANTS, HISTORY, Reader
from underlearn.auditing.reading.suspects import ends_reach
from underlearn.base.text import label_key
from underlearn.market.spec.limits import check_limit
from underlearn.tables.reading import TableSource, read_table
from underlearn.tables.table import Table

MAX_WIDTH = 190
"""Columns, once every category and missing flag has its own."""
MAX_CELLS = 10**9
FEWEST_SHOWN = 3
"""Any figure from fewer people than this would reveal them."""


@dataclass(frozen=True, eq=False)
class Records:
    """Lists and arrays have an entry for each group, and groups with more rows come first."""

    groups: list[str]
    scale: Scale
    whitening: Whitening
    points: list[NDArray[np.float32]]
    """The whitened features of past selections whose outcome is used."""
    scores: list[NDArray[np.float64]]
    positions: list[NDArray[np.intp]]
    """Where those selections are in their table."""
    reach: list[NDArray[np.float32]]
    """For each, the largest `ends_reach` of one of its features."""
    applicants: list[NDArray[np.float32]]
    """From the applicant table. Without one, past selections stand in."""
    has_applicant_table: bool
    withheld: NDArray[np.int64]
    """Outcomes that are not used, because the group has too few to hide them."""
    lone: NDArray[np.bool_]
    """Whether one cell is all that shows the group to exist."""
    without_outcome: NDArray[np.int64]
    without_group: int
    tables: Sequence[Table]
    remarks: list[str]

    @property
    def rows(self) -> NDArray[np.int64]:
        return np.array([len(scores) for scores in self.scores])

    @property
    def width(self) -> int:
        """The number of coefficients for a group, the intercept included."""
        return int(self.points[0].shape[1])


def read_tables(table: TableSource, applicants: TableSource | None, question: Question) -> list[Table]:
    """The table of past selections, and that of applicants if there is one."""
    past = read_table(table, question.columns, False, question.encoding)
    if applicants is None:
        return [past]
    return [
        past,
        read_table(applicants, [question.group, *question.features], False, question.encoding, past),
    ]


def read_records(tables: Sequence[Table], question: TableQuestion, left_out: Sequence[int] = ()) -> Records:
    """Check the tables, and whiten their features together. `left_out` are positions in the first."""
    readers = [
        Reader(table, question, role) for table, role in zip(tables, (HISTORY, APPLICANTS), strict=False)
    ]
    has_applicant_table = len(tables) > 1
    group_column = question.group or ""
    past, labels = readers[0].table, _read_groups(readers)
    outcomes = read_outcomes(past, question)
    recorded = ~np.isnan(outcomes) & (labels[0].codes >= 0)
    groups = _group_names(readers, labels, recorded, group_column)
    codes = [recode(each, groups) for each in labels]

    def count(codes: NDArray[Any]) -> NDArray[np.int64]:
        return np.bincount(codes[codes >= 0], minlength=len(groups))

    used = recorded & (count(codes[0][recorded]) >= FEWEST_SHOWN)[codes[0]]
    used[list(left_out)] = False
    check_outcomes(past, outcomes[used], question)
    lone = np.max([count(each) for each in codes], axis=0) == 1
    lone &= np.equal(places(groups, list(question.shares)), UNSEEN)
    for reader, each in zip(readers, codes, strict=True):
        for group in np.flatnonzero(lone):
            what = f"no other row is in group '{groups[group]}', so it may be a slip"
            reader.remark(np.flatnonzero(each == group), group_column, what)

    extra = codes[-1] >= 0
    if not has_applicant_table:
        # Of a group with no outcome to use, these rows are all that is known.
        extra &= ~np.isin(codes[0], codes[0][used])
    rows = [(readers[0], used), *([(readers[-1], extra)] if extra.any() else [])]
    group_of_row = np.concatenate([codes[0][used], codes[-1][extra]])
    categories = {past.find(name) for name in question.categories}
    names = dict.fromkeys(str(past.find(name)) for name in question.features)
    features, cells = zip(*(read_feature(name, rows, name in categories) for name in names), strict=True)
    width, remedy = sum(feature.width for feature in features), "Use fewer features or categories."
    check_limit(width, MAX_WIDTH, "the count of features, with one for each category,", remedy, past.file)
    check_limit(width * len(group_of_row), MAX_CELLS, "rows × features", "Use a sample of rows.", past.file)

    scale = Scale.of(outcomes[used], question.lower_is_better)
    scores = (outcomes[used] - scale.origin) / scale.unit
    marks = 0.3 * np.sin(group_of_row + 1.0)
    marks[: len(scores)] += 0.7 * np.tanh((scores - scores.mean()) / scores.std())
    whitening = Whitening.fit(features, cells, marks)
    # Single precision halves the memory, and rounds away the traces of the user's units.
    points = whitening.apply(cells, np.float32)
    reach = np.ones(len(scores), np.float32)
    for feature, column in zip(features, cells, strict=True):
        for end, far in ends_reach(feature.sample) if isinstance(feature, Amount) else ():
            reach[(column[: len(scores)] == end) & (reach < far)] = far
    del cells

    def by_group(values: Any, group: NDArray[Any]) -> list[Any]:
        return [values[group == code] for code in range(len(groups))]

    past_group, other_group = np.split(group_of_row, [len(scores)])
    selected, others = (
        by_group(points[: len(scores)], past_group),
        by_group(points[len(scores) :], other_group),
    )
    if not has_applicant_table:
        others = [own if len(own) else other for own, other in zip(selected, others, strict=True)]
    return Records(
        groups=groups,
        scale=scale,
        whitening=whitening,
        points=selected,
        scores=by_group(scores, past_group),
        positions=by_group(np.flatnonzero(used), past_group),
        reach=by_group(reach, past_group),
        applicants=others,
        has_applicant_table=has_applicant_table,
        withheld=count(codes[0][recorded & ~used]),
        lone=lone,
        without_outcome=count(codes[0][~recorded]),
        without_group=sum(int((each < 0).sum()) for each in codes),
        tables=tables,
        remarks=list(dict.fromkeys(remark for reader in readers for remark in reader.remarks)),
    )


def _read_groups(readers: Sequence[Reader]) -> list[pd.Categorical]:
    """A label that is common in either table is no slip in the other."""
    if len(readers) == 1:
        return [readers[0].groups()]
    counts = pd.concat([reader.table.labels(str(reader.question.group)).value_counts() for reader in readers])
    common = {label_key(name): str(name) for name in counts.index[counts >= COMMON_ROWS]}
    return [reader.groups(list(common.values())) for reader in readers]


def _group_names(
    readers: Sequence[Reader], labels: Sequence[pd.Categorical], recorded: NDArray[np.bool_], column: str
) -> list[str]:
    """Every table's groups, in an order that the order of rows does not affect."""
    names: list[str] = []
    for reader, each in zip(readers, labels, strict=True):
        check_groups(reader.table, column, list(each.categories))
        names = extended(names, each)
        check_groups(reader.table, column, names)
    rows = labels[0][recorded].value_counts()
    return sorted(names, key=lambda name: (-rows.get(name, 0), label_key(name)))
