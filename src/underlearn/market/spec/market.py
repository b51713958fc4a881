"""The `[market]` table of a scenario."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from underlearn.base.errors import InputError
from underlearn.base.models import Model, Whole
from underlearn.market.spec.limits import MAX_CANDIDATES, MAX_ROUNDS, NonNegative, Real
from underlearn.market.spec.values import one_or_by_group

Count = Annotated[Whole, Field(ge=0, le=MAX_ROUNDS)]

BINARY_NOISE_SD = 0.5
"""The largest standard deviation that a 0/1 outcome can have."""


class Market(Model):
    """What holds for all groups and mechanisms.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> scenario.with_changes(market=ul.Market(noise_sd=1.0, initial_hires=20)).initial_rounds
    20
    """

    noise_sd: NonNegative
    """The sd of the part of skill that nobody can foresee. With 0/1 outcomes the default is 0.5."""
    interview_sd: NonNegative = 0.0
    """The sd of the part of skill that an interview reveals."""
    finalists: Annotated[Whole, Field(ge=1, le=MAX_CANDIDATES)] | None = None
    """How many candidates are interviewed. None means one stage, with no interviews."""
    arrivals: Literal["fixed", "poisson", "multinomial"] = "fixed"
    """Each group sends exactly its `candidates` in a round, or that many on average.

    With "multinomial" the total is fixed, and each candidate's group is drawn at random.
    """
    initial_hires: Annotated[int | dict[str, int], one_or_by_group(Count)] | None = None
    """Random hires that start the record: a total, or a count by group. None means one per candidate."""
    count_initial: bool = False
    """Whether the initial hires add to regret and to the cost-saving subsidy."""
    initial_signal: bool = True
    """Whether the initial hires' skill includes the interview's part."""
    openings: Annotated[Whole, Field(ge=1, le=MAX_CANDIDATES)] | None = None
    """The most hires in a round. None means 1, or no cap if there is a `cutoff`."""
    cutoff: Real | None = None
    """Firms hire only where prediction plus bonus exceeds this. With 0/1 outcomes it is a probability."""
    outcome: Literal["continuous", "binary"] | None = None
    """With "binary", outcomes are 0 or 1, and q = 1/(1 + exp(−x·θ)). The data may also say so."""

    @model_validator(mode="before")
    @classmethod
    def _noise_of_a_coin(cls, keys: Any) -> Any:
        binary = (
            isinstance(keys, Mapping) and isinstance(keys.get("outcome"), str) and keys["outcome"] == "binary"
        )
        return {"noise_sd": BINARY_NOISE_SD, **keys} if binary else keys

    @model_validator(mode="after")
    def _enough_finalists(self) -> Self:
        if self.finalists and self.openings and self.openings > self.finalists:
            cause = f"{self.openings} openings cannot be filled from {self.finalists} finalists"
            raise InputError(cause, "Raise finalists, or lower openings.", "openings")
        return self
