"""The sheet of a workbook that holds the table."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO

from underlearn.base.errors import InputError
from underlearn.tables.formats import Format
from underlearn.tables.grids import HEADER_SEARCH_ROWS, TextGrid, find_header
from underlearn.tables.sheets import Sheet


def workbook_grid(stream: IO[bytes], found: Format, required: Sequence[str]) -> TextGrid:
    """The one visible sheet that holds the required columns."""
    grids, faults = {}, []
    with warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it skips; only the values matter here.
        warnings.simplefilter("ignore", UserWarning)
        for sheet in _visible_sheets(stream, found):
            rows = sheet.rows()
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
        raise faults[0] if faults else InputError("no sheet is visible", "Unhide the one with the table.")
    return grids.popitem()[1]


def _visible_sheets(stream: IO[bytes], found: Format) -> Iterator[Sheet]:
    if found == "xlsx":
        from underlearn.tables.xlsx import xlsx_sheets

        return xlsx_sheets(stream)
    from underlearn.tables.xls_ods import ods_sheets, xls_sheets

    return xls_sheets(stream) if found == "xls" else ods_sheets(stream)
