"""A user's tables as arrays: who applied, who was selected, and how they turned out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.auditing.fitting.whitening import Whitening
from underlearn.auditing.question import TableQuestion
from underlearn.auditing.reading.columns import Amount, Feature
from underlearn.auditing.reading.decisions import Decisions, Marks, read_selected, read_weights
from underlearn.auditing.reading.features import check_known_beforehand, read_feature
from underlearn.auditing.reading.groups import AND, NO_GROUP, Grouping, read_groupings
from underlearn.auditing.reading.labels import UNSEEN, check_groups, places
from underlearn.auditing.reading.outcomes import Scale, check_outcomes, read_outcomes
from underlearn.auditing.reading.remarks import APPLICANTS, HISTORY, Reader
from underlearn.auditing.reading.suspects import ends_reach
from underlearn.base.arrays import Array
from underlearn.base.text import label_key
from underlearn.market.spec.limits import check_limit
from underlearn.tables.table import Table

MAX_WIDTH = 190
"""Columns, once every category and missing flag has its own."""
MAX_CELLS = 10**9
FEWEST_SHOWN = 3
"""Any figure from fewer people than this would reveal them."""
FOUND_AGAIN = 0.9
"""An applicant table in which this share of the selected have their twin is of the same people."""
SAME_PERIODS = 0.9
"""An applicant table's periods count if this share of its rows have one of the main table's."""
MOST_GAPS = 0.05
"""A larger share of rows without an outcome is taken for the rejected, and not for gaps in the records."""


@dataclass(frozen=True, eq=False)
class People:
    """An entry for each row of the tables. Those whose outcome is used come first, group by group."""

    position: NDArray[np.intp]
    """Where the row is in the main table. The applicant table's rows are numbered on from its end."""
    cells: Sequence[NDArray[Any]]
    points: NDArray[np.float32]
    group: NDArray[Any]
    weight: Array
    selected: Marks
    waiting: Marks
    chance: Array
    """These three are as in `Decisions`, and are false or NaN for the applicant table's rows."""
    applies: Marks
    """Whether the row stands for future applicants."""
    scores: Array
    """Only of those whose outcome is used."""

    @property
    def unmarked(self) -> Marks:
        """The applicants who are not marked as selected. An applicant table marks nobody."""
        return self.applies & ~self.selected


@dataclass(frozen=True, eq=False)
class Records:
    """Lists and arrays have an entry for each group, and groups with more rows come first."""

    groups: list[str]
    scale: Scale
    whitening: Whitening
    points: list[NDArray[np.float32]]
    """The whitened features of past selections whose outcome is used."""
    scores: list[Array]
    weights: list[Array]
    """Scaled to add up to the number of equal rows that would teach as much."""
    people: People
    grouping: Grouping
    decisions: Decisions
    knows_applicants: bool
    """Whether the tables show those who were turned down. If not, past selections stand in."""
    applicants_each_period: float | None
    """The mean weight of a period in the applicant table, if that has the same periods."""
    withheld: NDArray[np.int64]
    """Outcomes that are not used, because the group has too few to hide them."""
    lone: NDArray[np.bool_]
    """Whether one cell is all that shows the group to exist."""
    without_outcome: NDArray[np.int64]
    without_group: int
    ignored_outcomes: int
    """Those of rows that were not selected."""
    tables: Sequence[Table]
    remarks: list[str]

    @property
    def rows(self) -> NDArray[np.int64]:
        return np.array([len(scores) for scores in self.scores])

    @property
    def width(self) -> int:
        """The number of coefficients for a group, the intercept included."""
        return int(self.points[0].shape[1])

    @property
    def mean_score(self) -> float:
        return float(np.average(np.concatenate(self.scores), weights=np.concatenate(self.weights)))

    @cached_property
    def turned_down(self) -> Marks | None:
        """Which of `people` applied in vain. None if an applicant table does not list the selected too."""
        people, others = self.people, self.people.unmarked
        if not self.tables[1:]:
            return others
        cells = pd.DataFrame(dict(enumerate(people.cells)))
        kinds = pd.factorize(pd.util.hash_pandas_object(cells, index=False))[0]
        chosen = np.bincount(kinds, people.selected)
        found = others & (pd.Series(others).groupby(kinds).cumsum().to_numpy() <= chosen[kinds])
        return others & ~found if FOUND_AGAIN * people.selected.sum() <= found.sum() < others.sum() else None

    def split(self, values: Any) -> list[Any]:
        """From a value for each of `people`, those of the rows whose outcome is used, by group."""
        return np.split(values, self.rows.cumsum())[:-1]

    def with_features(self, features: Sequence[Feature]) -> "Records":
        whitening, people = _whitened(features, self.people)
        return replace(self, whitening=whitening, people=people, points=self.split(people.points))

    def reach(self) -> NDArray[np.float32]:
        """For each row whose outcome is used, the largest `ends_reach` of one of its features."""
        reach = np.ones(len(self.people.scores), np.float32)
        for feature, column in zip(self.whitening.features, self.people.cells, strict=True):
            for end, far in ends_reach(feature.sample) if isinstance(feature, Amount) else ():
                reach[(column[: len(reach)] == end) & (reach < far)] = far
        return reach


def read_records(tables: Sequence[Table], question: TableQuestion, left_out: Any = ()) -> Records:
    """Check the tables, and whiten their features together. `left_out` are as in `People.position`."""
    readers = [
        Reader(table, question, role) for table, role in zip(tables, (HISTORY, APPLICANTS), strict=False)
    ]
    main, groupings = tables[0], read_groupings(readers)
    marked, known = None, main
    if question.selected is not None:
        marked = read_selected(readers[0], question.selected)
        # The process never learned these outcomes, and often they are only a filler such as 0.
        known = main.emptied(question.outcome, ~marked)
    outcomes = read_outcomes(known, question)
    decisions = Decisions.read(readers[0], marked, ~np.isnan(outcomes))
    weight = np.concatenate([decisions.weights, *map(read_weights, readers[1:])])
    outcomes = np.pad(outcomes, (0, len(weight) - len(main)), constant_values=np.nan)
    groups, group = _groups(readers, groupings, ~np.isnan(outcomes))
    in_main = np.arange(len(group)) < len(main)

    def count(rows: Marks) -> NDArray[np.int64]:
        return np.bincount(group[rows & (group >= 0)], minlength=len(groups))

    kept = (group >= 0) & (weight > 0)
    recorded = kept & ~np.isnan(outcomes)
    shown = recorded & (count(recorded) >= FEWEST_SHOWN)[group]
    kept[np.asarray(left_out, np.intp)] = False
    used = shown & kept
    check_outcomes(main, outcomes[used], question)
    lone = np.maximum(count(in_main), count(~in_main)) == 1
    lone &= np.equal(places(groups, list(question.shares)), UNSEEN)
    for reader, own in zip(readers, np.split(group, [len(main)]), strict=False):
        for code in np.flatnonzero(lone) if question.group_columns else ():
            what = f"no other row is in group '{groups[code]}', so it may be a slip"
            reader.remark(np.flatnonzero(own == code), question.group_columns[0], what)

    order = np.argsort(np.where(used, group, len(groups))[kept], kind="stable")
    position = np.flatnonzero(kept)[order]
    features, cells = _read_features(readers, np.split(kept, [len(main)]), order)
    scale = Scale.of(outcomes[used], question.lower_is_better)
    if scale.binary:
        example = np.argmax(used & (outcomes == outcomes[used][np.argmax(outcomes[used] * scale.unit)]))
        scale = replace(scale, wanted=str(known.labels(question.outcome)[example]))

    def of_people(values: NDArray[Any], absent: Any) -> NDArray[Any]:
        return np.append(values, absent)[np.minimum(position, len(main))]

    people = People(
        position=position,
        cells=cells,
        points=np.empty((0, 0), np.float32),
        group=group[position],
        weight=weight[position],
        selected=of_people(decisions.selected, False),
        waiting=of_people(decisions.waiting, False),
        chance=of_people(decisions.chances, np.nan),
        applies=~in_main[position] | in_main[position].all(),
        scores=(outcomes[position[: used.sum()]] - scale.origin) / scale.unit,
    )
    if marked is not None:
        check_known_beforehand(
            readers[0], features, cells, people.selected, in_main[position] & ~people.selected
        )
    whitening, people = _whitened(features, people)
    weights, ends = people.weight[: used.sum()], count(used).cumsum()
    unselected = (~decisions.selected).mean()
    return Records(
        groups=groups,
        scale=scale,
        whitening=whitening,
        points=np.split(people.points, ends)[:-1],
        scores=np.split(people.scores, ends)[:-1],
        weights=np.split(weights * (weights.sum() / (weights @ weights)), ends)[:-1],
        people=people,
        grouping=groupings[0],
        decisions=decisions,
        knows_applicants=bool(len(tables) > 1 or unselected > (MOST_GAPS if marked is None else 0)),
        applicants_each_period=_each_period(tables[1], question.period, decisions.periods, weight[~in_main])
        if tables[1:]
        else None,
        withheld=count(recorded & ~shown),
        lone=lone,
        without_outcome=count(in_main & np.isnan(outcomes)),
        without_group=sum(int(grouping.whole.isna().sum()) for grouping in groupings),
        ignored_outcomes=0 if marked is None else int((~main.labels(question.outcome).isna())[~marked].sum()),
        tables=tables,
        remarks=list(dict.fromkeys(remark for reader in readers for remark in reader.remarks)),
    )


def _each_period(
    applicants: Table, column: str | None, periods: pd.Categorical | None, weights: Array
) -> float | None:
    if column is None or periods is None or applicants.find(column) is None:
        return None
    labels = applicants.labels(column)
    shared = periods.categories.intersection(labels.categories)
    return float(weights.sum()) / len(shared) if labels.isin(shared).mean() >= SAME_PERIODS else None


def _groups(
    readers: Sequence[Reader], groupings: Sequence[Grouping], recorded: Marks
) -> tuple[list[str], NDArray[Any]]:
    """The groups, in an order that the order of rows does not affect, and each row's place among them.

    Rows without a group compete and teach like any others, so more than a stray few form a group.
    """
    labels = pd.api.types.union_categoricals([each.whole for each in groupings])
    check_groups(readers[0].table, AND.join(readers[0].question.group_columns), list(labels.categories))
    if labels.isna().sum() >= FEWEST_SHOWN:
        labels = labels.set_categories(list({*labels.categories, NO_GROUP})).fillna(NO_GROUP)
    rows = labels[recorded].value_counts()
    names = sorted(labels.categories, key=lambda name: (-rows[name], label_key(name)))
    return names, labels.set_categories(names).codes


def _read_features(
    readers: Sequence[Reader], kept: Sequence[Marks], order: NDArray[np.intp]
) -> tuple[list[Feature], list[NDArray[Any]]]:
    main, question = readers[0].table, readers[0].question
    rows = [(reader, marks) for reader, marks in zip(readers, kept, strict=False) if marks.any()]
    categories = {main.find(name) for name in question.categories}
    features, cells = [], []
    for name in dict.fromkeys(str(main.find(name)) for name in question.predictors):
        feature, column = read_feature(name, rows, name in categories)
        features.append(feature)
        cells.append(column[order])
    width, remedy = sum(feature.width for feature in features), "Use fewer features or categories."
    check_limit(width, MAX_WIDTH, "the count of features, with one for each category,", remedy, main.file)
    check_limit(width * len(order), MAX_CELLS, "rows × features", "Use a sample of rows.", main.file)
    return features, cells


def _whitened(features: Sequence[Feature], people: People) -> tuple[Whitening, People]:
    marks, scores = 0.3 * np.sin(people.group + 1.0), people.scores
    marks[: len(scores)] += 0.7 * np.tanh((scores - scores.mean()) / scores.std())
    whitening = Whitening.fit(features, people.cells, marks, len(scores))
    # Single precision halves the memory, and rounds away the traces of the user's units.
    return whitening, replace(people, points=whitening.apply(people.cells, np.float32))
