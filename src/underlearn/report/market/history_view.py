"""The figures and page that a run and a replay share."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from underlearn.market.decisions import Decisions, Trace
from underlearn.report.market.history_charts import plot_history
from underlearn.report.market.history_text import (
    decisions_table,
    hires_table,
    history_findings,
    history_outline,
    history_title,
    totals_table,
)
from underlearn.report.market.panels import Selection
from underlearn.report.market.terms import scenario_text
from underlearn.report.pages import render_page
from underlearn.report.view import View

_REPLAY_NOTE = "# In a replay, the table sets the rounds, the candidates and the initial hires.\n"


def _figures(history: Decisions) -> dict[str, Figure]:
    return {name: plot_history(history, name) for name in ("learning", "regret")}


def _page(history: Decisions, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "market_history.html",
        title=history_title(history),
        outline=history_outline(history),
        findings=history_findings(history),
        totals=totals_table(history),
        hires=hires_table(history),
        decisions=decisions_table(history, 30),
        omissions=Selection(history.scenario).omissions(),
        svgs=svgs,
        scenario=("" if isinstance(history, Trace) else _REPLAY_NOTE) + scenario_text(history.scenario),
    )


def history_view(result_type: type[Decisions]) -> View[Decisions]:
    return View(result_type, plot_history, _figures, _page)
