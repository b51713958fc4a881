"""JSON and JSON Lines as a data frame."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from underlearn.base.errors import InputError
from underlearn.tables.grids import check_held_size

JSON_START = re.compile(r'\s*((//|#|```).*\n\s*)*((\[\s*)?\{\s*["}]|\[\s*[\[\]])')
"""JSON under a comment or a code fence is still JSON, and is refused as such."""
_NEXT_VALUE = re.compile(r"\S")
_SHAPE = 'Give one object for each row, as in {"group": "a", "score": 1.5}.'


def json_frame(text: str) -> pd.DataFrame:
    """A table from an object for each row, in a list or on lines of their own, or from one of columns."""
    values = list(_values(text))
    first = values[0]
    if len(values) == 1 and isinstance(first, dict) and _holds_columns(first):
        labels = {label for cells in first.values() if isinstance(cells, dict) for label in cells}
        check_held_size(max(len(labels), *map(len, first.values())), len(first))
        return pd.DataFrame(first, dtype=object).infer_objects()
    rows = first if len(values) == 1 and isinstance(first, list) else values
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise InputError("the JSON value is not an object", _SHAPE, f"row {number}")
    if len(rows) == 1 and any(isinstance(cell, list) for cell in rows[0].values()):
        raise InputError("the JSON holds neither rows nor columns of one length at its top level", _SHAPE)
    check_held_size(len(rows), len({name for row in rows for name in row}))
    return pd.DataFrame(rows, dtype=object).infer_objects()


def _holds_columns(document: dict[str, Any]) -> bool:
    shapes = {
        (type(cells), len(cells)) if isinstance(cells, list | dict) else None for cells in document.values()
    }
    return len(shapes) == 1 and None not in shapes and document.keys() - {"index", "columns", "data"} != set()


def _values(text: str) -> Iterator[Any]:
    # A long ID stays text, since beside a gap it would become a float and lose digits.
    decoder = json.JSONDecoder(parse_int=lambda digits: digits if len(digits) > 15 else int(digits))
    end = 0
    while start := _NEXT_VALUE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(f"not valid JSON ({error.msg})", "Correct it.", f"line {error.lineno}") from None
        yield value
