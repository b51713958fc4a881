"""Who was selected, and at what rates: by each column of groups, by their intersection, and over time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from underlearn.auditing.fitting.records import Records
from underlearn.auditing.question import Question
from underlearn.auditing.reading.decisions import Decisions
from underlearn.auditing.results import LEVEL, RATE_COLUMNS, TREND_COLUMNS
from underlearn.base.arrays import Array

Z = float(special.ndtri((1 + LEVEL) / 2))
SMALL_SHARE = 0.02
"""New York City's Local Law 144 lets an auditor leave out a category with fewer of the applicants."""


def rate_tables(records: Records, question: Question) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rates of all periods together, and of each. Both are empty unless some were turned down."""
    overall, by_period, decisions = [], [], records.decisions
    has_both = question.selected is not None and not decisions.selected.all()
    for by, names, codes in _groupings(records, question) if has_both else ():
        labels: dict[str, Any] = {"by": [by] * len(names), "group": names}
        rates = _rates(decisions, codes, (1, len(names))).assign(**labels, no_group=int((codes < 0).sum()))
        overall.append(rates.assign(**_trends(decisions, codes, len(names))))
        if (periods := decisions.periods) is not None:
            count = len(periods.categories)
            cells = np.where(codes < 0, -1, periods.codes.astype(np.int64) * len(names) + codes)
            repeated = {key: values * count for key, values in labels.items()}
            each = _rates(decisions, cells, (count, len(names)))
            by_period.append(each.assign(**repeated, period=periods.categories.repeat(len(names))))
    return _joined(overall, RATE_COLUMNS), _joined(by_period, TREND_COLUMNS)


def _joined(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=columns)
    joined = pd.concat(tables)
    return joined[joined["rate"].notna()].reindex(columns=columns).reset_index(drop=True)


def _groupings(records: Records, question: Question) -> Iterator[tuple[list[str], list[list[str]], Any]]:
    """Each way to divide the rows: its columns, its groups' values in them, and each row's group or −1."""
    columns = [str(records.tables[0].find(name)) for name in question.group_columns]
    parts, whole = records.grouping
    for column, part in zip(columns, parts, strict=True):
        yield [column], [[str(name)] for name in part.categories], part.codes
    if len(columns) != 1:
        examples = [int(np.argmax(whole.codes == code)) for code in range(len(whole.categories))]
        yield columns, [[str(part[row]) for part in parts] for row in examples], whole.codes


def _sums(codes: Any, count: int, *columns: Any) -> list[Array]:
    return [
        np.bincount(codes.astype(np.int64) + 1, column, count + 1)[1:].astype(float) for column in columns
    ]


def _rates(decisions: Decisions, cells: Any, shape: tuple[int, int]) -> pd.DataFrame:
    """A row for each cell of periods × groups. Ratios are to the highest rate of the same period."""
    weights, selected = decisions.weights, decisions.selected
    sums = _sums(cells, shape[0] * shape[1], None, selected, weights, weights * selected, weights**2)
    rows, chosen, total, weighted, squares = (each.reshape(shape) for each in sums)
    with np.errstate(invalid="ignore", divide="ignore"):
        rate = weighted / total
        low, high = _wilson(rate, total**2 / squares)
        top = np.nan_to_num(rate).argmax(axis=1)[:, None]
        best = [np.take_along_axis(each, top, axis=1) for each in (rate, low, high)]
        is_top = np.arange(shape[1]) == top
        ratio_low, ratio_high = (np.where(is_top, 1.0, end) for end in _ratio_limits((rate, low, high), best))
        columns = {
            "applicants": rows.astype(np.int64),
            "selected": chosen.astype(np.int64),
            "share": total / total.sum(axis=1, keepdims=True),
            "rate": rate,
            "rate_low": low,
            "rate_high": high,
            "impact_ratio": rate / best[0],
            "impact_ratio_low": ratio_low,
            "impact_ratio_high": ratio_high,
        }
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def _wilson(rate: Array, rows: Array) -> tuple[Array, Array]:
    """Wilson's interval. With weights, `rows` is Kish's effective count."""
    middle, reach = rate + Z**2 / (2 * rows), Z * np.sqrt((rate * (1 - rate) + Z**2 / (4 * rows)) / rows)
    low, high = np.array([middle - reach, middle + reach]) / (1 + Z**2 / rows)
    return np.clip(low, 0, rate), np.clip(high, rate, 1)


def _ratio_limits(own: Any, best: Any) -> tuple[Array, Array]:
    """Donner and Zou's interval for a ratio, from the intervals of its two rates."""
    (p, p_low, p_high), (q, q_low, q_high) = own, best
    product, below, above = p * q, p_low * (2 * p - p_low), q_low * (2 * q - q_low)
    # The lower root is written so that it holds where its usual denominator is 0.
    low = below / (product + np.sqrt(np.maximum(product**2 - below * q_high * (2 * q - q_high), 0)))
    high = (product + np.sqrt(np.maximum(product**2 - p_high * (2 * p - p_high) * above, 0))) / above
    return np.nan_to_num(low), high


def _trends(decisions: Decisions, codes: Any, count: int) -> dict[str, Array]:
    """By group, the least-squares change in its rate from one period to the next."""
    if decisions.periods is None or not decisions.periods.ordered:
        return {}
    weights, selected, time = decisions.weights, decisions.selected, decisions.periods.codes.astype(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        total, times, chosen = _sums(codes, count, weights, weights * time, weights * selected)
        time, above = (time - (times / total)[codes]).round(9), selected - (chosen / total)[codes]
        spread, cross = _sums(codes, count, weights * time**2, weights * time * above)
        slope = cross / spread
        [scatter] = _sums(codes, count, (weights * time * (above - slope[codes] * time)) ** 2)
        reach = Z * np.sqrt(scatter) / spread
    return {"trend": slope, "trend_low": slope - reach, "trend_high": slope + reach}
