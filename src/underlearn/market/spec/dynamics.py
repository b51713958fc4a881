"""The two ways in which a group can change during a run."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from underlearn.base.errors import InputError
from underlearn.base.models import Model, Whole
from underlearn.market.spec.limits import MAX_ROUNDS, Real, Share
from underlearn.market.spec.values import Coefficients, one_or_each


class Change(Model):
    """A new truth for a group, of which firms are not told.

    Examples
    --------
    >>> import underlearn as ul
    >>> better = ul.Change(round=200, coefficients=[1.2])
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"groups.minority.change": better})
    """

    round: Annotated[Whole, Field(ge=1, le=MAX_ROUNDS)]
    """The first round in which it holds."""
    coefficients: Coefficients
    """The true effect of each feature on skill from then on."""


class Response(Model):
    """A group that invests less when it is not hired.

    Its hope h starts at 1, and moves towards its share of a round's hires over its share of the candidates.
    Its mean and coefficients are low + min(h, 1)·(normal − low).

    Examples
    --------
    >>> import underlearn as ul
    >>> discouraged = ul.Response(rate=0.02, mean=2.4)
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"groups.minority.response": discouraged})
    """

    rate: Share
    """How far hope moves in one round, as a share of the way."""
    mean: Annotated[float | tuple[float, ...], one_or_each(Real)] | None = None
    """The mean of each feature when there is no hope, or one number for all. None means the normal one."""
    coefficients: Coefficients | None = None
    """The true coefficients when there is no hope. None means the normal ones."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.mean is None and self.coefficients is None:
            raise InputError("nothing would respond", "Give the group's mean or coefficients without hope.")
        return self
