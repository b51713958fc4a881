"""A data frame as a table."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import pyarrow as pa

from underlearn.tables.grids import check_size, column_key, find_header
from underlearn.tables.table import Table


def frame_table(
    file: str,
    frame: pd.DataFrame,
    required: Sequence[str],
    row_labels: pd.Index | None = None,
    amounts: pd.DataFrame | None = None,
) -> Table:
    check_size(*frame.shape)
    wanted = {column_key(name) for name in required} - {column_key(name) for name in frame.columns}
    levels = [name for name in frame.index.names if column_key(name) in wanted]
    columns = frame.reset_index(levels) if levels else frame
    headers = [str(name).strip() for name in columns.columns]
    find_header([headers], required)
    row_labels = frame.index if row_labels is None else row_labels
    read_amounts = None if amounts is None else partial(_frame_column, amounts)
    return Table(file, headers, partial(_frame_column, columns), row_labels, required, "", read_amounts)


def _frame_column(frame: pd.DataFrame, position: int) -> pa.ChunkedArray:
    series = frame.iloc[:, position]
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.astype(series.dtype.subtype)
    if series.dtype.kind == "m":
        # Arrow would give a count of whichever unit the frame happens to use.
        series = series.astype("timedelta64[us]") / pd.Timedelta(days=1)
    elif isinstance(series.dtype, pd.CategoricalDtype):
        if series.cat.categories.dtype.kind not in "biuf":
            series = series.map(str, na_action="ignore").astype("str").astype("category")
    elif series.dtype == object or isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype):
        # Python objects may mix numbers and words, which Arrow cannot hold.
        series = series.astype("str")
    return pa.chunked_array(pa.table({"cells": series})[0])
