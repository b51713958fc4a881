"""The sheets of an Excel .xlsx file, streamed, with what openpyxl leaves out when it streams."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from underlearn.tables.sheets import Merges, Sheet

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(rb'<c r="([A-Z]+\d+)"([^>]*)><f\b[^<]*(?:</f>)?(?:<v ?/>|<v>([^<]*)</v>)?</c>')
_AWAITS_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"')
_CHUNK_BYTES, _LONGEST_CELL = 2**22, 2**15


def xlsx_sheets(stream: IO[bytes]) -> Iterator[Sheet]:
    """The visible sheets."""
    reader = ExcelReader(stream, read_only=True, data_only=True)
    reader.read()
    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    # openpyxl's own `fullCalcOnLoad` is true wherever the file does not say.
    awaits_calculation = bool(
        _AWAITS_CALCULATION.search(reader.archive.read(reader.parser.workbook_part_name))
    )
    for sheet in reader.wb.worksheets:
        if sheet.sheet_state == "visible":
            # Some programs record a wrong extent, which would cut rows off.
            sheet.reset_dimensions()
            with reader.archive.open(parts[sheet.title]) as source:
                merges, uncalculated = _survey(source, awaits_calculation)
            yield Sheet(sheet.title, sheet.iter_rows(values_only=True), merges, uncalculated)


def _survey(source: IO[bytes], awaits_calculation: bool) -> tuple[Merges, dict[int, set[int]]]:
    """A sheet's merged cells and formulas with no result, which would be misread as gaps or zeros."""
    merges, uncalculated, xml = set(), defaultdict(set), b""
    zeros, calculated_columns = defaultdict(list), set()
    while chunk := source.read(_CHUNK_BYTES):
        xml = xml[-_LONGEST_CELL:] + chunk
        for reference in _MERGED.findall(xml):
            column, first, _, last = range_boundaries(reference.decode())
            merges.add((column - 1, first, last))
        for reference, attributes, result in _FORMULA.findall(xml) if b"<f" in xml else ():
            row, column = coordinate_to_tuple(reference.decode())
            if not result and b'"str"' not in attributes:
                uncalculated[row].add(column - 1)
            elif result == b"0" and b't="b"' not in attributes:
                zeros[column].append(row)
            else:
                calculated_columns.add(column)
    # XlsxWriter stores 0 for every result that it is not given, and asks the spreadsheet to calculate.
    for column in zeros.keys() - calculated_columns if awaits_calculation else ():
        for row in zeros[column]:
            uncalculated[row].add(column - 1)
    return merges, uncalculated
