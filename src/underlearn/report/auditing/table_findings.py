"""The tables of an audit that take no forecast: rates, blind spots, the rejected and the fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from underlearn.auditing.findings.rates import SMALL_SHARE
from underlearn.auditing.reading.groups import AND, EVERYONE, self_explaining
from underlearn.auditing.results import LEVEL, LEVEL_COLUMNS, Audit
from underlearn.base.numbers import UNDEFINED, listed, number
from underlearn.report.auditing.first_page import horizon
from underlearn.report.auditing.terms import has_trends, mean_outcome, rows_of, units
from underlearn.report.terminal import TextTable


def rate_name(row: Any) -> str:
    return AND.join(map(self_explaining, row.by, row.group)) or EVERYONE


def _rate_cells(row: Any, has_trend: bool) -> list[str]:
    ratio = f" ({row.impact_ratio_low:.2f}–{row.impact_ratio_high:.2f})" * (
        row.impact_ratio_low < row.impact_ratio_high
    )
    trend = f"{100 * row.trend:+z.1f} ± {100 * (row.trend_high - row.trend):.1f}"
    return [
        f"{row.rate:.1%} ({100 * row.rate_low:.0f}–{100 * row.rate_high:.0f})",
        f"{row.impact_ratio:.2f}{ratio}",
        *[UNDEFINED if np.isnan(row.trend) else trend] * has_trend,
    ]


def rate_tables(audit: Audit) -> Iterator[TextTable]:
    has_trend = has_trends(audit)
    for by, rates in audit.rates.groupby(audit.rates["by"].map(tuple), sort=False):
        rows = [
            [
                (AND.join(row.group) or EVERYONE) + " †" * (row.share < SMALL_SHARE),
                f"{row.applicants:,}",
                f"{row.selected:,}",
                *_rate_cells(row, has_trend),
            ]
            for row in rows_of(rates)
        ]
        ungrouped = rates["no_group"].iloc[0]
        note = (
            f"The impact ratio is the rate over the highest. Intervals hold {LEVEL:.0%}."
            + " The trend is in percentage points from one period to the next." * has_trend
            + f" Rows with no group: {ungrouped:,}." * bool(ungrouped)
            + f" † Under {SMALL_SHARE:.0%} of applicants." * bool((rates["share"] < SMALL_SHARE).any())
            + " Such a group has the highest rate here, so ratios to it say little."
            * bool(rates["share"].iloc[rates["rate"].argmax()] < SMALL_SHARE)
        )
        headers = [
            "Group",
            "Applicants",
            "Selected",
            "Rate",
            "Impact ratio",
            *["Trend"] * has_trend,
        ]
        yield TextTable(
            f"Selection rates by {listed(list(by))}" if by else "The selection rate", headers, rows, note
        )


def spot_tables(audit: Audit) -> Iterator[TextTable]:
    rows = [
        [
            row.description,
            f"{row.applicants:,}",
            f"{row.outcomes:,}" + f" ({row.waiting:,} awaited)" * bool(row.waiting),
            f"{row.deserving:.0%}",
            number(row.loss, 2),
            f"{row.trial_seats:,}",
            number(row.trial_cost, 2),
        ]
        for row in rows_of(audit.blind_spots)
    ]
    if rows:
        yield TextTable(
            "Blind spots",
            [
                "Segment",
                "Applicants",
                "Outcomes",
                "May deserve selection",
                "Possible loss",
                "Trial seats",
                "Trial cost",
            ],
            rows,
            "Almost no outcome of these applicants is known, although the fit allows that many "
            f"deserve selection. The loss is over {horizon(audit)} if that goes on. It and the trial's "
            f"cost are in {units(audit.question)}. Each applicant is counted in one segment only.",
        )


def rejected_tables(audit: Audit) -> Iterator[TextTable]:
    if not (whole := audit.rejected):
        return
    rows = []
    for name, part in [("All", whole), *whole["groups"].items(), *whole["blind_spots"].items()]:
        counts = (f"{part[key]:,}" for key in ("applicants", "outcomes", "no_chance"))
        mean, low, high, predicted = (
            mean_outcome(audit.question, part[key]) for key in ("mean", "low", "high", "predicted")
        )
        rows.append(
            [name, *counts, "too few" if part["mean"] is None else f"{mean} ({low} to {high})", predicted]
        )
    yield TextTable(
        "Those whom the rule turns down",
        ["Who", "Applicants", "Drawn, with an outcome", "Had no chance", "Mean outcome", "Predicted"],
        rows,
        f"The mean, with its {LEVEL:.0%} interval, is for all whose logged chance was above 0 and below 1. "
        "It holds even if the predictions are wrong. Those who had no chance are counted, never estimated.",
    )


def fit_tables(audit: Audit) -> Iterator[TextTable]:
    levels = audit.groups.reindex(columns=["group", *LEVEL_COLUMNS]).dropna()
    if len(levels):
        signed = levels[LEVEL_COLUMNS].map(lambda value: f"{'+' * (value > 0)}{number(value, 2)}")
        yield TextTable(
            "Outcomes against what a blind model predicts",
            ["Group", "Above (+) or below (-)"],
            [
                [name, "{} ({} to {})".format(*row)]
                for name, row in zip(levels["group"], signed.to_numpy(), strict=True)
            ],
            f"The mean over each group's past selections, in {units(audit.question)}, with a {LEVEL:.0%} "
            "interval. It does not say why they differ.",
        )
    if (fit := audit.fit) and fit["fifths"]:
        straight = f", against {fit['explained_straight']:z.0%} for a straight line" * bool(
            fit["curved"] or fit["link"] == "log"
        )
        yield TextTable(
            "A check of the fit",
            ["Mean outcome", "Lowest fifth", "Second", "Middle", "Fourth", "Highest fifth"],
            [
                [key.capitalize(), *(mean_outcome(audit.question, fifth[key]) for fifth in fit["fifths"])]
                for key in ("predicted", "actual")
            ],
            "Each past selection is predicted from all the others, and they are sorted by that prediction. "
            f"The predictions explain {fit['explained']:z.0%} of the outcome's variance{straight}.",
        )


def table_findings(audit: Audit) -> Iterator[TextTable]:
    for tables in (rate_tables, spot_tables, rejected_tables):
        yield from tables(audit)
