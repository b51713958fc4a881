"""The figures of an evaluation, a solution or a frontier."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from underlearn.automata import Frontier
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.report.automata.diagram import diagram_figure
from underlearn.report.automata.terms import VALUE_LABEL, Answer, shown_evaluation
from underlearn.report.figures import Sheet
from underlearn.report.style import GREY, grid, label, paper_style, series_style


def figure_names(result: Answer) -> list[str]:
    return ["frontier", "diagram"] if isinstance(result, Frontier) else ["diagram"]


def plot(result: Answer, what: str | None = None) -> Figure:
    """The "diagram", or for a frontier by default the "frontier"."""
    check_type(what, str | None, "the name of a figure", "what")
    known = figure_names(result)
    if (what or known[0]) not in known:
        raise InputError(f"this result has no figure '{what}'", suggest(what, known))
    if isinstance(result, Frontier) and what != "diagram":
        return _frontier_figure(result)
    return diagram_figure(shown_evaluation(result).diagram())


@paper_style()
def _frontier_figure(frontier: Frontier) -> Figure:
    sheet, solutions, priced = Sheet(), frontier.solutions, bool(frontier.chosen.arrow_cost)
    axes, sizes, values = sheet.axes[0], [s.states for s in solutions], [s.value for s in solutions]
    net = [frontier.net_value(s) for s in solutions]
    axes.plot(sizes, values, label=label("Best found"), zorder=3, **series_style(0))
    bounded = net if priced else values
    bounds = [value + s.gap for value, s in zip(bounded, solutions, strict=True)]
    axes.vlines(sizes, bounded, bounds, color=GREY, linewidth=0.8)
    axes.plot(sizes, bounds, "_", color=GREY, markersize=9, label=label("Upper bound"))
    if frontier.state_cost or priced:
        axes.plot(
            sizes, net, label=label("Less costs" if priced else "Less the cost of states"), **series_style(3)
        )
    for index, (name, yardstick) in enumerate(zip(("Bayes", "Myopic"), frontier.yardsticks, strict=True), 1):
        style = series_style(index)
        del style["marker"]
        text = f"{name} learner{'' if yardstick.exact else ' (bracket)'}"
        axes.axhline(yardstick.value, label=label(text), **style)
        if not yardstick.exact:
            axes.axhspan(yardstick.low, yardstick.high, color=style["color"], alpha=0.1, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    grid(axes, "y")
    across = sheet.across(f"States allowed ({frontier.chosen.automaton_class})", "states")
    return sheet.finish(across, sheet.upright(VALUE_LABEL, "value"))
