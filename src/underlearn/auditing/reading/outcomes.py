"""The outcome's column, as scores in which more is better."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.question import TableQuestion
from underlearn.auditing.reading.columns import read_amounts
from underlearn.auditing.reading.labels import UNSEEN, places
from underlearn.auditing.reading.suspects import check_amounts, check_two_valued
from underlearn.base.errors import InputError, suggest
from underlearn.base.numbers import counted, listed
from underlearn.market.spec.limits import MAX_MAGNITUDE
from underlearn.tables.table import Table

SHARED_LIMIT = 3
"""A limit that fewer rows reach may be chance, and would reveal their outcome."""


@dataclass(frozen=True)
class Scale:
    """The outcome as the market sees it, where more is better: outcome = origin + unit × score."""

    origin: float
    unit: float
    binary: bool
    """The outcome takes two values, and the score is 0 or 1."""
    lowest: float | None = None
    highest: float | None = None
    """The limits of the outcome, where it seems to have any."""
    wanted: str = ""
    """The better of two values, as the table spells it."""

    @classmethod
    def of(cls, outcomes: NDArray[np.float64], lower_is_better: bool) -> Self:
        low, high = float(outcomes.min()), float(outcomes.max())
        if np.isin(outcomes, (low, high)).all():
            worse, better = (high, low) if lower_is_better else (low, high)
            return cls(worse, better - worse, True, low, high)
        # Scores keep the user's units unless sums of them would pass the market's limit.
        excess = max(-low, high) * len(outcomes) ** 0.5 / (MAX_MAGNITUDE / 1000)
        unit = 10.0 ** max(0, int(np.ceil(np.log10(excess))))
        lowest = _ceiling(-outcomes)
        return cls(0.0, -unit if lower_is_better else unit, False, lowest and -lowest, _ceiling(outcomes))

    def outcomes(self, scores: Any) -> Any:
        """Expected scores in the outcome's units, and within its limits."""
        lowest, highest = (
            end if limit is None else limit for limit, end in ((self.lowest, -np.inf), (self.highest, np.inf))
        )
        return np.clip(self.origin + self.unit * scores, lowest, highest) + 0.0

    def cutoff(self, outcome: float) -> float:
        """The user's cutoff as a score."""
        score = (outcome - self.origin) / self.unit
        if self.binary and not 0 < score < 1:
            low, high = sorted([self.origin, self.origin + self.unit])
            cause = f"every outcome is {low:g} or {high:g}, and {outcome:g} is not between them"
            example = self.origin + 0.8 * self.unit
            remedy = f"Give the expected outcome at which a selection breaks even, such as {example:g}."
            raise InputError(cause, remedy, "cutoff")
        return score


def _ceiling(outcomes: NDArray[np.float64]) -> float | None:
    """A top value that several rows share, as on a rating scale; or 0, 1 or 100 if none goes past it."""
    top = float(outcomes.max())
    if np.count_nonzero(outcomes == top) >= SHARED_LIMIT:
        return top
    return 0.0 if top <= 0 else next((end for end in (1.0, 100.0) if 0.8 * end < top <= end), None)


def read_outcomes(table: Table, question: TableQuestion) -> NDArray[np.float64]:
    """Each row's outcome, or NaN. With `good`, it is 1 for that value and 0 for the other."""
    column = question.outcome
    if question.good is not None:
        return _is_good(table, column, question.good)
    try:
        outcomes = read_amounts(table, column)
    except InputError:
        if table.is_mostly_numbers(column):
            raise
        words = _two_words(table, column)
        cause = f"the outcome is '{words[0]}' or '{words[1]}', and nothing says which is wanted"
        remedy = f"Name it with --good, as in --good '{words[0]}'."
        raise InputError(cause, remedy, f"column '{table.find(column)}'", table.file) from None
    if question.doubts(column):
        check_two_valued(table, column, outcomes)
        check_amounts(table, column, outcomes)
    return outcomes


def _two_words(table: Table, column: str) -> list[str]:
    """The two values of the column, the commoner first."""
    labels = table.labels(column)
    counts = labels.value_counts().sort_values(ascending=False, kind="stable")
    words = [str(word) for word in counts.index]
    if len(words) > 2:
        # The rarest need not be the wrong one: loans that are still running may outnumber the defaults.
        shown = [
            f"'{word[:60]}' in {counted(count, 'row')}"
            for word, count in zip(words[:5], counts, strict=False)
        ]
        cause = f"the outcome has {len(words):,} values: {listed(shown + ['others'] * (len(words) > 5))}"
        remedy = (
            "It must be a number, or one of two values. Correct any slip, and leave the cell empty where the "
            "outcome is not known yet."
        )
        raise InputError(cause, remedy, table.place(int(np.argmax(labels == words[-1])), column), table.file)
    if len(words) < 2:
        remedy = "Add more rows, or choose an outcome that varies."
        raise InputError("no two outcomes differ", remedy, f"column '{table.find(column)}'", table.file)
    return words


def _is_good(table: Table, column: str, good: str) -> NDArray[np.float64]:
    words, labels = _two_words(table, column), table.labels(column)
    [place] = places([good], words)
    if place == UNSEEN:
        raise InputError(f"no '{table.find(column)}' is '{good}'", suggest(good, words), "good", table.file)
    return np.where(labels.isna(), np.nan, labels == words[place])


def check_outcomes(table: Table, outcomes: NDArray[np.float64], question: TableQuestion) -> None:
    """Refuse the outcomes that will be fitted, if nothing can be learned from them."""
    place = f"column '{table.find(question.outcome)}'"
    if not len(outcomes):
        cause = "no group has three selected rows with an outcome"
        raise InputError(cause, "Give past selections whose outcome is known.", place, table.file)
    if np.ptp(outcomes) <= max(1e-14 * abs(outcomes[0]), 1e-100):
        cause = f"every outcome is {outcomes[0]:g}, so nothing can be learned"
        raise InputError(cause, "Add more rows, or choose an outcome that varies.", place, table.file)
