"""The figures and pages of an audit and of advice."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from underlearn.auditing.results import Advice, Audit
from underlearn.report.auditing.advice_text import advice_findings, candidate_tables
from underlearn.report.auditing.audit_text import HEADLINES, UNDER_HIRING, audit_tables, findings
from underlearn.report.auditing.charts import plot_advice, plot_audit
from underlearn.report.auditing.terms import LIMITS, other_notes
from underlearn.report.pages import render_page
from underlearn.report.view import View


def _audit_figures(audit: Audit) -> dict[str, Figure]:
    return {"hires": plot_audit(audit)} if len(audit.policies) else {}


def _audit_page(audit: Audit, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "auditing/audit.html",
        audit=audit,
        notes=other_notes(audit),
        headline=HEADLINES[audit.verdict],
        findings=list(findings(audit)),
        under_hiring=UNDER_HIRING,
        tables=list(audit_tables(audit)),
        svgs=svgs,
        limits=LIMITS,
    )


AUDIT = View(plot_audit, _audit_figures, _audit_page)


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


ADVICE = View(plot_advice, lambda advice: {"candidates": plot_advice(advice)}, _advice_page)
