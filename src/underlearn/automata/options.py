"""The settings of a search, checked once."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from underlearn.automata.machine import Kind
from underlearn.base.errors import InputError
from underlearn.base.models import Model, Number, Whole

MAX_SEARCH_STATES = 64

States = Annotated[Whole, Field(ge=1, le=MAX_SEARCH_STATES)]
NotNegative = Annotated[Number, Field(ge=0, le=1e100)]


class Options(Model):
    """The arguments of `solve` and `frontier`, which document them."""

    states: States = 1
    max_states: States = 1
    deterministic: bool = False
    random_arms: bool = False
    certify: NotNegative = 0.0
    tolerance: Annotated[Number, Field(gt=0)] | None = None
    epsilon: NotNegative | None = None
    state_cost: NotNegative | None = None
    arrow_cost: NotNegative | None = None
    effort: Annotated[Number, Field(ge=0.01, le=1000)] = 1.0
    seed: Annotated[Whole, Field(ge=0)] = 0

    @property
    def largest(self) -> int:
        """The most states to search."""
        return max(self.states, self.max_states)

    @property
    def kind(self) -> Kind:
        """The class of automata to search."""
        if self.random_arms:
            return Kind.RANDOM_ARMS
        return Kind.DETERMINISTIC if self.deterministic else Kind.FIXED_ARMS

    @model_validator(mode="after")
    def _one_class(self) -> Self:
        if self.deterministic and self.random_arms:
            cause = "a deterministic automaton cannot pick its arms at random"
            raise InputError(cause, "Ask for one of the two.", "random_arms")
        return self
