"""Differences between groups that are no learning failure, and so must stand beside the verdict."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from underlearn.auditing.findings.rates import SMALL_SHARE, Z
from underlearn.auditing.fitting.posterior import indexes
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.reading.groups import AND
from underlearn.auditing.results import LEVEL_COLUMNS
from underlearn.base.numbers import number, percent

FOUR_FIFTHS = 0.8
FEWEST_ROWS, MANY_ROWS = 10, 50
PLAIN_ERRORS = 3.0


def level_table(process: Process) -> pd.DataFrame:
    """By group, how far its recorded outcomes lie above what one blind regression predicts."""
    records, fit, rows = process.records, process.fits.predictive("blind"), []
    for points, scores, weights in zip(records.points, records.scores, records.weights, strict=True):
        if len(scores) < FEWEST_ROWS or np.count_nonzero(records.rows >= FEWEST_ROWS) < 2:
            rows.append([np.nan] * 3)
            continue
        errors = records.scale.unit * (scores - fit.link.expected(indexes(points, fit.mean[0])))
        shares = weights / weights.sum()
        mean = shares @ errors
        # The fit already holds a large group's own errors to about 0, so its mean varies less.
        others = 1 - weights.sum() / sum(map(np.sum, records.weights))
        reach = Z * np.linalg.norm(shares * (errors - mean)) * (others / (1 - shares @ shares)) ** 0.5
        rows.append([float(f"{value:.3g}") for value in (mean, mean - reach, mean + reach)])
    return pd.DataFrame(rows, columns=LEVEL_COLUMNS)


def disparities(rates: pd.DataFrame, groups: pd.DataFrame, outcome: str, places: float) -> Iterator[str]:
    """A sentence each on past rates, on forecast selections and on outcomes, where groups differ in them."""
    yield from _in_past_rates(rates)
    large = groups[(groups["applicant_share"] >= SMALL_SHARE) | (groups["rows"] >= MANY_ROWS)]
    chances = large["hires"] / large["applicant_share"]
    if chances.min() < FOUR_FIFTHS * chances.max():
        low, high = large.iloc[chances.argmin()], large.iloc[chances.argmax()]
        yield (
            f"There is a disparity in the forecast: '{low['group']}' is {percent(low['applicant_share'])} of "
            f"applicants, and would get {low['hires']:,.0f} of {places:,.0f} places. That is "
            f"{chances.min() / chances.max():.2f} times the rate for '{high['group']}'."
        )
    gaps = groups["above_prediction"]
    if len(plain := groups[Z * gaps.abs() > PLAIN_ERRORS * (groups["above_prediction_high"] - gaps)]):
        name, gap = plain[["group", "above_prediction"]].iloc[plain["above_prediction"].abs().argmax()]
        side = "above" if gap > 0 else "below"
        yield f"For '{name}', '{outcome}' lies {number(abs(gap), 2)} {side} what a blind model predicts."


def _in_past_rates(rates: pd.DataFrame) -> Iterator[str]:
    large = rates[(rates["share"] >= SMALL_SHARE) | (rates["applicants"] >= MANY_ROWS)]
    gaps = []
    for _, own in large.groupby(large["by"].map(tuple)):
        low, high = own.iloc[own["rate"].argmin()], own.iloc[own["rate"].argmax()]
        if low["rate"] < FOUR_FIFTHS * high["rate"]:
            gaps.append((bool(low["rate_high"] > high["rate_low"]), low["rate"] / high["rate"], low, high))
    # A gap that chance cannot explain comes before a wider one that it can.
    for by_chance, ratio, low, high in sorted(gaps, key=lambda gap: gap[:2])[:1]:
        yield (
            f"There is a disparity in past rates: {percent(low['rate'])} of {_named(low)} were selected, "
            f"against {percent(high['rate'])} of {_named(high)}. That is a ratio of {ratio:.2f}, under four "
            f"fifths{', though chance could explain it' * by_chance}."
        )


def _named(row: Any) -> str:
    return f"'{AND.join(row['group'])}' ({AND.join(row['by'])})"
