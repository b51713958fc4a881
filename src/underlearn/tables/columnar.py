"""Parquet, Feather and whatever offers the Arrow interface, as an Arrow table within the limits."""

from collections.abc import Iterable, Sequence
from typing import IO, Protocol, runtime_checkable

import pyarrow as pa
import pyarrow.parquet as pq

from underlearn.base.errors import InputError
from underlearn.base.text import check_bytes
from underlearn.tables.frames import range_indexes
from underlearn.tables.grids import check_size, column_key, find_header


@runtime_checkable
class ArrowSource(Protocol):
    """A Polars frame, an Arrow table, or anything else that hands over its rows as Arrow does."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


@runtime_checkable
class LazyFrame(Protocol):
    """A Polars query that has yet to run."""

    def collect_schema(self) -> Iterable[str]: ...

    def select(self, names: list[str], /) -> "LazyFrame": ...

    def collect(self) -> ArrowSource: ...


def from_object(source: ArrowSource | LazyFrame, required: Sequence[str], needs_others: bool) -> pa.Table:
    """The columns of another library's frame. Without `needs_others`, a query computes only the required."""
    if isinstance(source, LazyFrame):
        names = list(source.collect_schema())
        source = source.select(_needed(names, required, needs_others)).collect()
    try:
        reader = pa.RecordBatchReader.from_stream(source)
    except pa.ArrowInvalid as error:
        if "non-struct" in str(error):
            raise InputError("this is a single column", "Give a whole data frame.") from None
        cause = f"a column has a type that Arrow lacks ({error})"
        raise InputError(cause, "Drop it, or cast it to text or 64-bit numbers.") from None
    return reader.read_all()


def _needed(names: Sequence[str], required: Sequence[str], needs_others: bool) -> list[str]:
    find_header([names], required)
    wanted = set(map(column_key, required))
    return [name for name in names if needs_others or column_key(name) in wanted]


def from_parquet(stream: IO[bytes], required: Sequence[str], needs_others: bool, max_bytes: int) -> pa.Table:
    """The columns of a Parquet file. Without `needs_others`, only the required ones."""
    parquet = pq.ParquetFile(stream)
    schema, rows = parquet.schema_arrow, parquet.metadata.num_rows
    check_size(rows, parquet.metadata.num_columns)
    # In a small file, the columns that are not needed can unpack to gigabytes.
    needed = _needed([*schema.names, *range_indexes(schema, rows)], required, needs_others)
    names = [name for name in schema.names if name in needed]
    batches = parquet.iter_batches(columns=names, use_threads=False)
    return _gather(batches, schema, max_bytes)


def from_feather(stream: IO[bytes], max_bytes: int) -> pa.Table:
    """The columns of a Feather file, which is also called an Arrow file."""
    reader = pa.ipc.open_file(stream)
    return _gather(map(reader.get_batch, range(reader.num_record_batches)), reader.schema, max_bytes)


def from_arrow_stream(stream: IO[bytes], max_bytes: int) -> pa.Table:
    """The columns of a file in Arrow's streaming format."""
    reader = pa.ipc.open_stream(stream)
    return _gather(reader, reader.schema, max_bytes)


def _gather(batches: Iterable[pa.RecordBatch], schema: pa.Schema, max_bytes: int) -> pa.Table:
    kept, size = [], 0
    for batch in batches:
        # Arrow trusts the offsets in a file, and would read past the end of a damaged one.
        batch.validate(full=True)
        kept.append(batch)
        size += batch.get_total_buffer_size()
        check_bytes(size, max_bytes, " when unpacked")
    table = pa.Table.from_batches(kept) if kept else schema.empty_table()
    return table.replace_schema_metadata(schema.metadata)
