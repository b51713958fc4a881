"""The figures and pages of a simulation, and of one history: a trace or a replay."""

from collections.abc import Mapping
from functools import partial

from underlearn.market.decisions import Decisions, Trace
from underlearn.market.measures import MEASURES, defined_measures
from underlearn.market.results import Result
from underlearn.market.rules.mechanisms import UserMechanism
from underlearn.report.market.charts import MAX_BANDS, plot_simulation
from underlearn.report.market.findings import findings, run_to_inspect, summary_blocks
from underlearn.report.market.history_charts import plot_history
from underlearn.report.market.history_text import (
    decisions_table,
    hires_table,
    history_blocks,
    history_findings,
    history_outline,
    history_title,
    totals_table,
)
from underlearn.report.market.journal import journal_table
from underlearn.report.market.panels import Selection
from underlearn.report.market.tables import (
    any_dropped_later,
    costs_table,
    differences_tables,
    disparities_table,
    dropping_tables,
    groups_table,
)
from underlearn.report.market.terms import market_story, scenario_text, simulation_outline
from underlearn.report.pages import render_page
from underlearn.report.view import Figures, View


def _simulation_figures(result: Result) -> Figures:
    scenario = result.scenario
    rivals, has_curves = len(scenario.groups) > 1, result.make_curves is not None
    paying = [name for name in Selection(scenario).mechanisms if scenario.mechanisms[name].pays]
    wanted = {
        "risks": rivals,
        "hires": rivals and has_curves,
        "gain": has_curves and scenario.responds and len(scenario.mechanisms) > 1,
        "regret": has_curves,
        "beliefs": result.make_beliefs is not None,
    }
    figures = {
        name: partial(plot_simulation, result, name) for name, is_wanted in wanted.items() if is_wanted
    }
    if paying and has_curves:
        figures["subsidies"] = partial(
            plot_simulation, result, "subsidies", mechanisms=paying, band=_has_bands(result)
        )
    return figures


def _has_bands(result: Result) -> bool:
    return len(result.scenario.mechanisms) <= MAX_BANDS


def _inspect(result: Result) -> tuple[int, str] | None:
    found = run_to_inspect(result)
    if found and any(isinstance(one, UserMechanism) for one in result.scenario.mechanisms.values()):
        return found[0], f"{found[1]} The command below also needs --rules and the file of your rule."
    return found


def _simulation_page(result: Result, svgs: Mapping[str, bytes]) -> str:
    scenario = result.scenario
    return render_page(
        "market/simulation.html",
        outline=simulation_outline(scenario),
        findings=findings(result),
        inspect=_inspect(result),
        story=market_story(scenario),
        responds=scenario.responds,
        groups=groups_table(result),
        drops_later=any_dropped_later(result),
        dropping=dropping_tables(result),
        costs=costs_table(result),
        differences=differences_tables(result),
        disparities=disparities_table(result) if len(scenario.groups) > 1 else None,
        terms=[MEASURES[name] for name in defined_measures(scenario)],
        several_runs=scenario.runs > 1,
        has_bands=_has_bands(result),
        omissions=Selection(scenario).omissions(),
        svgs=svgs,
        scenario=scenario_text(scenario),
    )


SIMULATION = View(plot_simulation, _simulation_figures, _simulation_page, summary_blocks, journal_table)


_REPLAY_NOTE = "# In a replay, the table sets the rounds, the candidates and the initial hires.\n"


def _history_figures(history: Decisions) -> Figures:
    return {name: partial(plot_history, history, name) for name in ("learning", "regret")}


def _history_page(history: Decisions, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "market/history.html",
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


HISTORY = View(plot_history, _history_figures, _history_page, history_blocks)
