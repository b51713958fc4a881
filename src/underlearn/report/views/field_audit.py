"""The figure and the page of an audit."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from underlearn.field.notes import LIMITS
from underlearn.field.results import Audit
from underlearn.files.errors import InputError, suggest
from underlearn.report.figures import add_legend, label, new_figure, paper_style, series_style
from underlearn.report.pages import render_page
from underlearn.report.view import View
from underlearn.report.views._field_text import HEADLINES, UNDER_HIRING, audit_tables, findings


@paper_style()
def plot(audit: Audit, what: str = "hires") -> Figure:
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


def _figures(audit: Audit) -> dict[str, Figure]:
    return {"hires": plot(audit)} if len(audit.policies) else {}


def _page(audit: Audit, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "field_audit.html",
        audit=audit,
        headline=HEADLINES[audit.verdict],
        findings=list(findings(audit)),
        under_hiring=UNDER_HIRING,
        tables=list(audit_tables(audit)),
        svgs=svgs,
        limits=LIMITS,
    )


VIEW = View(Audit, plot, _figures, _page)
