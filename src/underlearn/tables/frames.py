"""A pandas frame or an Arrow table as a `Table`, with the types that it declares."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from underlearn.tables.grids import check_size, column_key, find_header
from underlearn.tables.table import Table


def frame_table(
    file: str,
    frame: pd.DataFrame,
    required: Sequence[str],
    row_labels: pd.Index | None = None,
    amounts: pd.DataFrame | None = None,
) -> Table:
    """The columns of a frame, and those levels of its index that are required."""
    check_size(*frame.shape)
    wanted = _keys(required) - _keys(list(frame.columns))
    levels = [name for name in frame.index.names if column_key(name) in wanted]
    columns = frame.reset_index(levels) if levels else frame
    headers = [str(name).strip() for name in columns.columns]
    find_header([headers], required)
    row_labels = frame.index if row_labels is None else row_labels
    read_amounts = None if amounts is None else partial(_frame_column, amounts)
    return Table(file, headers, partial(_frame_column, columns), row_labels, required, "", read_amounts)


def arrow_table(file: str, table: pa.Table, required: Sequence[str], first_row: int) -> Table:
    """The columns of an Arrow table. If pandas wrote it, they are those of the frame that it came from."""
    check_size(*table.shape)
    metadata = table.schema.pandas_metadata or {}
    recorded = {column.get("field_name"): column for column in metadata.get("columns", ())}
    indexes = metadata.get("index_columns", ())
    stored = list(zip(table.column_names, table.columns, strict=True))
    columns = [(name, cells) for name, cells in stored if name not in indexes]
    levels = [(name, cells) for name, cells in stored if name in indexes]
    levels += [
        (name, pa.chunked_array([span])) for name, span in range_indexes(table.schema, len(table)).items()
    ]
    wanted = _keys(required) - _keys([name for name, _ in columns])
    columns = [(name, cells) for name, cells in levels if column_key(name) in wanted] + columns
    headers = [name.strip() for name, _ in columns]
    find_header([headers], required)

    def read_column(position: int) -> pa.ChunkedArray:
        name, cells = columns[position]
        return _arrow_cells(cells, recorded.get(name, {}))

    return Table(
        file, headers, read_column, pd.RangeIndex(first_row, first_row + len(table)), required, has_types=True
    )


def range_indexes(schema: pa.Schema, rows: int) -> dict[str, range]:
    """Named indexes of evenly spaced numbers, which pandas keeps in its metadata and not as columns."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    spans = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in indexes
        if isinstance(index, dict) and index["name"] is not None
    }
    # The metadata is not updated when rows are filtered out.
    return {name: span for name, span in spans.items() if len(span) == rows}


def _keys(names: Sequence[object]) -> set[str]:
    return set(map(column_key, names))


def _frame_column(frame: pd.DataFrame, position: int) -> pa.ChunkedArray:
    return _series_cells(frame.iloc[:, position])


def _series_cells(series: pd.Series) -> pa.ChunkedArray:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.astype(series.dtype.subtype)
    if isinstance(series.dtype, pd.CategoricalDtype):
        if series.cat.categories.dtype.kind not in "biuf":
            codes = series.cat.codes.to_numpy()
            names = _printed(pd.Series(series.cat.categories))
            return pa.chunked_array([pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), names)])
    elif series.dtype == object or isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype):
        # Python objects may mix numbers and words, which Arrow cannot hold.
        return pa.chunked_array([_printed(series)])
    return _arrow_cells(pa.table({"cells": series})[0], {})


def _printed(series: pd.Series) -> pa.Array:
    texts = [
        str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in series.tolist()
    ]
    return pa.array(texts, pa.large_string(), mask=series.isna().to_numpy())


def _arrow_cells(cells: pa.ChunkedArray, recorded: Mapping[str, Any]) -> pa.ChunkedArray:
    """A column in a type that `Table` reads. `recorded` is what pandas noted of it, if anything."""
    if str(recorded.get("numpy_type")).startswith(("period[", "interval[")):
        dtype: Any = pd.api.types.pandas_dtype(recorded["numpy_type"])
        return _series_cells(pd.Series(dtype.__from_arrow__(cells)))
    is_dictionary = pa.types.is_dictionary(cells.type)
    if recorded.get("pandas_type") == "categorical":
        if pa.types.is_temporal(cells.type.value_type if is_dictionary else cells.type):
            return _series_cells(cells.to_pandas().astype("category"))
        if not is_dictionary:
            # Parquet itself keeps only categories of text.
            cells, is_dictionary = cells.dictionary_encode(), True
    if is_dictionary and cells.type.value_type == pa.string_view():
        # Polars holds text as views, for which Arrow has few functions.
        chunks = [
            pa.DictionaryArray.from_arrays(chunk.indices, chunk.dictionary.cast(pa.large_string()))
            for chunk in cells.chunks
        ]
        return pa.chunked_array(chunks, pa.dictionary(cells.type.index_type, pa.large_string()))
    if cells.type == pa.string_view():
        return cells.cast(pa.large_string())
    if pa.types.is_duration(cells.type):
        # Arrow would give a count of whichever unit the source happens to use.
        per_day = 86_400 * 1000 ** ("s", "ms", "us", "ns").index(cells.type.unit)
        return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), safe=False), float(per_day))
    return cells
