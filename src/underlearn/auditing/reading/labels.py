"""Groups and categories across several tables, which may each spell them in their own way."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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
SLIP_ROWS, COMMON_ROWS = 2, 10
_NOT_KNOWN = ("unknown", "missing", "tbd", "not known")
_TOTAL = re.compile(r"\b((sub|grand)?totals?|sum|summe|gesamt|(gesamt)?ergebnis|overall)\b|^(average|mean)$")


class Slip(NamedTuple):
    """A misspelt label, and the positions of its rows."""

    rows: NDArray[np.intp]
    written: str
    meant: str
    sure: bool
    """False where one letter differs, since that also parts real names such as Iran and Iraq."""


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


def categorical(codes: NDArray[Any], names: Iterable[str]) -> pd.Categorical:
    """The column whose cells have these places among the names, or −1 if they are missing."""
    known: Any = pd.Index(list(names), dtype=object)
    return pd.Categorical.from_codes(codes, known)


def extended(known: Sequence[str], labels: pd.Categorical) -> list[str]:
    """The known names, and then those that only this column has."""
    names = sorted(labels.categories, key=label_key)
    return [*known, *(name for name, at in zip(names, places(names, known), strict=True) if at == UNSEEN)]


def check_groups(table: Table, column: str, names: Sequence[str]) -> None:
    """Refuse a column that cannot be a grouping."""
    place = f"column '{table.find(column) or column}'"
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


def mended(
    labels: pd.Categorical, common: Sequence[str] | None = None, vouched: Sequence[str] = ()
) -> tuple[pd.Categorical, list[Slip]]:
    """The column with each sure slip of the keyboard put right, and all the slips.

    A slip is a label of one or two rows, or up to 1% of them, that is a near miss or an abbreviation of
    exactly one `common` label, by default of one that the column itself has ten times or more.
    `vouched` labels are left alone.
    """
    counts = labels.value_counts()
    common = list(counts.index[counts >= COMMON_ROWS]) if common is None else common
    rare = list(counts.index[(counts > 0) & (counts <= max(SLIP_ROWS, 0.01 * len(labels)))])
    slips = []
    for name, place in zip(rare, places(rare, [*common, *vouched]), strict=True):
        meant = [other for other in common if _is_slip_for(label_key(name), label_key(other))]
        if place == UNSEEN and len(meant) == 1:
            slips.append(
                Slip(
                    np.flatnonzero(labels == name),
                    name,
                    meant[0],
                    _is_sure(label_key(name), label_key(meant[0])),
                )
            )
    for slip in (slip for slip in slips if slip.sure):
        spelt = next((own for own in labels.categories if label_key(own) == label_key(slip.meant)), None)
        labels = labels.add_categories([] if spelt else [slip.meant])
        labels[slip.rows] = spelt or slip.meant
        labels = labels.remove_categories([slip.written])
    return labels, slips


def _is_slip_for(written: str, meant: str) -> bool:
    # Labels such as "group a" and "group b", or "a41" and "a410", differ on purpose.
    if _marks(written) != _marks(meant) and not (len(written) == 1 and not _marks(meant)):
        return False
    if meant.startswith(written):
        return written.isalpha() and (len(written) <= 4 or len(meant) - len(written) == 1)
    return len(meant) >= 4 and _one_key_apart(written, meant)


def _is_sure(written: str, meant: str) -> bool:
    is_abbreviation = len(written) <= 3 and meant.startswith(written)
    return is_abbreviation or sorted(written) == sorted(meant) or len(meant) != len(written) > 4


def placeholders(labels: pd.Categorical) -> list[str]:
    """The labels that only stand for "not known", such as "?" or "-999" among real names."""
    counts = labels.value_counts()
    keys = {name: label_key(name) for name in counts.index}
    has_words = any(key.isalpha() or " " in key for key in keys.values())
    found = [
        name
        for name, key in keys.items()
        if re.fullmatch(r"[-?_./*]*|-9{2,}\d|9{3,}" + r"|-\d|99" * has_words, key)
        or (key in _NOT_KNOWN and counts[name] <= SLIP_ROWS)
    ]
    return found if 2 * len(found) <= len(keys) and counts[found].sum() < len(labels) / 4 else []


def _marks(key: str) -> list[str]:
    """The numbers, signs, lone letters and Roman numerals of a label."""
    return re.findall(r"\d+|[+<>=]|-$|\b(?:\w|[ivx]+)\b", key)


def _one_key_apart(first: str, second: str) -> bool:
    """Whether one letter was added, dropped, changed or swapped with its neighbour."""
    for _ in ("start", "end"):
        while first and first[:1] == second[:1]:
            first, second = first[1:], second[1:]
        first, second = first[::-1], second[::-1]
    return max(len(first), len(second)) == 1 or (len(first) == 2 and first == second[::-1])
