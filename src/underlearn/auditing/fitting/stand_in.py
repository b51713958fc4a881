"""A market that behaves like a fitted process, but from which nobody's features or outcome can be worked out.

Whitened rows give people back, and so do sums in which one or two people stand alone. So applicants are
made up from each group's rounded mean and covariance, and rows that the history's sums would expose give way
to made-up rows that keep only their averages.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.fitting.pool import FEWEST_ROWS, MOST_ROWS
from underlearn.auditing.fitting.posterior import moments
from underlearn.auditing.fitting.process import RIDGE, Fits, Process
from underlearn.auditing.fitting.records import FEWEST_SHOWN
from underlearn.auditing.fitting.sampling import even_ranks
from underlearn.auditing.fitting.whitening import Whitening, chunks
from underlearn.auditing.reading.columns import Amount
from underlearn.base.arrays import Array
from underlearn.market.spec.groups import triangular_root

EXPOSED = 0.45
"""A row with more leverage shows through its group's sums. Two alone in a category have at least 0.5."""
MASKED_ROWS = 60
MADE_UP_APPLICANTS = 1024
TRIED_ROWS = 768
"""Made-up rows to try, in sets. Choosing one set reveals at most eight bits about a group's rows together."""

History = tuple[NDArray[Any], Array, Array]
"""A group's points, scores and weights."""


def stand_in(process: Process) -> Process:
    """The process, fitted again to records that hold nobody's row."""
    records, random = process.records, np.random.default_rng(process.question.seed)
    basis = _Basis(process)
    histories = [
        _without_exposed(*_masked(basis.apply(points), scores, weights), basis, process, random)
        for points, scores, weights in zip(records.points, records.scores, records.weights, strict=True)
    ]
    points, scores, weights = map(list, zip(*histories, strict=True))
    if not any(map(len, scores)) or not np.ptp(np.concatenate(scores)):
        # Too few rows are left to fit, and the audit has found too little data.
        points[0], scores[0], weights[0] = np.eye(basis.width)[[0, 0]], np.arange(2.0), np.ones(2)
    everyone = made_up_applicants(basis.apply(process.pool.everyone), random)
    rows = [
        everyone if borrows else made_up_applicants(basis.apply(own), random)
        for own, borrows in zip(process.pool.rows, process.pool.borrowed, strict=True)
    ]
    if line := process.fits.line:
        real = process.pool.everyone
        line = replace(line, coefficients=np.linalg.lstsq(basis.apply(real), real @ line.coefficients)[0])
    fits = Fits(replace(records, points=points, scores=scores, weights=weights), line)
    question = process.question if line else process.question.model_copy(update={"model": process.model})
    return replace(
        process, question=question, fits=fits, pool=replace(process.pool, everyone=everyone, rows=rows)
    )


def _masked(points: NDArray[Any], scores: Array, weights: Array) -> History:
    """A large group less a few ordinary rows, so that its sums and the saved fit's never differ by one."""
    kept = np.ones(len(scores), bool)
    if len(scores) >= MASKED_ROWS:
        kept[even_ranks(points, FEWEST_SHOWN, ties=scores)] = False
    return points[kept], scores[kept], weights[kept]


def hidden(points: NDArray[Any]) -> NDArray[np.bool_]:
    """The rows that hide among the others, even once all that do not are taken away."""
    kept, gram = np.ones(len(points), bool), moments(points, np.zeros(len(points)))[:-1, :-1]
    while kept.any():
        inverse = np.linalg.pinv(gram, 1e-9, hermitian=True)
        leverage = np.concatenate(
            [np.vecdot(points[rows] @ inverse, points[rows]) for rows in chunks(len(kept))]
        )
        if not (exposed := kept & (leverage > EXPOSED)).any():
            break
        kept &= ~exposed
        gram -= moments(points[exposed], np.zeros(exposed.sum()))[:-1, :-1]
    return kept


def singles_out(scores: Array) -> bool:
    """Whether all but one or two share an outcome. Sums weighted by it would be those people's rows."""
    return len(scores) > 0 and len(scores) - np.unique(scores, return_counts=True)[1].max() < FEWEST_SHOWN


class _Basis:
    """New axes for the features, and a rough regression on them, from at most half of the rows.

    On the audit's own axes all rows add up to known totals, from which a row that is left out would follow.
    """

    def __init__(self, process: Process) -> None:
        records = process.records
        shares = np.minimum(0.5, MOST_ROWS / records.rows.sum()) * records.rows
        # With the outcome, so that the order of rows with equal features does not matter.
        ranks = [
            even_ranks(
                np.column_stack([x, (y - process.fits.linear.centre) / process.fits.linear.noise_sd]),
                int(share),
            )
            for x, y, share in zip(records.points, records.scores, shares, strict=True)
        ]
        points = np.concatenate([own[at] for own, at in zip(records.points, ranks, strict=True)])
        scores = np.concatenate([own[at] for own, at in zip(records.scores, ranks, strict=True)])
        kept = hidden(points)
        points, scores = points[kept], scores[kept]
        # Those turned down may differ in ways that no past selection shows.
        others = records.people.points[records.rows.sum() :]
        others = others[even_ranks(others, min(len(others) // 2, MOST_ROWS))]
        sample = np.concatenate([points, others[hidden(others)]])
        self.whitening = None
        if records.width > 1 and len(points):
            cells = list(sample[:, 1:].T.astype(np.float64))
            features = [Amount.of("", column, False) for column in cells]
            self.whitening = Whitening.fit(
                features, cells, np.zeros(len(sample)), len(points), one_scale=True
            )
        points = self.apply(points)
        self.width = points.shape[1]
        self.slopes = _ridge(moments(points, scores - process.fits.linear.centre)) * (not singles_out(scores))

    def apply(self, points: NDArray[Any]) -> NDArray[Any]:
        if self.whitening is not None:
            return self.whitening.apply(list(points[:, 1:].T), np.float32)
        # Too few rows hide among the others to say anything of the features.
        return points[:, :1]


def _ridge(sums: Array) -> Array:
    return np.asarray(np.linalg.solve(sums[:-1, :-1] + RIDGE * np.eye(len(sums) - 1), sums[:-1, -1]))


def _without_exposed(
    points: NDArray[Any],
    scores: Array,
    weights: Array,
    basis: _Basis,
    process: Process,
    random: np.random.Generator,
) -> History:
    """A group's history, with the made-up rows that leave firms believing most nearly what they really do."""
    kept, centre = hidden(points), process.fits.linear.centre
    if singled_out := singles_out(scores[kept]) or singles_out(scores):
        kept[:] = False
    count = int((~kept).sum())
    if count < FEWEST_SHOWN:
        return points[kept], scores[kept], weights[kept]
    mean, real = points[~kept].mean(axis=0), scores[~kept]
    level, step = real.mean(), process.fits.linear.noise_sd / count**0.5
    if process.records.scale.binary:
        # With no ones or no zeros, the average would be everybody's outcome.
        level = np.clip(real.sum(), 1, count - 1) / count
    elif singled_out:
        level = centre + step * np.round((level - centre) / step)

    def made_up() -> tuple[Array, Array]:
        draws = random.standard_normal((count, basis.width))
        draws -= draws.mean(axis=0)
        noise, draws[:, 0] = process.fits.linear.noise_sd * draws[:, 0], 0
        spread = draws @ basis.slopes + noise
        if process.records.scale.binary:
            return mean + draws, (spread.argsort().argsort() >= count - round(count * level)).astype(float)
        return mean + draws, level + spread

    others = moments(points[kept], scores[kept] - centre)

    def belief(x: NDArray[Any], y: Array) -> Array:
        """The mean and the spread of firms' predictions, which decide how often one of them is the best."""
        level, *slopes = _ridge(others + moments(x, y - centre))
        return np.array([level, np.linalg.norm(slopes)])

    target, tries = belief(points[~kept], real), range(max(1, TRIED_ROWS // count))
    x, y = min((made_up() for _ in tries), key=lambda rows: float(np.linalg.norm(belief(*rows) - target)))
    return (
        np.concatenate([points[kept], x], dtype=np.float32),
        np.concatenate([scores[kept], y]),
        np.concatenate([weights[kept], np.full(count, weights[~kept].mean())]),
    )


def made_up_applicants(points: NDArray[Any], random: np.random.Generator) -> Array:
    """Normal rows with the mean and covariance of these, rounded so coarsely that one row is lost in them."""
    kept, d = points[hidden(points), 1:].astype(np.float64), points.shape[1] - 1
    mean, covariance = np.zeros(d), np.eye(d)
    if len(kept) >= FEWEST_ROWS / 2:
        step = 2 / len(kept)
        mean = step * np.round(kept.mean(axis=0) / step)
        covariance = step * np.round((kept - mean).T @ (kept - mean) / len(kept) / step)
    draws = random.standard_normal((MADE_UP_APPLICANTS // 2, d))
    draws = np.concatenate([draws, -draws])
    draws = draws @ np.linalg.inv(np.linalg.cholesky(draws.T @ draws / len(draws))).T
    return np.column_stack([np.ones(len(draws)), mean + draws @ triangular_root(covariance).T])
