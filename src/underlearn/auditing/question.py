"""What the user says about the table and about the process that it records."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from underlearn.base.errors import InputError, suggest
from underlearn.base.models import Model, Number, Whole
from underlearn.tables.grids import column_key

MAX_HORIZON = 100_000
MAX_POOL_SIZE = 10_000_000
OWN_MODEL = "(your model)"
"""The column that a fitted object's predictions are given."""

Column = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, int) else name)]
Columns = Annotated[
    tuple[Column, ...], BeforeValidator(lambda names: names.split(",") if isinstance(names, str) else names)
]
Count = Annotated[Whole, Field(ge=0, le=MAX_HORIZON)]
Learner = Literal["blind", "pooled", "separate"]


def _one_or_several(names: Any) -> Any:
    if isinstance(names, list | tuple) and len(names) < 2:
        return str(names[0]) if names else None
    return names


class TableQuestion(Model):
    """The settings of every job that reads a user's table. `audit` explains each."""

    group: Annotated[Column | tuple[Column, ...] | None, BeforeValidator(_one_or_several)] = None
    outcome: Column
    features: Columns = ()
    selected: Column | None = None
    period: Column | None = None
    weights: Column | None = None
    probability: Column | None = None
    score: Column | None = None
    categories: Columns = ()
    as_is: Columns = ()
    lower_is_better: bool = False
    good: (
        Annotated[str, BeforeValidator(lambda value: str(value) if np.isscalar(value) else value)] | None
    ) = None
    encoding: str | None = None
    shares: dict[Column, Annotated[Number, Field(gt=0, le=1)]] = Field(default_factory=dict)
    model: Learner | None = None
    openings: Whole | None = None
    cutoff: Number | None = None
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 1

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        if not self.predictors:
            raise InputError("none are named", "Name the columns that were known beforehand.", "features")
        if "" in map(column_key, self.columns):
            raise InputError("a column's name is empty", "Name the columns as the table's header does.")
        roles: dict[str, str] = {}
        for role, name in self._roles():
            if (other := roles.setdefault(column_key(name), role)) != role:
                raise InputError(f"'{name}' is both the {other} and the {role}", "Name two columns.")
            if role != "score" and column_key(name) in map(column_key, self.features):
                raise InputError(f"'{name}' is the {role}", "Leave it out of the features.", "features")
        for name in self.categories:
            if column_key(name) not in map(column_key, self.features):
                raise InputError(f"'{name}' is not a feature", suggest(name, self.features), "categories")
        for name in self.as_is:
            if column_key(name) not in map(column_key, self.columns):
                raise InputError(
                    f"'{name}' is not among the columns used", suggest(name, self.columns), "as_is"
                )
        return self

    @model_validator(mode="after")
    def _each_takes_effect(self) -> Self:
        if self.good is not None and self.lower_is_better:
            raise InputError(
                "it already says which outcome is better", "Leave out --lower-is-better.", "good"
            )
        if sum(self.shares.values()) > 1 + 1e-9:
            raise InputError("they add up to more than 1", "Write 20% as 0.2.", "shares")
        for key in ("model", "shares") if self.group is None else ():
            if getattr(self, key) not in (None, "blind", {}):
                raise InputError("it is about groups, and there are none", "Name a column in --group.", key)
        if self.score is not None and self.model is not None:
            raise InputError("your own score is the model", "Leave out --model or --score.", "model")
        if self.openings is not None and not 1 <= self.openings <= MAX_POOL_SIZE:
            cause = f"a round cannot select {self.openings:,} applicants"
            raise InputError(cause, f"Give 1 to {MAX_POOL_SIZE:,}.", "openings")
        return self

    def _roles(self) -> list[tuple[str, str]]:
        single = {
            "outcome": self.outcome,
            "mark of selection": self.selected,
            "period": self.period,
            "weight": self.weights,
            "probability": self.probability,
            "score": self.score,
        }
        named = [(role, name) for role, name in single.items() if name is not None]
        return [*(("group", name) for name in self.group_columns), *named]

    @property
    def group_columns(self) -> list[str]:
        names = [self.group] if isinstance(self.group, str) else self.group or ()
        return list({column_key(name): name for name in names}.values())

    @property
    def predictors(self) -> list[str]:
        """The features, and the user's own score."""
        return [*self.features, *([] if self.score is None else [self.score])]

    @property
    def columns(self) -> list[str]:
        return [*(name for _, name in self._roles()), *self.features]

    def doubts(self, column: str) -> bool:
        """Whether to look for bad cells in a column."""
        return column != OWN_MODEL and column_key(column) not in map(column_key, self.as_is)

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> Self:
        """From those of a function's arguments that are settings. None stands for the default."""
        settings = {key: arguments[key] for key in cls.model_fields if arguments.get(key) is not None}
        if isinstance(shares := settings.get("shares"), pd.Series):
            settings["shares"] = shares.to_dict()
        if not isinstance(settings.get("score", ""), str | int):
            settings["score"] = OWN_MODEL
        return cls(**settings)


class Question(TableQuestion):
    """The settings that `audit` and `advise` share. None leaves one to the table."""

    rounds: Annotated[Count, Field(ge=1)] | None = None
    pool_size: Annotated[Number, Field(ge=2, le=MAX_POOL_SIZE)] | None = None
    delay: Count | None = None

    @model_validator(mode="after")
    def _enough_applicants(self) -> Self:
        check_openings(self.openings, self.pool_size)
        return self


def check_openings(openings: int | None, pool_size: float | None) -> None:
    if openings is not None and pool_size is not None and openings > pool_size:
        cause = f"a round cannot select {openings:,} of {pool_size:,.10g} applicants"
        raise InputError(cause, f"Give 1 to {int(pool_size):,}, or change --pool-size.", "openings")
