"""The figures of a sweep of a problem: where each rule is best, and what it earns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from scipy import ndimage

from underlearn.market.measures import check_name
from underlearn.report.automata.terms import VALUE_LABEL
from underlearn.report.figures import Sheet, letters_in
from underlearn.report.problem_sweeps.text import is_priced, rule_texts, varied_payoffs
from underlearn.report.studies.section import MAX_TICKS, Section, name_places
from underlearn.report.style import current_look, grid, ink, label, paper_style, series_style
from underlearn.studies.sweep.grid import value_text
from underlearn.studies.sweep.regions import ProblemSweep

TITLES = {"value": VALUE_LABEL, "loss": "Loss against perfect memory"}
FIGURES = ("rules", *TITLES)
KEY_TITLES = {
    "discount": "Discount factor δ",
    "states": "States allowed",
    "state_cost": "Cost of a state",
    "arrow_cost": "Cost of an arrow",
}
MAX_IN_LEGEND, MAX_MARKED, TINT = 8, 25, 0.3
LABEL_WIDTH, LABEL_HEIGHT = 0.55, 0.25
"""The inches that a tick's label needs."""


@paper_style()
def plot(
    swept: ProblemSweep,
    what: str = "rules",
    *,
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, Any] | None = None,
) -> Figure:
    """The "rules", "value" or "loss" over the keys `x` and `y`, with any others held `at` a value."""
    check_name(what, FIGURES, "figure")
    section, sheet = Section(swept.grid, x, y, at), Sheet(height=3.6)
    axes, legend = sheet.axes[0], None
    across = _places(axes, "x", section.values(section.x))
    if section.y:
        up = _places(axes, "y", section.values(section.y))
        upright = sheet.upright(_key_title(swept, section.y), section.y)
    else:
        _lines(swept, section, "value" if what == "rules" else what, axes, across)
        up, upright = np.array([np.mean(axes.get_ylim())]), sheet.upright(TITLES.get(what, VALUE_LABEL), what)
    rules = section.plane(swept.array("rule"))
    edges = _edges(across), _edges(up) if section.y else np.array(axes.get_ylim())
    if what == "rules":
        lines = [(line, str(line.get_label())) for line in axes.lines]
        legend = [*lines, *_regions(swept, rules, axes, edges, letters_in(sheet.width - 0.9))]
    elif section.y:
        colours = colormaps["Greys" if current_look().greyscale else "YlOrBr"]
        mesh = axes.pcolormesh(*edges, section.plane(swept.array(what)), cmap=colours, rasterized=True)
        if current_look().legend:
            title = sheet.across(TITLES[what], what)
            sheet.figure.colorbar(
                mesh, ax=axes, location="top", label=title, ticks=MaxNLocator(4), aspect=7 * sheet.width
            )
    _borders(rules, axes, edges)
    axes.set(xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]])
    held = [
        f"{label(_key_title(swept, key), 40, key)} = {label(value_text(value))}"
        for key, value in section.fixed.items()
    ]
    return sheet.finish(
        "\n".join([sheet.across(_key_title(swept, section.x), section.x), *held]), upright, legend
    )


def _key_title(swept: ProblemSweep, key: str) -> str:
    letters = {f"payoffs.{at}": f"Payoff {letter}" for at, letter in varied_payoffs(swept).items()}
    return (KEY_TITLES | letters).get(key.replace("[", ".").replace("]", ""), key)


def _places(axes: Axes, side: str, values: list[Any]) -> NDArray[Any]:
    """Evenly spaced values get a true scale. Others, such as 0.9, 0.99 and 0.999, get equal room."""
    steps = np.diff(values)
    if len(values) > 5 and steps.min() > 0.5 * steps.max():
        return np.array(values, np.float64)
    room = axes.bbox.width / LABEL_WIDTH if side == "x" else axes.bbox.height / LABEL_HEIGHT
    name_places(getattr(axes, f"{side}axis"), values, max(MAX_TICKS, int(room / axes.figure.dpi)))
    return np.arange(len(values))


def _edges(places: NDArray[Any]) -> NDArray[Any]:
    if len(places) == 1:
        return np.asarray(places + np.array([-0.5, 0.5]))
    padded = np.pad(places, 1, "reflect", reflect_type="odd")
    return np.asarray((padded[1:] + padded[:-1]) / 2)


def _lines(swept: ProblemSweep, section: Section, what: str, axes: Axes, places: NDArray[Any]) -> None:
    series = {"Best found": swept.array(what)}
    if what == "value":
        series |= {"Bayes learner": swept.array("bayes_value"), "Myopic learner": swept.array("myopic_value")}
        series |= {"Less costs": swept.array("net_value")} if is_priced(swept) else {}
    else:
        series["Myopic learner"] = swept.array("bayes_value") - swept.array("myopic_value")
    for index, (name, numbers) in enumerate(series.items()):
        style = series_style(index)
        if index or len(places) > MAX_MARKED:
            del style["marker"]
        axes.plot(places, section.plane(numbers)[0], label=label(name), **style)
    grid(axes, "y")
    axes.margins(y=0.14)  # room for the rules' numbers


def _regions(
    swept: ProblemSweep, rules: NDArray[Any], axes: Axes, edges: tuple[NDArray[Any], NDArray[Any]], width: int
) -> list[tuple[Any, str]]:
    """Tint and number each rule's cells, and give the legend's entries for the rules with most."""
    shown, cells, counts = np.unique(rules, return_inverse=True, return_counts=True)
    tints = np.array([to_rgba(series_style(index + 1)["color"], TINT) for index in range(len(shown))])
    axes.pcolormesh(*edges, tints[cells.reshape(rules.shape)], rasterized=True, zorder=0)
    for rule in shown:
        inside = np.pad(rules == rule, [(len(rules) > 1,) * 2, (1, 1)])
        depth = ndimage.distance_transform_edt(inside)[(len(rules) > 1) : len(rules) + 1, 1:-1]
        row, column = np.unravel_index(depth.argmax(), rules.shape)
        height = np.average(edges[1][row : row + 2], weights=(1, 1) if len(rules) > 1 else (19, 1))
        axes.text(
            edges[0][column : column + 2].mean(), height, str(rule), ha="center", va="center", weight="bold"
        )
    texts, largest = rule_texts(swept), np.sort(np.argsort(-counts, kind="stable")[:MAX_IN_LEGEND])
    return [
        (
            Patch(facecolor=tuple(tints[at])),
            f"{shown[at]}. {label(texts[shown[at]], width, f'rule {shown[at]}', lines=2)}",
        )
        for at in largest
        if shown[at] in texts
    ]


def _borders(rules: NDArray[Any], axes: Axes, edges: tuple[NDArray[Any], NDArray[Any]]) -> None:
    """A line wherever the rule changes."""
    across, up = edges
    row, column = np.nonzero(np.diff(rules, axis=1))
    axes.vlines(across[column + 1], up[row], up[row + 1], color=ink(), linewidth=0.6)
    row, column = np.nonzero(np.diff(rules, axis=0))
    axes.hlines(up[row + 1], across[column], across[column + 1], color=ink(), linewidth=0.6)
