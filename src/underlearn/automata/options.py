"""The settings of a search, checked once."""

from typing import Annotated

from pydantic import Field

from underlearn.base.models import Model, Number, Whole

MAX_SEARCH_STATES = 64

States = Annotated[Whole, Field(ge=1, le=MAX_SEARCH_STATES)]
NotNegative = Annotated[Number, Field(ge=0, le=1e100)]


class Options(Model):
    """The arguments of `solve` and `frontier`, which document them."""

    states: States = 1
    max_states: States = 1
    deterministic: bool = False
    certify: NotNegative = 0.0
    tolerance: Annotated[Number, Field(gt=0)] | None = None
    epsilon: NotNegative | None = None
    state_cost: NotNegative | None = None
    effort: Annotated[Number, Field(ge=0.01, le=1000)] = 1.0
    seed: Annotated[Whole, Field(ge=0)] = 0
