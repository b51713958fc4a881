"""Text with a separator between its cells, as rows."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np

from underlearn.base.errors import InputError
from underlearn.tables.grids import HEADER_SEARCH_ROWS, Row, column_key

MAX_LINE_LETTERS = 10_000_000
_OTHER_DELIMITERS = ";\t| "


def delimited_rows(text: TextIO, required: Sequence[str]) -> tuple[Iterator[Row], str]:
    """The rows of a delimited text, and its delimiter."""
    top = list(islice(_checked_lines(text), 2 * HEADER_SEARCH_ROWS))
    # Titles are not delimited, so the sample starts at the line that names the most required columns.
    keys = list(map(column_key, required))
    mentions = [sum(key in line for key in keys) for line in map(column_key, top[:HEADER_SEARCH_ROWS])]
    start = max(range(len(mentions)), key=mentions.__getitem__, default=0)
    delimiter = _sniff_delimiter(top[start:])
    titles = (re.sub(r'^"([^"]*)"(?= +\w)', r"\1", line) for line in top[:start])
    # The reader skips spaces before an opening quote, but not those after a closing one.
    padding = re.compile(rf'(?<=[^"{delimiter}]") +(?=[{delimiter}]|$)')
    padded = chain(titles, top[start:], text)
    trimmed = (padding.sub("", line) if delimiter != " " and '" ' in line else line for line in padded)
    return _parse(trimmed, delimiter), delimiter


def _checked_lines(text: TextIO) -> Iterator[str]:
    """Lines, as long as they could be those of a table."""
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LETTERS + 1), ""), 1):
        if "\0" in line:
            remedy = "Remove it, or save the table again as UTF-8 text."
            raise InputError("there is a null character, which text never holds", remedy, f"line {number}")
        if len(line) > MAX_LINE_LETTERS:
            cause = f"the line is longer than the limit of {MAX_LINE_LETTERS:,} characters"
            raise InputError(cause, "Give each row a line of its own.", f"line {number}")
        yield line


def _sniff_delimiter(lines: list[str]) -> str:
    lines = [re.sub(" +", " ", line.lstrip(" ")) for line in lines if line.strip()]
    # The detector's time grows with the square of a word's length.
    lines = [re.sub(r"(\w{40})\w+", r"\1", line) for line in lines]
    # It also grows with the cells, and a few lines of a wide table say enough.
    enough = max(8, int(np.searchsorted(np.cumsum([len(line) for line in lines]), 3000)))
    sample = "".join(lines[:enough])[:20_000]
    if set(sample).isdisjoint(_OTHER_DELIMITERS):
        return ","
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters="," + _OTHER_DELIMITERS)
    return str(dialect.delimiter) if dialect and dialect.delimiter else ","


def _parse(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    # Without `strict`, one unclosed quote would swallow the rest of the file into a cell.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows_read = 0
    try:
        for row in reader:
            yield row
            rows_read += 1
    except csv.Error as error:
        remedy = 'Close each quote just before the separator, and write a quote inside a cell as "".'
        raise InputError(f"cannot be split into cells ({error})", remedy, f"row {rows_read + 1}") from None
