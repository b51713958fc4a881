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
from underlearn.report.auditing.terms import has_trends, rows_of
from underlearn.report.figures import Sheet, line_label
from underlearn.report.style import as_percent, grid, ink, label, paper_style, series_style

DRAWN_CANDIDATES, DRAWN_RATES, DRAWN_TRENDS = 12, 30, 6


@paper_style()
def plot_audit(audit: Audit, what: str = "hires") -> Figure:
    """The forecast "hires", the past "rates", or their "trend"."""
    drawers = {"hires": _hires, "rates": _rates, "trend": _trend}
    if what not in list(drawers):
        raise InputError(f"an audit has no figure '{what}'", suggest(what, drawers))
    return drawers[what](audit)


def _rates(audit: Audit) -> Figure:
    if not len(audit.rates):
        raise InputError("this audit has no selection rates", "Say who was selected, with --selected.")
    rates = audit.rates[audit.rates["applicants"].rank(method="first", ascending=False) <= DRAWN_RATES]
    sheet = Sheet(height=0.6 + 0.26 * len(rates), is_list=True)
    axes, ways = sheet.axes[0], pd.factorize(rates["by"].map(tuple))[0]
    places = np.arange(len(rates)) + 0.5 * ways
    axes.hlines(places, rates["rate_low"], rates["rate_high"], color=ink(), linewidth=1)
    handles = axes.plot(rates["rate"], places, clip_on=False, **{**series_style(0), "linestyle": ""})
    for way in np.unique(ways):
        own, bar = places[ways == way], FOUR_FIFTHS * rates["rate"][ways == way].max()
        handles[1:] = axes.plot(
            [bar, bar], [own[0] - 0.4, own[-1] + 0.4], **{**series_style(1), "marker": ""}
        )
    axes.set_yticks(places, sheet.item_labels(map(rate_name, rows_of(rates))))
    axes.set_ylim(places[-1] + 0.6, -0.6)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(as_percent)
    grid(axes, "x")
    names = [f"Rate, {LEVEL:.0%} interval", "Four fifths of the highest"]
    legend = list(zip(handles, map(label, names), strict=True))
    return sheet.finish(sheet.across("Share of applicants who were selected", "rates"), legend=legend)


def _trend(audit: Audit) -> Figure:
    if not has_trends(audit):
        remedy = "Name the columns of --selected and --period, with several periods whose order is plain."
        raise InputError("this audit has no trend", remedy)
    single = audit.trend[audit.trend["by"].map(len) < 2]
    periods, names = pd.Index(single["period"].unique()), np.array(list(map(rate_name, rows_of(single))))
    largest = single["applicants"].groupby(names).sum().nlargest(DRAWN_TRENDS).index
    sheet = Sheet(height=2.6)
    (axes,) = sheet.axes
    for index, name in enumerate(largest):
        own = single[names == name]
        style = series_style(index)
        style["markevery"] = 1 + len(periods) // 30
        axes.plot(periods.get_indexer(own["period"]), own["rate"], label=line_label(name), **style)
    ticks = np.arange(0, len(periods), -(-len(periods) // max(2, int(sheet.width))))
    axes.set_xticks(ticks, [label(periods[at], 12) for at in ticks])
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(as_percent)
    grid(axes, "y")
    return sheet.finish(y=sheet.upright("Share selected", "trend"))


def _hires(audit: Audit) -> Figure:
    """Each group's hires if nothing changes, under the recommended policy, and under the oracle."""
    if not len(audit.policies):
        raise InputError("this audit has no forecast to draw", audit.reason)
    series = {"Oracle": (audit.groups, "oracle_hires"), "If nothing changes": (audit.groups, "hires")}
    if audit.recommended not in (None, DO_NOTHING):
        advised = audit.forecasts[audit.forecasts["policy"] == audit.recommended]
        series[f"With '{audit.recommended}'"] = (advised, "hires")
    sheet = Sheet(height=0.7 + (0.12 + 0.13 * len(series)) * len(audit.groups), is_list=True)
    axes, places = sheet.axes[0], np.arange(len(audit.groups))
    for index, (name, (rows, measure)) in enumerate(series.items()):
        heights = places + 0.24 * (index - (len(series) - 1) / 2)
        style = series_style(index)
        axes.hlines(heights, rows[f"{measure}_low"], rows[f"{measure}_high"], color=style["color"])
        axes.plot(rows[measure], heights, clip_on=False, label=line_label(name), **{**style, "linestyle": ""})
    axes.set_yticks(places, sheet.item_labels(audit.groups["group"]))
    axes.set_ylim(len(places) - 0.5, -0.5)
    axes.set_xlim(left=0)
    grid(axes, "x")
    return sheet.finish(sheet.across(f"Selections in the next {horizon(audit)}", "hires"))


@paper_style()
def plot_advice(advice: Advice, what: str = "candidates") -> Figure:
    """The leading candidates' predictions, with and without their bonuses."""
    if what != "candidates":
        raise InputError(f"advice has no figure '{what}'", suggest(what, ["candidates"]))
    shown = leading_candidates(advice, DRAWN_CANDIDATES).head(DRAWN_CANDIDATES)
    sheet = Sheet(height=0.8 + 0.28 * len(shown), is_list=True)
    axes, places = sheet.axes[0], np.arange(len(shown))
    lifted = shown["predicted"] + shown["bonus"] * (-1 if advice.question.lower_is_better else 1)
    plain, marked = series_style(0), series_style(1)
    axes.hlines(places, shown["low"], shown["high"], color=plain["color"], linewidth=1)
    handles = [
        *axes.plot(shown["predicted"], places, **{**plain, "linestyle": ""}),
        *axes.plot(lifted, places, fillstyle="none", markersize=7, **{**marked, "linestyle": ""}),
    ]
    names = shown["candidate"] + (", " + shown["group"] if advice.question.group else "")
    axes.set_yticks(places, sheet.item_labels(names))
    axes.set_ylim(len(places) - 0.5, -0.5)
    grid(axes, "x")
    legend = zip(handles, map(label, [f"Predicted, {LEVEL:.0%} interval", "With the bonus"]), strict=True)
    return sheet.finish(sheet.across(advice.question.outcome), legend=list(legend))
