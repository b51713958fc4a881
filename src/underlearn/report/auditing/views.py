"""The figures and pages of an audit, of advice and of a backtest."""

from collections.abc import Mapping
from functools import partial

from underlearn.auditing.backtesting.results import Backtest
from underlearn.auditing.results import Advice, Audit
from underlearn.report.auditing import backtest_text
from underlearn.report.auditing.advice_text import advice_blocks, advice_findings, candidate_tables
from underlearn.report.auditing.audit_text import UNDER_HIRING, audit_blocks, forecast_tables
from underlearn.report.auditing.backtest_charts import plot_backtest
from underlearn.report.auditing.charts import plot_advice, plot_audit
from underlearn.report.auditing.first_page import actions, findings, headline
from underlearn.report.auditing.table_findings import fit_tables, rate_tables, rejected_tables, spot_tables
from underlearn.report.auditing.terms import LIMITS, has_trends, other_notes
from underlearn.report.pages import render_page
from underlearn.report.view import Figures, View


def _audit_figures(audit: Audit) -> Figures:
    drawn = {"rates": len(audit.rates) > 1, "trend": has_trends(audit), "hires": len(audit.policies) > 0}
    return {name: partial(plot_audit, audit, name) for name, has_rows in drawn.items() if has_rows}


def _audit_page(audit: Audit, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "auditing/audit.html",
        audit=audit,
        notes=other_notes(audit),
        headline=headline(audit),
        actions=list(actions(audit)),
        findings=list(findings(audit)),
        under_hiring=UNDER_HIRING,
        rates=list(rate_tables(audit)),
        spots=list(spot_tables(audit)),
        rejected=list(rejected_tables(audit)),
        forecast=list(forecast_tables(audit)),
        fit=list(fit_tables(audit)),
        svgs=svgs,
        limits=LIMITS,
    )


AUDIT = View(plot_audit, _audit_figures, _audit_page, audit_blocks)


def _advice_page(advice: Advice, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "auditing/advice.html",
        advice=advice,
        notes=other_notes(advice),
        findings=list(advice_findings(advice)),
        tables=list(candidate_tables(advice)),
        svgs=svgs,
        limits=LIMITS,
    )


ADVICE = View(
    plot_advice, lambda advice: {"candidates": partial(plot_advice, advice)}, _advice_page, advice_blocks
)


def _backtest_figures(found: Backtest) -> Figures:
    names = ["gains", "curves", "outcomes", *(["groups"] if found.question.group else [])]
    return {name: partial(plot_backtest, found, name) for name in names}


def _backtest_page(found: Backtest, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "auditing/backtest.html",
        found=found,
        headline=backtest_text.backtest_headline(found),
        findings=list(backtest_text.backtest_findings(found)),
        tables=list(backtest_text.backtest_tables(found)),
        svgs=svgs,
        notes=other_notes(found),
        limits=backtest_text.LIMITS,
    )


BACKTEST = View(plot_backtest, _backtest_figures, _backtest_page, backtest_text.backtest_blocks)
