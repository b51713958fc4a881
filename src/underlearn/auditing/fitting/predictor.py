"""All that advice needs of a history. It is small, whatever the history's size."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from underlearn.auditing.fitting.cadence import past_rate
from underlearn.auditing.fitting.links import Link
from underlearn.auditing.fitting.own_score import ScoreLine
from underlearn.auditing.fitting.posterior import Posterior
from underlearn.auditing.fitting.process import RIDGE, ModelName, Process, history_factors, sees_group
from underlearn.auditing.fitting.whitening import Whitening
from underlearn.auditing.reading.outcomes import Scale
from underlearn.base.arrays import Array


@dataclass(frozen=True, eq=False)
class Predictor:
    """Beliefs are held as a regression's prior and a few rows, which the engine takes as its history."""

    model: ModelName
    whitening: Whitening
    scale: Scale
    link: Link
    line: ScoreLine | None
    ridge: Array
    prior_mean: Array
    factors: Array
    """The rows of each regression: one for everyone, or one for each group and a last for any new group."""
    applicants: Array
    """For each regression, the mean of xxᵀ over the applicants that it meets."""
    noise_sd: float
    degrees: float | None
    groups: list[str]
    labels: list[list[str]]
    """Those of each column of groups."""
    shares: Array
    outcomes: Array
    mostly_prior: list[bool]
    furthest: float
    """The distance of the most remote past selection from the average applicant."""
    selections: int
    rate: float | None
    """The share of applicants who were selected, if the table says."""
    steady_openings: int | None
    """The mean count that a period selected, if all agree on it or there is no rate to go by."""

    @classmethod
    def of(cls, process: Process, model: ModelName) -> Self:
        records, posterior, pool = process.records, process.fits.predictive(model), process.pool
        ridge, factors = _beliefs(posterior, model)
        everyone = np.tensordot(pool.shares, applicants := pool.moments(), 1)[None]
        selected, periods = records.decisions.selected, records.decisions.periods
        counts = np.unique([] if periods is None else np.bincount(periods.codes, selected))
        rate, each_period = past_rate(records, process.question), records.decisions.each_period
        past = records.people.points[: len(records.people.scores)]
        return cls(
            model=model,
            whitening=records.whitening,
            scale=records.scale,
            link=posterior.link,
            line=process.fits.line,
            ridge=ridge,
            prior_mean=posterior.prior_mean,
            factors=factors,
            applicants=np.concatenate([applicants, everyone]) if sees_group(model) else everyone,
            noise_sd=posterior.noise_sd,
            degrees=posterior.degrees,
            groups=records.groups,
            labels=[[str(label) for label in part.categories] for part in records.grouping.parts],
            shares=pool.shares,
            outcomes=(records.rows + records.withheld).astype(float),
            mostly_prior=process.mostly_prior.tolist(),
            furthest=float(np.sqrt(np.vecdot(past, past).max())),
            selections=int(selected.sum()),
            rate=rate,
            steady_openings=round(each_period) if each_period and (len(counts) == 1 or not rate) else None,
        )


def _beliefs(posterior: Posterior, model: ModelName) -> tuple[Array, Array]:
    """A ridge, and made-up rows that give separate regressions the model's beliefs.

    One round needs no more, and the pooled learner would take groups² × features³ steps to read the history.
    """
    width = posterior.width
    if model == "separate":
        return np.full(width, RIDGE), np.pad(history_factors(posterior), [(0, 1), (0, 0), (0, 0)])
    ridge = 0.5 / (posterior.scales.shared_sd(width) ** 2 + posterior.scales.deviation_sd(width) ** 2)
    factors = []
    for mean, covariance in zip(*posterior.beliefs(newcomers=int(model == "pooled")), strict=True):
        # The ridge holds only half the prior. The rows hold the rest, and so span every direction.
        precision = np.linalg.inv(covariance)
        root = np.linalg.cholesky((precision + precision.T) / 2 - np.diag(ridge))
        outcomes = np.linalg.solve(root, precision @ mean) + root.T @ posterior.prior_mean
        factors.append(np.column_stack([root.T, outcomes]))
    return ridge, np.array(factors)
