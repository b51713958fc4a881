"""Taking the k largest of n scores in every lane, in a few passes over them whatever k is.

A pass counts the scores above a trial value. Trials close in on the *bar*: the best score that is left out.
"""

from functools import cache
from math import inf
from typing import Any, NamedTuple

from underlearn.market.kernel.draws import OUTPUTS, SLOT_DIGITS, Purpose, random_words, stream
from underlearn.market.kernel.selection import as_shortlist
from underlearn.market.kernel.simd.calling import call
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.lanes import (
    Lanes,
    absolute,
    any_lane,
    counted,
    doubles,
    long_words,
    singles,
    sqrt,
    where,
    words,
)
from underlearn.market.kernel.simd.memory import Lanes1
from underlearn.market.kernel.state import BAR, FLOOR, TAKEN, WANTED, Shortlist

AFRESH, ADDING, BY_PREDICTION = range(3)
"""The manners of a ranking: of `waiting`, of `waiting` and keeping those chosen before, or of `predicted`."""
ROUGH_TRIALS = 16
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
            above += where(passes, 1.0, 0.0)
            least, most = min(where(passes, score, inf), least), max(where(passes, -inf, score), most)
    return Cut(above, least, most)


@step
def guess_bar(shortlist: Shortlist, scores: Lanes1, wanted: Lanes, floor: Lanes) -> Lanes:
    """A value that `wanted` scores exceed, or one more, in most lanes.

    Counting alone, in single precision, is several times quicker than an exact cut.
    """
    pool, rough, count = shortlist.pool, shortlist.pool.rough, 0
    bottom, low, high, over_low = singles(floor), singles(inf), singles(-inf), words(0)
    for group in range(shortlist.ranked_groups[0], shortlist.ranked_groups[1]):
        for slot in range(pool.first[group], pool.stop[group]):
            rough[count] = score = singles(scores[slot])
            low, high = min(where(score > bottom, score, inf), low), max(score, high)
            over_low, count = counted(over_low, score > bottom), count + 1
    rough[count] = -inf
    # The roots of the counts lie nearer to a straight line than the counts do.
    target, at_low, at_high = sqrt(singles(wanted) + 0.5), sqrt(singles(over_low)), singles(0.0)
    crowded = searching = singles(over_low) > singles(wanted)
    trial = min(max(singles(shortlist.terms[BAR]), low), high)
    for _ in range(ROUGH_TRIALS):
        if not any_lane(searching):
            break
        even = odd = words(0)
        for index in range(0, count, 2):
            even, odd = counted(even, rough[index] > trial), counted(odd, rough[index + 1] > trial)
        above = singles(even + odd)
        too_low, at_trial = above > singles(wanted), sqrt(above)
        searching = searching & (absolute(above - singles(wanted) - 0.5) > 1.0)
        low, at_low = where(too_low, trial, low), where(too_low, at_trial, at_low)
        high, at_high = where(too_low, high, trial), where(too_low, at_high, at_trial)
        share = min(max((at_low - target) / (at_low - at_high), 0.1), 0.9)
        trial = where(searching, low + (high - low) * share, trial)
    return where(crowded, max(doubles(trial), floor), floor)


@step
def survey(shortlist: Shortlist, scores: Lanes1, floor: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """How many scores are above the floor, the least of those, and the largest."""
    pool, above, least, largest = shortlist.pool, doubles(0.0), doubles(inf), doubles(-inf)
    for group in range(shortlist.ranked_groups[0], shortlist.ranked_groups[1]):
        for slot in range(pool.first[group], pool.stop[group]):
            score = scores[slot]
            passes = score > floor
            above += where(passes, 1.0, 0.0)
            least, largest = min(where(passes, score, inf), least), max(score, largest)
    return above, least, largest


@step
def find_bar(shortlist: Shortlist, scores: Lanes1, wanted: Lanes, floor: Lanes, guess: Lanes) -> Lanes:
    """The lowest bar, not below the floor, that at most `wanted` scores exceed.

    It lies between two of the scores, `low` and `high`, and every trial moves one of them inward.
    """
    found = cut(shortlist, scores, guess)
    if not any_lane(
        ~(
            (found.above == wanted + 1.0)
            | (found.above == wanted)
            | (found.above < wanted) & (found.most_below <= floor)
        )
    ):
        return where(found.above > wanted, found.least_above, max(found.most_below, floor))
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
def admit(shortlist: Shortlist, scores: Lanes1, bar: Lanes, adding: bool) -> Lanes:
    """Choose those above the bar, and count them."""
    pool, count = shortlist.pool, doubles(0.0)
    for group in range(shortlist.ranked_groups[0], shortlist.ranked_groups[1]):
        for slot in range(pool.first[group], pool.stop[group]):
            passes = where(scores[slot] > bar, 1.0, 0.0)
            count += passes
            shortlist.chosen[slot] = shortlist.chosen[slot] + passes if adding else passes
    return count


@step
def order_ties(shortlist: Shortlist, scores: Lanes1, round_: int, bar: Lanes) -> None:
    """Score those at the bar: as listed, or at random where drawn candidates of several groups tie."""
    pool, tiebreaks, tied_groups = shortlist.pool, shortlist.pool.tiebreaks, doubles(0.0)
    for group in range(shortlist.ranked_groups[0], shortlist.ranked_groups[1]):
        has_tie = doubles(0.0)
        for slot in range(pool.first[group], pool.stop[group]):
            tied = scores[slot] == bar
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
                lot = doubles(long_words(lots[slot - start])) * SLOT_DIGITS
                tiebreaks[slot] += where(by_lot, lot, 0.0)


@cache
def ranker() -> Any:
    """The kernel behind `take`."""

    def rank_waiting(address: Any, round_: int) -> None:
        shortlist = as_shortlist(address)
        pool, terms = shortlist.pool, shortlist.terms
        scores = shortlist.predicted if shortlist.manner[0] == BY_PREDICTION else pool.waiting
        wanted, floor, taken = terms[WANTED], terms[FLOOR], doubles(0.0)
        guess = guess_bar(shortlist, scores, wanted, floor)
        for among_ties in range(2):
            bar = find_bar(shortlist, scores, wanted, floor, guess)
            taken += admit(shortlist, scores, bar, among_ties == 1 or shortlist.manner[0] == ADDING)
            if among_ties:
                break
            terms[BAR], wanted = bar, where(bar > floor, wanted - taken, 0.0)
            if not any_lane(wanted > 0.0):
                break
            order_ties(shortlist, scores, round_, where(wanted > 0.0, bar, inf))
            scores, floor, guess = pool.tiebreaks, doubles(-inf), doubles(-inf)
        terms[TAKEN] = taken

    return compile_kernel(rank_waiting)


@step
def take_from(
    shortlist: Shortlist, round_: int, wanted: Lanes, floor: float, manner: int, first: int, stop: int
) -> Lanes:
    """`take`, within a range of groups."""
    shortlist.terms[WANTED], shortlist.terms[FLOOR], shortlist.manner[0] = wanted, floor, manner
    shortlist.ranked_groups[0], shortlist.ranked_groups[1] = first, stop
    call(shortlist.rank, shortlist, round_)
    return shortlist.terms[TAKEN]


@step
def take(shortlist: Shortlist, round_: int, wanted: Lanes, floor: float, manner: int) -> Lanes:
    """Mark the `wanted` largest scores above the floor as `chosen`. Gives how many there were."""
    return take_from(shortlist, round_, wanted, floor, manner, 0, shortlist.pool.group_count)
