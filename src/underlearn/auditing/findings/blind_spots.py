"""Segments that the process has stopped learning about, found without any column of groups.

A blind spot has many applicants and almost no outcomes, although many of them may well deserve selection.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy import special

from underlearn.auditing.findings.conditions import Condition, conditions
from underlearn.auditing.findings.prospects import Prospects
from underlearn.auditing.findings.trials import Trial, trial_among
from underlearn.auditing.fitting.links import LOGIT, ridge_fit
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.fitting.sampling import even_ranks
from underlearn.auditing.reading.columns import Amount
from underlearn.auditing.reading.decisions import Marks
from underlearn.base.arrays import Array

MOST_SPOTS, MOST_ROWS, MOST_CONDITIONS, MOST_STEPS, CHECKED = 5, 8000, 700, 20, 16
FEWEST_APPLICANTS = 20
ALMOST_NONE, LEARNED = 0.1, 30
"""It has under this share of the selections that it may deserve, and fewer than would teach us about it."""
REAL_CHANCE, REAL_CHANCE_IF_UNTRIED = 0.5, 0.25
"""Its applicants deserve selection at least this often, as a share of how often the others do.

Less will do for a kind of applicant that was never tried, since no learned slope speaks against it.
"""
CLIFF = 0.25
"""It has under this share of the selections that the rule for everyone else would give it."""
FALSE_ALARMS = 0.02
"""The chance that luck alone leaves some segment so short of selections."""
SECOND_CONDITION = 0.75
"""A segment's merit counts for this much if it takes two conditions to describe."""


@dataclass(frozen=True, eq=False)
class BlindSpot:
    description: str
    columns: list[str]
    rows: Marks
    """Which of the records' people are in it."""
    applicants: int
    outcomes: int
    waiting: int
    deserving: float
    """The share of its applicants that an oracle is expected to select."""
    loss: float
    """Over the horizon, in the outcome's units."""
    trial: Trial

    def to_json(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name not in ("rows", "trial")}
        return shown | {f"trial_{name}": getattr(self.trial, name) for name in ("seats", "rounds", "cost")}


class _Search:
    """Counts for every condition and pair of conditions come from one matrix product on a sample."""

    def __init__(self, process: Process) -> None:
        self.process, people = process, process.records.people
        self.known = people.selected & ~people.waiting
        """Selections teach nothing until their outcome is in."""
        self.features, self.people = process.records.whitening.features, people
        self.selections = self.known.sum()
        self.sample, self.tried = self._sampled(people.applies, people.weight), self._sampled(self.known)
        known = process.records.turned_down
        self.turned_down = people.unmarked if known is None else known
        self.sees_corners = known is not None
        """Selected people among the others would blur a sharp rule, until its edge passed for one."""
        self.others = self._sampled(self.turned_down)
        self.prospects = Prospects.of(process, people.points[self.sample].astype(np.float64))
        self.score = process.question.score and process.records.tables[0].find(process.question.score)
        steps = int(np.clip(MOST_CONDITIONS / len(self.features) / 2, 4, MOST_STEPS))
        self.conditions = [
            condition
            for place, (feature, cells) in enumerate(zip(self.features, people.cells, strict=True))
            for condition in conditions(place, feature, cells[self.sample], cells[self.known], steps)
            if feature.name != self.score or condition.kind == "is missing"
        ]
        self.in_sample, self.in_tried = map(self._matrix, (self.sample, self.tried))
        has_slope = [
            isinstance(feature, Amount) and np.ptp(np.nan_to_num(cells[self.tried], nan=feature.mean)) > 0
            for feature, cells in zip(self.features, people.cells, strict=True)
        ]
        self.untried = [
            not (has_slope[each.place] or tried.any())
            for each, tried in zip(self.conditions, self.in_tried, strict=True)
        ]
        self.taken = np.zeros(len(people.group), bool)

    def _sampled(self, rows: Marks, weights: Array | None = None) -> Any:
        places = np.flatnonzero(rows)
        return places[
            even_ranks(self.people.points[places], MOST_ROWS, None if weights is None else weights[places])
        ]

    def _matrix(self, rows: Any) -> Any:
        cells = [column[rows] for column in self.people.cells]
        return np.array([each.holds(cells[each.place]) for each in self.conditions], np.float32)

    def _totals(self, matrix: Any, values: Any) -> Any:
        rooted = matrix * np.sqrt(values, dtype=np.float32)
        return rooted @ rooted.T

    def _qualifies(self, share: Any, deserved: Any, tried: Any, segments: Any, chance: Any) -> Any:
        """From a segment's shares of the applicants and of the deserving, and its count of selections."""
        due, applicants = deserved * self.selections, share * self.people.applies.sum()
        plausible = (
            (applicants >= FEWEST_APPLICANTS)
            & (deserved * (1 - share) >= chance * share * (1 - deserved))
            & (tried <= np.minimum(ALMOST_NONE * due, LEARNED))
        )
        # It must be short both of what it may deserve, and of what a lottery would have given it.
        luck = special.bdtr(
            np.round(tried * plausible),
            self.selections,
            np.clip(np.minimum(share, deserved), 0, 1) * plausible,
        )
        return plausible & (luck * segments < FALSE_ALARMS)

    def next(self) -> BlindSpot | None:
        """The costliest among the rows that no earlier one holds."""
        free, prospects, count = ~self.taken[self.sample], self.prospects, len(self.conditions)
        parts = (np.ones(len(free)), prospects.deserving, prospects.gain)
        share, deserved, gain = (
            self._totals(self.in_sample, free * part / (part.sum() or 1)) for part in parts
        )
        tried = self._totals(self.in_tried, ~self.taken[self.tried]) * (self.selections / len(self.tried))
        single = np.eye(count, dtype=bool)
        # Neighbouring thresholds hold nearly the same people, so there are far fewer chances than segments.
        segments = np.where(single, count / 4, count**2 / 32)
        # Each selection takes off as much as the share that `ALMOST_NONE` allows, so tight edges win.
        purity = 1 - tried / np.maximum(2 * ALMOST_NONE * deserved * self.selections, 1e-9)
        # A second condition is needed only if those who meet the first alone do get selected.
        is_needed = tried.diagonal() - tried > CLIFF * (deserved.diagonal() - deserved) * self.selections
        merit = np.triu(
            gain
            * purity
            * np.where(single, 1, SECOND_CONDITION * self.sees_corners * (is_needed & is_needed.T))
        )
        chance = np.where(np.diag(self.untried), REAL_CHANCE_IF_UNTRIED, REAL_CHANCE)
        merit = merit * self._qualifies(share, deserved, tried, segments, chance)
        for pair in islice(self._varied(merit), CHECKED):
            chosen = [self.conditions[at] for at in dict.fromkeys(pair)]
            rows = (
                np.all([each.holds(self.people.cells[each.place]) for each in chosen], axis=0) & ~self.taken
            )
            known = (rows & self.known).sum()
            qualifies = self._qualifies(share[pair], deserved[pair], known, segments[pair], chance[pair])
            # A rule that goes by the user's score says nothing of those who have none.
            lacks_score = [self.features[each.place].name for each in chosen] == [self.score]
            if qualifies and (lacks_score or self._is_cliff(rows, known, segments[pair], len(chosen) > 1)):
                self.taken |= rows
                return self._spot(chosen, rows)
        return None

    def _varied(self, merit: Any) -> Iterator[tuple[int, int]]:
        """The best segment on each feature alone, and on each pair of features, best first."""
        ranked = np.argwhere(merit > 0)[np.argsort(-merit[merit > 0], kind="stable")]
        kinds = np.array([(each.place, each.kind == "above") for each in self.conditions]) @ [2, 1]
        named = np.column_stack([kinds[ranked], ranked[:, 0] == ranked[:, 1]])
        best = ranked[np.sort(np.unique(named, axis=0, return_index=True)[1])]
        # Pairs far outnumber single conditions, and must not crowd them out.
        is_pair = best[:, 0] != best[:, 1]
        return (
            (first, second) for first, second in best[~is_pair | (is_pair.cumsum() <= CHECKED / 2)].tolist()
        )

    def _is_cliff(self, rows: Marks, count: int, segments: float, is_corner: bool) -> bool:
        """Whether the way in which everyone else was selected would have given these rows far more.

        If not, they merely score low under a rule that trades one feature against another.
        """
        people, turned_down = self.people, self.turned_down
        sample, sizes = np.concatenate([self.tried, self.others]), [len(self.tried), len(self.others)]
        chosen = np.repeat([1.0, 0.0], sizes)
        weights = np.repeat(np.array([self.selections, turned_down.sum()]) / np.maximum(sizes, 1), sizes)
        points, inside = people.points[sample].astype(np.float64), rows[sample]
        # No trade-off can cut out a corner, so a corner's own rows may stay and hold the rule in place.
        outside = (~inside | is_corner) & ~self.taken[sample]
        if not np.ptp(chosen[outside]):
            return True
        rule = ridge_fit(points[outside], chosen[outside], weights[outside] / weights.mean(), LOGIT)
        due = weights[inside] @ special.expit(points[inside] @ rule)
        return bool(count <= CLIFF * due and special.pdtr(count, due) * segments**0.5 < FALSE_ALARMS)

    def _spot(self, chosen: list[Condition], rows: Marks) -> BlindSpot:
        people, process, inside = self.people, self.process, rows[self.sample]
        words = (each.in_words(self.features[each.place], people.cells[each.place]) for each in chosen)
        description = " and ".join(words)
        horizon = process.cadence.pool_size * process.cadence.rounds
        return BlindSpot(
            description=description,
            columns=list(dict.fromkeys(self.features[each.place].name for each in chosen)),
            rows=rows,
            applicants=int((rows & people.applies).sum()),
            outcomes=int(rows[: len(people.scores)].sum()),
            waiting=int((rows & people.waiting).sum()),
            deserving=float(self.prospects.deserving[inside].mean()),
            loss=float((self.prospects.gain * inside).mean() * horizon * abs(process.records.scale.unit)),
            trial=trial_among(f"applicants for whom {description}", process, self.prospects, inside),
        )


def blind_spots(process: Process) -> list[BlindSpot]:
    """Largest loss first. An applicant is counted in only one."""
    people = process.records.people
    if not process.records.knows_applicants or people.applies.sum() < FEWEST_APPLICANTS or process.shortage:
        return []
    return sorted(_found(_Search(process)), key=lambda spot: -spot.loss)


def shut_out_group(process: Process) -> str | None:
    """A group that is a blind spot in itself, although no feature marks it."""
    if (found := process.dependence) and found.selected <= min(ALMOST_NONE * found.expected, LEARNED):
        return found.group
    return None


def _found(search: _Search) -> Iterator[BlindSpot]:
    for _ in range(MOST_SPOTS):
        if not search.conditions or (spot := search.next()) is None:
            return
        yield spot
