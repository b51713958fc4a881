"""Numbers with standard errors as the cells of a table, and any data frame as such a table."""

import math
from collections.abc import Container
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from underlearn.base.errors import InputError
from underlearn.base.numbers import UNDEFINED, number, with_error
from underlearn.report.terminal import TextTable

MAX_ROWS, MAX_DIGITS, TYPED_DIGITS = 5000, 12, 10


def check_table(rows: int, digits: object) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"a table of {rows:,} rows is past the limit of {MAX_ROWS:,}", "Choose fewer.")
    if digits is not None and not (
        isinstance(digits, Integral) and not isinstance(digits, bool) and 0 <= int(digits) <= MAX_DIGITS
    ):
        raise InputError(f"{digits!r} is not a number of decimals", f"Give 0 to {MAX_DIGITS}.", "digits")


def estimate_cells(means: Any, errors: Any, digits: int | None) -> list[str]:
    """A column of means ± their errors.

    Without `digits`, it has the decimals that show two digits of its largest error and one of its smallest.
    """
    means, errors = np.asarray(means, np.float64), np.asarray(errors, np.float64)
    known = errors[(errors > 0) & np.isfinite(errors)]
    if digits is None and len(known):
        digits = max(0, 1 - math.floor(math.log10(known.max())), -math.floor(math.log10(known.min())))
    return [
        with_error(mean, se)
        if digits is None or digits > MAX_DIGITS or not math.isfinite(mean)
        else f"{mean:z,.{digits}f}" + (f" ± {se:,.{digits}f}" if se > 0 else "")
        for mean, se in zip(means, errors, strict=True)
    ]


def frame_table(frame: pd.DataFrame, *, digits: int | None = None) -> TextTable:
    """The rows' keys and other words first, then numbers. `se` joins `mean`, and `X_se` joins `X`."""
    check_table(len(frame), digits)
    has_labels = any(frame.index.names) or not is_numeric_dtype(frame.index)
    frame = frame.reset_index(drop=not has_labels, allow_duplicates=True)
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame]
    if not names or len(set(names)) < len(names):
        raise InputError("the data frame needs columns, each with a name of its own", "Rename or add some.")
    frame = frame.set_axis(names, axis="columns")
    errors = {name: "se" if name == "mean" else f"{name}_se" for name in names if is_float_dtype(frame[name])}
    errors = {name: error for name, error in errors.items() if error in errors}
    shown = [name for name in names if name not in errors.values()]
    words = [name for name in shown if is_bool_dtype(frame[name]) or not is_numeric_dtype(frame[name])]
    keys = _keys(frame[shown], words, errors)
    order = [*keys, *(name for name in shown if name not in keys)]

    def cells(name: str) -> list[str]:
        values = frame[name]
        if name in words or not is_float_dtype(values):
            missing = "" if name in words else UNDEFINED
            return [missing if gap else str(value) for value, gap in zip(values, values.isna(), strict=True)]
        if name in errors:
            return estimate_cells(values, frame[errors[name]], digits)
        return estimate_cells(values, 0 * values, _decimals_of_settings(values) if digits is None else digits)

    return TextTable("", order, list(zip(*map(cells, order), strict=True)), text_columns=len(keys))


def _keys(frame: pd.DataFrame, words: list[str], estimates: Container[str]) -> list[str]:
    """The first columns, as far as they are needed to tell the rows apart, and then the other words."""
    taken: list[str] = []
    for name in map(str, frame.columns):
        is_measured = name in estimates or (not words and is_float_dtype(frame[name]))
        if is_measured or ((words or taken) and not frame[[*words, *taken]].astype(str).duplicated().any()):
            break
        taken.append(name)
    return list(dict.fromkeys([*taken, *words]))


def _decimals_of_settings(values: "pd.Series[float]") -> int | None:
    """All those of typed numbers that the usual rounding would confuse, such as 0.9999 and 1."""
    distinct = {*values.dropna(), 1.0}
    if len(set(map(number, distinct))) == len(distinct):
        return None
    exact = (
        count for count in range(TYPED_DIGITS + 1) if all(round(each, count) == each for each in distinct)
    )
    return next(exact, None)
