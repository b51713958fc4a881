"""Numbers as people write them: decimal points or commas, grouped thousands, currency signs."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n")
_MISSING_NUMBERS = pa.array([*MISSING_WORDS, "none", "."])
TRUTH_WORDS = {
    **dict.fromkeys(["0", "false", "no", "n", "falsch", "nein", "faux", "non", "falso"], 0.0),
    **dict.fromkeys(["1", "true", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero"], 1.0),
}
"""Spreadsheets save true and false in the language of their user."""
UNCALCULATED = "#UNCALCULATED!"
"""What stands for a formula that was saved without its result."""
_CURRENCY = "[$€£¥₹]"
# "1.234" and "1,234" may each be a decimal or a number of thousands.
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_OTHER_MARK = {".": ",", ",": "."}


class BadNumeralError(Exception):
    """The cell at `index` is not one definite number."""

    def __init__(self, index: int, cause: str, remedy: str) -> None:
        super().__init__(index, cause, remedy)
        self.index, self.cause, self.remedy = index, cause, remedy


def _written_with(cells: pa.Array, decimal_mark: str) -> pa.Array:
    """Which cells are numbers if `decimal_mark` is the decimal mark."""
    other, space = f"[{_OTHER_MARK[decimal_mark]}]", r"[ '’\x{a0}\x{202f}\x{2009}]"
    # In India, only the last group has three digits.
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}\d{{2}})*({other}\d{{3}})+|({space}\d{{3}})+))"
    return pc.match_substring_regex(
        cells, rf"^[+-]?({whole}([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)([eE][+-]?\d+)?$"
    )


def decimal_marks(cells: pa.Array) -> set[str]:
    """The decimal marks that some of these cells can only be read with."""
    point, comma = _written_with(cells, "."), _written_with(cells, ",")
    proofs = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    return {mark for mark, proof in proofs.items() if pc.any(proof).as_py()}


def mostly_numbers(cells: pa.Array) -> bool:
    """Whether stripped text cells are meant as numbers, even if some cannot be read as such."""
    cells = cells.drop_null()
    found = pc.value_counts(cells.filter(pc.invert(pc.is_in(pc.ascii_lower(cells), _MISSING_NUMBERS))))
    spellings, counts = pc.replace_substring_regex(found.field(0), f"{_CURRENCY}|[%−]", ""), found.field(1)
    spellings, rows = pc.utf8_trim_whitespace(spellings), counts.to_numpy()
    numeric = np.array(pc.or_(_written_with(spellings, "."), _written_with(spellings, ",")))
    # Many different cells that start with a digit are amounts with a unit, or dates.
    measured = np.array(pc.match_substring_regex(spellings, r"^[+-]?\d")).sum() > max(12, len(rows) / 2)
    return bool(2 * numeric.sum() > len(rows) or 2 * rows[numeric].sum() >= rows.sum() or measured)


def _refuse_first(faulty: pa.Array, cause: str, remedy: str) -> None:
    if pc.any(faulty).as_py():
        raise BadNumeralError(pc.index(faulty, True).as_py(), cause, remedy)


def parse_numbers(cells: pa.Array, settle: Callable[[str], str | None]) -> NDArray[np.float64]:
    """Stripped text cells as numbers, with NaN for the missing ones.

    A column has one decimal mark. Where its own cells do not show which, `settle` is given the mark
    that they use, and answers with the decimal mark, or None if nothing tells.
    """
    cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), _MISSING_NUMBERS), None, cells)
    try:
        # Nearly every column is plain numbers, and a cast is many times faster than the patterns.
        numbers = pc.cast(cells, pa.float64())
        if "." not in decimal_marks(cells.slice(0, 100)):
            numbers = _parse_any_spelling(cells, settle)
    except pa.ArrowInvalid:
        numbers = _parse_any_spelling(cells, settle)
    _refuse_first(pc.is_inf(numbers), "is not a finite number", "Correct it.")
    return np.array(numbers.to_numpy(zero_copy_only=False), dtype=np.float64)


def _parse_any_spelling(cells: pa.Array, settle: Callable[[str], str | None]) -> pa.Array:
    """Work on each distinct spelling once: columns of whole numbers or words have few."""
    encoded = cells.dictionary_encode()
    try:
        return _parse_spellings(encoded.dictionary, settle).take(encoded.indices)
    except BadNumeralError as fault:
        answers = pc.is_in(pc.ascii_lower(cells), pa.array([word for word in TRUTH_WORDS if word.isalpha()]))
        if 2 * pc.sum(answers).as_py() >= len(cells) - cells.null_count:
            strays = pc.and_not(cells.is_valid(), answers)
            _refuse_first(strays, "is neither yes nor no", "Correct it, or leave the cell empty.")
        first = pc.index(encoded.indices, fault.index).as_py()
        raise BadNumeralError(first, fault.cause, fault.remedy) from None


def _parse_spellings(cells: pa.Array, settle: Callable[[str], str | None]) -> pa.Array:
    lower = pc.replace_substring_regex(pc.ascii_lower(cells), r"^([01])\.0$", r"\1")
    # With no T beside it, F is more likely to be a sex or a grade.
    words = TRUTH_WORDS | ({"f": 0.0, "t": 1.0} if pc.any(pc.equal(lower, "t")).as_py() else {})
    truth = pc.index_in(lower, pa.array(list(words)))
    if truth.null_count == 0:
        return pa.array(list(words.values())).take(truth)

    cells = _without_currency(pc.replace_substring(cells, "−", "-"))
    if pc.all(pc.ends_with(cells, "%")).as_py():
        # A spreadsheet shows the number 0.25 as 25%, and saves it so as text.
        return pc.divide(_parse_spellings(pc.utf8_rtrim(cells, "% \xa0\u202f"), settle), 100.0)
    readable = {mark: _written_with(cells, mark) for mark in _OTHER_MARK}
    _refuse_first(
        pc.invert(pc.or_(*readable.values())),
        "is not a number",
        "Write a plain number, or leave the cell empty if the value is missing.",
    )
    marks = [mark for mark in readable if pc.all(readable[mark]).as_py()]
    if not marks:
        usual = max(readable, key=lambda mark: pc.sum(readable[mark]).as_py())
        _refuse_first(
            pc.invert(readable[usual]),
            f"does not use the decimal mark '{usual}' as other rows do",
            "Use one decimal mark in the whole column.",
        )
    mark = marks[0] if len(marks) == 1 else _settle_mark(cells, settle)
    digits = pc.replace_substring_regex(cells, rf"[^0-9eE{mark}-]", "")
    return pc.cast(pc.replace_substring(digits, ",", "."), pa.float64())


def _without_currency(cells: pa.Array) -> pa.Array:
    signs = pc.struct_field(pc.extract_regex(cells, f"(?P<sign>{_CURRENCY})"), "sign")
    if signs.null_count == len(signs):
        return cells
    _refuse_first(
        pc.not_equal(signs, signs.drop_null()[0]),
        "is in another currency than earlier rows",
        "Convert the column to one currency.",
    )
    space = r"[ \x{a0}]*"
    return pc.replace_substring_regex(cells, f"^([+-]?){_CURRENCY}{space}|{space}{_CURRENCY}$", r"\1")


def _settle_mark(cells: pa.Array, settle: Callable[[str], str | None]) -> str:
    doubtful = pc.match_substring_regex(cells, _EITHER_WAY)
    index = pc.index(doubtful, True).as_py()
    if index < 0:
        return "."
    used = "," if "," in cells[index].as_py() else "."
    mark = settle(used)
    if mark is None:
        raise BadNumeralError(
            index,
            f"is ambiguous: the '{used}' may mark decimals or thousands",
            "Write the column without thousands separators, or with a fourth decimal.",
        )
    return mark
