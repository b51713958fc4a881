"""An Excel sheet as a grid of text cells, as it looks on the screen."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import chain, islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from underlearn.base.errors import InputError
from underlearn.tables.grids import HEADER_SEARCH_ROWS, Row, TextGrid, find_header
from underlearn.tables.numerals import UNCALCULATED

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NO_RESULT = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*"str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_CHUNK_BYTES, _LONGEST_CELL = 2**22, 2**15


def workbook_grid(stream: IO[bytes], required: Sequence[str]) -> TextGrid:
    """The one visible sheet of an Excel workbook that holds the required columns."""
    with warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it skips; only the values matter here.
        warnings.simplefilter("ignore", UserWarning)
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        grids, faults = {}, []
        for sheet in workbook.worksheets:
            if sheet.sheet_state != "visible":
                continue
            # Some programs record a wrong extent, which would cut rows off.
            sheet.reset_dimensions()
            rows = _rows(sheet)
            top = list(islice(rows, HEADER_SEARCH_ROWS))
            try:
                find_header(top, required)
            except InputError as fault:
                faults.append(fault)
            else:
                grids[sheet.title] = TextGrid(chain(top, rows), required, ragged=True)
    if len(grids) > 1:
        sheets = ", ".join(f"'{title}'" for title in grids)
        raise InputError(f"the sheets {sheets} all hold these columns", "Save the one you mean on its own.")
    if not grids:
        raise faults[0]
    return grids.popitem()[1]


def _rows(sheet: Any) -> Iterator[Row]:
    merged, uncalculated = _survey(sheet)
    spans: dict[int, tuple[int, str]] = {}
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        row = [_cell_text(cell) for cell in values]
        _fill(row, ((index, UNCALCULATED) for index in uncalculated.get(number, ())))
        # A merged cell is stored once, but holds for every row of data beside it.
        if any(row):
            _fill(row, ((index, text) for index, (last, text) in spans.items() if number <= last))
        spans |= {index: (last, row[index]) for index, last in merged.get(number, ()) if index < len(row)}
        yield row


def _fill(row: list[str], cells: Iterable[tuple[int, str]]) -> None:
    for index, text in cells:
        row += [""] * (index + 1 - len(row))
        row[index] = text


def _survey(sheet: Any) -> tuple[dict[int, set[tuple[int, int]]], dict[int, set[int]]]:
    """By row number, each merged cell's column and last row, and the columns of formulas with no result.

    When it streams a sheet, openpyxl gives both as empty cells, which would pass for missing values.
    """
    merged, uncalculated, xml = defaultdict(set), defaultdict(set), b""
    with sheet._get_source() as source:
        while chunk := source.read(_CHUNK_BYTES):
            xml = xml[-_LONGEST_CELL:] + chunk
            for reference in _MERGED.findall(xml):
                column, first, _, last = range_boundaries(reference.decode())
                merged[first].add((column - 1, last))
            for reference in _NO_RESULT.findall(xml) if b"<f" in xml else ():
                row, column = coordinate_to_tuple(reference.decode())
                uncalculated[row].add(column - 1)
    return merged, uncalculated


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell / timedelta(days=1)
    if not isinstance(cell, float):
        return "" if cell is None else str(cell)
    # The number is certain, so its text must not look like grouped thousands.
    return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell)).removesuffix(".0")
