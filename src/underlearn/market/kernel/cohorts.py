"""Choosing a round's cohort: up to `openings` candidates above the cutoff, in one stage or two."""

from functools import cache
from math import inf
from typing import Any

from underlearn.market.kernel.ranking import ADDING, AFRESH, BY_PREDICTION, take, take_from
from underlearn.market.kernel.selection import as_shortlist, has_seat
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.lanes import Lanes, any_lane, doubles, reinterpret, where
from underlearn.market.kernel.simd.memory import Lanes1, put
from underlearn.market.kernel.state import NOBODY, Pool, Shortlist

MARKS_AT_ONCE = 52
"""The marks of this many slots fit in the digits of one number."""
EXPONENT_BITS = 0x7FF << 52


@step
def valued(shortlist: Shortlist, slot: int, interviewed: bool) -> Lanes:
    """The chooser's own value of a candidate. After the interviews, only finalists have one."""
    if not interviewed:
        return shortlist.predicted[slot]
    return where(
        shortlist.finalist[slot] > 0.0, shortlist.predicted[slot] + shortlist.pool.interview[slot], -inf
    )


@step
def line_up(shortlist: Shortlist, interviewed: bool, adding: bool) -> None:
    """Have everybody wait with their score, or if `adding`, everybody who is not chosen yet."""
    pool = shortlist.pool
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            score = valued(shortlist, slot, interviewed) + shortlist.bonus[slot]
            pool.waiting[slot] = where(shortlist.chosen[slot] > 0.0, -inf, score) if adding else score


@step
def copy_slots(pool: Pool, source: Lanes1, target: Lanes1) -> None:
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            target[slot] = source[slot]


@step
def choose_only(shortlist: Shortlist, only: Lanes) -> None:
    pool = shortlist.pool
    for group in range(pool.group_count):
        for slot in range(pool.first[group], pool.stop[group]):
            shortlist.chosen[slot] = where(only == pool.reals[slot], 1.0, 0.0)


@step
def list_chosen(shortlist: Shortlist) -> int:
    """Write each lane's chosen slots into `listed`, in order. Gives the length of the longest list."""
    pool, listed, counts = shortlist.pool, shortlist.listed, doubles(0.0)
    most = max(pool.openings, pool.finalists)
    spare = pool.reals[most]
    for group in range(pool.group_count):
        for start in range(pool.first[group], pool.stop[group], MARKS_AT_ONCE):
            stop, marks = min(start + MARKS_AT_ONCE, pool.stop[group]), doubles(0.0)
            for slot in range(start, stop):
                marks = marks * 2.0 + shortlist.chosen[slot]
            while any_lane(marks > 0.0):
                # The highest binary digit is the earliest slot, and a real's exponent says which it is.
                highest = reinterpret(marks) & EXPONENT_BITS
                power = reinterpret((highest >> 52) | reinterpret(doubles(2.0**52))) - (2.0**52 + 1023)
                put(listed, where(marks > 0.0, min(counts, spare), spare), pool.reals[stop - 1] - power)
                counts = where(marks > 0.0, counts + 1.0, counts)
                marks -= reinterpret(highest)
    length = 0
    while length < most and any_lane(counts > pool.reals[length]):
        listed[length] = where(counts > pool.reals[length], listed[length], NOBODY)
        length += 1
    return length


@cache
def cohort_chooser() -> Any:
    """The kernel that hires the largest q̂ + s, or seats finalists by it and hires the largest q̂ + s + η."""

    def choose_cohort(address: Any, round_: int) -> None:
        shortlist = as_shortlist(address)
        pool = shortlist.pool
        if pool.finalists:
            seats = doubles(pool.finalists)
            choose_only(shortlist, doubles(NOBODY))
            for group in range(pool.group_count):
                if has_seat(shortlist, group, round_):
                    seats -= take_from(shortlist, round_, doubles(1.0), -inf, BY_PREDICTION, group, group + 1)
            line_up(shortlist, False, True)
            take(shortlist, round_, seats, -inf, ADDING)
            copy_slots(pool, shortlist.chosen, shortlist.finalist)
        manner = BY_PREDICTION
        if pool.finalists or shortlist.has_bonus:
            line_up(shortlist, pool.finalists > 0, False)
            manner = AFRESH
        take(shortlist, round_, doubles(pool.openings), pool.cutoff, manner)

    return compile_kernel(choose_cohort)
