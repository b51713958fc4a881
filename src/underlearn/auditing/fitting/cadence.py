"""How many apply and are selected in a round, for how many rounds, and how late outcomes come."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from underlearn.auditing.fitting.records import Records
from underlearn.auditing.question import Question
from underlearn.auditing.reading.decisions import Decisions
from underlearn.base.errors import InputError
from underlearn.market.spec.limits import MAX_CANDIDATES

USUAL_SELECTIONS, FEWEST_ROUNDS = 1000, 10
USUAL_RATE, USUAL_POOL, FEWEST_OPENINGS = 0.1, 100, 5
AMPLE_POOL, AFFORDABLE_POOL, FEWEST_SIMULATED_OPENINGS = 1000, 10_000, 20


@dataclass(frozen=True)
class Cadence:
    """What the user stated, with the rest from the table where it shows them."""

    pool_size: float
    openings: int | None
    """None where only the cutoff limits the selections."""
    cutoff: float | None
    delay: int
    rounds: int
    selections: float
    """Those expected in a round."""

    @classmethod
    def of(cls, records: Records, question: Question, passing: float | None) -> Self:
        """`passing` is the share of applicants who are predicted to beat the cutoff, if there is one."""
        pool, openings, periods_in_round = _usual_round(records, question)
        if openings != 1 or question.cutoff is not None:
            pool = float(max(round(pool), openings or 0))
        delay = question.delay
        if delay is None:
            delay = math.ceil(_periods_waiting(records.decisions) / periods_in_round)
        selections = min(openings or pool, pool if passing is None else max(pool * passing, 1.0))
        rounds = question.rounds or max(usual_rounds(selections), 2 * delay)
        cadence = cls(pool, openings, question.cutoff, delay, rounds, selections)
        if pool * cadence.simulated > MAX_CANDIDATES:
            cause = (
                f"selecting {selections:,.3g} of {pool:,.0f} applicants in a round is too rare to simulate"
            )
            remedy = f"Give the --openings, or a --pool-size of at most {MAX_CANDIDATES:,}."
            raise InputError(cause, remedy, "pool_size")
        return cadence

    @property
    def rate(self) -> float:
        return self.selections / self.pool_size

    @property
    def in_cohorts(self) -> bool:
        return self.openings != 1 or self.cutoff is not None

    @property
    def simulated(self) -> float:
        """The share of each round that is simulated. A part of a very large one shows the same."""
        if not self.in_cohorts:
            return 1.0
        enough = max(AMPLE_POOL / self.pool_size, FEWEST_SIMULATED_OPENINGS / self.selections)
        # A group's risk rests on its count over the horizon, which should be no less than in a usual one.
        usual = USUAL_SELECTIONS / self.rounds / self.selections
        enough = max(enough, min(usual, AFFORDABLE_POOL / self.pool_size))
        return min(1.0, math.ceil(enough * self.selections) / self.selections)


def _usual_round(records: Records, question: Question) -> tuple[float, int | None, float]:
    """A round's applicants and openings, and how many of the table's periods it spans."""
    rate, each_period = past_rate(records, question), records.decisions.each_period
    pool, openings, has_cutoff = question.pool_size, question.openings, question.cutoff is not None
    if rate and each_period and each_period < FEWEST_OPENINGS and not (pool or openings or has_cutoff):
        # Seats are whole, so a round is as many periods as fill them at the past rate.
        openings = max(1, round(each_period))
        return max(2.0, openings / rate), openings, openings / each_period
    if pool is None and each_period and (rate or openings is None):
        pool = each_period / (rate or USUAL_RATE)
    elif pool is None and openings:
        pool = openings / (rate or USUAL_RATE)
    elif pool is None and (rate or has_cutoff):
        pool = max(USUAL_POOL, FEWEST_OPENINGS / (rate or 1))
    pool = max(2.0, pool or 1 / USUAL_RATE)
    if openings is None and not has_cutoff:
        openings = max(1, round(pool * rate if rate else each_period or 1))
        if not rate:
            check_usual_openings(openings, pool)
    return pool, openings, 1.0


def check_usual_openings(openings: int, applicants: float) -> None:
    """A past period's seats say nothing of a round that is too small to fill them."""
    if openings > 1 and openings >= applicants:
        cause = f"a past period selected about {openings:,}, which would be all of these {applicants:,.0f}"
        raise InputError(cause, "Say how many to select with --openings.", "openings")


def usual_rounds(selections: float) -> int:
    return max(math.ceil(USUAL_SELECTIONS / selections), FEWEST_ROUNDS)


def past_rate(records: Records, question: Question) -> float | None:
    """The share of applicants who were selected, if the tables say."""
    decisions = records.decisions
    is_marked = question.selected is not None or (
        question.period is not None and records.knows_applicants and len(records.tables) == 1
    )
    if is_marked and not decisions.selected.all():
        return decisions.rate
    applied, chosen = records.applicants_each_period, decisions.each_period
    # Without weights, a table that lacks the selected is a sample of unknown size.
    if applied is None or chosen is None or (question.weights is None and records.turned_down is None):
        return None
    rate = chosen * float(decisions.weights[decisions.selected].mean()) / applied
    return rate if rate < 1 else None


def _periods_waiting(decisions: Decisions) -> int:
    """How many of the latest periods have under half the usual share of their outcomes.

    Outcomes that are missing from earlier periods, or from all alike, are gaps in the records.
    """
    if (periods := decisions.periods) is None:
        return 0
    waiting, selected = (
        np.bincount(periods.codes, marks) for marks in (decisions.waiting, decisions.selected)
    )
    known, selected = (selected - waiting)[selected > 0], selected[selected > 0]
    is_late = 2 * known < selected * (known.cumsum() / selected.cumsum()).max()
    # A period that has barely begun cannot show that outcomes have caught up.
    is_latest = np.logical_and.accumulate((is_late | (4 * selected < np.median(selected)))[::-1])[::-1]
    return int((is_late & (is_latest | (not periods.ordered))).sum())
