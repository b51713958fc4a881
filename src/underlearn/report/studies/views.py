"""The figures and pages of a sweep and of a design."""

from collections.abc import Mapping
from functools import partial

from underlearn.base.numbers import listed
from underlearn.market.measures import MEASURES
from underlearn.market.rules.mechanisms import UserMechanism
from underlearn.report.market.panels import Selection
from underlearn.report.market.terms import scenario_text
from underlearn.report.pages import render_page
from underlearn.report.studies.design_charts import plot_design
from underlearn.report.studies.design_text import (
    design_blocks,
    design_findings,
    design_outline,
    families_table,
    frontier_table,
)
from underlearn.report.studies.section import Section
from underlearn.report.studies.sweep_charts import is_heat_map, plot_sweep
from underlearn.report.studies.sweep_text import (
    journal_table,
    means_shown,
    points_table,
    risks_shown,
    sweep_blocks,
    sweep_findings,
    sweep_outline,
)
from underlearn.report.view import Figures, View
from underlearn.studies.design.recommendation import Design
from underlearn.studies.sweep.surface import Sweep


def _sweep_figures(sweep: Sweep) -> Figures:
    return {
        measure: partial(plot_sweep, sweep, measure) for measure in (*risks_shown(sweep), *means_shown(sweep))
    }


def _sweep_page(sweep: Sweep, svgs: Mapping[str, bytes]) -> str:
    section = Section(sweep.grid)
    return render_page(
        "studies/sweep.html",
        measures=MEASURES,
        keys=listed(list(sweep.grid.vary)),
        outline=sweep_outline(sweep),
        findings=sweep_findings(sweep),
        heat_maps=is_heat_map(section),
        is_slice=any(len(sweep.grid.vary[key]) > 1 for key in section.fixed),
        omissions=Selection(sweep.scenario).omissions(),
        points=points_table(sweep),
        svgs=svgs,
        scenario=scenario_text(sweep.scenario),
    )


SWEEP = View(plot_sweep, _sweep_figures, _sweep_page, sweep_blocks, journal_table)


def _design_page(design: Design, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "studies/design.html",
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


DESIGN = View(
    plot_design, lambda design: {"frontier": partial(plot_design, design)}, _design_page, design_blocks
)
