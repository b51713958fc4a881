"""A sweep in words and a table."""

from itertools import starmap
from typing import Any

import numpy as np

from underlearn.base.numbers import UNDEFINED, counted, listed, number, percent, with_error
from underlearn.market.measures import RISKS, TITLES, columns
from underlearn.report.frames import check_table
from underlearn.report.market.journal import chosen_columns, column_header, headed_table, measure_cells
from underlearn.report.market.terms import (
    NOTABLE,
    OWN_ORACLES,
    Names,
    chosen_names,
    key_title,
    market_outline,
)
from underlearn.report.terminal import TextTable
from underlearn.studies.sweep.grid import point_text, value_text
from underlearn.studies.sweep.numbers import MEAN, SE
from underlearn.studies.sweep.surface import Sweep

MAX_ROWS = 1500
_MECHANISMS_TOLD = 6


def sweep_blocks(sweep: Sweep) -> list[str | TextTable]:
    """What the terminal shows."""
    return [f"{sweep_outline(sweep)}.", points_table(sweep), *sweep_findings(sweep)]


def sweep_outline(sweep: Sweep) -> str:
    fewest, most = int(sweep.runs.min()), int(sweep.runs.max())
    runs = counted(most, "run") if fewest == most else f"{fewest:,} to {most:,} runs"
    seed = "" if "seed" in sweep.grid.vary else f"; seed {sweep.scenario.seed}"
    market = market_outline(sweep.scenario, sweep.grid.vary)
    return f"{counted(len(sweep.grid), 'point')} of {runs}; {market}{seed}"


def responds(sweep: Sweep) -> bool:
    """Whether some group may respond at some point, so that regrets cannot be compared."""
    return sweep.scenario.responds or any(key.split(".")[2:3] == ["response"] for key in sweep.grid.vary)


def means_shown(sweep: Sweep) -> list[str]:
    """Output if any point may have cohorts or a group that responds, regret, and the bill if there is one."""
    cohorts = sweep.scenario.in_cohorts or any(
        f"market.{key}" in sweep.grid.vary for key in ("openings", "cutoff")
    )
    return [*["output"] * (cohorts or responds(sweep)), "regret", *filter(None, [bill_shown(sweep)])]


def risks_shown(sweep: Sweep) -> list[str]:
    """None with one group, and `dropped` only where it says more than `never_hired`."""
    scenario = sweep.scenario
    later = any(
        (sweep.array(name, "dropped", group) - sweep.array(name, "never_hired", group) >= NOTABLE).any()
        for name in scenario.mechanisms
        for group in scenario.groups
    )
    return ["under_hired", "never_hired", *["dropped"] * later] if len(scenario.groups) > 1 else []


def bill_shown(sweep: Sweep) -> str | None:
    """The cost-saving subsidy if it is defined everywhere, else the index subsidy; None if nobody pays."""
    means = {
        bill: np.array([sweep.array(name, bill) for name in sweep.scenario.mechanisms])
        for bill in ("cost_saving_subsidy", "index_subsidy")
    }
    return next((bill for bill, paid in means.items() if not np.isnan(paid).any() and paid.any()), None)


def most_affected(sweep: Sweep, measure: str = "under_hired") -> str:
    """The group whose risk is highest over the whole sweep. Ties go to the smallest group."""
    scenario, risk = sweep.scenario, measure if measure in RISKS else "under_hired"

    def exposure(group: str) -> tuple[float, float]:
        total = sum(np.nansum(sweep.array(name, risk, group)) for name in scenario.mechanisms)
        return float(total), -scenario.groups[group].candidates

    return max(scenario.groups, key=exposure)


def _extremes(sweep: Sweep, name: str, groups: list[str]) -> str:
    """Where a mechanism's loss and under-hiring are worst, by the keys that make a difference to it."""
    measure, extreme = ("output", "lowest") if responds(sweep) else ("regret", "highest")
    means = sweep.array(name, measure)
    worst = means.argmin() if extreme == "lowest" else means.argmax()
    keys = [key for axis, key in enumerate(sweep.grid.vary) if np.ptp(means, axis=axis).any()]

    def place(point: Any) -> str:
        values = sweep.grid.values(int(point))
        return f"at {point_text({key: values[key] for key in keys})}" if keys else "at every point"

    span = f"runs from {number(means.min())} to {number(means.max())}, and is {extreme}"
    text = f"Under {name}, {measure} {span if keys else f'is {number(means.max())}'} {place(worst)}."
    risks, lows = (
        np.array([sweep.array(name, "under_hired", group, part).ravel() for group in groups])
        for part in ("mean", "low")
    )
    if not (risks > 0).any():
        return text
    # By the lower limit, so that a point where few runs can be assessed does not win by chance.
    group, point = np.unravel_index(np.nanargmax(lows), risks.shape)
    where = "there too" if point == worst else place(point)
    opening = f"Under-hiring peaks {where}:" if keys else "Under-hiring occurs in"
    return f"{text} {opening} {percent(risks[group, point])} of runs for {groups[group]}."


def sweep_findings(sweep: Sweep) -> list[str]:
    """A paragraph for each mechanism, and then what the sweep could not settle."""
    scenario = sweep.scenario
    groups = list(scenario.groups) if len(scenario.groups) > 1 else []
    paragraphs = [_extremes(sweep, name, groups) for name in list(scenario.mechanisms)[:_MECHANISMS_TOLD]]
    paragraphs += [OWN_ORACLES] * responds(sweep)
    first = next(iter(scenario.mechanisms))
    unknown = {group: int(np.isnan(sweep.array(first, "under_hired", group)).sum()) for group in groups}
    if rare := [f"{group} at {counted(points, 'point')}" for group, points in unknown.items() if points]:
        paragraphs.append(f"Too rare to assess: {listed(rare)}. That does not mean that there is no risk.")
    if short := sweep.short_of_precision:
        paragraphs.append(
            f"{counted(len(short), 'point')} stopped at the limit on runs, short of the stated precision. "
            "Raise --max-runs to reach it."
        )
    return paragraphs


def points_table(sweep: Sweep) -> TextTable:
    """The main measures at each point, or at points spread evenly over a very large grid."""
    scenario, grid = sweep.scenario, sweep.grid
    row_of = {column: at for at, column in enumerate(columns(scenario))}
    means = [(measure, None) for measure in means_shown(sweep)]
    group = most_affected(sweep)
    risks = [(risk, group) for risk in risks_shown(sweep)]
    count = min(len(grid), max(1, MAX_ROWS // len(scenario.mechanisms)))
    rows, runs = [], sweep.runs
    for point in np.linspace(0, len(grid) - 1, count).round().astype(int):
        keys = [*map(value_text, grid.values(point).values())]
        for at, (name, numbers) in enumerate(zip(scenario.mechanisms, sweep.numbers[point], strict=True)):
            cells = [with_error(*numbers[row_of[column], [MEAN, SE]]) for column in means]
            cells += [
                percent(numbers[row_of[column], MEAN]).replace(UNDEFINED, "too rare") for column in risks
            ]
            cells += [f"{runs[point]:,}"] if sweep.precision else []
            rows.append([*([""] * len(keys) if at else keys), name, *cells])
    # A space after each dot lets a long key wrap.
    headers = [*(key.replace(".", ". ") for key in grid.vary), "Mechanism"]
    headers += [TITLES[measure] for measure, _ in (*means, *risks)] + ["Runs"] * bool(sweep.precision)
    note = "Means at the last round, ± one standard error."
    note += f" Risks are shares of runs for {group}, the group most affected." if risks else ""
    note += f" These are {count:,} of the {len(grid):,} points." if count < len(grid) else ""
    return TextTable(
        "", headers, rows, f"{note} The JSON and a result folder hold every measure.", len(grid.vary) + 1
    )


def journal_table(
    sweep: Sweep,
    *,
    measures: Names = None,
    mechanisms: Names = None,
    groups: Names = None,
    digits: int | None = None,
) -> TextTable:
    """A row per point and mechanism, and a column per measure, as a journal prints it."""
    scenario, grid = sweep.scenario, sweep.grid
    names = chosen_names(mechanisms, scenario.mechanisms, "mechanism") or list(scenario.mechanisms)
    check_table(len(grid) * len(names), digits)
    shown = chosen_columns(scenario, means_shown(sweep), most_affected(sweep), measures, groups)

    def cells(measure: str, group: str) -> list[str]:
        means, errors = (
            np.stack([sweep.array(name, measure, group, part) for name in names], -1)
            for part in ("mean", "se")
        )
        return measure_cells(measure, means, errors, digits)

    starts = [
        [*(value_text(value) if at == 0 else "" for value in grid.values(point).values()), name]
        for point in range(len(grid))
        for at, name in enumerate(names)
    ]
    rows = [[*start, *numbers] for start, *numbers in zip(starts, *starmap(cells, shown), strict=True)]
    titles = {key: key_title(key) for key in grid.vary}
    parts = [[(key, f"{title} ({owner})" if owner else title)] for key, (title, owner) in titles.items()]
    parts += [[("mechanism", "Mechanism")], *map(column_header, shown)]
    return headed_table(parts, rows, "Means at the last round, ± one standard error.", len(grid.vary) + 1)
