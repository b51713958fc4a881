"""The fit that an audit keeps for later advice, from which nobody's features or outcome can be worked out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.fitting.predictor import Predictor
from underlearn.auditing.fitting.process import ModelName, Process, sees_group
from underlearn.auditing.fitting.stand_in import MASKED_ROWS, hidden, made_up_applicants, singles_out
from underlearn.auditing.reading.columns import Amount, Feature
from underlearn.auditing.reading.suspects import is_whole
from underlearn.base.errors import InputError

MOST_LEFT_OUT = 0.05
"""A regression that would lose a larger share of its rows is not saved."""
BLOCK = 5
"""A column's usual values are kept as the means of this many neighbours."""


@dataclass(frozen=True, eq=False)
class SavedFit:
    predictor: Predictor
    digest: str | None
    stamp: str | None
    """Those of the table, by which `advise` sees that the fit is still up to date."""
    remarks: list[str]
    notes: list[str]
    left_out: int
    """Rows that would have shown through it."""
    unusual: str
    """Where the one row is that weighs most on the fit, if it is unusual."""


def private_predictor(process: Process, model: ModelName) -> tuple[Predictor, int] | None:
    """A fit to the rows that hide among the others, and how many do not. None if those are too many."""
    if (exposed := _exposed(process, model)) is None:
        return None
    whole = Predictor.of(process, model)
    if len(exposed):
        try:
            process = process.without(exposed)
        except InputError:
            return None
        if (still := _exposed(process, model)) is None or len(still):
            return None
    random, pool = np.random.default_rng(0), process.pool
    rows = [made_up_applicants(own, random) for own in pool.rows]
    fit = Predictor.of(replace(process, pool=replace(pool, rows=rows)), model)
    whitening = replace(fit.whitening, features=list(map(_blurred, fit.whitening.features)))
    private = replace(
        fit, whitening=whitening, furthest=float(np.ceil(fit.furthest)), selections=whole.selections
    )
    return private, len(exposed)


def _exposed(process: Process, model: ModelName) -> NDArray[np.intp] | None:
    """The positions of rows that a regression's sums, or those of all the other applicants, would reveal."""
    records, people, used = process.records, process.records.people, len(process.records.people.scores)
    regressions = list(zip(records.points, records.scores, strict=True))
    # The stand-in's sums are stored too. Only in a large group does it mask how it differs from these.
    large = records.rows >= MASKED_ROWS
    if not sees_group(model):
        regressions, large = [(people.points[:used], people.scores)], large[:1]
    shown = [~hidden(points) for points, _ in regressions]
    for marks, (_, scores), is_large in zip(shown, regressions, large, strict=True):
        if marks.sum() > MOST_LEFT_OUT * len(marks) * is_large or singles_out(scores[~marks]):
            return None
    if not large.any():
        return None
    return people.position[np.concatenate([*shown, ~hidden(people.points[used:])])]


def _blurred(feature: Feature) -> Feature:
    if not isinstance(feature, Amount):
        return feature
    sample: Any = feature.sample
    blocks = np.array_split(sample, len(sample) // BLOCK) if len(sample) >= BLOCK else []
    means = np.repeat([block[0] + (block - block[0]).mean() for block in blocks], list(map(len, blocks)))
    return replace(feature, sample=means.round() if is_whole(sample) else means)
