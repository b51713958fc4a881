"""A user's tables as arrays: past selections and applicants, group by group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.auditing.columns import read_amounts, read_feature
from underlearn.auditing.labels import check_groups, extended, read_groups, recode
from underlearn.auditing.question import Question
from underlearn.auditing.whitening import Whitening
from underlearn.base.errors import InputError
from underlearn.base.text import label_key
from underlearn.market.spec.limits import MAX_MAGNITUDE, check_limit
from underlearn.tables.reading import TableSource, read_table
from underlearn.tables.table import Table

MAX_WIDTH = 190
"""Columns, once every category and missing flag has its own."""
MAX_CELLS = 10**9


@dataclass(frozen=True)
class Scale:
    """The outcome as the market sees it, where more is better: outcome = origin + unit × score."""

    origin: float
    unit: float
    binary: bool
    """The outcome takes two values, and the score is 0 or 1."""

    @classmethod
    def of(cls, outcomes: NDArray[np.float64], lower_is_better: bool) -> Self:
        low, high = float(outcomes.min()), float(outcomes.max())
        if np.isin(outcomes, (low, high)).all():
            worse, better = (high, low) if lower_is_better else (low, high)
            return cls(worse, better - worse, True)
        # Scores keep the user's units unless sums of them would pass the market's limit.
        excess = max(-low, high) * len(outcomes) ** 0.5 / (MAX_MAGNITUDE / 1000)
        unit = 10.0 ** max(0, int(np.ceil(np.log10(excess))))
        return cls(0.0, -unit if lower_is_better else unit, False)


@dataclass(frozen=True, eq=False)
class Records:
    """Lists have an entry for each group, and groups with more rows come first."""

    groups: list[str]
    scale: Scale
    whitening: Whitening
    points: list[NDArray[np.float32]]
    """The whitened features of past selections that have an outcome."""
    scores: list[NDArray[np.float64]]
    applicants: list[NDArray[np.float32]]
    """From the applicant table. Without one, past selections stand in."""
    has_applicant_table: bool
    without_outcome: NDArray[np.int64]
    without_group: int

    @property
    def rows(self) -> NDArray[np.int64]:
        return np.array([len(scores) for scores in self.scores])

    @property
    def width(self) -> int:
        """The number of coefficients for a group, the intercept included."""
        return int(self.points[0].shape[1])


def read_records(table: TableSource, applicants: TableSource | None, question: Question) -> Records:
    """Read and check the tables, and whiten their features together."""
    past = read_table(table, [question.group, question.outcome, *question.features], needs_others=False)
    tables = [past]
    if applicants is not None:
        tables.append(read_table(applicants, [question.group, *question.features], needs_others=False))
    labels = [read_groups(each, question.group) for each in tables]
    outcomes = read_amounts(past, question.outcome)
    known = ~np.isnan(outcomes) & (labels[0].codes >= 0)
    _check_outcomes(past, outcomes[known], question)
    groups = _group_names(tables, labels, known, question.group)
    codes = [recode(each, groups) for each in labels]
    without_outcome = np.bincount(codes[0][~known & (codes[0] >= 0)], minlength=len(groups))

    extra = codes[-1] >= 0
    if applicants is None:
        # Of a group with no outcome at all, these rows are all that is known.
        extra &= ~np.isin(codes[0], codes[0][known])
    rows = [(past, known), *([(tables[-1], extra)] if extra.any() else [])]
    group_of_row = np.concatenate([codes[0][known], codes[-1][extra]])
    categories = {past.find(name) for name in question.categories}
    names = dict.fromkeys(str(past.find(name)) for name in question.features)
    features, cells = zip(*(read_feature(name, rows, name in categories) for name in names), strict=True)
    width, remedy = sum(feature.width for feature in features), "Use fewer features or categories."
    check_limit(width, MAX_WIDTH, "the count of features, with one for each category,", remedy, past.file)
    check_limit(width * len(group_of_row), MAX_CELLS, "rows × features", "Use a sample of rows.", past.file)

    scale = Scale.of(outcomes[known], question.lower_is_better)
    scores = (outcomes[known] - scale.origin) / scale.unit
    marks = 0.3 * np.sin(group_of_row + 1.0)
    marks[: len(scores)] += 0.7 * np.tanh((scores - scores.mean()) / scores.std())
    whitening = Whitening.fit(features, cells, marks)
    # Single precision halves the memory, and rounds away the traces of the user's units.
    points = whitening.apply(cells, np.float32)
    del cells

    def by_group(values: NDArray[Any], group: NDArray[Any]) -> list[NDArray[Any]]:
        return [values[group == code] for code in range(len(groups))]

    count = len(scores)
    selected = by_group(points[:count], group_of_row[:count])
    others = by_group(points[count:], group_of_row[count:])
    if applicants is None:
        others = [own if len(own) else other for own, other in zip(selected, others, strict=True)]
    return Records(
        groups=groups,
        scale=scale,
        whitening=whitening,
        points=selected,
        scores=by_group(scores, group_of_row[:count]),
        applicants=others,
        has_applicant_table=applicants is not None,
        without_outcome=without_outcome,
        without_group=sum(int((each < 0).sum()) for each in codes),
    )


def _check_outcomes(table: Table, outcomes: NDArray[np.float64], question: Question) -> None:
    place = f"column '{table.find(question.outcome)}'"
    if not len(outcomes):
        cause = "no row has both a group and an outcome"
        raise InputError(cause, "Give past selections whose outcome is known.", place, table.file)
    if np.ptp(outcomes) <= max(1e-14 * abs(outcomes[0]), 1e-100):
        cause = f"every outcome is {outcomes[0]:g}, so nothing can be learned"
        raise InputError(cause, "Add more rows, or choose an outcome that varies.", place, table.file)


def _group_names(
    tables: Sequence[Table], labels: Sequence[pd.Categorical], known: NDArray[np.bool_], column: str
) -> list[str]:
    """Every table's groups, in an order that the order of rows does not affect."""
    names: list[str] = []
    for table, each in zip(tables, labels, strict=True):
        check_groups(table, column, list(each.categories))
        names = extended(names, each)
        check_groups(table, column, names)
    rows = labels[0][known].value_counts()
    return sorted(names, key=lambda name: (-rows.get(name, 0), label_key(name)))
