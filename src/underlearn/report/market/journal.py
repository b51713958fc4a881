"""The main table of a simulation, as a journal prints it: a row per mechanism and a column per measure."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from underlearn.base.errors import InputError
from underlearn.base.numbers import counted
from underlearn.base.results import EVERYONE
from underlearn.market.measures import GROUP_MEASURES, RISKS, TITLES, check_name, measures_of
from underlearn.market.results import Result
from underlearn.market.scenario import Scenario
from underlearn.report.frames import check_table, estimate_cells
from underlearn.report.market.terms import Names, check_by_group, chosen_names, cost_measures
from underlearn.report.terminal import TextTable, one_of

Column = tuple[str, str]


def chosen_columns(
    scenario: Scenario, usual: Sequence[str], usual_group: str, measures: Names, groups: Names
) -> list[Column]:
    """Each measure and group. By default, the usual measures, and how often the usual group loses out."""
    rivals = len(scenario.groups) > 1
    names = chosen_names(measures, measures_of(scenario), "measure") or [*usual, *["under_hired"] * rivals]
    check_by_group(names, groups)
    whose = chosen_names(groups, scenario.groups, "group") or [usual_group]
    return [(name, group) for name in names for group in (whose if name in GROUP_MEASURES else [EVERYONE])]


def column_header(column: Column) -> list[tuple[str, str]]:
    measure, group = column
    whose = [(group, group)] * (measure in GROUP_MEASURES)
    return [(measure, TITLES[measure]), *whose, *[("%", "(%)")] * (measure in RISKS)]


def measure_cells(measure: str, means: Any, errors: Any, digits: int | None) -> list[str]:
    scale = 100 if measure in RISKS else 1
    return estimate_cells(scale * np.ravel(means), scale * np.ravel(errors), digits)


def headed_table(
    parts: list[list[tuple[str, str]]], rows: list[list[str]], note: str, words: int
) -> TextTable:
    headers = [", ".join(text for _, text in header) for header in parts]
    return TextTable("", headers, rows, note, words, parts)


def journal_table(
    result: Result,
    *,
    measures: Names = None,
    mechanisms: Names = None,
    groups: Names = None,
    baseline: str | None = None,
    digits: int | None = None,
) -> TextTable:
    """Means with their errors, or with a `baseline` the paired differences from it."""
    scenario = result.scenario
    if baseline is not None:
        check_name(baseline, scenario.mechanisms, "mechanism")
    others = [name for name in scenario.mechanisms if name != baseline]
    names = chosen_names(mechanisms, scenario.mechanisms, "mechanism") or others
    check_table(len(names), digits)
    if not names:
        raise InputError("there is no other mechanism to compare", "Leave the baseline out.", "baseline")
    smallest = min(scenario.groups, key=lambda name: scenario.groups[name].candidates)
    columns = chosen_columns(scenario, cost_measures(scenario), smallest, measures, groups)
    if baseline is None:
        found = result.summary()
    else:
        found = pd.concat(result.difference(name, baseline).assign(mechanism=name) for name in names)
    numbers = {(row["mechanism"], row["measure"], row["group"]): row for row in found.to_dict("records")}

    def cells(measure: str, group: str) -> list[str]:
        means, errors = ([numbers[name, measure, group][part] for name in names] for part in ("mean", "se"))
        return measure_cells(measure, means, errors, digits)

    rows = [list(row) for row in zip(names, *starmap(cells, columns), strict=True)]
    what = "Means" if baseline is None else f"Paired differences from {baseline}"
    note = f"{what} over {counted(scenario.runs, 'run')} of {counted(scenario.rounds, 'round')}"
    note += ", ± one standard error." if scenario.runs > 1 else "."
    table = headed_table([[("mechanism", "Mechanism")], *map(column_header, columns)], rows, note, 1)
    return replace(table, names=f"(?<=^Paired differences from ){one_of(scenario.mechanisms)}")
