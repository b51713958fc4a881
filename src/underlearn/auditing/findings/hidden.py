"""How the forecast moves if past selectors knew something that the table lacks.

Those whom they chose were then better than their features show, and so a fit to their outcomes flatters
everyone like them. The firm's history stays as it is, while the truth is lowered by that flattery.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from underlearn.auditing.findings import forecast
from underlearn.auditing.findings.fixes import Fixes
from underlearn.auditing.fitting.links import LOGISTIC_NOISE
from underlearn.auditing.fitting.posterior import indexes, moments
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.results import HIDDEN_COLUMNS
from underlearn.base.arrays import Array
from underlearn.market.rules.mechanisms import Mechanism
from underlearn.market.scenario import Scenario
from underlearn.market.spec.data import MarketData

HIDDEN_SHARES = (0.1, 0.3)
"""Shares of the variance that the features leave unexplained."""
NEGLIGIBLE = 0.15
"""A mean hidden merit below this means that the features, or logged draws, explain past selections."""


def hidden_merit(process: Process) -> Array:
    """By row. A selection with a logged chance was the rule's or the draw's, and so has none."""
    people = process.records.people
    logged = ~np.isnan(people.chance[: len(people.scores)])
    return np.where(logged, 0.0, process.selection.hidden_merit())


def hidden_gap(process: Process, share: float) -> float:
    """By how much the rejected would then fall short of their predicted score."""
    records, mean = process.records, process.records.mean_score
    noise_sd = (mean * (1 - mean)) ** 0.5 if records.scale.binary else process.fits.linear.noise_sd
    return float(share**0.5 * noise_sd * hidden_merit(process).mean())


def flattery(process: Process, model: str) -> Array:
    """By group, how far the fitted coefficients would move if each outcome rose by its merit in sd."""
    records, fit = process.records, process.fits.truth(model)
    sums = fit.sums.copy()
    rows = zip(
        records.points, records.scores, records.weights, records.split(hidden_merit(process)), strict=True
    )
    for own, mean, (points, scores, weights, merit) in zip(sums, fit.mean, rows, strict=True):
        weights = weights * fit.link.linearised(indexes(points, mean), scores)[1]
        own[:] = moments(points, merit, weights)
    noise_sd = LOGISTIC_NOISE if records.scale.binary else fit.noise_sd
    shifts = replace(fit, sums=sums).beliefs(scales=fit.scales)[0]
    return np.broadcast_to(noise_sd * shifts, fit.mean.shape)


def hidden_table(fixes: Fixes, policies: dict[str, Mechanism], unit: float) -> pd.DataFrame:
    """A row for each policy and hidden share. `unit` turns a score into the user's units.

    The loss is counted in the process's own market, and the risk in the one that judges the policy.
    """
    process, rows = fixes.process, list[tuple[Any, ...]]()
    if hidden_merit(process).mean() <= NEGLIGIBLE:
        return pd.DataFrame(rows, columns=HIDDEN_COLUMNS)
    shifts = cache(lambda model: process.by_name(flattery(process, model)))

    def lowered(share: float, scenario: Scenario) -> Scenario:
        data = scenario.data or MarketData()
        shift = shifts("blind" if scenario.learning.group_blind else process.model)
        truths = {name: draws - share**0.5 * shift[name] for name, draws in data.truths.items()}
        return scenario.model_copy(
            update={"data": replace(data, truths=truths), "runs": forecast.fewer_runs(scenario)}
        )

    for share in HIDDEN_SHARES:
        result, forecasts = fixes.changed(partial(lowered, share)).compared(policies)
        worst = forecast.highest_risks(forecasts, process)
        rows += [
            (share, name, *worst.loc[name], unit * result.values(name, "regret").mean()) for name in policies
        ]
    return pd.DataFrame(sorted(rows, key=lambda row: list(policies).index(row[1])), columns=HIDDEN_COLUMNS)
