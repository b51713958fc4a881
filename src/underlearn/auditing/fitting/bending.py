"""Curves in the features and a log link, each only where rows that were left out of the fit support it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from underlearn.auditing.fitting.links import LOGIT, STRAIGHT, Link, ridge_fit
from underlearn.auditing.fitting.records import MAX_WIDTH, Records
from underlearn.auditing.fitting.sampling import even_ranks
from underlearn.auditing.reading.columns import Amount
from underlearn.base.arrays import Array

MOST_ROWS = 10_000
MOST_BENDS = 6
FEWEST_ROWS, ROWS_FOR_FIVE_KNOTS = 100, 1000
KNOT_WINDOW = 0.025
"""A knot is the mean of the values within this share of its quantile, and so is nobody's own value."""
CLEAR, LEAST_GAIN = 2.0, 0.002
"""A bend must lower the held-out error by this many standard errors, and by this share of it."""


class FitCheck(NamedTuple):
    """Each row is predicted from all the others."""

    link: Link
    curved: list[str]
    explained: float
    """The share of the outcome's variance that those predictions explain."""
    explained_straight: float
    fifths: list[tuple[float, float]]
    """The mean predicted and actual score in each fifth of the rows, from the lowest predictions up."""


class _Fit:
    """A regression on the sample, with what each row's error would be had it been left out."""

    def __init__(self, x: Array, y: Array, weights: Array, link: Link) -> None:
        self.x, self.y, self.weights, self.link = x, y, weights, link
        index = x @ ridge_fit(x, y, weights, link)
        self.responses, own = link.linearised(index, y)
        self.root = np.sqrt(own * weights)
        rooted = x * self.root[:, None]
        self.basis = rooted @ np.linalg.inv(np.linalg.cholesky(rooted.T @ rooted + np.eye(x.shape[1]))).T
        self.residuals = (self.responses - index) * self.root
        self.leverages = np.vecdot(self.basis, self.basis)

    def held_out(self, more: Array | None = None) -> Any:
        """Each row's prediction from the others, after one Newton step that lets in `more` columns."""
        residuals, leverages = self.residuals, self.leverages
        if more is not None:
            new = more * self.root[:, None]
            new -= self.basis @ (self.basis.T @ new)
            new = new @ np.linalg.inv(np.linalg.cholesky(new.T @ new + np.eye(new.shape[1]))).T
            residuals, leverages = residuals - new @ (new.T @ residuals), leverages + np.vecdot(new, new)
        return self.link.expected(self.responses - residuals / self.root / np.maximum(1 - leverages, 1e-3))

    def errors(self, more: Array | None = None) -> Any:
        return self.weights * (self.y - self.held_out(more)) ** 2


def _evidence(before: Array, after: Array) -> float:
    """By how many standard errors the second errors are smaller. 0 if the gain is too slight to matter."""
    gains = before - after
    if 0 <= gains.sum() <= LEAST_GAIN * before.sum():
        return 0.0
    return float(gains.sum() / (gains.std() * len(gains) ** 0.5 or np.inf))


def _with_knots(feature: Amount, cells: Array) -> Amount:
    values = np.sort(cells[~np.isnan(cells)])
    if len(values) < FEWEST_ROWS or not feature.varies:
        return feature
    ranks = (np.arange(len(values)) + 0.5) / len(values)
    quantiles = np.linspace(0.05, 0.95, 5 if len(values) >= ROWS_FOR_FIVE_KNOTS else 4)
    knots = np.array([values[np.abs(ranks - at) <= KNOT_WINDOW + 1e-9].mean() for at in quantiles])
    apart = np.diff(knots, prepend=-np.inf) > 1e-6 * np.ptp(values)
    return replace(feature, knots=tuple(knots[apart].tolist())) if apart.sum() > 2 else feature


def _bend(fit: _Fit, offers: dict[int, Array]) -> tuple[_Fit, list[int]]:
    """Take the best supported offer of more columns, while there is one."""
    taken: list[int] = []
    while len(taken) < min(MOST_BENDS, len(offers), (MAX_WIDTH - fit.x.shape[1]) // 3 + len(taken)):
        errors = fit.errors()
        evidence = {at: _evidence(errors, fit.errors(more)) for at, more in offers.items() if at not in taken}
        best = max(evidence, key=evidence.__getitem__)
        if evidence[best] <= CLEAR:
            break
        fit = _Fit(np.column_stack([fit.x, offers[best]]), fit.y, fit.weights, fit.link)
        taken.append(best)
    return fit, taken


def bent(records: Records, may_log: bool) -> tuple[Records, FitCheck]:
    """The records with the curves that are supported, and the link that predicts best."""
    people, scale, count = records.people, records.scale, len(records.people.scores)
    rows = even_ranks(people.points[:count], MOST_ROWS, ties=people.scores)
    x, y = people.points[rows].astype(np.float64), people.scores[rows]
    weights = np.concatenate(records.weights)[rows]
    features, curves, offers = list(records.whitening.features), {}, {}
    for at, (feature, cells) in enumerate(zip(features, people.cells, strict=True)):
        if isinstance(feature, Amount) and (curve := _with_knots(feature, cells[rows])).knots:
            columns = np.transpose(curve.bends(np.nan_to_num(cells[rows], nan=curve.mean)))
            curves[at], offers[at] = curve, _new_directions(columns, x)

    straight = _Fit(x, y, weights, LOGIT if scale.binary else STRAIGHT)
    fit, taken = _bend(straight, offers)
    never_negative = scale.lowest is not None and scale.lowest >= 0
    if may_log and never_negative and not scale.binary and len(y) >= FEWEST_ROWS:
        # Rounded up, so that it is not the largest outcome itself.
        link = Link(
            "log", records.mean_score, float(np.ceil(np.log((people.scores / records.mean_score).max())))
        )
        logged, others = _bend(_Fit(x, y, weights, link), offers)
        # A line that predicts impossible values must be clearly the better one to be kept.
        impossible = (fit.held_out() * scale.unit < 0).mean() > 0.01
        if _evidence(fit.errors(), logged.errors()) > (-CLEAR if impossible else CLEAR):
            fit, taken = logged, others
    if taken:
        records = records.with_features(
            [curves[at] if at in taken else features[at] for at in range(len(features))]
        )

    total = weights @ (y - np.average(y, weights=weights)) ** 2 or np.inf
    explained = (float(1 - each.errors().sum() / total) for each in (fit, straight))
    predicted = fit.held_out()
    fifths = [
        (
            float(np.average(predicted[part], weights=weights[part])),
            float(np.average(y[part], weights=weights[part])),
        )
        for part in (np.array_split(np.argsort(predicted, kind="stable"), 5) if len(y) >= FEWEST_ROWS else ())
    ]
    return records, FitCheck(fit.link, [features[at].name for at in sorted(taken)], *explained, fifths)  # type: ignore[call-arg,arg-type]


def _new_directions(columns: Array, x: Array) -> Array:
    """What the columns add to x, whitened, so that the ridge treats any spelling of a feature alike."""
    new = columns - x @ np.linalg.lstsq(x.T @ x, x.T @ columns, rcond=1e-10)[0]
    directions, sizes, _ = np.linalg.svd(new, full_matrices=False)
    return np.asarray(directions[:, sizes > 1e-5 * np.linalg.norm(columns)] * len(x) ** 0.5)
