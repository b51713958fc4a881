"""The one past selection that weighs most on a fit, so that an answer can be tried without it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from underlearn.auditing.fitting.process import Process, sees_group
from underlearn.auditing.fitting.whitening import chunks
from underlearn.auditing.reading.remarks import rows_named
from underlearn.auditing.reading.suspects import FAR, ends_reach
from underlearn.base.errors import InputError

UNUSUAL_ERRORS = 4.0
"""An outcome is unusual this many noise sd from its prediction."""
REMOTE = 1.4
"""A feature is unusual this many times as far out as the next value."""
RECORD = 1.1
HEAVY = 0.2
"""The leverage of a row in a group of very few."""
LEAST_SHIFT = 0.5
"""In standard errors. A row that can move no prediction by more is within the noise of any table."""


class Doubt(NamedTuple):
    row: str
    """Where the row is, in words."""
    without: Process
    """The fit to all the other rows."""
    dominates: bool
    """Whether it is so large a part of what is known that the right value might well change the answer."""

    def remarks(self, subject: str, answer: str, without_it: str) -> list[str]:
        if without_it != answer:
            return [f"Check {self.row}: it is unusual, and without it the {subject} would be {without_it}."]
        return [f"Check {self.row}: it is unusual, and weighs heavily on the {subject}."] * self.dominates


def most_unusual(process: Process, model: str) -> Doubt | None:
    """Of the rows with an unusual outcome or remote features, the one with the largest Cook's distance."""
    records, linear = process.records, replace(process.fits.linear, blind=not sees_group(model))
    means, covariances = map(linear.for_each_group, linear.beliefs())
    errors, gaps, leverages = [], [], []
    for own, outcomes, mean, covariance in zip(
        records.points, records.scores, means, covariances, strict=True
    ):
        for rows in chunks(len(outcomes)):
            x = own[rows].astype(np.float64)
            errors.append((outcomes[rows] - x @ (mean + linear.prior_mean)) / linear.noise_sd)
            gaps.append((outcomes[rows] - x @ (means[0] + linear.prior_mean)) / linear.noise_sd)
            leverages.append(np.vecdot(x @ covariance, x))
    error, gap, leverage = map(np.concatenate, (errors, gaps, leverages))
    reach, scores = records.reach(), records.people.scores
    left_out_error = np.abs(error) / np.maximum(1 - leverage, 1e-9)
    # A far value squeezes its whole column, which harms the fit even if the row's own error is small.
    shift = np.where(reach >= FAR, np.inf, left_out_error * leverage**0.5)
    unusual = left_out_error > UNUSUAL_ERRORS
    for end, far in ends_reach(np.sort(scores)):
        # Among very few rows, no error can be large. The table's most extreme outcome is then odd enough.
        unusual |= (scores == end) & (far > RECORD) & (leverage > HEAVY)
    suspects = (unusual | (reach > REMOTE)) & (shift > LEAST_SHIFT)
    if not suspects.any():
        return None
    # Among very few rows, one bad outcome makes the others look wrong too. The largest group tells which.
    worst = np.where(suspects, shift + np.abs(gap) * (leverage > HEAVY), 0).argmax()
    position = records.people.position[worst]
    dominates = bool(unusual[worst] and leverage[worst] > HEAVY)
    try:
        others = process.without([position])
    except InputError:
        # Without it, every outcome is the same.
        return None
    return Doubt(rows_named(records.tables[0], [position]), others, dominates)
