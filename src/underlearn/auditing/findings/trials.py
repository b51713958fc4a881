"""The trial that would settle a doubt: how many seats, for how long, and at what cost."""

import math
from typing import NamedTuple

import numpy as np

from underlearn.auditing import lottery
from underlearn.auditing.findings.prospects import Prospects
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.fitting.sampling import even_ranks
from underlearn.auditing.reading.decisions import Marks

EXPLORED_SHARE = 0.1
"""Of each round's seats."""
ERRORS = 2.93
"""A gap of this many standard errors lies outside a 90% interval in nine trials of ten."""
FEWEST_SEATS, MOST_SEATS = 20, 400
SAMPLE_ROWS = 4000


class Trial(NamedTuple):
    whom: str
    seats: int
    rounds: int
    """Until the last outcome is known."""
    cost: float
    """What its selections are expected to fall short of those that they displace, in the outcome's units."""


def trial_among(
    whom: str, process: Process, prospects: Prospects, rows: Marks, gap: float | None = None
) -> Trial:
    """Enough draws among these rows to show a gap in their mean score.

    By default the gap is the margin by which the deserving among them would beat the last one selected.
    """
    cadence, predicted = process.cadence, prospects.predicted[rows]
    gap = gap or prospects.gain[rows].sum() / (prospects.deserving[rows].sum() or 1)
    seats = math.ceil(
        np.clip(ERRORS * prospects.noise_sd / (gap or 1e-300), FEWEST_SEATS**0.5, MOST_SEATS**0.5) ** 2 - 1e-6
    )
    each_round = min(EXPLORED_SHARE * cadence.selections, rows.mean() * cadence.pool_size)
    claims = lottery.appeal(predicted, prospects.errors[rows], prospects.bar, np.ones(len(predicted)))
    shortfall = max(0.0, float(np.average(prospects.bar - predicted, weights=claims)))
    rounds = math.ceil(seats / each_round) + cadence.delay
    return Trial(whom, seats, rounds, seats * shortfall * abs(process.records.scale.unit))


def trial_of_the_rejected(process: Process, gap: float | None = None, group: str | None = None) -> Trial:
    """As `advise --explore` would run it, among all who would be turned down or those of one group."""
    rows, shares, groups = process.pool.weighted()
    sample = even_ranks(rows, SAMPLE_ROWS, shares)
    if group is not None:
        # However rare the group, some of its rows must be there.
        own = np.flatnonzero(groups == process.records.groups.index(group))
        sample = np.append(sample, own[even_ranks(rows[own], FEWEST_SEATS)])
    prospects = Prospects.of(process, rows[sample])
    if group is not None:
        members = groups[sample] == process.records.groups.index(group)
        return trial_among(f"applicants of '{group}'", process, prospects, members, gap)
    turned_down = prospects.predicted <= max(prospects.bar, prospects.predicted.min())
    return trial_among("applicants who would be turned down", process, prospects, turned_down, gap)
