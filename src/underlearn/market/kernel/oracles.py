"""Whom a firm that knew the truth would hire."""

from underlearn.market.kernel.ranking import AFRESH, take
from underlearn.market.kernel.selection import best
from underlearn.market.kernel.simd.calling import call
from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import doubles
from underlearn.market.kernel.state import (
    FORCED,
    POSITIVE_SLOT,
    SCORE,
    SLOT,
    Worker,
)


@step
def consult_oracles(worker: Worker, round_: int) -> None:
    """Find each oracle's hire and what it is worth, and the round's positive: its largest q + η."""
    pool, choice = worker.pool, worker.oracles[0].choice
    ablest = best(pool, round_, pool.expected)
    choice[SLOT], choice[SCORE], positive = ablest.slot, ablest.score, ablest.slot
    if pool.interviewed:
        ability = pool.waiting
        for group in range(pool.group_count):
            for slot in range(pool.first[group], pool.stop[group]):
                ability[slot] = pool.expected[slot] + pool.interview[slot]
        positive = best(pool, round_, ability).slot
    if pool.initial[0]:
        choice[SLOT] = pool.facts[FORCED]
    elif pool.finalists:
        for index in range(worker.oracle_count):
            call(worker.choose, worker.oracles[index], round_)
    pool.facts[POSITIVE_SLOT] = positive


@step
def consult_cohort_oracles(worker: Worker, round_: int) -> None:
    """Find each oracle's cohort, and the round's positives: the same choice by q + η from everyone."""
    pool, positives = worker.pool, worker.positives
    for index in range(worker.oracle_count):
        call(worker.choose, worker.oracles[index], round_)
    if pool.interviewed or pool.finalists:
        for group in range(pool.group_count):
            for slot in range(pool.first[group], pool.stop[group]):
                pool.waiting[slot] = pool.expected[slot] + pool.interview[slot]
        take(positives, round_, doubles(pool.openings), pool.cutoff, AFRESH)
