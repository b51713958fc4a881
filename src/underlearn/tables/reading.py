"""Open a table, whatever its source and format."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow.parquet as pq

from underlearn.base.arguments import as_path, check_type
from underlearn.base.errors import InputError
from underlearn.base.text import decode, open_bytes
from underlearn.tables.frames import frame_table
from underlearn.tables.grids import TextGrid, check_size, column_key, delimited_rows, find_header
from underlearn.tables.table import Table, naming_faults

MAX_TABLE_BYTES = 4 * 2**30

TableSource = str | Path | pd.DataFrame


def read_table(
    source: TableSource, required: Sequence[str] = (), needs_others: bool = True, encoding: str | None = None
) -> Table:
    """Read a data frame, or a delimited text, Excel (.xlsx), Parquet or Stata (.dta) file.

    In text and workbooks the header is the first row that holds the `required` columns. Rows above it
    are titles, and blank rows are skipped; any other row that does not fit is an error. Without
    `needs_others`, columns that are not required may be left out. `encoding` is that of a text file, and is
    detected if not given.
    """
    check_type(source, str | os.PathLike | pd.DataFrame, "a path or a pandas data frame", "table")
    if isinstance(source, pd.DataFrame):
        with naming_faults("data frame", "the table"):
            table = frame_table("data frame", source, required)
    else:
        path = as_path(source, "table")
        with open_bytes(path, MAX_TABLE_BYTES) as stream, naming_faults(str(path), "the table"):
            table = _from_file(str(path), stream, required, needs_others, encoding)
    if not len(table):
        raise InputError("the table has no rows of data", "Add rows under the header.", file=table.file)
    return table


def _from_file(
    file: str, stream: IO[bytes], required: Sequence[str], needs_others: bool, encoding: str | None
) -> Table:
    signature = stream.read(4)
    stream.seek(0)
    if signature == b"\xd0\xcf\x11\xe0":
        raise InputError("an old or password-protected Excel file", "Save it as plain .xlsx or CSV.")
    if signature.startswith(b"\x1f\x8b") or file.lower().endswith(".zip"):
        raise InputError("a compressed file", "Unpack it first.")
    if signature == b"PK\x03\x04":
        from underlearn.tables.workbooks import workbook_grid

        return _from_grid(file, workbook_grid(stream, required), required)
    amounts = None
    if signature == b"PAR1":
        frame = _parquet_frame(stream, required, needs_others)
    elif file.lower().endswith(".dta"):
        from underlearn.tables.stata import stata_frames

        frame, amounts = stata_frames(stream)
    else:
        with decode(stream, encoding) as text:
            rows, delimiter = delimited_rows(text, required)
            return _from_grid(file, TextGrid(rows, required), required, delimiter)
    return frame_table(file, frame, required, pd.RangeIndex(1, len(frame) + 1), amounts)


def _parquet_frame(stream: IO[bytes], required: Sequence[str], needs_others: bool) -> pd.DataFrame:
    parquet = pq.ParquetFile(stream)
    check_size(parquet.metadata.num_rows, parquet.metadata.num_columns)
    schema = parquet.schema_arrow
    # Pandas keeps an index of consecutive numbers in its metadata, and not as a column.
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    ranges = [str(index["name"] or "") for index in indexes if isinstance(index, dict)]
    find_header([schema.names + ranges], required)
    # A small file can hold gigabytes of other columns.
    wanted = set(map(column_key, required))
    names = [name for name in schema.names if needs_others or column_key(name) in wanted]
    table = parquet.read(names, use_threads=False, use_pandas_metadata=True)
    frame: pd.DataFrame = table.to_pandas(types_mapper=pd.ArrowDtype)
    return frame


def _from_grid(file: str, grid: TextGrid, required: Sequence[str], delimiter: str = "") -> Table:
    return Table(file, grid.headers, grid.column, pd.Index(grid.row_numbers), required, delimiter)
