"""The figures of a backtest."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from underlearn.auditing.backtesting.policies import RANDOM
from underlearn.auditing.backtesting.results import Backtest
from underlearn.auditing.results import DO_NOTHING
from underlearn.base.errors import InputError
from underlearn.market.measures import check_name
from underlearn.report.auditing.backtest_text import gain_title
from underlearn.report.figures import Sheet, line_label
from underlearn.report.style import GREY, as_percent, grid, label, paper_style, series_style

DRAWN_POLICIES, DRAWN_GROUPS = 8, 12


@paper_style()
def plot_backtest(found: Backtest, what: str = "gains") -> Figure:
    """The final "gains", the "curves" of gain by round, the "outcomes" by round, or "groups"' shares."""
    check_name(what, ["gains", "curves", "outcomes", "groups"], "figure")
    policies = found.policies[:DRAWN_POLICIES]
    if what == "groups":
        return _groups(found, policies)
    if what == "outcomes":
        return _by_round(found, policies, "outcome", "Mean outcome of those selected so far")
    # Random selection loses so much that it would flatten all the others.
    rivals = [name for name in policies if name not in (DO_NOTHING, RANDOM)]
    if what == "curves":
        return _by_round(found, [DO_NOTHING, *rivals], "total_gain", "Total gain over doing nothing so far")
    return _gains(found, rivals)


def _gains(found: Backtest, policies: Sequence[str]) -> Figure:
    sheet = Sheet(height=0.8 + 0.3 * len(policies), is_list=True)
    (axes,) = sheet.axes
    axes.axvline(0, color=GREY, linewidth=0.8)
    for place, name in enumerate(policies):
        gain, style = found.estimate(name, "gain"), series_style(found.policies.index(name))
        axes.hlines(place, gain.low, gain.high, color=style["color"])
        axes.plot(gain.mean, place, **{**style, "linestyle": ""})
    axes.set_yticks(range(len(policies)), sheet.item_labels(policies))
    axes.set_ylim(len(policies) - 0.5, -0.5)
    grid(axes, "x")
    return sheet.finish(sheet.across(f"Gain over doing nothing, in {gain_title(found)}", "gain"))


def _by_round(found: Backtest, policies: Sequence[str], column: str, title: str) -> Figure:
    sheet = Sheet(height=3.0)
    (axes,) = sheet.axes
    for name in policies:
        rows, style = found.curves[found.curves["policy"] == name], series_style(found.policies.index(name))
        axes.plot(
            rows["round"], rows[column], label=line_label(name), markevery=max(1, len(rows) // 8), **style
        )
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    grid(axes, "y")
    return sheet.finish(label("Round", key="round"), sheet.upright(title, column))


def _groups(found: Backtest, policies: Sequence[str]) -> Figure:
    if found.question.group is None:
        raise InputError("this backtest has no groups", "Name their column with --group.")
    groups = list(found.groups["group"][:DRAWN_GROUPS])
    sheet = Sheet(height=0.7 + (0.15 + 0.09 * len(policies)) * len(groups), is_list=True)
    axes, places = sheet.axes[0], np.arange(len(groups))
    for index, name in enumerate(policies):
        shares = [found.estimate(name, "share", group).mean for group in groups]
        heights = places + 0.7 * ((index + 0.5) / len(policies) - 0.5)
        axes.plot(
            shares, heights, label=line_label(name), clip_on=False, **{**series_style(index), "linestyle": ""}
        )
    axes.set_yticks(places, sheet.item_labels(groups))
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(as_percent)
    grid(axes, "x")
    return sheet.finish(sheet.across("Share of the selections", "share"))
