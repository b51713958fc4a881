"""How a simulation is drawn."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from underlearn.market.mechanisms import UserMechanism
from underlearn.market.results import Result
from underlearn.report.market.charts import MAX_BANDS, plot_simulation
from underlearn.report.market.findings import findings, run_to_inspect
from underlearn.report.market.panels import Selection
from underlearn.report.market.tables import costs_table, differences_tables, disparities_table, groups_table
from underlearn.report.market.terms import scenario_text, simulation_outline
from underlearn.report.pages import render_page
from underlearn.report.view import View


def _figures(result: Result) -> dict[str, Figure]:
    scenario = result.scenario
    rivals, has_curves = len(scenario.groups) > 1, result.make_curves is not None
    paying = [name for name in Selection(scenario).mechanisms if scenario.mechanisms[name].pays]
    wanted = {
        "risks": rivals,
        "hires": rivals and has_curves,
        "regret": has_curves,
        "beliefs": result.make_beliefs is not None,
    }
    figures = {name: plot_simulation(result, name) for name, is_wanted in wanted.items() if is_wanted}
    if paying and has_curves:
        figures["subsidies"] = plot_simulation(
            result, "subsidies", mechanisms=paying, band=_has_bands(result)
        )
    return figures


def _has_bands(result: Result) -> bool:
    return len(result.scenario.mechanisms) <= MAX_BANDS


def _inspect(result: Result) -> tuple[int, str] | None:
    found = run_to_inspect(result)
    if found and any(isinstance(one, UserMechanism) for one in result.scenario.mechanisms.values()):
        return found[0], f"{found[1]} The command below also needs --rules and the file of your rule."
    return found


def _page(result: Result, svgs: Mapping[str, bytes]) -> str:
    scenario = result.scenario
    return render_page(
        "market_simulation.html",
        outline=simulation_outline(scenario),
        findings=findings(result),
        inspect=_inspect(result),
        groups=groups_table(result),
        costs=costs_table(result),
        differences=differences_tables(result),
        disparities=disparities_table(result) if len(scenario.groups) > 1 else None,
        two_stages=scenario.market.finalists is not None,
        several_runs=scenario.runs > 1,
        has_bands=_has_bands(result),
        omissions=Selection(scenario).omissions(),
        svgs=svgs,
        scenario=scenario_text(scenario),
    )


VIEW = View(Result, plot_simulation, _figures, _page)
