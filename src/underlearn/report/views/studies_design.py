"""How a design is drawn."""

from collections.abc import Mapping

from underlearn.market.mechanisms import UserMechanism
from underlearn.report.market.terms import scenario_text
from underlearn.report.pages import render_page
from underlearn.report.studies.design_charts import plot_design
from underlearn.report.studies.design_text import (
    design_findings,
    design_outline,
    families_table,
    frontier_table,
)
from underlearn.report.view import View
from underlearn.studies.recommendation import Design


def _page(design: Design, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "studies_design.html",
        outline=design_outline(design),
        findings=design_findings(design),
        families=families_table(design),
        frontier=frontier_table(design),
        goal=design.goal,
        has_answer=design.best is not None,
        needs_rules=any(isinstance(found, UserMechanism) for found in design.scenario.mechanisms.values()),
        other_seed=1 if design.scenario.seed != 1 else 2,
        svgs=svgs,
        scenario=scenario_text(design.scenario),
    )


VIEW = View(Design, plot_design, lambda design: {"frontier": plot_design(design)}, _page)
