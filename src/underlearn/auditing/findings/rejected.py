"""How the people whom the rule turns down would have done, from the chances that `advise` logged."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from underlearn.auditing.findings.blind_spots import BlindSpot
from underlearn.auditing.fitting.posterior import indexes
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.fitting.records import FEWEST_SHOWN
from underlearn.auditing.reading.decisions import Marks
from underlearn.auditing.results import LEVEL

PLAIN_ERRORS = 4.0
FEWEST_IN_PART = 10
"""A group or a blind spot with fewer drawn outcomes gets no estimate of its own."""


class _Draws:
    """The rows whose chance was above 0 and below 1, each weighted by the inverse of that chance.

    A prediction stands for every row, and the drawn rows measure how far predictions are off. So the model
    only narrows the interval, and a wrong model does not bias it.
    """

    def __init__(self, process: Process) -> None:
        people, fit = process.records.people, process.fits.predictive("blind")
        self.scale, self.chances = process.records.scale, people.chance
        self.open = (self.chances > 0) & (self.chances < 1)
        self.weights, self.selected, used = people.weight, people.selected, len(people.scores)
        self.predicted = fit.link.expected(indexes(people.points, fit.mean[0]))
        self.errors = np.pad(people.scores - self.predicted[:used], (0, len(self.open) - used))
        self.drawn = self.open & (np.arange(len(self.open)) < used)
        self.scores = people.scores
        self.is_whole = self._holds_the_undrawn()

    def _holds_the_undrawn(self) -> bool:
        """Without those who were not drawn, the selected outnumber the sum of the chances."""
        surplus = (self.weights * (self.selected - self.chances))[self.open]
        return not self.selected[self.open].all() and surplus.sum() <= PLAIN_ERRORS * np.linalg.norm(surplus)

    def estimate(self, rows: Marks, fewest: int) -> dict[str, Any]:
        open_, drawn = rows & self.open, rows & self.drawn
        found: dict[str, Any] = {
            **dict.fromkeys(["mean", "low", "high", "predicted"]),
            "applicants": round(
                open_.sum() if self.is_whole else (1 / self.chances[open_ & self.selected]).sum()
            ),
            "outcomes": int(drawn.sum()),
            "no_chance": int((rows & (self.chances == 0)).sum()),
        }
        if drawn.sum() < fewest:
            return found
        shares = self.weights[drawn] / self.chances[drawn]
        shares, errors = shares / shares.sum(), self.errors[drawn]
        if self.is_whole:
            predicted = np.average(self.predicted[open_], weights=self.weights[open_])
        else:
            # The drawn rows stand for the others in their predictions too, which widens the interval.
            predicted = shares @ self.predicted[drawn]
            errors = errors + self.predicted[drawn] - predicted
        # The jackknife's form, which does not understate the variance where a few rows weigh most.
        steps = shares * (errors - shares @ errors) / (1 - shares)
        # A drawn row whose outcome is still to come was, in effect, not drawn.
        known = self.chances[drawn] * drawn.sum() / (open_ & self.selected).sum()
        variance = (1 - known) @ steps**2 * (1 - 1 / len(steps))
        if self.scale.binary and not np.ptp(self.scores[drawn[: len(self.scores)]]):
            # Outcomes that all agree say little of their spread: it is taken as if one had differed.
            variance += shares @ shares / len(steps)
        reach = variance**0.5 * special.stdtrit(max(1 / (shares @ shares) - 1, 1), (1 + LEVEL) / 2)
        mean = predicted + shares @ errors
        low, high = sorted(self.scale.outcomes(np.array([mean - reach, mean + reach])).tolist())
        mean, predicted = self.scale.outcomes(np.array([mean, predicted])).tolist()
        return found | {"mean": mean, "low": low, "high": high, "predicted": predicted}

    def parts(self, rows: Mapping[str, Marks]) -> dict[str, Any]:
        """Estimates for parts that do not overlap. The rest of the whole is never one or two people."""
        counts = {name: int((marks & self.drawn).sum()) for name, marks in rows.items()}
        shown = sorted((name for name in rows if counts[name] >= FEWEST_IN_PART), key=counts.__getitem__)
        if 0 < self.drawn.sum() - sum(counts[name] for name in shown) < FEWEST_SHOWN:
            shown = shown[1:]
        never = len(self.drawn) + 1
        return {name: self.estimate(marks, 0 if name in shown else never) for name, marks in rows.items()}


def the_rejected(process: Process, spots: Sequence[BlindSpot]) -> dict[str, Any] | None:
    """The mean outcome of those with a logged chance below 1: overall, by group and by blind spot."""
    if process.question.probability is None:
        return None
    draws, records = _Draws(process), process.records
    groups = {name: records.people.group == code for code, name in enumerate(records.groups)}
    return draws.estimate(np.ones(len(draws.open), bool), FEWEST_SHOWN) | {
        "groups": draws.parts(groups if process.question.group else {}),
        "blind_spots": draws.parts({spot.description: spot.rows for spot in spots}),
    }
