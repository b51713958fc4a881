"""The page of an audit."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from underlearn.field.results import Audit
from underlearn.report.field.audit_text import HEADLINES, UNDER_HIRING, audit_tables, findings
from underlearn.report.field.charts import plot_audit
from underlearn.report.field.terms import LIMITS
from underlearn.report.pages import render_page
from underlearn.report.view import View


def _figures(audit: Audit) -> dict[str, Figure]:
    return {"hires": plot_audit(audit)} if len(audit.policies) else {}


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


VIEW = View(Audit, plot_audit, _figures, _page)
