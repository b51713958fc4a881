"""Who will apply: each group's share of the applicants, and the rows that stand for it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.fitting.records import Records
from underlearn.auditing.fitting.sampling import even_sample
from underlearn.auditing.question import Question, TableQuestion
from underlearn.auditing.reading.groups import NO_GROUP
from underlearn.auditing.reading.labels import UNSEEN, places
from underlearn.base.errors import InputError, suggest

MOST_ROWS = 4096
"""A larger group is represented by an even sample of this many."""
FEWEST_ROWS = 20
"""Fewer rows than this cannot describe a group's applicants, and everyone's rows stand in."""
AMPLE_ROWS, MOST_BORROWED = 1000, 200
"""A group short of the first is filled out with everyone's rows, which weigh at most as the second."""
RARE_SHARE, RARE_ROWS = 0.1, 50
"""A group under both of these among past selections may have been shut out, and may apply far more often."""


@dataclass(frozen=True, eq=False)
class ApplicantPool:
    """`everyone` has the rows of all groups together. The other attributes have an entry for each group."""

    everyone: NDArray[np.float64]
    rows: list[NDArray[np.float64]]
    shares: NDArray[np.float64]
    borrowed: NDArray[np.bool_]
    """Whether its rows are everyone's."""
    doubtful: NDArray[np.bool_]
    """Whether its share is small, and is known only from past selections."""

    @classmethod
    def of(cls, records: Records, question: Question) -> Self:
        people, groups = records.people, range(len(records.groups))
        members = [np.flatnonzero(people.applies & (people.group == code)) for code in groups]
        counts, totals = np.array([[len(at), people.weight[at].sum()] for at in members]).T
        own = [even_sample(people.points[at], MOST_ROWS, people.weight[at]) for at in members]
        # No group gives more than its rows, so the one that is shortest of them sets the sample's size.
        size = min(
            MOST_ROWS,
            *(len(rows) * totals.sum() / total for rows, total in zip(own, totals, strict=True) if total),
        )
        parts = np.ceil(totals * size / totals.sum() - 1e-9).astype(int)
        everyone = np.concatenate([even_sample(rows, part) for rows, part in zip(own, parts, strict=True)])
        if counts.sum() < FEWEST_ROWS and len(records.tables) > 1:
            past = even_sample(np.concatenate(records.points), MOST_ROWS - len(everyone))
            everyone = np.concatenate([everyone, past])
        borrowed = counts < FEWEST_ROWS
        rows = [everyone if borrows else mine for mine, borrows in zip(own, borrowed, strict=True)]

        unstated = np.isnan(_stated_shares(records.groups, question)) & np.not_equal(records.groups, NO_GROUP)
        rare = (totals < min(RARE_SHARE, 0.5 / len(counts)) * totals.sum()) & (counts < RARE_ROWS)
        doubtful = unstated & rare & (not records.knows_applicants)
        return cls(everyone, rows, applicant_shares(records.groups, totals, question), borrowed, doubtful)

    @cached_property
    def future_rows(self) -> list[NDArray[np.float64]]:
        """By group, the rows from which a forecast draws its applicants.

        A small group's few rows would apply again and again, and one or two of them would decide its risk. So
        everyone's rows join them, with the more weight the less the group's mean differs from the others'.
        """
        means = np.array([rows.mean(axis=0) for rows in self.rows])
        precision = np.linalg.pinv(np.cov(self.everyone.T, bias=True).reshape(means.shape[1], -1), 1e-9, True)
        features, filled = np.linalg.matrix_rank(precision), []
        for rows, mean, share, borrowed in zip(self.rows, means, self.shares, self.borrowed, strict=True):
            if borrowed or len(rows) >= AMPLE_ROWS or share > 0.5 or not features:
                filled.append(rows)
                continue
            gap = (mean - self.shares @ means) / (1 - share)
            # In a Dirichlet process of this weight, the squared gap averages features·(1/rows + 1/weight).
            weight = 1 / max(gap @ precision @ gap / features - 1 / len(rows), 1 / MOST_BORROWED)
            copies = math.ceil(AMPLE_ROWS / (len(rows) + weight))
            others = round(copies * weight)
            everyone = np.tile(self.everyone, (math.ceil(others / len(self.everyone)), 1))
            filled.append(np.concatenate([rows.repeat(copies, axis=0), even_sample(everyone, others)]))
        return filled

    def moments(self) -> NDArray[np.float64]:
        """By group, the mean of xxᵀ over its applicants."""
        return np.array([rows.T @ rows / len(rows) for rows in self.rows])

    def weighted(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.intp]]:
        """All groups' rows, the share of the applicants that each stands for, and its group."""
        sizes = [len(rows) for rows in self.rows]
        return (
            np.concatenate(self.rows),
            np.repeat(self.shares / sizes, sizes),
            np.repeat(range(len(sizes)), sizes),
        )


def applicant_shares(groups: list[str], counts: NDArray[Any], question: TableQuestion) -> NDArray[np.float64]:
    """The shares that the user stated. The other groups divide the rest by their counts of rows."""
    stated = _stated_shares(groups, question)
    free, rest = np.isnan(stated), max(0.0, 1 - np.nansum(stated))
    if rest > 0.011 and not counts[free].any():
        raise InputError("they add up to less than 1", "Give the rest to some group.", "shares")
    shares = counts / counts.sum()
    shares = np.where(free, shares * rest / (shares[free].sum() or 1), stated)
    return np.asarray(shares / shares.sum())


def _stated_shares(groups: list[str], question: TableQuestion) -> NDArray[np.float64]:
    stated = np.full(len(groups), np.nan)
    for name, share in question.shares.items():
        [place] = places([name], groups)
        if place == UNSEEN:
            remedy = f"{suggest(name, groups)} A group with no past selections needs an applicant table."
            raise InputError(f"there is no group '{name}'", remedy, "shares")
        stated[place] = share
    return stated
