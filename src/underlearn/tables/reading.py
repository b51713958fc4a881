"""Open a table, whatever its source and format."""

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from underlearn.base.arguments import as_path, check_type
from underlearn.base.errors import InputError
from underlearn.base.text import check_bytes, check_encoding, decode, open_bytes
from underlearn.tables import columnar
from underlearn.tables.columnar import ArrowSource, LazyFrame
from underlearn.tables.compression import UNPACKERS, check_unpacked_size, unpacked
from underlearn.tables.delimited import delimited_rows
from underlearn.tables.formats import Format, format_of
from underlearn.tables.frames import arrow_table, frame_table
from underlearn.tables.grids import TextGrid
from underlearn.tables.json_rows import JSON_START, json_frame
from underlearn.tables.table import Table, naming_faults

MAX_TABLE_BYTES = 4 * 2**30
STANDARD_INPUT = "-"

TableSource = str | Path | pd.DataFrame | ArrowSource | LazyFrame

# `Path` drops the second slash, and on Windows turns the first.
_URL = re.compile(r"[a-z][a-z0-9+]+:[/\\]", re.IGNORECASE)


def read_table(
    source: TableSource,
    required: Sequence[str] = (),
    needs_others: bool = True,
    encoding: str | None = None,
    beside: Table | None = None,
) -> Table:
    """Read a pandas, Polars or Arrow frame, a file of any `Format`, or standard input, which is called "-".

    In text and workbooks the header is the first row that holds the `required` columns. Rows above it
    are titles, and blank rows are skipped; any other row that does not fit is an error. Without
    `needs_others`, columns that are not required may be left out. `encoding` is that of a text file, and is
    detected if not given, with the help of the main table that this one stands `beside`.
    """
    check_type(
        source,
        (str, os.PathLike, pd.DataFrame, ArrowSource, LazyFrame),
        "a path, or a pandas, Polars or Arrow data frame",
        "table",
    )
    check_encoding(encoding)
    if isinstance(source, str | os.PathLike):
        path = as_path(source, "table")
        file = "standard input" if str(path) == STANDARD_INPUT else str(path)
        with ExitStack() as opened, naming_faults(file, "the table", "It may be damaged. Save it again."):
            stream = opened.enter_context(_open(path))
            if (found := format_of(stream)) in UNPACKERS:
                stream = opened.enter_context(unpacked(stream, found, MAX_TABLE_BYTES))
                found = format_of(stream)
            table = _from_stream(file, stream, found, required, needs_others, encoding, beside)
    else:
        with naming_faults("data frame", "the table", "Correct the frame, or the query that makes it."):
            if isinstance(source, pd.DataFrame):
                table = frame_table("data frame", source, required)
            else:
                columns = columnar.from_object(source, required, needs_others)
                table = arrow_table("data frame", columns, required, first_row=0)
    if not len(table):
        raise InputError("the table has no rows of data", "Add rows under the header.", file=table.file)
    return table


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    if str(path) == STANDARD_INPUT:
        content = (
            b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(MAX_TABLE_BYTES + 1)
        )
        if not content:
            raise InputError("there is nothing to read", "Pipe a table in. Only one table can be '-'.")
        check_bytes(len(content), MAX_TABLE_BYTES)
        yield io.BytesIO(content)
    elif _URL.match(str(path)) and not os.path.exists(path):
        raise InputError(
            "this is a URL, and underlearn downloads nothing", "Download the table, and give its path."
        )
    else:
        with open_bytes(path, MAX_TABLE_BYTES) as stream:
            yield stream


def _from_stream(
    file: str,
    stream: IO[bytes],
    found: Format,
    required: Sequence[str],
    needs_others: bool,
    encoding: str | None,
    beside: Table | None,
) -> Table:
    match found:
        case "text":
            return _from_text(file, stream, required, encoding, beside.encoding if beside else None)
        case "xlsx" | "xls" | "ods":
            from underlearn.tables.workbooks import workbook_grid

            if found != "xls":
                check_unpacked_size(stream, MAX_TABLE_BYTES)
            return _from_grid(file, workbook_grid(stream, found, required), required)
        case "stata":
            from underlearn.tables.stata import stata_frames

            frame, amounts = stata_frames(stream)
            return frame_table(file, frame, required, pd.RangeIndex(1, len(frame) + 1), amounts)
        case "parquet":
            columns = columnar.from_parquet(stream, required, needs_others, MAX_TABLE_BYTES)
        case "arrow":
            columns = columnar.from_feather(stream, MAX_TABLE_BYTES)
        case "arrow stream":
            columns = columnar.from_arrow_stream(stream, MAX_TABLE_BYTES)
        case _:
            raise InputError("the file is compressed twice", "Unpack it first.")
    return arrow_table(file, columns, required, first_row=1)


def _from_text(
    file: str, stream: IO[bytes], required: Sequence[str], encoding: str | None, like: str | None
) -> Table:
    with decode(stream, encoding, like) as text:
        is_json = JSON_START.match(text.read(1000))
        text.seek(0)
        if is_json:
            frame = json_frame(text.read())
            return frame_table(file, frame, required, pd.RangeIndex(1, len(frame) + 1))
        rows, delimiter = delimited_rows(text, required)
        table = _from_grid(file, TextGrid(rows, required), required, delimiter)
        table.encoding = text.encoding
        return table


def _from_grid(file: str, grid: TextGrid, required: Sequence[str], delimiter: str = "") -> Table:
    return Table(file, grid.headers, grid.column, pd.Index(grid.row_numbers), required, delimiter)
