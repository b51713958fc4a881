"""Numbers that are not amounts: missing-value codes and slipped decimals.

One such cell can decide a regression, so it is refused. `--as-is` is for a column that is right as it stands.
"""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from underlearn.base.arrays import Array
from underlearn.base.errors import InputError
from underlearn.tables.table import Table

FEWEST_CELLS = 8
"""With fewer, nothing shows what is usual."""
END_VALUES = 6
"""How many different values at each end of a column are examined."""
TAIL_CELLS = 20
FALSE_ALARMS = 0.003
"""The chance that a true power-law tail, the longest that is met in practice, is taken for a slip."""
FAR, ABSURD = 3.0, 10.0
"""A suspect value is at least `FAR` times as far out as the next. Past `ABSURD`, it needs no explanation."""

_CODE = re.compile(r"-?(9+[6-9]|7{2,}|8{2,}|6{3,}|9+\.9+)|-[1-9]|-1{2,}|-10{2,}")
SCALE_LEVELS = 12
"""A column with more different values is a measurement, and not a scale or a short list."""


def refusal(table: Table, row: int, column: str, cause: str, remedy: str) -> InputError:
    remedy = f"{remedy} If the column is right as it stands, name it in --as-is."
    return InputError(cause, remedy, table.place(row, column), table.file)


def check_amounts(table: Table, column: str, cells: Array, known: Array | None = None) -> None:
    """Refuse the first cell that is a code or a slip, going by the column and by `known` values of it."""
    values = cells if known is None else np.concatenate([cells, known])
    values = np.sort(values[~np.isnan(values)])
    for suspects, rest, what in _suspects(values) if len(values) >= FEWEST_CELLS else ():
        rows = np.flatnonzero(np.isin(cells, suspects))
        # A value that the history has too was accepted there.
        if len(rows) and (known is None or not np.isin(suspects, known).all()):
            also = f", as do {len(rows) - 1:,} more cells" if len(rows) > 1 else ""
            cause = (
                f"{cells[rows[0]]:.12g} looks like {what}{also}: "
                f"the other values lie between {rest.min():.6g} and {rest.max():.6g}"
            )
            raise refusal(table, rows[0], column, cause, "Correct it, or leave it empty if it is missing.")


def _suspects(ascending: Array) -> Iterator[tuple[Array, Array, str]]:
    """Values that stand apart at either end, the values that remain, and what the first seem to be."""
    for values in (ascending[::-1], ascending):
        starts = np.flatnonzero(np.diff(values))[: -END_VALUES - 1 : -1] + 1
        for start in starts:
            rest, suspects = values[:start], np.unique(values[start:])
            if len(rest) < FEWEST_CELLS - 1:
                break
            gap, count = abs(values[start] - rest[-1]), len(values) - start
            # Nearly every value is close to the next, and the tests below each read the whole column.
            if gap <= 0.1 * min(abs(rest[-1] - rest[0]), 5 * abs(rest[-1])):
                continue
            if _are_codes(suspects, count, rest):
                yield suspects, rest, "a code for a missing value"
            elif count <= min(max(3, 0.02 * len(values)), 3 * len(suspects)) and _is_slip(
                values[start], rest
            ):
                yield suspects, rest, "a slipped decimal point or a typing error"


def spelt_as_codes(values: Array) -> NDArray[np.bool_]:
    """Which values are 0, or written like -1, 99 or 9998."""
    different, places = np.unique(values, return_inverse=True)
    return np.array([value == 0 or bool(_CODE.fullmatch(f"{value:.12g}")) for value in different], bool)[
        places
    ]


def is_short_scale(ordered: Array) -> bool:
    """Whether many cells use each of a few consecutive whole numbers, as for 0/1 or 1 to 5."""
    steps = np.abs(np.diff(ordered))
    return bool(len(ordered) >= 50 and 0 < steps.sum() < SCALE_LEVELS and np.isin(steps, (0, 1)).all())


def _are_codes(suspects: Array, count: int, rest: Array) -> bool:
    """Whether these values of `count` cells stand apart from the rest in the way that codes do."""
    nearest, levels = suspects[np.abs(suspects - rest[-1]).argmin()], np.unique(rest)
    span, gap = abs(rest[-1] - rest[0]), abs(nearest - rest[-1])
    spelt, piled = spelt_as_codes(suspects).all() and suspects.all(), count >= 3 * len(suspects)
    if not span:
        return bool(spelt and gap >= 90)
    if spelt and suspects[-1] < 0 <= rest[-1]:
        # A scale such as -1, 0, 1, 2 simply starts below zero.
        return bool(gap > np.diff(levels).min() or len(levels) > SCALE_LEVELS)
    if is_short_scale(rest) and np.count_nonzero(rest == rest[-1]) >= 10 and gap >= 2:
        return bool(np.isin(suspects, (7, 8, 9)).all() or spelt or (piled and gap > span))
    if len(levels) <= SCALE_LEVELS and count > len(rest) / 10:
        # One of a short list of prices or terms.
        return bool(spelt and gap > 5 * span)
    if not suspects.any():
        return bool(
            gap > 0.4 * span
            and abs(rest.mean()) > 6 * rest.std()
            and len(levels) > SCALE_LEVELS
            and count < len(rest) / 5
        )
    if spelt:
        return bool(gap > 0.75 * span and not _tail_reaches(nearest, rest, 0.3))
    return bool(
        piled
        and len(levels) > SCALE_LEVELS
        and gap > 2 * span
        and not _tail_reaches(nearest, rest, FALSE_ALARMS)
    )


def _is_slip(value: float, rest: Array) -> bool:
    ratio = _reach(value, rest)
    if 0 < value < rest.min() and ratio < FAR:
        # A value that lost a digit is never far in absolute terms, but may be in proportion.
        return _slides_into(value, rest) and _stands_out(np.log(value), np.log(rest))
    return _stands_out(value, rest) and (ratio > ABSURD or _slides_into(value, rest))


def _stands_out(value: float, rest: Array) -> bool:
    return _reach(value, rest) >= FAR and not _tail_reaches(value, rest, FALSE_ALARMS)


def _slides_into(value: float, rest: Array) -> bool:
    """Whether moving the decimal point, or changing the sign, brings a value among the others."""
    moved = value * np.array([-1, 0.001, 0.01, 0.1, 10, 100, 1000])
    moved = moved[(moved >= rest.min()) & (moved <= rest.max())]
    return bool(np.isclose(moved, moved.round()).any() if is_whole(rest) else len(moved))


def _other_end(rest: Array) -> float:
    """Clear of any suspects there."""
    return float(rest[len(rest) // 20])


def _reach(value: float, rest: Array) -> float:
    """How many times as far from the other end a value is as the last of `rest`."""
    span = rest[-1] - _other_end(rest) or rest[-1] - rest[0]
    return float(1 + (value - rest[-1]) / span) if span else 0.0


def ends_reach(ascending: Array) -> Iterator[tuple[float, float]]:
    """The highest and the lowest value, each with how many times as far out as its neighbour it lies."""
    for values in (ascending, ascending[::-1]) if len(ascending) >= FEWEST_CELLS else ():
        yield values[-1], min(_reach(values[-1], values[:-1]), ABSURD)


def _tail_reaches(value: float, rest: Array, chance: float) -> bool:
    """Whether the column's own tail would give so large a step with more than this chance.

    In a power-law tail the last step, on a log scale, is exponential. Hill's estimator gives its mean from
    the k steps before, and the ratio of the two exceeds t with probability (1 + t/k)^−k.
    """
    tail = np.append(rest[-min(TAIL_CELLS, len(rest) // 3) - 1 :], value)
    has_both_signs = _other_end(rest) * rest[len(rest) * 2 // 3] < 0 < _other_end(rest) * rest[len(rest) // 3]
    heights = np.abs(tail - (0.0 if has_both_signs else _other_end(rest)))
    # Counts move in whole steps, which near zero would pass for a long tail.
    heights += is_whole(tail) * (heights > 0)
    *logs, last = np.log(heights[heights > 0])
    if len(logs) < 2:
        return _reach(value, rest) < ABSURD**2
    steps = len(logs) - 1
    return bool(last - logs[-1] <= np.sum(logs - logs[0]) * (chance ** (-1 / steps) - 1))


def lost_digits(cells: Array, known: Array | None = None) -> NDArray[np.intp]:
    """The rare cell with decimals in a column of whole numbers, among which ten times it would fit."""
    values = cells if known is None else np.concatenate([cells, known])
    whole, broken = values[values == np.round(values)], values[values > np.floor(values)]
    if len(whole) < 50 or len(broken) != 1 or not _slides_into(broken[0], whole):
        return np.empty(0, np.intp)
    return np.flatnonzero(cells == broken[0])


def check_two_valued(table: Table, column: str, cells: Array) -> None:
    """Refuse a stray third value, which would turn a yes-or-no outcome into an amount."""
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    if len(values) < 3:
        return
    usual = values[np.argsort(-counts)[:2]]
    strays = np.flatnonzero(~np.isin(cells, usual) & ~np.isnan(cells))
    few = len(strays) <= max(2, 0.01 * len(cells)) or (
        spelt_as_codes(cells[strays]).all() and cells[strays].all()
    )
    if few and len(strays) <= np.sort(counts)[-2] / 5:
        cause = (
            f"it is {cells[strays[0]]:.12g}, where the other outcomes are {usual.min():g} or {usual.max():g}"
        )
        raise refusal(table, strays[0], column, cause, "Correct it, or leave it empty if it is missing.")


def is_whole(values: Array) -> bool:
    return bool((values == np.round(values)).all())
