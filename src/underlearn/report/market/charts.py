"""The figures of a simulation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.market.measures import GROUP_MEASURES, RISKS, TITLES, check_name, measures_of
from underlearn.market.results import Result
from underlearn.report.figures import GREY, INK, add_legend, label, paper_style
from underlearn.report.market.panels import (
    TRUTH_STYLE,
    BeliefScale,
    Names,
    Selection,
    by_round,
    legend_of_lines,
    named,
    panels,
)
from underlearn.report.market.tables import TOO_RARE
from underlearn.report.market.terms import SUBSIDIES

# More bands than this hide one another.
MAX_BANDS = 4


@paper_style()
def plot_simulation(
    result: Result,
    measure: str = "regret",
    *,
    mechanisms: Names = None,
    groups: Names = None,
    band: bool | None = None,
    feature: int | None = None,
) -> Figure:
    """A measure by round, or "subsidies", "risks" or "beliefs"."""
    check_name(measure, [*measures_of(result.scenario), "subsidies", "risks", "beliefs"], "figure")
    shown = Selection(result.scenario, mechanisms, groups)
    if measure == "risks":
        return _risks(result, shown)
    if measure == "beliefs":
        return _beliefs(result, shown, BeliefScale(result.scenario, feature))
    check_type(band, bool | None, "True or False", "band")
    band = len(shown.mechanisms) <= MAX_BANDS if band is None else band
    if measure in GROUP_MEASURES:
        figure = _group_curves(result, measure, shown, band)
    else:
        figure = _market_curves(result, SUBSIDIES if measure == "subsidies" else [measure], shown, band)
    figure.supxlabel("Round", fontsize="medium")
    legend_of_lines(figure)
    return figure


def _as_percent(share: float, _position: object) -> str:
    return f"{100 * share:g}%"


def _market_curves(result: Result, measures: Sequence[str], shown: Selection, band: bool) -> Figure:
    curves = {measure: result.curves(measure).dropna(subset="mean") for measure in measures}
    curves = {name: rows for name, rows in curves.items() if rows["mechanism"].isin(shown.mechanisms).any()}
    if not curves:
        remedy = "Choose a measure that summary() gives a value for."
        raise InputError(f"'{measures[0]}' is not defined for these mechanisms in this market", remedy)
    figure, axes = panels([TITLES[measure] for measure in curves] if len(curves) > 1 else [""])
    for panel, rows in zip(axes, curves.values(), strict=True):
        _draw_curves(panel, rows, shown, band)
    title = TITLES[next(iter(curves))] if len(curves) == 1 else "Subsidy"
    axes[0].set_ylabel(title if "disparity" in title else f"{title} so far")
    return figure


def _group_curves(result: Result, measure: str, shown: Selection, band: bool) -> Figure:
    figure, axes = panels(shown.groups)
    curves, oracle = result.curves(measure).dropna(subset="mean"), result.curves("oracle_hires")
    for panel, group in zip(axes, shown.groups, strict=True):
        rows = curves[curves["group"] == group]
        _draw_curves(panel, rows, shown, band, error_bar=measure not in RISKS)
        if measure == "hires":
            ideal = oracle[(oracle["group"] == group) & (oracle["mechanism"] == shown.mechanisms[0])]
            panel.plot(ideal["round"], ideal["mean"], label=named("oracle's hires"), **TRUTH_STYLE)
        if measure in RISKS:
            panel.yaxis.set_major_formatter(_as_percent)
            panel.set_ylim(0, max(0.01, min(1.02, panel.get_ylim()[1])))
        if rows.empty:
            panel.text(0.5, 0.5, TOO_RARE, ha="center", color=GREY, transform=panel.transAxes)
            panel.set(yticks=[], xlim=(0, result.scenario.rounds))
    title = f"{TITLES[measure]}, share of runs" if measure in RISKS else f"{TITLES[measure]} so far"
    figure.supylabel(title, fontsize="medium")
    return figure


def _draw_curves(
    axes: Axes, curves: pd.DataFrame, shown: Selection, band: bool, error_bar: bool = True
) -> None:
    for name in shown.mechanisms:
        rows, style = curves[curves["mechanism"] == name], shown.style(name)
        if not rows.empty:
            draw_curve(axes, rows, style, band, error_bar)
    by_round(axes)


def draw_curve(
    axes: Axes, rows: pd.DataFrame, style: dict[str, Any], band: bool = True, error_bar: bool = True
) -> Line2D:
    """One mechanism's rows of `Result.curves`: the mean, its band, and two standard errors at the end."""
    rounds, mean, se, low, high = rows[["round", "mean", "se", "low", "high"]].to_numpy().T
    (line,) = axes.plot(rounds, mean, **(style if len(rounds) > 1 else style | {"markevery": None}))
    if band:
        axes.fill_between(rounds, low, high, color=style["color"], alpha=0.09, linewidth=0)
        # The edges repeat the line's dashes, which says whose band it is without colour.
        edges = np.column_stack([low, high])
        axes.plot(rounds, edges, color=style["color"], linestyle=style["linestyle"], linewidth=0.45)
    if error_bar and se[-1] > 0:
        axes.errorbar(rounds[-1], mean[-1], 2 * se[-1], color=style["color"], capsize=2.5, linewidth=1)
    return line


def _risks(result: Result, shown: Selection) -> Figure:
    figure, axes = panels(shown.groups, row_height=0.8 + 0.4 * len(shown.mechanisms))
    marks = {"under_hired": (-0.15, "o", INK), "never_hired": (0.15, "s", "white")}
    highest = 0.01
    for panel, group in zip(axes, shown.groups, strict=True):
        for row, name in enumerate(shown.mechanisms):
            for measure, (shift, marker, fill) in marks.items():
                risk = result.estimate(name, measure, group)
                if risk is None:
                    where = panel.get_yaxis_transform()
                    panel.text(0.03, row + shift, TOO_RARE, va="center", color=GREY, size=8, transform=where)
                    continue
                panel.plot([risk.low, risk.high], [row + shift] * 2, color=INK, linewidth=1)
                panel.plot(
                    risk.mean, row + shift, marker, color=INK, markerfacecolor=fill, clip_on=False, zorder=3
                )
                highest = max(highest, risk.high)
    for panel in axes:
        spec = panel.get_subplotspec()
        names = [label(name, 18) if spec and spec.is_first_col() else "" for name in shown.mechanisms]
        panel.set_yticks(range(len(names)), names)
        panel.set(xlim=(0, min(1, 1.08 * highest)), ylim=(len(names) - 0.5, -0.5))
        panel.xaxis.set_major_formatter(_as_percent)
        panel.grid(axis="x")
    figure.supxlabel("Share of runs, with its 95% interval", fontsize="medium")
    handles = [
        Line2D([], [], color=INK, marker=marker, markerfacecolor=fill) for _, marker, fill in marks.values()
    ]
    add_legend(figure, handles, [TITLES[measure] for measure in marks])
    return figure


def _beliefs(result: Result, shown: Selection, scale: BeliefScale) -> Figure:
    figure, axes = panels(shown.groups)
    beliefs, shares = result.beliefs(), np.linspace(0, 1, 401)
    data = result.scenario.data
    for panel, group in zip(axes, shown.groups, strict=True):
        for name in shown.mechanisms:
            quantiles = np.quantile(scale.values(beliefs, name, group), shares, method="inverted_cdf")
            panel.plot(quantiles, shares, **shown.style(name))
        if scale.has_truth:
            truth = "mean truth" if data and data.truths else "truth"
            panel.axvline(scale.truth(group), label=named(truth), **TRUTH_STYLE)
        panel.yaxis.set_major_formatter(_as_percent)
        panel.grid(axis="y")
    figure.supxlabel(f"{scale.title} after the last round", fontsize="medium")
    figure.supylabel("Share of runs at or below", fontsize="medium")
    legend_of_lines(figure)
    return figure
