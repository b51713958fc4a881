"""What one blind regression says of applicants who were not selected: their chance of deserving it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.fitting.process import Process
from underlearn.base.arrays import Array

DRAWS = 128


@dataclass(frozen=True, eq=False)
class Prospects:
    """An entry for each of a sample of applicants, in expected scores."""

    predicted: Array
    errors: Array
    deserving: Array
    """The chance that an oracle would select them."""
    gain: Array
    """By how much they would then beat the last one selected, times that chance."""
    bar: float
    """The prediction of the last one selected."""
    noise_sd: float

    @classmethod
    def of(cls, process: Process, points: NDArray[Any]) -> Self:
        fit = process.fits.truth("blind")
        # The user's seed plays no part, so that it cannot change what is found.
        truths = fit.link.expected(points @ fit.draws(DRAWS, 0)[0].T)
        predicted, floor = truths.mean(axis=1), -np.inf if process.cutoff is None else process.cutoff
        share = 1.0 if process.cadence.openings is None else process.cadence.rate
        bars, bar = (np.maximum(np.quantile(each, 1 - share, axis=0), floor) for each in (truths, predicted))
        spread = (
            np.sqrt(np.mean(predicted * (1 - predicted))) if process.records.scale.binary else fit.noise_sd
        )
        # Those who tie with the last one selected may or may not have a place.
        deserving = (truths > bars).mean(axis=1) + 0.5 * (truths == bars).mean(axis=1)
        gain = np.maximum(truths - bars, 0).mean(axis=1)
        return cls(predicted, truths.std(axis=1), deserving, gain, float(bar), float(spread))
