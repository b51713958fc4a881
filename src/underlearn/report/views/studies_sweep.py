"""How a sweep is drawn."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from underlearn.report.market.panels import Selection
from underlearn.report.market.terms import scenario_text
from underlearn.report.numbers import listed
from underlearn.report.pages import render_page
from underlearn.report.studies.sweep_charts import Section, plot_sweep
from underlearn.report.studies.sweep_text import bill_shown, points_table, sweep_findings, sweep_outline
from underlearn.report.view import View
from underlearn.studies.surface import Sweep


def _figures(sweep: Sweep) -> dict[str, Figure]:
    risks = ["under_hired", "never_hired"] if len(sweep.scenario.groups) > 1 else []
    return {
        measure: plot_sweep(sweep, measure) for measure in (*risks, "regret", bill_shown(sweep)) if measure
    }


def _page(sweep: Sweep, svgs: Mapping[str, bytes]) -> str:
    section = Section(sweep)
    return render_page(
        "studies_sweep.html",
        keys=listed(list(sweep.grid.vary)),
        outline=sweep_outline(sweep),
        findings=sweep_findings(sweep),
        heat_maps=section.is_heat_map,
        is_slice=any(len(sweep.grid.vary[key]) > 1 for key in section.fixed),
        omissions=Selection(sweep.scenario).omissions(),
        points=points_table(sweep),
        svgs=svgs,
        scenario=scenario_text(sweep.scenario),
    )


VIEW = View(Sweep, plot_sweep, _figures, _page)
