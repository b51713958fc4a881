"""The figures of an evaluation, a solution or a frontier."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from underlearn.automata import Frontier
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.report.automata.diagram import diagram_figure, draw_diagram
from underlearn.report.automata.terms import Answer, shown_evaluation
from underlearn.report.figures import GREY, add_legend, new_figure, paper_style, series_style


def plot(result: Answer, what: str | None = None, *, axes: Axes | None = None) -> Figure:
    """The "diagram", on `axes` if given, or for a frontier by default the "frontier"."""
    check_type(what, str | None, "the name of a figure", "what")
    check_type(axes, Axes | None, "Matplotlib axes", "axes")
    known = ["frontier", "diagram"] if isinstance(result, Frontier) else ["diagram"]
    if (what or known[0]) not in known:
        raise InputError(f"this result has no figure '{what}'", suggest(what, known))
    if isinstance(result, Frontier) and what != "diagram":
        return _frontier_figure(result, axes)
    diagram = shown_evaluation(result).diagram()
    if axes is None:
        return diagram_figure(diagram)
    draw_diagram(diagram, axes)
    return _figure_of(axes)


def figures(result: Answer) -> dict[str, Figure]:
    """Every figure of a result, by name."""
    return {what: plot(result, what) for what in ["frontier"] * isinstance(result, Frontier) + ["diagram"]}


def _figure_of(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


@paper_style()
def _frontier_figure(frontier: Frontier, given: Axes | None) -> Figure:
    axes = given or new_figure().add_subplot()
    solutions = frontier.solutions
    sizes, values = [s.states for s in solutions], [s.value for s in solutions]
    axes.plot(sizes, values, label="Best found", zorder=3, **series_style(0))
    bounds = [s.value + s.gap for s in solutions]
    axes.vlines(sizes, values, bounds, color=GREY, linewidth=0.8)
    axes.plot(sizes, bounds, "_", color=GREY, markersize=9, label="Upper bound")
    if frontier.state_cost:
        net = [frontier.net_value(s) for s in solutions]
        axes.plot(sizes, net, label="Less the cost of states", **series_style(3))
    for index, (name, yardstick) in enumerate(zip(("Bayes", "Myopic"), frontier.yardsticks, strict=True), 1):
        style = series_style(index)
        del style["marker"]
        axes.axhline(
            yardstick.value, label=f"{name} learner{'' if yardstick.exact else ' (bracket)'}", **style
        )
        if not yardstick.exact:
            axes.axhspan(yardstick.low, yardstick.high, color=style["color"], alpha=0.1, linewidth=0)
    axes.set(xlabel="States allowed", ylabel="Value (mean discounted payoff)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y")
    if given:
        axes.legend()
    else:
        add_legend(_figure_of(axes), *axes.get_legend_handles_labels())
    return _figure_of(axes)
