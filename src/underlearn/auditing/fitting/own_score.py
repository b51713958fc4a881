"""The user's own score, as a line on the scale of the outcome."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from underlearn.auditing.fitting.links import Link, ridge_fit
from underlearn.auditing.fitting.posterior import moments
from underlearn.auditing.fitting.records import Records
from underlearn.auditing.reading.columns import Amount
from underlearn.base.arrays import Array
from underlearn.base.errors import InputError

PLAIN_ERRORS = 3.0
FURTHEST_CUTOFF = 6.0
"""In sd of the score."""
FLATTEST = 0.01
"""The slope, in the outcome's sd for one of the score, where outcomes do not rise with it."""


@dataclass(frozen=True, eq=False)
class ScoreLine:
    """index = level + slope × (score − mean). It ranks people exactly as the score does."""

    place: int
    """That of the score among the features."""
    mean: float
    sd: float
    level: float
    slope: float
    coefficients: Array
    """The same line on the whitened features."""
    supported: bool
    """Whether outcomes rise with the score in the direction in which it was used."""
    shown: bool
    """Whether the table shows that direction. If not, higher is taken to be better."""

    @classmethod
    def of(cls, records: Records, column: str, link: Link) -> Self:
        people, table, used = records.people, records.tables[0], len(records.people.scores)
        place = [feature.name for feature in records.whitening.features].index(str(table.find(column)))
        feature = records.whitening.features[place]
        if not isinstance(feature, Amount) or not feature.varies:
            remedy = "Name a column of numbers that rank the applicants."
            raise InputError("it is not a score", remedy, f"column '{feature.name}'", table.file)
        distances = np.nan_to_num(people.cells[place] - feature.mean)
        sd = float(distances.std())
        points = np.column_stack([np.ones(used), distances[:used] / sd])
        weights = np.concatenate(records.weights)
        level, slope = ridge_fit(points, people.scores, weights, link)
        responses, own = link.linearised(points @ [level, slope], people.scores)
        noise_sd = np.average((responses - points @ [level, slope]) ** 2, weights=own * weights) ** 0.5
        lead = (distances[people.selected].mean() - distances[people.applies].mean()) / sd
        # Among the selected alone, outcomes may well fall as a good score rises, so they count second.
        errors = (
            lead * people.selected.sum() ** 0.5,
            slope * points[:, 1].std() * weights.sum() ** 0.5 / (noise_sd or 1e-300),
        )
        shown = next((np.sign(each) for each in errors if abs(each) > PLAIN_ERRORS), 0)
        if not shown and records.scale.unit < 0:
            cause = "the table does not show whether high or low scores are the good ones"
            remedy = "Add those turned down (--selected), or make more the better in both score and outcome."
            raise InputError(cause, remedy, f"column '{feature.name}'", table.file)
        if not (supported := bool(slope * (shown or 1) > 0)):
            level, slope = link.index(records.mean_score), (shown or 1) * FLATTEST * people.scores.std()
        sums = moments(people.points, level + slope * distances / sd)
        coefficients: Any = np.linalg.solve(sums[:-1, :-1], sums[:-1, -1])
        return cls(
            place, feature.mean, sd, float(level), float(slope / sd), coefficients, supported, bool(shown)
        )

    def index(self, scores: Any) -> Any:
        return self.level + self.slope * np.nan_to_num(scores - self.mean)

    def bar(self, cutoff: float) -> float:
        """The index that a score must beat, which one that equals the cutoff does."""
        if abs(cutoff - self.mean) > FURTHEST_CUTOFF * self.sd:
            cause = f"{cutoff:g} is nowhere near your scores, which average {self.mean:.3g}"
            raise InputError(cause, "With --score, give the score at which you select.", "cutoff")
        return float(self.index(cutoff) - 1e-9 * abs(self.slope) * self.sd)
