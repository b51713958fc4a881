"""A user's table, with columns read as numbers or as labels."""

import copy
import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from underlearn.base.errors import InputError, suggest
from underlearn.base.text import label_key
from underlearn.tables.grids import column_key
from underlearn.tables.numerals import (
    MISSING_WORDS,
    UNCALCULATED,
    BadNumeralError,
    decimal_marks,
    mostly_numbers,
    parse_numbers,
)

_FAILED_FORMULAS = pa.array(
    ["#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", UNCALCULATED]
)

_PLAIN_CELLS = "Give one number or one word in each cell."

ColumnReader = Callable[[int], pa.ChunkedArray]


class Table:
    """Named columns of equal length. Build one with `read_table`.

    `file` names the source in messages, and `columns` holds the stripped headers in order. A column
    that has values but no header is called `(column N)`, and a repeated header that is not required gains
    that suffix. `row_labels` are as in `place`. `read_amounts` is for a source that holds both a number
    and a name in each cell. A source that `has_types` declares one for each column, as Parquet does.
    """

    def __init__(
        self,
        file: str,
        headers: Sequence[str],
        read_column: ColumnReader,
        row_labels: pd.Index,
        required: Sequence[str],
        delimiter: str = "",
        read_amounts: ColumnReader | None = None,
        has_types: bool = False,
    ) -> None:
        self.file = file
        self.encoding: str | None = None
        self._read_column = read_column
        self._read_amounts = read_amounts
        self.row_labels = row_labels
        self._delimiter = delimiter
        self._has_types = has_types
        self._positions: dict[str, int] = {}
        self._names: dict[str, str] = {}
        for position, header in enumerate(headers):
            if not header and not pc.any(pc.not_equal(_as_text(read_column(position)), "")).as_py():
                continue
            name = header or f"(column {position + 1})"
            if self.find(name) is not None:
                if column_key(name) in map(column_key, required):
                    raise InputError(f"two columns are called '{name}'", "Rename or remove one.", file=file)
                name = f"{name} (column {position + 1})"
            self._names[column_key(name)] = name
            self._positions[name] = position
        self.columns = list(self._positions)

    def __len__(self) -> int:
        return len(self.row_labels)

    def find(self, name: str) -> str | None:
        """The header that `name` means, whatever its case and spaces."""
        return self._names.get(column_key(name))

    def place(self, row_index: int, column: str) -> str:
        """Where a cell is: by its row number in a file, or by its index label in a data frame."""
        return f"row {self.row_labels[row_index]}, column '{self.find(column) or column}'"

    def with_column(self, name: str, numbers: NDArray[np.float64]) -> "Table":
        """A copy with one more column."""
        changed, position = copy.copy(self), max(self._positions.values()) + 1
        changed._positions = self._positions | {name: position}
        changed._names = self._names | {column_key(name): name}
        return changed._replacing(position, lambda read: pa.chunked_array([numbers]))

    def emptied(self, column: str, rows: NDArray[np.bool_]) -> "Table":
        """A copy in which these rows of a column are empty."""
        position, kept = self._positions[str(self.find(column))], pa.array(np.arange(len(self)), mask=rows)
        return copy.copy(self)._replacing(position, lambda read: read(position).take(kept))

    def _replacing(self, position: int, cells: Callable[[ColumnReader], pa.ChunkedArray]) -> "Table":
        def changed(read: ColumnReader) -> ColumnReader:
            return lambda at: cells(read) if at == position else read(at)

        self._read_column = changed(self._read_column)
        self._read_amounts = self._read_amounts and changed(self._read_amounts)
        return self

    def numbers(self, column: str) -> NDArray[np.float64]:
        """A column as finite numbers, with NaN where a value is missing. True and false are 1 and 0."""
        cells = self._cells(column, self._read_amounts)
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            numbers = np.array(cells.to_numpy(), dtype=np.float64)
            if not np.isinf(numbers).any():
                return numbers
        text = _as_text(cells)
        try:
            return parse_numbers(text, self._settle_decimal_mark)
        except BadNumeralError as fault:
            self._refuse_failed_formulas(text, column)
            cause = f"'{text[fault.index].as_py()[:60]}' {fault.cause}"
            raise InputError(cause, fault.remedy, self.place(fault.index, column), self.file) from None

    def texts(self, column: str) -> list[str]:
        """A column's stripped cells as they were written."""
        return list(self._written(column).to_pylist())

    def values(self, column: str) -> Any:
        """A column in its own type, or for text in the one that pandas would give it."""
        if self._has_types:
            cells = self._stored(column)
            return self.numbers(column) if pa.types.is_decimal(cells.type) else cells.to_pandas()
        if set(map(str.lower, set(self.texts(column)))) - {""} <= {"true", "false"}:
            return pd.Series(self.numbers(column)).map({1.0: True, 0.0: False})
        if self.is_mostly_numbers(column) and not self.is_categorical(column):
            return self.numbers(column)
        return self.labels(column).astype(object)

    def holds_only(self, row_index: int, column: str) -> bool:
        """Whether every other cell of this row is empty."""
        others = (self._stored(name)[row_index].as_py() for name in self.columns if name != self.find(column))
        return all(cell in (None, "") for cell in others)

    def is_mostly_numbers(self, column: str) -> bool:
        """Whether a column that `numbers` refuses is numbers with faults, and not words."""
        return mostly_numbers(_as_text(self._cells(column, self._read_amounts)))

    def is_percent(self, column: str) -> bool:
        """Whether a column of numbers is written with percent signs."""
        return bool(pc.any(pc.ends_with(_as_text(self._cells(column).drop_null()[:1000]), "%")).as_py())

    def is_categorical(self, column: str) -> bool:
        """Whether the source itself declares categories, as a data frame can."""
        return bool(pa.types.is_dictionary(self._stored(column).type))

    def labels(self, column: str) -> pd.Categorical:
        """A column as categories in order of appearance, with NaN where a value is missing.

        Spellings that differ only in case or spacing are one category, named by the commonest.
        """
        text = self._written(column)
        self._refuse_failed_formulas(text, column)
        encoded = text.dictionary_encode()
        spellings, spelling_of_row = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        keys = [None if key in MISSING_WORDS else key for key in map(label_key, spellings)]
        category_of_spelling, _ = pd.factorize(np.array(keys, object))
        # Among equally common spellings the shortest wins, then lower case, but never the first in the table.
        ranks = pa.table({"length": pc.utf8_length(encoded.dictionary), "text": encoded.dictionary})
        preferred = pc.sort_indices(ranks, [("length", "ascending"), ("text", "descending")]).to_numpy()
        preferred = preferred[np.argsort(-np.bincount(spelling_of_row)[preferred], kind="stable")]
        categories, first = np.unique(category_of_spelling[preferred], return_index=True)
        names = [spellings[index] for index in preferred[first[categories >= 0]]]
        return pd.Categorical.from_codes(category_of_spelling[spelling_of_row], pd.Index(names))

    def _written(self, column: str) -> pa.Array:
        return _without_added_decimals(_as_text(self._cells(column)).fill_null(""))

    def _refuse_failed_formulas(self, text: pa.Array, column: str) -> None:
        if (row := pc.index(pc.is_in(text, _FAILED_FORMULAS), True).as_py()) >= 0:
            cause = f"the cell is a formula with no result ({text[row]})"
            remedy = "Open the table in a spreadsheet, correct or recalculate the cell, and save it."
            raise InputError(cause, remedy, self.place(row, column), self.file)

    def _cells(self, column: str, read: ColumnReader | None = None) -> pa.ChunkedArray:
        cells = self._stored(column, read)
        with naming_faults(self.file, f"column '{self.find(column)}'", _PLAIN_CELLS):
            return cells if pa.types.is_primitive(cells.type) else pa.chunked_array([_as_text(cells)])

    def _stored(self, column: str, read: ColumnReader | None = None) -> pa.ChunkedArray:
        name = self.find(column)
        if name is None:
            raise InputError(f"there is no column '{column}'", suggest(column, self.columns), file=self.file)
        with naming_faults(self.file, f"column '{name}'", _PLAIN_CELLS):
            return (read or self._read_column)(self._positions[name])

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The decimal marks that the first rows of any text column prove."""
        heads = (self._read_column(position).slice(0, 1000) for position in self._positions.values())
        texts = (head for head in heads if head.type in (pa.string(), pa.large_string()))
        return {mark for text in texts for mark in decimal_marks(_as_text(text))}

    def _settle_decimal_mark(self, used: str) -> str | None:
        """The decimal mark for a column such as 1.234 or 1,234, going by the rest of the table."""
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        if used == "." and self._delimiter != ";":
            return None if self._decimal_marks == {","} else "."
        return next(iter(self._decimal_marks)) if len(self._decimal_marks) == 1 else None


def _as_text(cells: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = pc.cast(cells, cells.type.value_type)
    text = pc.cast(cells, pa.large_string())
    if pa.types.is_floating(cells.type):
        # One gap turns a column of IDs into floats, which Arrow would write with an exponent.
        numbers = pc.cast(cells, pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less_equal(pc.abs(numbers), 2.0**53))
        digits = pc.cast(pc.cast(pc.if_else(is_whole, numbers, None), pa.int64()), pa.large_string())
        text = pc.if_else(pc.is_nan(numbers), None, pc.coalesce(digits, text))
    return pc.utf8_trim_whitespace(text.combine_chunks())


def _without_added_decimals(text: pa.Array) -> pa.Array:
    """Whole numbers as they were before a gap among them made pandas save each with ".0"."""
    has_gap = pc.any(pc.equal(text, "")).as_py()
    if has_gap and pc.all(pc.match_substring_regex(text, r"^(-?\d+[.,]0)?$")).as_py():
        return pc.utf8_slice_codeunits(text, 0, -2)
    return text


@contextmanager
def naming_faults(file: str, what: str, remedy: str) -> Iterator[None]:
    """Name the file in every fault. Readers of binary formats raise almost anything on a damaged file."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, error.remedy, error.place, file) from None
    except MemoryError:
        remedy = "If the file is small, it is damaged: save it again. Or else keep only what you need of it."
        raise InputError(f"there is not enough memory to read {what}", remedy, file=file) from None
    except BaseException as error:
        # A reader that is written in Rust panics, with a class that cannot be imported and is no Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            remedy = "Free some space for temporary files."
        raise InputError(f"cannot read {what} ({error})", remedy, file=file) from error
