"""What the user says about the table and about the process that it records."""

from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from underlearn.base.errors import InputError, suggest
from underlearn.base.models import Model, Number, Whole
from underlearn.tables.grids import column_key

MAX_HORIZON = 100_000
MAX_POOL_SIZE = 1_000

Column = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, int) else name)]
Columns = Annotated[
    tuple[Column, ...], BeforeValidator(lambda names: names.split(",") if isinstance(names, str) else names)
]


class TableQuestion(Model):
    """The settings of every job that reads a user's table."""

    group: Column | None = None
    outcome: Column
    features: Annotated[Columns, Field(min_length=1)]
    categories: Columns = ()
    """Features whose numbers are codes, not amounts."""
    as_is: Columns = ()
    """Columns that are right as they stand, however odd a cell may look."""
    lower_is_better: bool = False
    good: (
        Annotated[str, BeforeValidator(lambda value: str(value) if np.isscalar(value) else value)] | None
    ) = None
    """Which of two outcomes is wanted."""
    encoding: str | None = None
    shares: dict[Column, Annotated[Number, Field(gt=0, le=1)]] = Field(default_factory=dict)
    """Some groups' shares of the applicants. The other groups divide the rest."""
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 1

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        features = {column_key(name) for name in self.features}
        if "" in map(column_key, self.columns):
            raise InputError("a column's name is empty", "Name the columns as the table's header does.")
        if self.group is not None and column_key(self.group) == column_key(self.outcome):
            raise InputError(f"'{self.group}' is both the group and the outcome", "Name two columns.")
        for role, name in (("group", self.group), ("outcome", self.outcome)):
            if name is not None and column_key(name) in features:
                raise InputError(f"'{name}' is the {role}", "Leave it out of the features.", "features")
        for name in self.categories:
            if column_key(name) not in features:
                raise InputError(f"'{name}' is not a feature", suggest(name, self.features), "categories")
        for name in self.as_is:
            if column_key(name) not in map(column_key, self.columns):
                raise InputError(
                    f"'{name}' is not among the columns used", suggest(name, self.columns), "as_is"
                )
        if self.good is not None and self.lower_is_better:
            raise InputError(
                "it already says which outcome is better", "Leave out --lower-is-better.", "good"
            )
        if sum(self.shares.values()) > 1 + 1e-9:
            raise InputError("they add up to more than 1", "Write 20% as 0.2.", "shares")
        return self

    @property
    def columns(self) -> list[str]:
        return [*([] if self.group is None else [self.group]), self.outcome, *self.features]

    def doubts(self, column: str) -> bool:
        """Whether to look for bad cells in a column."""
        return column_key(column) not in map(column_key, self.as_is)

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """From a function's arguments, in which None stands for the default."""
        if isinstance(shares := settings.get("shares"), pd.Series):
            settings["shares"] = shares.to_dict()
        return cls(**{key: value for key, value in settings.items() if value is not None})


class Question(TableQuestion):
    """The settings that `audit` and `advise` share."""

    group: Column
    rounds: Annotated[Whole, Field(ge=1, le=MAX_HORIZON)] = 1000
    """The selections still to come."""
    pool_size: Annotated[Number, Field(ge=2, le=MAX_POOL_SIZE)] = 10
    """The mean number of applicants for one selection."""
