"""The figure and the page of advice."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from underlearn.field.notes import LIMITS
from underlearn.field.results import LEVEL, Advice
from underlearn.files.errors import InputError, suggest
from underlearn.report.figures import add_legend, label, new_figure, paper_style, series_style
from underlearn.report.pages import render_page
from underlearn.report.view import View
from underlearn.report.views._field_text import advice_findings, candidate_tables, leading_candidates

DRAWN_CANDIDATES = 12


@paper_style()
def plot(advice: Advice, what: str = "candidates") -> Figure:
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


def _page(advice: Advice, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "field_advice.html",
        advice=advice,
        findings=list(advice_findings(advice)),
        tables=list(candidate_tables(advice)),
        svgs=svgs,
        limits=LIMITS,
    )


VIEW = View(Advice, plot, lambda advice: {"candidates": plot(advice)}, _page)
