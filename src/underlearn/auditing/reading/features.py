"""Deciding from the tables whether a feature is an amount or a category, and reading it as one."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.reading.columns import Amount, Category, Feature, read_amounts
from underlearn.auditing.reading.identifiers import check_not_id
from underlearn.auditing.reading.labels import extended, recode
from underlearn.auditing.reading.remarks import Reader
from underlearn.base.errors import InputError
from underlearn.base.text import label_key

MAX_LEVELS = 100
FEWEST_TURNED_DOWN, STRAYS = 20, 0.05

Rows = Sequence[tuple[Reader, NDArray[np.bool_]]]
"""Tables, each with the rows of it that count."""


def read_feature(name: str, rows: Rows, is_category: bool) -> tuple[Feature, NDArray[Any]]:
    """A feature, typed by the first table, and its cells in all the rows."""
    first = rows[0][0].table
    if not is_category and not first.is_categorical(name):
        try:
            cells = read_amounts(first, name)
        except InputError as error:
            if first.is_mostly_numbers(name):
                remedy = f"{error.remedy} If the column holds categories, name it in --categories."
                raise InputError(error.cause, remedy, error.place, error.file) from None
        else:
            return _read_amount(name, rows, cells)
    return _read_category(name, rows, is_category)


def _read_amount(name: str, rows: Rows, column: NDArray[np.float64]) -> tuple[Amount, NDArray[Any]]:
    (first, kept), *others = rows
    if first.question.doubts(name):
        check_not_id(first.table, name, column)
    first.check(name, column)
    cells = column[kept]
    amount = Amount.of(name, cells, first.table.is_percent(name))
    for reader, kept in others:
        if reader is not first:
            column = amount.read(reader.table)
            reader.check(name, column, amount.sample)
        cells = np.concatenate([cells, column[kept]])
        amount = Amount.of(name, cells, amount.is_percent)
    return amount, cells


def _read_category(name: str, rows: Rows, is_category: bool) -> tuple[Category, NDArray[Any]]:
    labels = [reader.categories(name)[kept].remove_unused_categories() for reader, kept in rows]
    keys = sorted(reduce(extended, labels, list[str]()), key=label_key)
    count = sum(map(len, labels))
    if len(keys) > MAX_LEVELS or (not is_category and len(keys) > max(12, count / 2)):
        example = str(next(label for part in labels for label in part.categories))[:40]
        cause = f"it has {len(keys):,} different texts, such as '{example}': too many to be categories"
        remedy = (
            "Leave out names and IDs, write dates and amounts as plain numbers, or merge rare categories."
        )
        raise InputError(cause, remedy, f"column '{name}'", rows[0][0].table.file)
    codes = np.concatenate([recode(part, keys) for part in labels])
    return Category(name, keys, np.bincount(codes + 1, minlength=len(keys) + 1) / count), codes


def check_known_beforehand(
    reader: Reader, features: Sequence[Feature], cells: Sequence[Any], selected: Any, turned_down: Any
) -> None:
    """Refuse a column that only the selected have, such as the rate of interest that they were granted."""
    if turned_down.sum() < FEWEST_TURNED_DOWN:
        return
    strays = STRAYS * min(selected.sum(), turned_down.sum())
    for feature, column in zip(features, cells, strict=True):
        known, name = ~feature.missing(column), feature.name
        is_late = known[selected].mean() > 1 - STRAYS and known[turned_down].sum() < strays
        if is_late and reader.question.doubts(name):
            cause = (
                "nearly all of the selected have it, and nearly none of the others, so it seems to come later"
            )
            remedy = "Features must be known before the decision. Leave it out, or else name it in --as-is."
            raise InputError(cause, remedy, f"column '{name}'", reader.table.file)
