"""A Stata file, whose labelled columns are numbers and names at once."""

import io
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.io.stata import StataReader

from underlearn.tables.numerals import MISSING_WORDS, TRUTH_WORDS, mostly_numbers


def stata_frames(stream: IO[bytes]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with its value labels, and the table as it is to be read where numbers are wanted."""
    # Pandas' own conversion refuses a file for one repeated label, and turns ages into categories for
    # the sake of one label such as "90 or more". It has no public way to tell which labels a column uses.
    reader: Any = StataReader(io.BytesIO(stream.read()), convert_categoricals=False)
    with reader:
        codes, label_sets = reader.read(), reader.value_labels()
        labelled = dict(zip(codes.columns, reader._lbllist, strict=True))
    names, amounts = codes.copy(deep=False), codes.copy(deep=False)
    for column, label_set in labelled.items():
        if label_set in label_sets and pd.api.types.is_numeric_dtype(codes[column]):
            names[column], amounts[column] = _readings(codes[column].astype(float), label_sets[label_set])
    return names, amounts


def _readings(codes: pd.Series, labels: Mapping[Any, str]) -> tuple[pd.Series, pd.Series]:
    def spelt(chosen: Mapping[Any, str]) -> pd.Series:
        return codes.map({code: chosen.get(code, f"{code:.15g}") for code in used})

    used = np.unique(codes.dropna())
    labels = {code: label for code, label in labels.items() if code in used}
    plain = used[~np.isin(used, list(labels))]
    if len(plain):
        # A labelled code beyond the other values, such as 99 for "refused", is not an amount.
        words = {
            code: label
            for code, label in labels.items()
            if code and not plain[0] - 1 <= code <= plain[-1] + 1 and not any(map(str.isdigit, label))
        }
        return spelt(labels), spelt(words) if words else codes
    # Surveys often code "yes" as 1 and "no" as 2, and Stata's `encode` leaves the numbers in the labels.
    answers = any(label.strip().casefold() in TRUTH_WORDS for label in labels.values())
    answers |= mostly_numbers(pa.array(list(labels.values()), pa.string()))
    gaps = [code for code, label in labels.items() if label.strip().casefold() in MISSING_WORDS]
    return spelt(labels).astype("category"), spelt(labels) if answers else codes.mask(codes.isin(gaps))
