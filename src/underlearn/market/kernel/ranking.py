"""Taking the k largest of n scores in every lane, in a few passes over them whatever k is.

A pass counts the scores above a trial value. Trials close in on the *bar*: the best score that is left out.
"""

from functools import cache
from math import inf
from typing import Any, NamedTuple

from underlearn.market.kernel.draws import INDEX_BITS, OUTPUTS, Purpose, random_words, stream
from underlearn.market.kernel.selection import as_shortlist
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.lanes import Lanes, any_lane, doubles, long_words, where
from underlearn.market.kernel.simd.memory import Lanes1, call
from underlearn.market.kernel.state import BAR, FLOOR, TAKEN, WANTED, Shortlist

GUIDED_TRIALS = 8
"""After this many, every other trial halves the range, which copes with scores of very different sizes."""


class Cut(NamedTuple):
    """How a trial value divides the scores."""

    above: Lanes
    least_above: Lanes
    most_below: Lanes


@step
def cut(shortlist: Shortlist, scores: Lanes1, trial: Lanes) -> Cut:
    pool, above, least, most = shortlist.pool, doubles(0.0), doubles(inf), doubles(-inf)
    for group in range(shortlist.ranked_groups[0], shortlist.ranked_groups[1]):
        for slot in range(pool.first[group], pool.stop[group]):
            score = scores[slot]
            passes = score > trial
            above = where(passes, above + 1.0, above)
            least, most = where(passes, min(score, least), least), where(passes, most, max(score, most))
    return Cut(above, least, most)


@step
def survey(shortlist: Shortlist, scores: Lanes1, floor: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """How many scores are above the floor, the least of those, and the largest."""
    pool, above, least, largest = shortlist.pool, doubles(0.0), doubles(inf), doubles(-inf)
    for group in range(shortlist.ranked_groups[0], shortlist.ranked_groups[1]):
        for slot in range(pool.first[group], pool.stop[group]):
            score = scores[slot]
            passes = score > floor
            above = where(passes, above + 1.0, above)
            least, largest = where(passes, min(score, least), least), max(score, largest)
    return above, least, largest


@step
def find_bar(shortlist: Shortlist, scores: Lanes1, wanted: Lanes, floor: Lanes, guess: Lanes) -> Lanes:
    """The lowest bar, not below the floor, that at most `wanted` scores exceed.

    It lies between two of the scores, `low` and `high`, and every trial moves one of them inward.
    """
    from_low, low, high = survey(shortlist, scores, floor)
    roomy = from_low <= wanted
    high, over_high = where(roomy, floor, high), where(roomy, from_low, 0.0)
    trials = 0
    while True:
        unsettled = (low < high) & (over_high < wanted)
        if not any_lane(unsettled):
            return high
        share = (from_low - wanted - 0.5) / (from_low - over_high - 1.0)
        if trials >= GUIDED_TRIALS and trials % 2:
            share = doubles(0.5)
        trial = low + (high - low) * share
        if trials == 0:
            trial = where((guess >= low) & (guess < high), guess, trial)
        found = cut(shortlist, scores, where((trial >= low) & (trial < high), trial, low))
        too_low, too_high = unsettled & (found.above > wanted), unsettled & (found.above <= wanted)
        low, from_low = where(too_low, found.least_above, low), where(too_low, found.above, from_low)
        high, over_high = where(too_high, found.most_below, high), where(too_high, found.above, over_high)
        # With one too many, the least of them is the bar.
        high = where(too_low & (found.above == wanted + 1.0), low, high)
        trials += 1


@step
def admit(shortlist: Shortlist, scores: Lanes1, bar: Lanes) -> Lanes:
    """Choose those above the bar, strike them off the waiting list, and count them."""
    pool, count = shortlist.pool, doubles(0.0)
    for group in range(shortlist.ranked_groups[0], shortlist.ranked_groups[1]):
        for slot in range(pool.first[group], pool.stop[group]):
            passes = scores[slot] > bar
            count = where(passes, count + 1.0, count)
            shortlist.chosen[slot] = where(passes, 1.0, shortlist.chosen[slot])
            shortlist.waiting[slot] = where(passes, -inf, shortlist.waiting[slot])
    return count


@step
def order_ties(shortlist: Shortlist, round_: int, bar: Lanes) -> None:
    """Score those at the bar: as listed, or at random where drawn candidates of several groups tie."""
    pool, tiebreaks, tied_groups = shortlist.pool, shortlist.tiebreaks, doubles(0.0)
    for group in range(shortlist.ranked_groups[0], shortlist.ranked_groups[1]):
        has_tie = doubles(0.0)
        for slot in range(pool.first[group], pool.stop[group]):
            tied = shortlist.waiting[slot] == bar
            place = pool.position[slot] if pool.given else doubles(pool.reals[slot])
            tiebreaks[slot], has_tie = where(tied, 0.0 - place, -inf), where(tied, 1.0, has_tie)
        tied_groups += has_tie
    by_lot = tied_groups > 1.0
    if pool.given or not any_lane(by_lot):
        return
    for group in range(shortlist.ranked_groups[0], shortlist.ranked_groups[1]):
        for start in range(pool.first[group], pool.stop[group], OUTPUTS):
            lots = random_words(
                pool.seed, pool.run[0], round_, stream(Purpose.TIE, group, start - pool.first[group])
            )
            for slot in range(start, min(start + OUTPUTS, pool.stop[group])):
                # The slot stays in the low digits, to part equal lots.
                lot = doubles(long_words(lots[slot - start])) * 2.0**INDEX_BITS
                tiebreaks[slot] += where(by_lot, lot, 0.0)


@cache
def ranker() -> Any:
    """The kernel behind `take`."""

    def rank_waiting(address: Any, round_: int) -> None:
        shortlist = as_shortlist(address)
        terms, scores = shortlist.terms, shortlist.waiting
        wanted, floor, taken = terms[WANTED], terms[FLOOR], doubles(0.0)
        for among_ties in range(2):
            bar = find_bar(shortlist, scores, wanted, floor, terms[BAR])
            taken += admit(shortlist, scores, bar)
            if among_ties:
                break
            terms[BAR], wanted = bar, where(bar > floor, wanted - taken, 0.0)
            if not any_lane(wanted > 0.0):
                break
            order_ties(shortlist, round_, where(wanted > 0.0, bar, inf))
            scores, floor = shortlist.tiebreaks, doubles(-inf)
        terms[TAKEN] = taken

    return compile_kernel(rank_waiting)


@step
def take_from(shortlist: Shortlist, round_: int, wanted: Lanes, floor: float, first: int, stop: int) -> Lanes:
    """`take`, within a range of groups."""
    shortlist.terms[WANTED], shortlist.terms[FLOOR] = wanted, floor
    shortlist.ranked_groups[0], shortlist.ranked_groups[1] = first, stop
    call(shortlist.rank, shortlist, round_)
    return shortlist.terms[TAKEN]


@step
def take(shortlist: Shortlist, round_: int, wanted: Lanes, floor: float) -> Lanes:
    """Move the `wanted` largest scores above the floor from `waiting` to `chosen`, and count them."""
    return take_from(shortlist, round_, wanted, floor, 0, shortlist.pool.group_count)
