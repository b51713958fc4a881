"""Drawing a paper's figure from its data."""

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from underlearn.papers.diagrams import table_diagram
from underlearn.papers.record import CLOSED_FORM, Chart, Panel
from underlearn.report.automata.diagram import diagram_figure
from underlearn.report.figure_files import figure_files, fix_layout
from underlearn.report.figures import Sheet, letters_in
from underlearn.report.market.charts import draw_curve
from underlearn.report.market.panels import by_round
from underlearn.report.style import (
    WIDTH,
    as_percent,
    current_look,
    grid,
    ink,
    label,
    literal,
    paper_style,
    series_style,
)

CAPTION_POINTS, CAPTION_COLUMNS, CAPTION_LINE_INCHES = 7.5, 112, 0.14
_USUAL_STYLES = {
    "Laissez-faire": 0,
    "UCB": 1,
    "Hybrid": 2,
    "Rooney Rule": 3,
    "Temporary Rooney Rule": 4,
    "Oracle": 23,  # grey, with dashes that none of its neighbours has
    "UCB, index": 1,
    "Hybrid, index": 2,
    "UCB, cost-saving": 5,
    "Hybrid, cost-saving": 3,
}
"""A rule looks the same in every figure."""

Style = dict[str, Any]
_LINE_ONLY: Style = {"marker": ""}
_DOTS_ONLY: Style = {"linestyle": "", "markersize": 4, "clip_on": False}


def _curve(axes: Axes, rows: pd.DataFrame, style: Style, panel: pd.DataFrame) -> Artist:
    return draw_curve(axes, rows.rename(columns={"x": "round", "y": "mean"}), style | _LINE_ONLY)


def _whiskers(rows: pd.DataFrame) -> list[pd.Series]:
    return [rows["y"] - rows["low"], rows["high"] - rows["y"]]


def _bars(axes: Axes, rows: pd.DataFrame, style: Style, panel: pd.DataFrame) -> Artist:
    categories, beside = pd.Index(panel["x"].unique()), panel.groupby("x")
    count, place = beside["x"].transform("size")[rows.index], beside.cumcount()[rows.index]
    width = 0.7 / count
    centres = categories.get_indexer(pd.Index(rows["x"])) + (place - (count - 1) / 2) * width
    # The first style is ink, on which whiskers would vanish.
    look = {
        "facecolor": (style["color"], 0.25 if style["color"] == ink() else 0.75),
        "edgecolor": style["color"],
    }
    bars = axes.bar(centres, rows["y"], width, yerr=_whiskers(rows), capsize=2.5, linewidth=0.6, **look)
    axes.set_xticks(
        np.arange(len(categories)),
        [label(x, 8) if isinstance(x, str) else f"{x:g}" for x in categories],
    )
    # A bar of no height would look like a missing one.
    axes.bar_label(bars, ["0" if y == 0 else "" for y in rows["y"]], color=style["color"], padding=1)
    return bars.patches[0]


def _points(axes: Axes, rows: pd.DataFrame, style: Style, panel: pd.DataFrame) -> Artist:
    axes.errorbar(rows["x"], rows["y"], _whiskers(rows), fmt="none", color=style["color"], capsize=2.5)
    axes.set_xticks(rows["x"])
    return axes.plot(rows["x"], rows["y"], **style)[0]


def _formula(axes: Axes, rows: pd.DataFrame, style: Style, panel: pd.DataFrame) -> Artist:
    line, dots = (rows[(rows["source"] == CLOSED_FORM) == wanted] for wanted in (True, False))
    axes.plot(line["x"], line["y"], **style | _LINE_ONLY)
    axes.plot(dots["x"], dots["y"], **style | _DOTS_ONLY)
    axes.set_xlim(0, 1)
    return Line2D([], [], **style | (_DOTS_ONLY if line.empty else _LINE_ONLY if dots.empty else {}))


_SERIES: dict[str, Callable[[Axes, pd.DataFrame, Style, pd.DataFrame], Artist]] = {
    "curves": _curve,
    "bars": _bars,
    "points": _points,
    "formula": _formula,
}


def _draw_panel(sheet: Sheet, axes: Axes, panel: Panel, data: pd.DataFrame) -> dict[str, Artist]:
    """Returns the legend's entries."""
    handles = {}
    for place, (name, rows) in enumerate(data.groupby("series", sort=False)):
        style = series_style(_USUAL_STYLES.get(str(name), place))
        handles[str(name)] = _SERIES[panel.kind](axes, rows, style, data)
    across = letters_in(sheet.panel_width - 0.4)
    axes.set(title=label(panel.title, across), xlabel=label(panel.x_label, across))
    axes.set_ylabel(label(panel.y_label, 24 if sheet.width < WIDTH else 40))
    if panel.kind == "curves":
        by_round(axes)
    grid(axes, "y")
    if panel.kind == "formula":
        axes.set_ylim(-0.03 * data["y"].max(), 1.03 * data["y"].max())
    elif data["low"].min() >= 0:
        axes.set_ylim(bottom=0)
    if panel.percent:
        axes.yaxis.set_major_formatter(as_percent)
    return handles


@paper_style()
def draw(chart: Chart, caption: bool = True) -> Figure:
    """The chart. Its caption goes below it, unless the user gave the axes or a size."""
    look = current_look()
    if chart.panels[0].kind != "diagram":
        sheet, handles = (
            Sheet([""] * len(chart.panels), 2.7 if chart.panels[1:] else 3.4),
            dict[str, Artist](),
        )
        for axes, panel in zip(sheet.axes, chart.panels, strict=True):
            handles = (
                _draw_panel(sheet, axes, panel, chart.data[chart.data["panel"] == panel.title]) | handles
            )
        figure = sheet.finish(legend=[(handles[name], label(name)) for name in chart.data["series"].unique()])
    else:
        figure = diagram_figure(table_diagram(chart.data))
    if caption and not look.axes and not look.width:
        _add_caption(figure, chart)
    return figure


@paper_style()
def _add_caption(figure: Figure, chart: Chart) -> None:
    """Lengthen a finished figure. Laying it out is most of the cost of drawing, so that is not done again."""
    fix_layout(figure)
    columns = int(CAPTION_COLUMNS * figure.get_figwidth() / WIDTH)
    lines = textwrap.wrap(f"Figure {chart.number}. {chart.caption}", columns)
    room = CAPTION_LINE_INCHES * (len(lines) + 1)
    figure.set_figheight(figure.get_figheight() + room)
    share = room / figure.get_figheight()
    for axes in figure.axes:
        left, bottom, width, height = axes.get_position(original=True).bounds
        axes.set_position((left, share + bottom * (1 - share), width, height * (1 - share)))
    figure.text(
        0.015, 0.05 / figure.get_figheight(), literal("\n".join(lines)), size=CAPTION_POINTS, va="bottom"
    )


def chart_files(chart: Chart) -> dict[str, bytes]:
    """An SVG for a page, and a PDF and a PNG that carry the caption themselves."""
    figure = draw(chart, caption=False)
    files = figure_files(figure, ["svg"])
    _add_caption(figure, chart)
    return files | figure_files(figure, ["pdf", "png"])
