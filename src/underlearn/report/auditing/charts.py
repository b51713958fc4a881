"""The figures of an audit, and that of advice."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from underlearn.auditing.findings.disparity import FOUR_FIFTHS
from underlearn.auditing.results import DO_NOTHING, LEVEL, Advice, Audit
from underlearn.base.errors import InputError, suggest
from underlearn.report.auditing.advice_text import leading_candidates
from underlearn.report.auditing.first_page import horizon
from underlearn.report.auditing.table_findings import rate_name
from underlearn.report.auditing.terms import rows_of
from underlearn.report.figures import INK, add_legend, label, new_figure, paper_style, series_style

DRAWN_CANDIDATES, DRAWN_RATES, DRAWN_TRENDS = 12, 30, 6


@paper_style()
def plot_audit(audit: Audit, what: str = "hires") -> Figure:
    """The forecast "hires", the past "rates", or their "trend"."""
    drawers = {"hires": _hires, "rates": _rates, "trend": _trend}
    if what not in list(drawers):
        raise InputError(f"an audit has no figure '{what}'", suggest(what, drawers))
    return drawers[what](audit)


def _percent(share: float, place: float) -> str:
    return f"{100 * share:g}%"


def _rates(audit: Audit) -> Figure:
    if not len(audit.rates):
        raise InputError("this audit has no selection rates", "Say who was selected, with --selected.")
    rates = audit.rates[audit.rates["applicants"].rank(method="first", ascending=False) <= DRAWN_RATES]
    figure = new_figure(0.6 + 0.24 * len(rates))
    axes, ways = figure.add_subplot(), pd.factorize(rates["by"].map(tuple))[0]
    places = np.arange(len(rates)) + 0.5 * ways
    axes.hlines(places, rates["rate_low"], rates["rate_high"], color=INK, linewidth=1)
    handles = axes.plot(rates["rate"], places, clip_on=False, **{**series_style(0), "linestyle": ""})
    for way in np.unique(ways):
        own, bar = places[ways == way], FOUR_FIFTHS * rates["rate"][ways == way].max()
        handles[1:] = axes.plot(
            [bar, bar], [own[0] - 0.4, own[-1] + 0.4], **{**series_style(1), "marker": ""}
        )
    axes.set_yticks(places, [label(rate_name(row)[:44], 46) for row in rows_of(rates)])
    axes.set(xlabel="Share of applicants who were selected", ylim=(places[-1] + 0.6, -0.6))
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(_percent)
    axes.grid(axis="x")
    add_legend(figure, handles, [f"Rate, {LEVEL:.0%} interval", "Four fifths of the highest"])
    return figure


def _trend(audit: Audit) -> Figure:
    if not len(audit.trend):
        raise InputError("this audit has no trend", "Name the columns of --selected and --period.")
    single = audit.trend[audit.trend["by"].map(len) < 2]
    periods, names = pd.Index(single["period"].unique()), np.array(list(map(rate_name, rows_of(single))))
    largest = single["applicants"].groupby(names).sum().nlargest(DRAWN_TRENDS).index
    figure = new_figure(2.6)
    axes, handles = figure.add_subplot(), []
    for index, name in enumerate(largest):
        own = single[names == name]
        style = series_style(index)
        style["markevery"] = 1 + len(periods) // 30
        handles += axes.plot(periods.get_indexer(own["period"]), own["rate"], **style)
    ticks = np.arange(0, len(periods), -(-len(periods) // 6))
    axes.set_xticks(ticks, [label(periods[at], 12) for at in ticks])
    axes.set(ylabel="Share selected", ylim=(0, None))
    axes.yaxis.set_major_formatter(_percent)
    axes.grid(axis="y")
    add_legend(figure, handles, list(largest))
    return figure


def _hires(audit: Audit) -> Figure:
    """Each group's hires if nothing changes, under the recommended policy, and under the oracle."""
    if not len(audit.policies):
        raise InputError("this audit has no forecast to draw", audit.reason)
    series = {"Oracle": (audit.groups, "oracle_hires"), "If nothing changes": (audit.groups, "hires")}
    if audit.recommended not in (None, DO_NOTHING):
        advised = audit.forecasts[audit.forecasts["policy"] == audit.recommended]
        series[f"With '{audit.recommended}'"] = (advised, "hires")
    figure = new_figure(0.7 + (0.12 + 0.13 * len(series)) * len(audit.groups))
    axes, places, handles = figure.add_subplot(), np.arange(len(audit.groups)), []
    for index, (rows, measure) in enumerate(series.values()):
        heights = places + 0.24 * (index - (len(series) - 1) / 2)
        style = series_style(index)
        axes.hlines(heights, rows[f"{measure}_low"], rows[f"{measure}_high"], color=style["color"])
        handles += axes.plot(rows[measure], heights, clip_on=False, **{**style, "linestyle": ""})
    axes.set_yticks(places, [label(name, 20) for name in audit.groups["group"]])
    axes.set(xlabel=f"Selections in the next {horizon(audit)}", ylim=(len(places) - 0.5, -0.5))
    axes.set_xlim(left=0)
    axes.grid(axis="x")
    add_legend(figure, handles, list(series))
    return figure


@paper_style()
def plot_advice(advice: Advice, what: str = "candidates") -> Figure:
    """The leading candidates' predictions, with and without their bonuses."""
    if what != "candidates":
        raise InputError(f"advice has no figure '{what}'", suggest(what, ["candidates"]))
    shown = leading_candidates(advice, DRAWN_CANDIDATES).head(DRAWN_CANDIDATES)
    figure = new_figure(0.8 + 0.28 * len(shown))
    axes, places = figure.add_subplot(), np.arange(len(shown))
    lifted = shown["predicted"] + shown["bonus"] * (-1 if advice.question.lower_is_better else 1)
    plain, marked = series_style(0), series_style(1)
    axes.hlines(places, shown["low"], shown["high"], color=plain["color"], linewidth=1)
    handles = [
        *axes.plot(shown["predicted"], places, **{**plain, "linestyle": ""}),
        *axes.plot(lifted, places, fillstyle="none", markersize=7, **{**marked, "linestyle": ""}),
    ]
    names = shown["candidate"] + (", " + shown["group"] if advice.question.group else "")
    axes.set_yticks(places, [label(name[:30], 32) for name in names])
    axes.set(xlabel=label(advice.question.outcome, 60), ylim=(len(places) - 0.5, -0.5))
    axes.grid(axis="x")
    add_legend(figure, handles, [f"Predicted, {LEVEL:.0%} interval", "With the bonus"])
    return figure
