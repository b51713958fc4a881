"""The figure of a design: what each bill buys in risk and in regret."""

import math
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from underlearn.market.measures import TITLES, check_name
from underlearn.report.figures import Sheet, letters_in
from underlearn.report.studies.design_text import bill_title, efficiency
from underlearn.report.style import GREY, as_percent, grid, ground, ink, label, paper_style, series_style
from underlearn.studies.design.recommendation import Design, Option
from underlearn.studies.design.settings import POOLING

Style = dict[str, Any]
_DOT: Style = {"linestyle": "none", "markersize": 5}
_RING: Style = _DOT | {"marker": "o", "markersize": 11, "markerfacecolor": "none"}
_LIMIT: Style = {"color": GREY, "linestyle": (0, (4, 3)), "linewidth": 1}


@paper_style()
def plot_design(design: Design, what: str = "frontier") -> Figure:
    """Risk and regret against the bill, for the frontier and the best of each family."""
    check_name(what, ["frontier"], "figure")
    options = [design.baseline, *design.families.values(), *design.frontier]
    rules = list(dict.fromkeys(option.mechanism.rule for option in options))
    sheet, ring, hollow = Sheet(["", ""], 2.9), _RING | {"color": ink()}, {"markerfacecolor": ground()}
    left, right = sheet.axes
    (title, limit, _), by_output = efficiency(design, design.baseline), design.goal.by_output(design.scenario)
    if (stated := design.goal.max_regret) is not None:
        limit = design.baseline.regret.mean - stated if by_output else stated
    panels: list[tuple[Axes, Callable[[Option], float], float]] = [
        (left, lambda option: option.worst_risk, design.goal.max_risk),
        (right, lambda option: efficiency(design, option)[1], limit),
    ]
    styles = {rule: series_style(at) | _DOT for at, rule in enumerate(rules)}
    for panel, height, most in panels:
        for option in options:
            style = styles[option.mechanism.rule] | (hollow if option.family.startswith(POOLING) else {})
            panel.plot(option.bill.mean, height(option), **style, clip_on=False)
        if design.best:
            panel.plot(design.best.bill.mean, height(design.best), **ring, clip_on=False)
        if math.isfinite(most):
            panel.axhline(most, **_LIMIT, zorder=1)
        grid(panel, "y")
    bills, heights = [option.bill.mean for option in options], [*map(panels[1][1], options)]
    across = bill_title(design) + _compress(left, "x", bills)
    _compress(right, "x", bills)
    right.set_ylabel(label(title + _compress(right, "y", heights), key="output" if by_output else "regret"))
    scale = _compress(left, "y", [design.goal.max_risk / 4, design.baseline.worst_risk])
    left.set(
        ylabel=label(
            f"{TITLES[design.goal.risk]}, worst group{scale}",
            min(24, letters_in(sheet.height)),
            design.goal.risk,
        ),
        ylim=(0, None),
    )
    left.yaxis.set_major_formatter(as_percent)
    if any(option.family.startswith(POOLING) for option in options):
        styles["hollow: with pooling"] = _DOT | hollow | {"marker": "o", "color": GREY}
    styles |= {"limit": _LIMIT} | ({"the answer": ring} if design.best else {})
    legend = [(Line2D([], [], **style), label(name)) for name, style in styles.items()]
    return sheet.finish(sheet.across(across, f"{design.goal.bill}_subsidy"), legend=legend)


def _compress(panel: Axes, axis: str, values: list[float]) -> str:
    """Use a log scale with a zero if the values span orders of magnitude. Returns the label's ending."""
    positive = [value for value in values if value > 0]
    if not positive or max(positive) < 20 * min(positive):
        return ""
    linear = 10 ** math.floor(math.log10(max(min(positive), max(positive) / 1000)))
    (panel.set_xscale if axis == "x" else panel.set_yscale)("symlog", linthresh=linear, linscale=0.6)
    ticks = panel.xaxis if axis == "x" else panel.yaxis
    ticks.set_major_formatter(FuncFormatter(lambda value, place: f"{value:,g}"))
    ticks.set_minor_locator(NullLocator())
    panel.autoscale_view()
    return " (log scale)"
