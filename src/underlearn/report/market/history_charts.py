"""The figures of one history: a run of a simulation, or a replay."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from underlearn.base.errors import InputError
from underlearn.market.decisions import Decisions
from underlearn.market.measures import TITLES, TOTALS, check_name
from underlearn.report.figures import Sheet, letters_in, line_label
from underlearn.report.market.history_text import hires_of, rounds_of
from underlearn.report.market.panels import BeliefScale, Selection, by_round, group_panels
from underlearn.report.market.terms import Names
from underlearn.report.style import GREY, label, paper_style

_POINTS = 600
# A lock-out is settled in the first few rounds, which a longer linear axis would squeeze out of sight.
_LINEAR_ROUNDS = 100


@paper_style()
def plot_history(
    history: Decisions,
    measure: str = "learning",
    *,
    mechanisms: Names = None,
    groups: Names = None,
    feature: int | None = None,
) -> Figure:
    """Beliefs beside hires ("learning"), either alone ("beliefs", "hires"), or a running total."""
    check_name(measure, ["learning", "beliefs", "hires", *TOTALS], "figure")
    shown, scale = Selection(history.scenario, mechanisms, groups), BeliefScale(history.scenario, feature)
    if measure in TOTALS:
        sheet, title = _total(history, measure, shown), f"{TITLES[measure]} so far"
    elif measure == "learning":
        sheet, title = _learning(history, shown, scale), ""
    else:
        sheet, title = group_panels(shown.groups), scale.title if measure == "beliefs" else "Hires so far"
        for panel, group in zip(sheet.axes, shown.groups, strict=True):
            if measure == "beliefs":
                _draw_beliefs(panel, history, group, shown, scale)
            else:
                _draw_hires(panel, history, group, shown)
    shading = "; initial hires are shaded" if history.rounds["initial"].any() else ""
    scaling = " (log scale for beliefs)" if sheet.axes[0].get_xscale() == "log" else ""
    across = sheet.across(f"Round{scaling}{shading}", "round")
    return sheet.finish(across, title and sheet.upright(title, measure))


def _learning(history: Decisions, shown: Selection, scale: BeliefScale) -> Sheet:
    sheet = Sheet(["", ""] * len(shown.groups), height=2.0, columns=2)
    for left, right, group in zip(sheet.axes[::2], sheet.axes[1::2], shown.groups, strict=True):
        _draw_beliefs(left, history, group, shown, scale)
        _draw_hires(right, history, group, shown)
        left.set_ylabel(label(group, 18), fontweight="bold")
    width = letters_in(sheet.panel_width - 0.4)
    sheet.axes[0].set_title(label(scale.title, width, "beliefs"))
    sheet.axes[1].set_title(label("Hires so far", width, "hires"))
    return sheet


def _draw_by_round(axes: Axes, values: Any, style: dict[str, Any]) -> None:
    """A value for each round; of a long history, enough rounds for either scale of the axis."""
    count = len(values)
    rounds = np.union1d(np.geomspace(1, count, _POINTS).round(), np.linspace(1, count, _POINTS).round())
    style = {"marker": "o"} | style | {"markevery": None} if count == 1 else style
    axes.plot(rounds, np.asarray(values)[rounds.astype(int) - 1], **style)


def _finish(axes: Axes, history: Decisions, may_be_log: bool = False) -> None:
    initial = rounds_of(history, next(iter(history.scenario.mechanisms)))["initial"].to_numpy()
    by_round(axes)
    if may_be_log and len(initial) > _LINEAR_ROUNDS:
        axes.set_xlim(1, len(initial))
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(numticks=5 if axes.bbox.width > 1.6 * axes.figure.dpi else 3))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.xaxis.set_minor_locator(NullLocator())
    edges = np.flatnonzero(np.diff(initial, prepend=False, append=False)).reshape(-1, 2)
    spans = [(start + 0.5, stop - start) for start, stop in edges]
    where = axes.get_xaxis_transform()
    axes.broken_barh(spans, (0, 1), transform=where, color=GREY, alpha=0.12, linewidth=0, zorder=0)


def _draw_beliefs(axes: Axes, history: Decisions, group: str, shown: Selection, scale: BeliefScale) -> None:
    for name in shown.mechanisms:
        _draw_by_round(axes, scale.values(history.beliefs, name, group), shown.style(name))
    if scale.has_truth:
        for name in shown.oracles():
            truth = scale.values(history.beliefs, name, group, "truth")
            _draw_by_round(axes, truth, shown.oracle_style(name) | {"label": line_label("truth, or oracle")})
    _finish(axes, history, may_be_log=True)


def _draw_hires(axes: Axes, history: Decisions, group: str, shown: Selection) -> None:
    def so_far(hires: Any) -> Any:
        own = hires.loc[hires["group"] == group, "round"]
        return np.bincount(own - 1, minlength=history.rounds["round"].max()).cumsum()

    for name in shown.mechanisms:
        _draw_by_round(axes, so_far(hires_of(history, name)), shown.style(name))
    for name in shown.oracles():
        style = shown.oracle_style(name) | {"label": line_label("truth, or oracle")}
        _draw_by_round(axes, so_far(history.oracle_hires(name)), style)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    # Matplotlib puts ticks only on whole numbers if at least two are in view.
    axes.update_datalim([(1, 0), (1, 1)])
    _finish(axes, history)


def _total(history: Decisions, total: str, shown: Selection) -> Sheet:
    sheet = Sheet()
    (axes,) = sheet.axes
    for name in shown.mechanisms:
        values = rounds_of(history, name)[total]
        if values.notna().any():
            _draw_by_round(axes, values, shown.style(name))
    if not axes.lines:
        raise InputError(f"'{total}' is not defined for these mechanisms", "Choose another figure.")
    _finish(axes, history)
    return sheet
