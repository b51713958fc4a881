"""What the user says about the process to replay."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from underlearn.auditing.question import Count, Learner, TableQuestion, check_openings
from underlearn.base.models import Whole
from underlearn.market.spec.limits import MAX_CANDIDATES, MAX_RUNS


class BacktestQuestion(TableQuestion):
    """The settings of `backtest`, whose docstring explains them."""

    pool_size: Annotated[Whole, Field(ge=2, le=MAX_CANDIDATES)] = 100
    rounds: Annotated[Count, Field(ge=1)] = 30
    runs: Annotated[Whole, Field(ge=2, le=MAX_RUNS)] = 500
    history: Count = 50
    delay: Count = 0
    model: Learner = "blind"

    @model_validator(mode="after")
    def _enough_applicants(self) -> Self:
        check_openings(self.openings, self.pool_size)
        return self
