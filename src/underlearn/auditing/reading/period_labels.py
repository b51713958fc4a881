"""The order in time of periods that are named in words, such as "Q4 FY25", "Fall 2024-25" or "wave 3"."""

import re
from collections.abc import Sequence
from itertools import pairwise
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
_OWN_YEARS = ("fy", "ay", "y", "yr", "year")
_YEAR = re.compile(rf"(?<!\d)((?:19|20)\d\d)(?!\d)|(?<![a-z])(?:{'|'.join(_OWN_YEARS)})\W*(\d\d?)(?!\d)")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
PARTS_IN_A_YEAR = {4, 52, 53}
LONGEST_YEARS = 15
"""Numbers of two digits that spread wider than this are no years."""


class _Label(NamedTuple):
    year: int | None
    """Only one that is written in full, or is marked as in "FY25"."""
    month: int
    part: int
    """The quarter, term or week. This and the month are 0 where there is none."""
    numbers: list[str]
    words: frozenset[str]
    has_days: bool
    """Whether it names a month, and not a season."""


def label_moments(names: Sequence[str]) -> list[Any] | None:
    """A key for each name that sorts it in time. None unless the names leave only one order."""
    labels = [_read(_ORDINAL.sub("", name.lower())) for name in names]
    years, numbers = [each.year for each in labels], [list(map(int, each.numbers)) for each in labels]
    if None not in years and len(set(years)) == len(years):
        return years
    if len({(each.year is None, each.month > 0, len(each.numbers), each.words) for each in labels}) > 1:
        return None
    months, parts = {each.month for each in labels}, {each.part for each in labels}
    if years[0] is None and _end_in_years(labels):
        years = [own.pop() for own in numbers]
    counts = [(each.part, *own) for each, own in zip(labels, numbers, strict=True)]
    doubts = [
        years[0] is None and _may_wrap(months, 12),
        years[0] is None and max(parts) in PARTS_IN_A_YEAR and _may_wrap(parts, max(parts)),
        # A financial or academic year may start in any month.
        len(months) > 1 and not labels[0].words.isdisjoint(_OWN_YEARS),
        # Nothing says which of two counts runs faster.
        sorted(counts) != sorted(counts, key=lambda own: own[::-1]),
    ]
    if any(doubts):
        return None
    return [
        (year or 0, each.month, each.part, *own)
        for year, each, own in zip(years, labels, numbers, strict=True)
    ]


def _may_wrap(places: set[int], cycle: int) -> bool:
    """Whether some gap is as long as the one over the year's end, as with Nov, Dec and Jan."""
    gap = max((later - earlier for earlier, later in pairwise(sorted(places))), default=0)
    return gap > 1 and gap >= cycle - max(places) + min(places)


def _read(name: str) -> _Label:
    words = re.findall(r"[^\W\d_]+", name)
    month = next((_TIME_WORDS[word] for word in words if word in _TIME_WORDS), 0)
    has_season, financial = bool(_SEASONS.keys() & words), ""
    if (span := _TWO_YEARS.search(name)) and (int(span[1]) + 1 - int(span[2])) % 100 == 0:
        # An academic year starts in the autumn.
        name = name.replace(span[0], str(int(span[1]) + (has_season and month < _SEASONS["fall"])))
        financial = "" if has_season else " fy"
    part = _PART_OF_YEAR.search(name)
    rest = (name.replace(part[0], " ", 1) if part else name) + financial
    year = _YEAR.search(rest)
    return _Label(
        year=int(year[1] or year[2]) if year else None,
        month=month,
        part=int(part[1] or part[2]) if part else 0,
        numbers=re.findall(r"\d+", rest.replace(year[0], " ", 1) if year else rest),
        words=frozenset(re.findall(r"[^\W\d_]+", rest)).difference(_TIME_WORDS),
        has_days=month > 0 and not has_season,
    )


def _end_in_years(labels: Sequence[_Label]) -> bool:
    """As "Jan-25" and "Q4 24" do, but not "Jan 12" beside "Jan 19"."""
    if not all((each.month or each.part) and each.numbers and len(each.numbers[-1]) == 2 for each in labels):
        return False
    ends = {int(each.numbers[-1]) for each in labels}
    return not labels[0].has_days or max(ends) - min(ends) < min(len(ends), LONGEST_YEARS)
