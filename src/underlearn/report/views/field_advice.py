"""The page of advice."""

from collections.abc import Mapping

from underlearn.field.results import Advice
from underlearn.report.field.advice_text import advice_findings, candidate_tables
from underlearn.report.field.charts import plot_advice
from underlearn.report.field.terms import LIMITS
from underlearn.report.pages import render_page
from underlearn.report.view import View


def _page(advice: Advice, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "field_advice.html",
        advice=advice,
        findings=list(advice_findings(advice)),
        tables=list(candidate_tables(advice)),
        svgs=svgs,
        limits=LIMITS,
    )


VIEW = View(Advice, plot_advice, lambda advice: {"candidates": plot_advice(advice)}, _page)
