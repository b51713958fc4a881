"""Groups and categories across several tables, which may each spell them in their own way."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.base.errors import InputError
from underlearn.base.text import label_key
from underlearn.tables.numerals import TRUTH_WORDS
from underlearn.tables.table import Table

MISSING, UNSEEN = -1, -2
"""The codes of a label that is left empty, and of one that is not among the known ones."""
MAX_GROUPS = 50
MAX_NAME_LENGTH = 200
_TOTAL = re.compile(r"\b((sub|grand)?totals?|sum|summe|gesamt|(gesamt)?ergebnis|overall)\b|^(average|mean)$")


def _code(key: str) -> str:
    """What is left of a code once a spreadsheet has dropped its zeros, or turned TRUE into 1."""
    return f"{TRUTH_WORDS[key]:g}" if key in TRUTH_WORDS else re.sub(r"^0+(?=\d+$)", "", key)


def places(labels: Sequence[str], known: Sequence[str]) -> list[int]:
    """Each label's place among the known ones, whatever its spelling; else UNSEEN."""
    keys = [label_key(label) for label in labels]
    exact = {label_key(name): place for place, name in enumerate(known)}
    codes = {_code(key): place for key, place in exact.items()}
    all_codes = all(_code(key).isdigit() for key in [*keys, *exact])
    if all_codes and len(codes) == len(exact) and len(set(map(_code, keys))) == len(keys):
        return [codes.get(_code(key), UNSEEN) for key in keys]
    return [exact.get(key, UNSEEN) for key in keys]


def recode(labels: pd.Categorical, known: Sequence[str]) -> NDArray[np.int32]:
    """The `places` of a column's cells, with MISSING for the empty ones."""
    return np.array([*places(list(labels.categories), known), MISSING], np.int32).take(labels.codes)


def extended(known: Sequence[str], labels: pd.Categorical) -> list[str]:
    """The known names, and then those that only this column has."""
    names = sorted(labels.categories, key=label_key)
    return [*known, *(name for name, at in zip(names, places(names, known), strict=True) if at == UNSEEN)]


def check_groups(table: Table, column: str, names: Sequence[str]) -> None:
    """Refuse a column that cannot be a grouping."""
    place = f"column '{table.find(column)}'"
    if not names:
        raise InputError("no row has a group", "Fill it in.", place, table.file)
    if len(names) > MAX_GROUPS:
        cause = f"there are {len(names):,} groups, past the limit of {MAX_GROUPS}"
        raise InputError(
            cause, "Choose a column of a few categories, not of amounts or IDs.", place, table.file
        )
    if max(map(len, names)) > MAX_NAME_LENGTH:
        cause = f"a group's name is longer than {MAX_NAME_LENGTH} characters"
        raise InputError(cause, "Shorten it.", place, table.file)


def read_groups(table: Table, column: str) -> pd.Categorical:
    """The column of groups, unless some cell of it is likely to be something else than it seems."""
    labels = table.labels(column)
    if len(labels.categories):
        check_groups(table, column, list(labels.categories))
    for name, count in labels.value_counts().items():
        if count > 1:
            continue
        row = int(np.argmax(labels == name))
        if _TOTAL.search(label_key(name)):
            cause = f"'{name}' looks like the start of a row of totals"
            raise InputError(cause, "Remove that row.", table.place(row, column), table.file)
        if table.holds_only(row, column) and len(table.columns) > 2:
            cause = f"the row holds only '{name}', and looks like a note"
            raise InputError(
                cause, "Remove it, or fill in its features.", table.place(row, column), table.file
            )
    abbreviated = all(name.isupper() and name.isalpha() and len(name) > 1 for name in labels.categories)
    if abbreviated and labels.isna().any() and "NA" in (texts := table.texts(column)):
        cause = "'NA' may be a group's name like the others, or stand for a missing group"
        remedy = "Spell out the name, or leave the cell empty."
        raise InputError(cause, remedy, table.place(texts.index("NA"), column), table.file)
    return labels
