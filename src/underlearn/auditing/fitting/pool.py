"""Who will apply: each group's share of the applicants, and the rows that stand for it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.fitting.records import Records
from underlearn.auditing.question import Question, TableQuestion
from underlearn.auditing.reading.labels import UNSEEN, places
from underlearn.base.errors import InputError, suggest

MOST_ROWS = 4096
"""A larger group is represented by an even sample of this many."""
FEWEST_ROWS = 20
"""Fewer rows than this cannot describe a group's applicants, and everyone's rows stand in."""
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
        counts = np.array([len(rows) for rows in records.applicants])
        borrowed = counts < FEWEST_ROWS
        own = [_even_sample(rows, MOST_ROWS) for rows in records.applicants]
        parts = np.ceil(counts * min(1, MOST_ROWS / counts.sum())).astype(int)
        everyone = np.concatenate([_even_sample(rows, part) for rows, part in zip(own, parts, strict=True)])
        if records.has_applicant_table and counts.sum() < FEWEST_ROWS:
            past = _even_sample(np.concatenate(records.points), MOST_ROWS - len(everyone))
            everyone = np.concatenate([everyone, past])
        rows = [everyone if borrows else mine for mine, borrows in zip(own, borrowed, strict=True)]

        unstated = np.isnan(_stated_shares(records.groups, question))
        rare = (counts < min(RARE_SHARE, 0.5 / len(counts)) * counts.sum()) & (counts < RARE_ROWS)
        doubtful = unstated & rare & (not records.has_applicant_table)
        return cls(everyone, rows, applicant_shares(records.groups, counts, question), borrowed, doubtful)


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


def _even_sample(rows: NDArray[Any], most: int) -> NDArray[np.float64]:
    return np.array(rows[even_ranks(rows, most)], np.float64)


def even_ranks(rows: NDArray[Any], most: int) -> NDArray[np.intp]:
    """Where to find at most this many rows, chosen and ordered by their values and never by their place."""
    direction = np.sqrt(np.arange(2, rows.shape[1] + 2) + np.pi)
    order = np.argsort(np.einsum("ij,j->i", rows, direction, dtype=np.float64))
    count = min(most, len(rows))
    ranks = ((np.arange(count) + 0.5) * len(rows) / max(count, 1)).astype(int)
    return order.take(ranks)
