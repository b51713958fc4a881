"""The figures of a simulation."""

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
from underlearn.report.figures import Sheet, letters_in, line_label
from underlearn.report.market.panels import TRUTH_STYLE, BeliefScale, Selection, by_round, group_panels
from underlearn.report.market.tables import TOO_RARE, any_dropped_later
from underlearn.report.market.terms import SUBSIDIES, Names
from underlearn.report.style import GREY, as_percent, grid, ground, ink, label, paper_style

# More bands than this hide one another.
MAX_BANDS = 4


@paper_style()
def plot_simulation(
    result: Result,
    measure: str | None = None,
    *,
    mechanisms: Names = None,
    groups: Names = None,
    band: bool | str | None = None,
    feature: int | None = None,
) -> Figure:
    """A measure by round, or "gain", "subsidies", "risks" or "beliefs"."""
    if measure is None:
        measure = "gain" if result.scenario.responds and len(result.scenario.mechanisms) > 1 else "regret"
    check_name(measure, [*measures_of(result.scenario), "gain", "subsidies", "risks", "beliefs"], "figure")
    shown = Selection(result.scenario, mechanisms, groups)
    if measure == "risks":
        return _risks(result, shown)
    if measure == "gain":
        return _gain(result, shown)
    if measure == "beliefs":
        return _beliefs(result, shown, BeliefScale(result.scenario, feature))
    check_type(band, bool | str | None, '"runs", "confidence" or False', "band")
    interval = band if isinstance(band, str) else "runs"
    has_band = len(shown.mechanisms) <= MAX_BANDS if band is None else band is not False
    if measure in GROUP_MEASURES:
        sheet, title = _group_curves(result, measure, shown, interval, has_band)
    else:
        sheet, title = _market_curves(result, measure, shown, interval, has_band)
    return sheet.finish(label("Round", key="round"), sheet.upright(title, measure))


def _market_curves(
    result: Result, what: str, shown: Selection, interval: str, band: bool
) -> tuple[Sheet, str]:
    measures = SUBSIDIES if what == "subsidies" else [what]
    curves = {measure: result.curves(measure, interval).dropna(subset="mean") for measure in measures}
    curves = {name: rows for name, rows in curves.items() if rows["mechanism"].isin(shown.mechanisms).any()}
    if not curves:
        remedy = "Choose a measure that summary() gives a value for."
        raise InputError(f"'{measures[0]}' is not defined for these mechanisms in this market", remedy)
    sheet = Sheet([label(TITLES[name], key=name) for name in curves] if len(curves) > 1 else [""])
    for panel, rows in zip(sheet.axes, curves.values(), strict=True):
        _draw_curves(panel, rows, shown, band)
    title = TITLES[next(iter(curves))] if len(curves) == 1 else "Subsidy"
    return sheet, title if "disparity" in title else f"{title} so far"


def _group_curves(
    result: Result, measure: str, shown: Selection, interval: str, band: bool
) -> tuple[Sheet, str]:
    curves, oracle = result.curves(measure, interval).dropna(subset="mean"), result.curves("oracle_hires")
    sheet = group_panels(shown.groups)
    for panel, group in zip(sheet.axes, shown.groups, strict=True):
        rows = curves[curves["group"] == group]
        _draw_curves(panel, rows, shown, band, error_bar=measure not in RISKS)
        for name in shown.oracles() if measure == "hires" else ():
            ideal = oracle[(oracle["group"] == group) & (oracle["mechanism"] == name)]
            title = label("oracle's hires", key="oracle_hires")
            panel.plot(ideal["round"], ideal["mean"], label=title, **shown.oracle_style(name))
        if measure in RISKS:
            panel.yaxis.set_major_formatter(as_percent)
            panel.set_ylim(0, max(0.01, min(1.02, panel.get_ylim()[1])))
        if rows.empty:
            panel.text(0.5, 0.5, label(TOO_RARE), ha="center", color=GREY, transform=panel.transAxes)
            panel.set(yticks=[], xlim=(0, result.scenario.rounds))
    title = "Round of the latest hire" if measure == "last_hire" else f"{TITLES[measure]} so far"
    return sheet, f"{TITLES[measure]}, share of runs" if measure in RISKS else title


def _gain(result: Result, shown: Selection) -> Figure:
    """Output less the first mechanism's. The outputs themselves are too large for a gap to show."""
    baseline, sheet = next(iter(result.scenario.mechanisms)), Sheet()
    (axes,) = sheet.axes
    means = result.curves("output").pivot(index="round", columns="mechanism", values="mean")
    for name in shown.mechanisms:
        gains, style = means[name] - means[baseline], shown.style(name)
        axes.plot(gains.index, gains, **style)
        if (se := result.difference(name, measure="output")["se"].item()) > 0:
            _error_bar(axes, gains.index[-1], gains.iloc[-1], se, style["color"])
    by_round(axes)
    return sheet.finish(label("Round", key="round"), sheet.upright("Output gained so far", "gain"))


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
        edges = np.r_[rounds, np.nan, rounds], np.r_[low, np.nan, high]
        axes.plot(*edges, color=style["color"], linestyle=style["linestyle"], linewidth=0.45)
    if error_bar and se[-1] > 0:
        _error_bar(axes, rounds[-1], mean[-1], se[-1], style["color"])
    return line


def _error_bar(axes: Axes, x: float, mean: float, se: float, colour: Any) -> None:
    """As one line, which costs a quarter of what `errorbar` does."""
    ends = [mean - 2 * se, mean + 2 * se]
    axes.plot([x, x], ends, "_-", color=colour, linewidth=1, markersize=5, solid_capstyle="butt")


def _risks(result: Result, shown: Selection) -> Figure:
    sheet = group_panels(shown.groups, 0.7 + 0.35 * len(shown.mechanisms), is_list=True)
    axes = sheet.axes
    marks = {"under_hired": (-0.15, "o", ink()), "never_hired": (0.15, "s", ground())}
    if any_dropped_later(result):
        marks = {
            "under_hired": (-0.26, "o", ink()),
            "dropped": (0, "^", GREY),
            "never_hired": (0.26, "s", ground()),
        }
    highest = 0.01
    for panel, group in zip(axes, shown.groups, strict=True):
        for measure, (shift, marker, fill) in marks.items():
            risks = [result.estimate(name, measure, group) for name in shown.mechanisms]
            rows, where = np.arange(len(risks)) + shift, panel.get_yaxis_transform()
            for row in rows[[risk is None for risk in risks]]:
                panel.text(0.03, row, label(TOO_RARE), va="center", color=GREY, size=8, transform=where)
            # NaN breaks the line between one interval and the next.
            spans = np.array([(r.low, r.high, np.nan) if r else (np.nan,) * 3 for r in risks])
            panel.plot(spans.ravel(), rows.repeat(3), color=ink(), linewidth=1)
            means = [risk.mean if risk else np.nan for risk in risks]
            panel.plot(means, rows, marker, color=ink(), markerfacecolor=fill, clip_on=False, zorder=3)
            highest = max([highest, *(risk.high for risk in risks if risk)])
    for panel in axes:
        width = min(18, letters_in(sheet.width / 3))
        names = [label(name, width) if sheet.starts_row(panel) else "" for name in shown.mechanisms]
        panel.set_yticks(range(len(names)), names)
        panel.set(xlim=(0, min(1, 1.08 * highest)), ylim=(len(names) - 0.5, -0.5))
        panel.xaxis.set_major_formatter(as_percent)
        grid(panel, "x")
    legend = [
        (Line2D([], [], color=ink(), marker=marker, markerfacecolor=fill), label(TITLES[name], key=name))
        for name, (_, marker, fill) in marks.items()
    ]
    return sheet.finish(sheet.across("Share of runs, with its 95% interval", "risks"), legend=legend)


def _beliefs(result: Result, shown: Selection, scale: BeliefScale) -> Figure:
    sheet = group_panels(shown.groups)
    beliefs, shares = result.beliefs(), np.linspace(0, 1, 401)
    data = result.scenario.data
    for panel, group in zip(sheet.axes, shown.groups, strict=True):
        for name in shown.mechanisms:
            quantiles = np.quantile(scale.values(beliefs, name, group), shares, method="inverted_cdf")
            panel.plot(quantiles, shares, **shown.style(name))
        if scale.has_truth:
            truth = "mean truth" if data and data.truths else "truth"
            panel.axvline(scale.truth(group), label=line_label(truth), **TRUTH_STYLE)
        panel.yaxis.set_major_formatter(as_percent)
        grid(panel, "y")
    across = sheet.across(f"{scale.title} after the last round", "beliefs")
    return sheet.finish(across, sheet.upright("Share of runs at or below"))
