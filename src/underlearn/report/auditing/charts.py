"""The figure of an audit, and that of advice."""

import numpy as np
from matplotlib.figure import Figure

from underlearn.auditing.results import LEVEL, Advice, Audit
from underlearn.base.errors import InputError, suggest
from underlearn.report.auditing.advice_text import leading_candidates
from underlearn.report.figures import add_legend, label, new_figure, paper_style, series_style

DRAWN_CANDIDATES = 12


@paper_style()
def plot_audit(audit: Audit, what: str = "hires") -> Figure:
    """Each group's hires if nothing changes, under the recommended policy, and under the oracle."""
    if what != "hires":
        raise InputError(f"an audit has no figure '{what}'", suggest(what, ["hires"]))
    if not len(audit.policies):
        raise InputError("this audit has no forecast to draw", audit.reason)
    series = {"Oracle": (audit.groups, "oracle_hires"), "If nothing changes": (audit.groups, "hires")}
    if audit.verdict == "intervene":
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
    axes.set(xlabel=f"Hires in the next {audit.question.rounds:,} selections", ylim=(len(places) - 0.5, -0.5))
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
    names = (f"{name}, {group}" for name, group in zip(shown["candidate"], shown["group"], strict=True))
    axes.set_yticks(places, [label(name[:30], 32) for name in names])
    axes.set(xlabel=label(advice.question.outcome, 60), ylim=(len(places) - 0.5, -0.5))
    axes.grid(axis="x")
    add_legend(figure, handles, [f"Predicted, {LEVEL:.0%} interval", "With the bonus"])
    return figure
