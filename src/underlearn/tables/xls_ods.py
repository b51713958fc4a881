"""The sheets of an old Excel (.xls) or OpenDocument (.ods) file."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import iterparse

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from underlearn.base.errors import InputError
from underlearn.tables.grids import check_held_size
from underlearn.tables.sheets import Merges, Sheet

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_MAX_ODS_ROWS = 2**20


def xls_sheets(stream: IO[bytes]) -> Iterator[Sheet]:
    """The visible sheets."""
    for sheet in _visible(stream, load_merged_cells=True):
        merges = [(column, first + 1, last + 1) for (first, column), (last, _) in sheet.merged_cell_ranges]
        yield Sheet(sheet.name, _values(sheet), merges)


def ods_sheets(stream: IO[bytes]) -> Iterator[Sheet]:
    """The visible sheets."""
    surveys = _survey_ods(stream)
    stream.seek(0)
    for sheet in _visible(stream, load_merged_cells=False):
        yield Sheet(sheet.name, _values(sheet), *surveys[sheet.name])


def _visible(stream: IO[bytes], load_merged_cells: bool) -> Iterator[CalamineSheet]:
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
    except PasswordError:
        raise _locked() from None
    for sheet in workbook.sheets_metadata:
        if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            yield workbook.get_sheet_by_name(sheet.name, load_merged_cells=load_merged_cells)


def _values(sheet: CalamineSheet) -> Iterator[list[object]]:
    for row in sheet.to_python(skip_empty_area=False, preserve_errors=True):
        yield [cell.value if isinstance(cell, CellError) else cell for cell in row]


def _survey_ods(stream: IO[bytes]) -> dict[str, tuple[Merges, dict[int, set[int]]]]:
    """Each sheet's merged cells and formulas with no result, which calamine gives as gaps.

    Calamine also fills in every gap up to the farthest cell, and drops the rows past its limit.
    """
    by_sheet: dict[str, tuple[Merges, dict[int, set[int]]]] = {}
    merges, uncalculated, number, width = [], defaultdict(set), 1, 0
    with zipfile.ZipFile(stream) as archive, _open_content(archive) as source:
        for _, element in iterparse(source):
            if element.tag == f"{_TABLE}table-row":
                column, filled = 0, 0
                for cell in element:
                    if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                        merges.append((column, number, number + height - 1))
                    if cell.get(f"{_TABLE}formula") and not cell.get(_VALUE_TYPE) and not len(cell):
                        uncalculated[number].add(column)
                    column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                    filled = column if cell.get(_VALUE_TYPE) else filled
                number += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                if filled:
                    width = max(width, filled)
                    _check_extent(number - 1, width)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                by_sheet[element.get(f"{_TABLE}name", "")] = merges, uncalculated
                merges, uncalculated, number, width = [], defaultdict(set), 1, 0
    return by_sheet


def _open_content(archive: zipfile.ZipFile) -> IO[bytes]:
    if b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise _locked()
    return archive.open("content.xml")


def _locked() -> InputError:
    return InputError("the workbook has a password", "Save a copy without one.")


def _check_extent(rows: int, columns: int) -> None:
    if rows > _MAX_ODS_ROWS:
        raise InputError(f"a sheet is past this format's limit of {_MAX_ODS_ROWS:,} rows", "Save it as CSV.")
    check_held_size(rows, columns)
