"""Tables of text that print well in a narrow terminal, and that the HTML pages show too."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from underlearn.base.text import printable

_NAME_WIDTH = 32
_GAP = 2


def paragraph(text: object, style: str = "") -> Text:
    """Text that is never read as markup or as a terminal's control codes."""
    return Text(printable(text), style)


def one_of(names: Iterable[str]) -> str:
    """A pattern for any of these names, which prefers the longest."""
    return f"(?:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})"


@dataclass(frozen=True)
class TextTable:
    """A table of formatted cells, which Rich can print.

    The first `text_columns` columns hold words, and may wrap. The others hold numbers, which are never
    cut: where they do not fit side by side, the table continues below.
    """

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1
    header_parts: Sequence[Sequence[tuple[str, str]]] = ()
    """For LaTeX, each header as (name, words) pairs. The user's label for a name replaces its words."""
    names: str = ""
    """For LaTeX, a pattern for the names within longer cells and the note, which labels replace too."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.title:
            yield paragraph(self.title, "bold")
        for part, columns in enumerate(self._parts(options.max_width)):
            if part:
                yield Text()
            yield self._part([*range(self.text_columns), *columns])
        if self.note:
            yield paragraph(self.note, "dim")

    def _width(self, column: int) -> int:
        """The room that a column needs, if its header and any long name wrap."""
        words = printable(self.headers[column]).split()
        header = min(max(map(cell_len, words), default=1), _NAME_WIDTH)
        cells = max((cell_len(printable(row[column])) for row in self.rows), default=0)
        return max(header, min(cells, _NAME_WIDTH) if column < self.text_columns else cells)

    def _parts(self, width: int) -> Iterator[list[int]]:
        room = width + _GAP - sum(self._width(column) + _GAP for column in range(self.text_columns))
        part: list[int] = []
        used = 0
        for column in range(self.text_columns, len(self.headers)):
            needed = self._width(column) + _GAP
            if part and used + needed > room:
                yield part
                part, used = [], 0
            part.append(column)
            used += needed
        yield part

    def _part(self, columns: list[int]) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
        for column in columns:
            table.add_column(
                paragraph(self.headers[column]),
                justify="left" if column < self.text_columns else "right",
                overflow="fold",
                # A last column of words is a description, and takes the room that is left.
                width=None if column == len(self.headers) - 1 < self.text_columns else self._width(column),
            )
        for row in self.rows:
            table.add_row(*(paragraph(row[column]) for column in columns))
        return table
