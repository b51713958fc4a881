"""The order in time of periods that are named in words, such as "Q4 FY25", "Fall 2024-25" or "wave 3"."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_SEASONS = {"winter": 1, "spring": 4, "summer": 7, "autumn": 10, "fall": 10}
_TIME_WORDS = {
    name[:letters]: at for at, name in enumerate(_MONTHS, 1) for letters in (3, 4, None)
} | _SEASONS
_TWO_YEARS = re.compile(r"(?<![\d/-])(\d{4}|\d\d)[-/\N{EN DASH}](\d{4}|\d\d)(?![\d/-])")
_PART_OF_YEAR = re.compile(
    r"(?<!\d)([1-4])[qh](?=\W*(?:fy)?\d\d)"
    r"|(?<![a-z])(?:[qhstpmw]|wk|week|month|quarter|term|semester)\W*(\d\d?)(?!\d)"
)
PARTS_IN_A_YEAR = {4, 12, 52, 53}
LONGEST_YEARS = 15
"""Numbers of two digits that spread wider than this are no years."""


class _Label(NamedTuple):
    year: int | None
    """Only one that is written in full."""
    month: int
    part: int
    """The quarter, term or week. This and the month are 0 where there is none."""
    numbers: list[str]
    words: frozenset[str]


def label_moments(names: Sequence[str]) -> list[Any] | None:
    """A key for each name that sorts it in time. None unless the names leave only one order."""
    labels = [_read(name.lower()) for name in names]
    if len({(each.year is None, each.month > 0, len(each.numbers), each.words) for each in labels}) > 1:
        return None
    years, numbers = [each.year for each in labels], [list(map(int, each.numbers)) for each in labels]
    months, parts = {each.month for each in labels}, {each.part for each in labels}
    if years[0] is None and _end_in_years(labels):
        years = [own.pop() for own in numbers]
    # Months or quarters alone may run past the year's end, and a financial year may start in any month.
    if years[0] is None and max(months) - min(months) >= len(months):
        return None
    if years[0] is None and min(parts) == 1 and max(parts) in PARTS_IN_A_YEAR - {len(parts)}:
        return None
    if len(months) > 1 and "fy" in labels[0].words:
        return None
    if sorted(numbers) != sorted(numbers, key=lambda own: own[::-1]):
        return None
    return [
        (year or 0, each.month, each.part, *own)
        for year, each, own in zip(years, labels, numbers, strict=True)
    ]


def _read(name: str) -> _Label:
    words = re.findall(r"[^\W\d_]+", name)
    month = next((_TIME_WORDS[word] for word in words if word in _TIME_WORDS), 0)
    financial = ""
    if (span := _TWO_YEARS.search(name)) and (int(span[1]) + 1 - int(span[2])) % 100 == 0:
        # An academic year starts in the autumn.
        has_season = bool(_SEASONS.keys() & words)
        name = name.replace(span[0], str(int(span[1]) + (has_season and month < _SEASONS["fall"])))
        financial = "" if has_season else " fy"
    part = _PART_OF_YEAR.search(name)
    rest = (name.replace(part[0], " ", 1) if part else name) + financial
    year = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", rest)
    return _Label(
        year=int(year[0]) if year else None,
        month=month,
        part=int(part[1] or part[2]) if part else 0,
        numbers=re.findall(r"\d+", rest.replace(year[0], " ", 1) if year else rest),
        words=frozenset(re.findall(r"[^\W\d_]+", rest)).difference(_TIME_WORDS),
    )


def _end_in_years(labels: Sequence[_Label]) -> bool:
    """As "Jan-25" and "Q4 24" do, but not "Jan 12" beside "Jan 19"."""
    if not all((each.month or each.part) and each.numbers and len(each.numbers[-1]) == 2 for each in labels):
        return False
    ends = {int(each.numbers[-1]) for each in labels}
    return max(ends) - min(ends) < min(len(ends), LONGEST_YEARS)
