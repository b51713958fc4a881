"""A table of given rounds, as arrays."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.base.errors import InputError, suggest
from underlearn.base.frozen import FrozenArrays
from underlearn.base.text import name_key
from underlearn.market.scenario import Scenario
from underlearn.market.spec.data import check_binary
from underlearn.market.spec.limits import MAX_MAGNITUDE
from underlearn.tables.reading import TableSource, read_table
from underlearn.tables.table import Table

REQUIRED = ("round", "group", "skill")
_CODE_OUTCOMES = "The scenario has 0/1 outcomes, so code them as 0 and 1."
OPTIONAL = ("interview", "forced")
ROW_NAMES = ("(column 1)", "Unnamed: 0")
"""The nameless first column that pandas and R save by default, as we read it and as pandas does."""


@dataclass(frozen=True, eq=False)
class Rounds(FrozenArrays):
    """One entry per candidate. Within a round, candidates keep the order in which they are listed."""

    round: NDArray[np.int64]
    """From 0, with no gaps."""
    group: NDArray[np.int64]
    """The group's place in the scenario."""
    features: NDArray[np.float64]
    skill: NDArray[np.float64]
    interview: NDArray[np.float64]
    forced: NDArray[np.bool_]
    """At most one in a round."""

    def __post_init__(self) -> None:
        for name, kind in _KINDS.items():
            vars(self)[name] = array = _array(getattr(self, name), kind, name)
            if len(array) != len(self.round):
                cause = f"its length is {len(array)}, but that of round is {len(self.round)}"
                raise InputError(cause, "Give one entry per candidate.", f"rounds.{name}")
        if self.round.max() >= len(self.round) or not np.bincount(self.round).all():
            raise InputError("a round has no candidates", "Number them from 0, with no gaps.", "rounds.round")
        if np.bincount(self.round, self.forced).max() > 1:
            raise InputError("a round has several forced hires", "Mark one at most.", "rounds.forced")
        super().__post_init__()

    def check_fits(self, scenario: Scenario) -> None:
        """Raise `InputError` unless the groups, features, outcomes and round sizes suit the scenario."""
        if self.group.max() >= len(scenario.groups):
            remedy = f"Give each group's place in the scenario, from 0 to {len(scenario.groups) - 1}."
            raise InputError(f"the scenario has no group {self.group.max()}", remedy, "rounds.group")
        if (columns := self.features.shape[1]) != scenario.feature_count:
            cause = f"the scenario's number of features is {scenario.feature_count}, but this has {columns}"
            raise InputError(cause, "Give a column for each feature.", "rounds.features")
        if _needs_zero_or_one(scenario):
            check_binary(self.skill, _CODE_OUTCOMES, "rounds.skill")
            if self.interview.any():
                cause = "0/1 outcomes have no part that interviews reveal"
                raise InputError(cause, "Remove the column.", "column 'interview'")
        if (most := np.bincount(self.round).max()) < (scenario.market.openings or 1):
            cause = f"{scenario.market.openings} openings are more than the {most} candidates of any round"
            raise InputError(cause, "Lower it.", "market.openings", scenario.file)


def _needs_zero_or_one(scenario: Scenario) -> bool:
    learners = (scenario.learning_of(mechanism).model for mechanism in scenario.mechanisms.values())
    return scenario.market.outcome == "binary" or "logistic" in learners


_KINDS = {"round": int, "group": int, "features": float, "skill": float, "interview": float, "forced": bool}


def _array(values: Any, kind: type, name: str) -> NDArray[Any]:
    """One field of `Rounds`. Kernels read it without checks of their own."""
    axes, shape = (2, "a matrix") if name == "features" else (1, "a list")
    wanted = {int: "whole numbers from 0", float: f"numbers up to {MAX_MAGNITUDE:g}", bool: "True or False"}
    with suppress(TypeError, ValueError):
        given = np.asarray(values)
        sound = given.dtype.kind in "biuf" and given.ndim == axes and not np.ma.is_masked(values)
        if sound and len(given) and (np.abs(given := given.astype(float)) <= MAX_MAGNITUDE).all():
            array: NDArray[Any] = given.astype(kind)
            if kind is float or ((array == given) & (given >= 0)).all():
                return array
    remedy = "Give one entry per candidate, with none missing."
    raise InputError(f"it is not {shape} of {wanted[kind]}", remedy, f"rounds.{name}")


def _refuse_first(table: Table, bad: NDArray[Any], column: str, cause: str, remedy: str) -> None:
    if bad.any():
        raise InputError(cause, remedy, table.place(int(bad.argmax()), column), table.file)


def _numbers(table: Table, column: str) -> NDArray[np.float64]:
    values = table.numbers(column)
    _refuse_first(table, np.isnan(values), column, "the value is missing", "Give every candidate a number.")
    too_large = f"the value is larger than the limit of {MAX_MAGNITUDE:g}"
    _refuse_first(table, np.abs(values) > MAX_MAGNITUDE, column, too_large, "Use larger units.")
    return values


def _groups(table: Table, scenario: Scenario) -> NDArray[np.int64]:
    labels, names = table.labels("group"), list(scenario.groups)
    _refuse_first(table, labels.codes < 0, "group", "the group is missing", "Give every candidate a group.")
    places = {name_key(name): place for place, name in enumerate(names)}
    if len(places) < len(names):
        remedy = "Give them names that differ in more than that."
        raise InputError(
            "a table cannot tell apart groups that differ only in case", remedy, "groups", scenario.file
        )
    for code, label in enumerate(labels.categories):
        if name_key(label) not in places:
            cause = f"the scenario has no group '{label}'"
            _refuse_first(table, labels.codes == code, "group", cause, suggest(label, names))
    return np.array([places[name_key(label)] for label in labels.categories], np.int64).take(labels.codes)


def _forced(table: Table, rounds: NDArray[np.int64]) -> NDArray[np.bool_]:
    if table.find("forced") is None:
        return np.zeros(len(table), bool)
    marks = np.nan_to_num(table.numbers("forced"))
    _refuse_first(
        table, (marks != 0) & (marks != 1), "forced", "it is neither 0 nor 1", "Mark the hire with 1."
    )
    forced: NDArray[np.bool_] = marks == 1
    repeated = forced & (np.bincount(rounds, marks)[rounds] > 1)
    _refuse_first(table, repeated, "forced", "its round has several forced hires", "Mark one at most.")
    return forced


def read_rounds(source: TableSource, scenario: Scenario, encoding: str | None = None) -> Rounds:
    """Read one row per candidate. Rounds are played in the order of their numbers."""
    table = read_table(source, REQUIRED, encoding=encoding)
    named = {table.find(column) for column in REQUIRED + OPTIONAL}
    features = [column for column in table.columns if column not in named]
    if len(features) > scenario.feature_count and features[0] in ROW_NAMES:
        del features[0]
    misspelt = [(column, suggest(column, OPTIONAL)) for column in features]
    if len(features) != scenario.feature_count:
        hints = (f"For '{column}': {hint}" for column, hint in misspelt if hint.startswith("Did"))
        cause = (
            f"the scenario's number of features is {scenario.feature_count}, but the table's is "
            f"{len(features)} ({', '.join(features[:12]) or 'no other column'})"
        )
        remedy = f"Every column but {', '.join(REQUIRED + OPTIONAL)} is a feature."
        raise InputError(cause, next(hints, remedy), file=table.file)
    rounds = np.unique(_numbers(table, "round"), return_inverse=True)[1]
    skill = _numbers(table, "skill")
    if _needs_zero_or_one(scenario):
        _refuse_first(table, (skill != 0) & (skill != 1), "skill", "it is neither 0 nor 1", _CODE_OUTCOMES)
    return Rounds(
        round=rounds,
        group=_groups(table, scenario),
        features=np.column_stack([_numbers(table, column) for column in features]),
        skill=skill,
        interview=_numbers(table, "interview") if table.find("interview") else np.zeros(len(table)),
        forced=_forced(table, rounds),
    )
