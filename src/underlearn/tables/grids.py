"""A table as a grid of text cells: find the header, then gather the columns under it."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from underlearn.base.errors import InputError, suggest
from underlearn.base.text import name_key

MAX_COLUMNS = 2_000
MAX_ROWS = 20_000_000
MAX_HELD_CELLS = 25_000_000
"""Rows × columns, gaps included, of the formats that are read into memory whole."""
HEADER_SEARCH_ROWS = 100
_TOTALS = ("total", "totals", "grandtotal", "sum", "summe", "gesamt", "average", "mean")
_CELLS_PER_BATCH = 500_000
_MEMORY_BYTES = 32 * 2**20

Row = Sequence[str]


def column_key(name: object) -> str:
    """A header in a form that is the same however it is spelt."""
    return name_key(name).replace(" ", "")


def check_size(rows: int, columns: int) -> None:
    """Refuse a table past the stated limits."""
    for count, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"more than the limit of {limit:,} {what}", f"Keep only the {what} you need.")


def check_held_size(rows: int, columns: int) -> None:
    """`check_size` for a format in which a small file may stand for a vast grid of gaps."""
    check_size(rows, columns)
    if rows * columns > MAX_HELD_CELLS:
        cause = (
            f"{rows:,} rows × {columns:,} columns are past this format's limit of {MAX_HELD_CELLS:,} cells"
        )
        raise InputError(cause, "Remove any stray cells, or save the table as CSV or Parquet.")


def find_header(rows: Sequence[Row], required: Sequence[str]) -> int:
    """The index of the first row that holds every required name; with none required, of the fullest."""
    wanted = {column_key(name) for name in required}
    keys = [{column_key(cell) for cell in row} - {""} for row in rows]
    if not any(keys):
        raise InputError("the table is empty", "Give a header row and at least one row of data.")
    matches = [len(wanted & found) for found in keys]
    if not any(matches):
        matches = [sum(bool(cell.strip()) for cell in row) for row in rows]
    best = matches.index(max(matches))
    for name in required:
        if column_key(name) not in keys[best]:
            headers = [cell.strip()[:40] for cell in rows[best] if column_key(cell) not in {"", *wanted}]
            remedy = suggest(name, headers) if headers else "Add it."
            remedy = remedy.replace("Choose from:", "Add it, or check its name. The other columns are:")
            raise InputError(f"there is no column '{name}'", remedy)
    return best


class TextGrid:
    """The rows under the header, column by column. Only rows with no text at all are left out.

    Cells wait in a temporary Parquet file that moves to disk when it grows, so that a large table
    costs the memory of one column at a time.
    """

    def __init__(self, rows: Iterable[Row], required: Sequence[str], ragged: bool = False) -> None:
        """`ragged` says that a short row just ends in empty cells, as in a workbook."""
        rows = iter(rows)
        top = list(islice(rows, HEADER_SEARCH_ROWS))
        header_index = find_header(top, required)
        self.headers = [cell.strip() for cell in top[header_index]]
        check_size(0, len(self.headers))
        self._named_width = max(index for index, name in enumerate(self.headers) if name) + 1
        self._ragged = ragged
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115 - closed with the grid
        weakref.finalize(self, self._file.close)
        self.row_numbers = self._gather(chain(top[header_index + 1 :], rows), header_index + 2)
        self._refuse_totals()

    def column(self, index: int) -> pa.ChunkedArray:
        """The stripped cells of one column."""
        return pq.ParquetFile(self._file).read([str(index)], use_threads=False).column(0)

    def _refuse_totals(self) -> None:
        """A last row of totals would pass for one more person, with an enormous outcome."""
        for index in range(len(self.headers) if len(self.row_numbers) else 0):
            cells = self.column(index)
            if word := cells[-1].as_py():
                is_label = pc.sum(pc.equal(cells, word)).as_py() > 1
                if column_key(word).rstrip(":") in _TOTALS and not is_label:
                    cause = f"'{word}' looks like the start of a row of totals"
                    raise InputError(cause, "Remove that row.", f"row {self.row_numbers[-1]}")
                return

    def _gather(self, rows: Iterator[Row], first_number: int) -> NDArray[np.int64]:
        schema = pa.schema([(str(index), pa.string()) for index in range(len(self.headers))])
        kept = [np.empty(0, np.int64)]
        with pq.ParquetWriter(
            self._file, schema, compression="none", use_dictionary=False, write_statistics=False
        ) as writer:
            while batch := list(islice(rows, _CELLS_PER_BATCH // len(schema))):
                columns, numbers = self._split(pa.array(batch, pa.list_(pa.string())), first_number)
                writer.write_table(pa.table(columns, schema=schema))
                kept.append(numbers)
                first_number += len(batch)
                check_size(sum(map(len, kept)), 0)
        return np.concatenate(kept)

    def _split(self, batch: pa.ListArray, first_number: int) -> tuple[list[pa.Array], NDArray[np.int64]]:
        """A batch of rows as columns, and the row number of each row that is not blank."""
        cells = pc.utf8_trim_whitespace(batch.values)
        offsets = batch.offsets.to_numpy()
        filled_before = np.concatenate([[0], np.cumsum(pc.binary_length(cells).to_numpy() > 0)])
        kept = np.flatnonzero(np.diff(filled_before[offsets]))
        starts, ends, numbers = offsets[kept], offsets[kept + 1], kept + first_number
        overflows = filled_before[ends] > filled_before[np.minimum(starts + len(self.headers), ends)]
        misfits = overflows if self._ragged else overflows | (ends - starts < self._named_width)
        if misfits.any():
            first = misfits.argmax()
            raise InputError(
                f"the header has {self._named_width} columns but this row has {ends[first] - starts[first]}",
                "Give one cell for each column, put quotes around a cell that holds the separator, "
                "and remove notes below the table.",
                f"row {numbers[first]}",
            )
        positions = (starts + index for index in range(len(self.headers)))
        return [cells.take(pa.array(at, mask=at >= ends)) for at in positions], numbers
