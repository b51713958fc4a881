"""The figures of a sweep: lines along one key, or heat maps over two."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator, StrMethodFormatter
from numpy.typing import NDArray

from underlearn.market.measures import GROUP_MEASURES, RISKS, TITLES, check_name, measures_of
from underlearn.report.figures import Sheet, letters_in
from underlearn.report.market.panels import Selection
from underlearn.report.market.tables import TOO_RARE
from underlearn.report.market.terms import Names, key_title
from underlearn.report.studies.section import MAX_TICKS, Section, name_places
from underlearn.report.studies.sweep_text import most_affected, responds
from underlearn.report.style import GREY, LIGHT_GREY, as_percent, current_look, grid, label, paper_style
from underlearn.studies.sweep.grid import value_text
from underlearn.studies.sweep.surface import Sweep

MAX_LINE_PANELS = 3
"""A second key with more values than this makes a heat map."""
MAX_MARKED = 25


def is_heat_map(section: Section) -> bool:
    return section.y is not None and len(section.grid.vary[section.y]) > MAX_LINE_PANELS


@paper_style()
def plot_sweep(
    sweep: Sweep,
    measure: str | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, Any] | None = None,
    mechanisms: Names = None,
    groups: Names = None,
) -> Figure:
    """A measure over the keys `x` and `y`, with any others held `at` a value."""
    if measure is None:
        measure = "output" if responds(sweep) else "regret"
    check_name(measure, measures_of(sweep.scenario), "measure")
    section = Section(sweep.grid, x, y, at, sweep.scenario)
    if groups is None and section.y:
        groups = most_affected(sweep, measure)
    shown = Selection(sweep.scenario, mechanisms, groups)
    whose: list[str | None] = [*shown.groups] if measure in GROUP_MEASURES else [None]
    sheet, upright = (_heat_maps if is_heat_map(section) else _lines)(sweep, section, measure, shown, whose)
    held = [_setting(key, value) for key, value in section.fixed.items()]
    return sheet.finish("\n".join([_key_label(section.x, letters_in(sheet.width - 0.5)), *held]), upright)


def _key_label(key: str, width: int = 40) -> str:
    """The user's label for the key, or else our words with their label for its group or mechanism."""
    if key in current_look().labels:
        return label(key)
    title, owner = key_title(key)
    if not owner:
        return label(title, width)
    gap = " " if len(title) + len(owner) + 3 <= width else "\n"
    return f"{label(title, width)}{gap}({label(owner, width)})"


def _setting(key: str, value: Any, width: int = 40) -> str:
    return f"{_key_label(key, width)} = {label(value_text(value))}"


def _title(measure: str, whose: list[str | None], width: int) -> str:
    if measure in current_look().labels:
        return label(measure)
    title = TITLES[measure] + (", share of runs" if measure in RISKS else "")
    owner = whose[0] if len(whose) == 1 else None
    gap = " " if len(f"{title} ({owner})") <= width else "\n"
    return label(title, width) + (f"{gap}({label(owner)})" if owner else "")


def _lines(
    sweep: Sweep, section: Section, measure: str, shown: Selection, whose: list[str | None]
) -> tuple[Sheet, str]:
    rows = [_setting(section.y, value, 24) for value in section.values(section.y)] if section.y else [""]
    cells = list(product(whose, range(len(rows))))
    sheet = Sheet(
        ["\n".join(filter(None, (label(group) if whose[1:] else "", rows[row]))) for group, row in cells]
    )
    axes = sheet.axes
    for panel, (group, row) in zip(axes, cells, strict=True):
        places = _horizontal(panel, section)
        for name in shown.mechanisms:
            mean, low, high = (
                section.plane(sweep.array(name, measure, group, part))[row]
                for part in ("mean", "low", "high")
            )
            style = shown.style(name)
            if len(places) <= MAX_MARKED:
                style["markevery"] = None
            if np.isnan(mean).all():
                continue
            if section.grid.is_numeric(section.x) and len(places) > 1:
                panel.plot(places, mean, **style)
                panel.fill_between(places, low, high, color=style["color"], alpha=0.12, linewidth=0)
            else:
                apart = places + 0.08 * (shown.mechanisms.index(name) - (len(shown.mechanisms) - 1) / 2)
                style.update(linestyle="none", markevery=None)
                panel.plot(apart, mean, **style)
                panel.vlines(apart, low, high, color=style["color"], linewidth=1)
        if not panel.lines:
            _say_undefined(panel, measure)
        if panel is not axes[0] and len(panel.get_shared_y_axes().get_siblings(panel)) == 1:
            panel.sharey(axes[0])
        if measure in RISKS:
            panel.yaxis.set_major_formatter(as_percent)
        grid(panel, "y")
    axes[0].autoscale(axis="y")
    return sheet, _title(measure, whose, letters_in(sheet.height))


def _horizontal(panel: Axes, section: Section) -> NDArray[Any]:
    """Where the values go. Values such as 2, 10, 30, 100 get a log scale."""
    values = section.values(section.x)
    if len(values) == 1 or not section.grid.is_numeric(section.x):
        name_places(panel.xaxis, values)
        panel.set_xlim(-0.5, len(values) - 0.5)
        return np.arange(len(values))
    places = np.array(values, np.float64)
    if places[0] > 0 and places[-1] >= 10 * places[0] and np.median(places) < 0.3 * places[-1]:
        panel.set_xscale("log")
        panel.xaxis.set_minor_locator(NullLocator())
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        if len(places) <= MAX_TICKS:
            panel.set_xticks(places)
    return places


def _say_undefined(panel: Axes, measure: str) -> None:
    text = TOO_RARE if measure == "under_hired" else "not defined"
    panel.text(0.5, 0.5, label(text), ha="center", color=GREY, transform=panel.transAxes)


def _heat_maps(
    sweep: Sweep, section: Section, measure: str, shown: Selection, whose: list[str | None]
) -> tuple[Sheet, str]:
    assert section.y is not None
    cells = list(product(whose, shown.mechanisms))
    titles = [
        f"{label(name, 18)}, {label(group, 18)}" if whose[1:] else label(name, 18) for group, name in cells
    ]
    sheet = Sheet(titles, 2.6)
    axes, colours = sheet.axes, colormaps["Greys" if current_look().greyscale else "YlOrBr"]
    planes = [section.plane(sweep.array(name, measure, group)) for group, name in cells]
    known = np.concatenate([plane[~np.isnan(plane)] for plane in planes])
    # Output is far from 0 beside its differences. For other measures, the lightest colour is none at all.
    ends = known if measure == "output" and len(known) else np.append(known, 0)
    scale = Normalize(ends.min(), ends.max() if np.ptp(ends) else ends.max() + 1)
    # Lighter is less, so the map reads in black and white too. Hatching shows through undefined cells.
    for panel, plane in zip(axes, planes, strict=True):
        if np.isnan(plane).any():
            panel.patch.set(hatch="////", edgecolor=LIGHT_GREY)
        image = panel.imshow(plane, colours, scale, aspect="auto", interpolation="nearest", origin="lower")
        name_places(panel.xaxis, section.values(section.x), 4 if sheet.panel_width < 3 else MAX_TICKS)
        name_places(panel.yaxis, section.values(section.y), 8)
        if np.isnan(plane).all():
            _say_undefined(panel, measure)
        panel.grid(False)
        if not sheet.starts_row(panel):
            panel.tick_params(labelleft=False)
    if current_look().legend:
        shares = FuncFormatter(as_percent) if measure in RISKS else None
        title = _title(measure, whose, letters_in(sheet.width - 0.5))
        sheet.figure.colorbar(
            image, ax=axes, location="top", format=shares, label=title, aspect=7 * sheet.width
        )
    return sheet, _key_label(section.y, letters_in(sheet.height))
