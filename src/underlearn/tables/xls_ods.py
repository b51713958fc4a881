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
from underlearn.tables.sheets import Merges, Sheet

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def xls_sheets(stream: IO[bytes]) -> Iterator[Sheet]:
    """The visible sheets."""
    for sheet in _visible(stream, load_merged_cells=True):
        merges = [(column, first + 1, last + 1) for (first, column), (last, _) in sheet.merged_cell_ranges]
        yield Sheet(sheet.name, _values(sheet), merges)


def ods_sheets(stream: IO[bytes]) -> Iterator[Sheet]:
    """The visible sheets."""
    sheets = list(_visible(stream, load_merged_cells=False))
    surveys = _survey_ods(stream)
    for sheet in sheets:
        yield Sheet(sheet.name, _values(sheet), *surveys[sheet.name])


def _visible(stream: IO[bytes], load_merged_cells: bool) -> Iterator[CalamineSheet]:
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
    except PasswordError:
        raise InputError("the workbook has a password", "Save a copy without one.") from None
    for sheet in workbook.sheets_metadata:
        if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            yield workbook.get_sheet_by_name(sheet.name, load_merged_cells=load_merged_cells)


def _values(sheet: CalamineSheet) -> Iterator[list[object]]:
    for row in sheet.to_python(skip_empty_area=False, preserve_errors=True):
        yield [cell.value if isinstance(cell, CellError) else cell for cell in row]


def _survey_ods(stream: IO[bytes]) -> dict[str, tuple[Merges, dict[int, set[int]]]]:
    """Each sheet's merged cells and formulas with no result, which calamine gives as gaps."""
    by_sheet: dict[str, tuple[Merges, dict[int, set[int]]]] = {}
    merges, uncalculated, number = [], defaultdict(set), 1
    with zipfile.ZipFile(stream) as archive, archive.open("content.xml") as source:
        for _, element in iterparse(source):
            if element.tag == f"{_TABLE}table-row":
                column = 0
                for cell in element:
                    if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                        merges.append((column, number, number + height - 1))
                    if cell.get(f"{_TABLE}formula") and not cell.get(_VALUE_TYPE) and not len(cell):
                        uncalculated[number].add(column)
                    column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                number += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                element.clear()
            elif element.tag == f"{_TABLE}table":
                by_sheet[element.get(f"{_TABLE}name", "")] = merges, uncalculated
                merges, uncalculated, number = [], defaultdict(set), 1
    return by_sheet
