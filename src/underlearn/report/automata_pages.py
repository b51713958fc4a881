"""The figures and the report of an evaluation, a solution or a frontier."""

from collections.abc import Mapping

import tomli_w
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from underlearn.automata import Frontier, Problem, Solution
from underlearn.files.errors import InputError, suggest
from underlearn.report import automata_text as text
from underlearn.report.automata_diagram import diagram_figure, draw_diagram
from underlearn.report.automata_text import Result
from underlearn.report.figures import GREY, add_legend, new_figure, paper_style, series_style
from underlearn.report.numbers import counted
from underlearn.report.pages import render_page

MAX_SOURCE_SHOWN = 20_000


def problem_toml(problem: Problem) -> str:
    """A problem as `Problem.load` reads it."""
    return tomli_w.dumps(problem.model_dump(exclude_none=True))


def plot(result: Result, what: str | None = None, *, axes: Axes | None = None) -> Figure:
    """The "diagram", on `axes` if given, or for a frontier by default the "frontier"."""
    known = ["frontier", "diagram"] if isinstance(result, Frontier) else ["diagram"]
    if (what or known[0]) not in known:
        raise InputError(f"this result has no figure '{what}'", suggest(what, known))
    if isinstance(result, Frontier) and what != "diagram":
        return _frontier_figure(result, axes)
    diagram = text.shown_evaluation(result).diagram()
    if axes is None:
        return diagram_figure(diagram)
    draw_diagram(diagram, axes)
    return _figure_of(axes)


def figures(result: Result) -> dict[str, Figure]:
    """Every figure of a result, by name."""
    return {what: plot(result, what) for what in ["frontier"] * isinstance(result, Frontier) + ["diagram"]}


def page(result: Result, svgs: Mapping[str, bytes]) -> str:
    """The HTML report."""
    evaluation, source = text.shown_evaluation(result), problem_toml(result.problem)
    if isinstance(result, Solution):
        title = f"The best rule found with at most {counted(result.states, 'state')}"
    else:
        title = "Value against memory" if isinstance(result, Frontier) else "The value of an automaton"
    return render_page(
        "automata.html",
        title=title,
        subtitle=text.describe(result.problem),
        findings=text.findings(result),
        values=text.value_table(result),
        rule=text.rule_table(evaluation),
        worlds=text.world_table(evaluation),
        svgs=svgs,
        dot=evaluation.diagram().dot(),
        problem=source if len(source) <= MAX_SOURCE_SHOWN else "Too long to show. See problem.toml.",
    )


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
