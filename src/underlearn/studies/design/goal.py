"""What a design must achieve, and what it minimises."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from underlearn.base.errors import InputError
from underlearn.base.models import Model, Number
from underlearn.market.scenario import Scenario

LEVEL = 0.99
"""Of two-sided intervals. A mechanism that misses the target passes a test at most 1 time in 200."""
SMALLEST_RISK = 1e-5


class Goal(Model):
    """The least `bill`, or the most output, that holds each `risk` to `max_risk` and limits regret."""

    max_risk: Number
    risk: Literal["under_hired", "never_hired", "dropped"]
    bill: Literal["cost_saving", "index"]
    max_regret: Annotated[float, Field(allow_inf_nan=True, strict=True)] | None
    """None stands for laissez-faire's regret, and infinity for no limit."""
    aim: Literal["bill", "output"] = "bill"

    @field_validator("risk", "bill", "aim", mode="before")
    @classmethod
    def _as_typed(cls, name: Any) -> Any:
        return str(name).strip().lower().replace("-", "_").removesuffix("_subsidy")

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if not SMALLEST_RISK <= self.max_risk < 1:
            cause = f"{self.max_risk:g} is not a risk that simulation can confirm"
            raise InputError(cause, f"Give at least {SMALLEST_RISK:.5f} and under 1: 5% is 0.05.", "max_risk")
        if self.max_regret is not None and not self.max_regret >= 0:
            raise InputError(f"{self.max_regret:g} is not a regret", "Give 0 or more, or inf.", "max_regret")
        return self

    def by_output(self, scenario: Scenario) -> bool:
        """Whether mechanisms are compared by their gain in output over laissez-faire, and not by regret."""
        return self.aim == "output" or scenario.responds

    def to_json(self) -> dict[str, Any]:
        """JSON has no infinity, so `regret_limit` says what a null `max_regret` means."""
        limit = {None: "laissez-faire", math.inf: "none"}.get(self.max_regret, "stated")
        stated = self.max_regret if limit == "stated" else None
        return self.model_dump() | {"max_regret": stated, "regret_limit": limit}
