"""A table of text as a LaTeX `tabular` that fits a line.

One that is too wide gets narrower gaps and headings, then wrapped words, then smaller type, and at last
continues below.
Widths are in ems, estimated for Computer Modern, which is wider than Times.
"""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from underlearn.report.escaping import latex_text
from underlearn.report.terminal import TextTable

ARTICLE_EMS = 32.8
"""The line of the class `article`, at whichever size of type has the fewest."""
_GAP, _TIGHT_GAP, _NARROWEST_WORDS, _LONGEST_LINE = 1.2, 0.7, 8, 20
_HEADER_LETTERS, _WIDEST_HEADING, _FOOTNOTE_SIZE = 14, 15, 0.855
_WITH_ERROR = re.compile(r"(\S+) ± (\S+)")
_LETTER_EMS = {
    letter: width
    for letters, width in {
        "ijl.,:;'’![]|": 0.28,
        " f-": 0.34,
        "rst()I": 0.39,
        "cez": 0.45,
        "0123456789ago/–$": 0.5,
        "bdhknpquvxyS": 0.56,
        "MW—…": 1.03,
    }.items()
    for letter in letters
}
_COMMAND = re.compile(r"\\[a-zA-Z]+")


def _ems(text: str) -> float:
    return sum(_LETTER_EMS.get(letter, 0.8) for letter in text)


@dataclass(frozen=True)
class _Piece:
    """Some LaTeX, and about how wide it prints."""

    latex: str
    width: float

    @classmethod
    def plain(cls, text: str) -> "_Piece":
        return cls(latex_text(text), _ems(text) + 0.45 * text.startswith("-"))

    @classmethod
    def own(cls, latex: str) -> "_Piece":
        return cls(latex, _ems(re.sub(r"[${}^_]", "", _COMMAND.sub("x", latex))))


def _worded(text: str, table: TextTable, labels: Mapping[str, str]) -> _Piece:
    """The user's label for the text, or else the text with their labels for the table's names in it."""
    if text in labels:
        return _Piece.own(labels[text])
    parts = re.split(f"({table.names})", text) if table.names else [text]
    if not labels.keys() & parts[1::2]:
        return _Piece.plain(text)
    pieces = [
        _Piece.own(labels[part]) if at % 2 and part in labels else _Piece.plain(part)
        for at, part in enumerate(parts)
    ]
    return _Piece("".join(piece.latex for piece in pieces), sum(piece.width for piece in pieces))


def note_of(table: TextTable, labels: Mapping[str, str]) -> str:
    """The table's note, reworded for errors that stand in parentheses."""
    note = table.note.replace("± one standard error", "with standard errors in parentheses")
    note = note.replace("± is one standard error", "standard errors are in parentheses")
    return _worded(note, table, labels).latex


class _Column:
    def __init__(self, table: TextTable, at: int, labels: Mapping[str, str]) -> None:
        self.is_words, self._labels = at < table.text_columns, labels
        self._heading = table.header_parts[at] if table.header_parts else [(table.headers[at],) * 2]
        self._texts = [row[at] for row in table.rows]
        pairs = [None if self.is_words else _WITH_ERROR.fullmatch(text) for text in self._texts]
        self._cells = [
            _worded(text, table, labels) if self.is_words else _Piece.plain(pair[1] if pair else text)
            for text, pair in zip(self._texts, pairs, strict=True)
        ]
        errors = [_Piece.plain(f"({pair[2]})" if pair else "") for pair in pairs]
        self.errors = [error.latex for error in errors]
        self._widest = max((piece.width for piece in (*self._cells, *errors)), default=0)
        self._lines = {is_tight: self._heading_lines(is_tight) for is_tight in (False, True)}

    def _heading_lines(self, is_tight: bool) -> list[_Piece]:
        lines = []
        for key, text in self._heading:
            if (own := self._labels.get(key, self._labels.get(text))) is not None:
                lines += [_Piece.own(own)] if own else []
                continue
            needed = max([int(2 * self._widest), 1, *map(len, text.split())])
            letters = min(needed, _HEADER_LETTERS) if is_tight else _HEADER_LETTERS
            for line in textwrap.wrap(text, letters, break_long_words=False, break_on_hyphens=False):
                lines += map(_Piece.plain, _cut(line))
        return lines

    def width(self, is_tight: bool, most: float) -> float:
        """With words wrapped at `most`."""
        cells = min(self._widest, most) if self.is_words else self._widest
        return max([cells, *(line.width for line in self._lines[is_tight])])

    def heading(self, is_tight: bool) -> str:
        lines = [line.latex for line in self._lines[is_tight]]
        if len(lines) < 2:
            return "".join(lines)
        return rf"\begin{{tabular}}[b]{{@{{}}{self.side}@{{}}}}" + r"\\{}".join(lines) + r"\end{tabular}"

    @property
    def side(self) -> str:
        return "l" if self.is_words else "c"

    def cells(self, most: float) -> Iterator[str]:
        for text, cell in zip(self._texts, self._cells, strict=True):
            if self.is_words and cell.width > most:
                body = _breakable(text, most) if cell == _Piece.plain(text) else cell.latex
                yield rf"\parbox[t]{{{most:g}em}}{{\raggedright {body}\strut}}"
            else:
                yield cell.latex


def _cut(word: str) -> list[str]:
    letters = max(1, int(len(word) * _WIDEST_HEADING / _ems(word)))
    return [word[at : at + letters] for at in range(0, len(word), letters)]


def _breakable(text: str, most: float) -> str:
    """A word that is wider than its column may break after _ or a full stop, or else anywhere."""

    def word(whole: str) -> str:
        if _ems(whole) <= most:
            return latex_text(whole)
        parts = re.split(r"(?<=[_.])", whole)
        pieces = (piece for part in parts for piece in (part if _ems(part) > most else [part]))
        return r"\allowbreak{}".join(map(latex_text, pieces))

    return " ".join(map(word, text.split(" ")))


def tabular(table: TextTable, labels: Mapping[str, str], room: float = ARTICLE_EMS) -> str:
    """The table alone, without its title and note, and at most `room` ems wide if it can be."""
    columns = [_Column(table, at, labels) for at in range(len(table.headers))]
    if sum(column.width(False, _LONGEST_LINE) + _GAP for column in columns) <= room:
        return _set(columns, False, _LONGEST_LINE)
    most, parts = _best_parts(columns, room)
    small_most, small_parts = _best_parts(columns, room / _FOOTNOTE_SIZE)
    if len(small_parts) < len(parts):
        return f"{{\\footnotesize\n{_stacked(small_parts, small_most).rstrip()}}}\n"
    return _stacked(parts, most)


def _best_parts(columns: Sequence[_Column], room: float) -> tuple[int, list[list[_Column]]]:
    """The fewest parts that fit, and the longest line of words that they allow."""

    def faults(most: int) -> tuple[float, int]:
        return max(0, *(_tight_width(part, most) - room for part in options[most])), len(options[most])

    options = {
        most: _parts(columns, room, most) for most in range(min(int(room), 40), _NARROWEST_WORDS - 1, -1)
    }
    most = min(options, key=faults)
    return most, options[most]


def _stacked(parts: Sequence[Sequence[_Column]], most: float) -> str:
    if len(parts) == 1:
        return _set(parts[0], True, most)
    stack = "\\\\\\addlinespace[1em]\n".join(_set(part, True, most).rstrip() for part in parts)
    return f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{stack}\n\\end{{tabular}}\n"


def _tight_width(columns: Sequence[_Column], most: float) -> float:
    return sum(column.width(True, most) + _TIGHT_GAP for column in columns) - _TIGHT_GAP


def _parts(columns: Sequence[_Column], room: float, most: float) -> list[list[_Column]]:
    """Each part repeats the columns of words, or as many of them as leave room for the rest."""
    keys = [column for column in columns if column.is_words]
    while keys[1:] and _tight_width(keys, _NARROWEST_WORDS) > 0.6 * room:
        keys.pop()
    parts = [list(keys)]
    for column in columns[len(keys) :]:
        if parts[-1] != keys and _tight_width([*parts[-1], column], most) > room:
            parts.append(list(keys))
        parts[-1].append(column)
    return parts


def _set(columns: Sequence[_Column], is_tight: bool, most: float) -> str:
    sides = [column.side for column in columns]
    types = "@{}" + rf"@{{\hspace{{{_TIGHT_GAP}em}}}}".join(sides) + "@{}" if is_tight else "".join(sides)
    headings = [column.heading(is_tight) for column in columns]
    lines = [rf"\begin{{tabular}}{{{types}}}", r"\toprule", _row(headings), r"\midrule"]
    rows = zip(*(column.cells(most) for column in columns), strict=True)
    for cells, errors in zip(rows, zip(*(column.errors for column in columns), strict=True), strict=True):
        lines.append(_row(cells))
        if any(errors):
            lines.append(_row(errors) + "[2pt]")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _row(cells: Sequence[str]) -> str:
    # A row that starts with the user's own bracket or star must not run into the end of the last one.
    guard = "{}" * cells[0].startswith(("[", "*"))
    return guard + " & ".join(cells) + r" \\"
