"""What the user says about the process to replay."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from underlearn.auditing.question import MAX_HORIZON, Column, TableQuestion
from underlearn.base.errors import InputError
from underlearn.base.models import Number, Whole
from underlearn.market.spec.limits import MAX_CANDIDATES, MAX_RUNS

Count = Annotated[Whole, Field(ge=0, le=MAX_HORIZON)]


class BacktestQuestion(TableQuestion):
    """The settings of `backtest`, whose docstring explains them."""

    selected: Column | None = None
    pool_size: Annotated[Whole, Field(ge=2, le=MAX_CANDIDATES)] = 100
    openings: Whole | None = None
    cutoff: Number | None = None
    rounds: Annotated[Count, Field(ge=1)] = 30
    runs: Annotated[Whole, Field(ge=2, le=MAX_RUNS)] = 500
    history: Count = 50
    delay: Count = 0
    model: Literal["blind", "pooled", "separate"] = "blind"

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.openings is not None and not 1 <= self.openings <= self.pool_size:
            cause = f"a round cannot select {self.openings:,} of {self.pool_size:,} applicants"
            raise InputError(cause, f"Give 1 to {self.pool_size:,}, or change --pool-size.", "openings")
        for key in ("model", "shares") if self.group is None else ():
            if getattr(self, key) not in ("blind", {}):
                raise InputError("it is about groups, and there are none", "Name a column in --group.", key)
        return self
