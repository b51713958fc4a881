"""How firms turn the record of past hires into beliefs."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from underlearn.base.errors import InputError
from underlearn.base.models import Model, Number, Whole
from underlearn.market.spec.limits import MAX_FIRMS, MAX_MAGNITUDE, MAX_ROUNDS, Real, Share
from underlearn.market.spec.values import one_or_each

Scale = Annotated[Number, Field(ge=1 / MAX_MAGNITUDE, le=MAX_MAGNITUDE)]

GROUP_GAP_VARIANCE = 0.5**2
SLOPE_GAP_VARIANCE = 0.15**2


class Learning(Model):
    """The firms' learner. By default it is the paper's: one ridge regression for each group.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> scenario.with_changes(learning=ul.Learning(pooling=True, delay=5)).learning.delay
    5
    """

    model: Literal["linear", "logistic"] = "linear"
    """Whether firms fit a straight line, or the log-odds of 0/1 outcomes."""
    ridge: Annotated[float | tuple[float, ...], one_or_each(Scale)] = 1.0
    """The weight of the prior, in hires: one number, or one per feature."""
    prior_mean: Annotated[float | tuple[float, ...], one_or_each(Real)] = 0.0
    """The coefficients that firms believe in before any hire."""
    pooling: bool = False
    """Learn coefficients that all groups share, and a deviation from them for each group."""
    deviation_sd: Annotated[float | tuple[float, ...], one_or_each(Scale)] | None = None
    """With pooling, the prior sd of a group's deviation in each coefficient, in units of `noise_sd`."""
    group_blind: bool = False
    """Fit one regression to all groups together."""
    window: Annotated[Whole, Field(ge=1, le=MAX_ROUNDS)] | None = None
    """Firms see only the outcomes of this many recent rounds. None means all rounds."""
    delay: Annotated[Whole, Field(ge=0, le=MAX_ROUNDS)] = 0
    """An outcome is seen this many rounds later than usual."""
    firms: Annotated[Whole, Field(ge=1, le=MAX_FIRMS)] | None = None
    """This many firms take turns to hire, and each keeps its own record. None means one shared record."""
    sharing: Share = 0.0
    """With several `firms`, the chance that an outcome is published to all of them."""
    subtract_interview: bool = False
    """Regress on y − η, the skill less what the interview showed. The market must have `finalists`."""

    @model_validator(mode="after")
    def _one_learner(self) -> Self:
        if self.pooling and self.group_blind:
            raise InputError(
                "a learner cannot be both pooled and group-blind", "Set one to false.", "pooling"
            )
        return self

    def stated(self) -> dict[str, Any]:
        """Internal. The keys that were given. Files lack None, so an equivalent number replaces it."""
        lifted = {
            key: same
            for key, same in {"window": MAX_ROUNDS, "firms": 1}.items()
            if key in self.model_fields_set
        }
        return lifted | self.model_dump(exclude_unset=True, exclude_none=True)

    def overridden(self, changes: "Learning | None") -> "Learning":
        """Internal. These settings, with those that `changes` states in their place."""
        if changes is None:
            return self
        stated = changes.stated()
        if changes.pooling or changes.group_blind:
            stated |= {"pooling": changes.pooling, "group_blind": changes.group_blind}
        return self.model_copy(update=stated)

    def prior_variances(self, mean_squares: NDArray[Any]) -> tuple[NDArray[Any] | None, NDArray[Any] | None]:
        """Internal. Per feature, the variances of a group's own part and the shared part; None if absent.

        The default deviation is sized from the features' mean squares, so that in any units it moves a
        prediction as much as a gap of 0.5 noise sd in level and 0.15 in each standardised slope.
        """
        count = len(mean_squares)
        whole = 1 / np.broadcast_to(self.ridge, count)
        if self.group_blind:
            return None, whole
        if not self.pooling:
            return whole, None
        if self.deviation_sd is not None:
            return np.broadcast_to(self.deviation_sd, count) ** 2, whole
        per_feature = GROUP_GAP_VARIANCE / count + SLOPE_GAP_VARIANCE
        return per_feature / np.maximum(mean_squares, MAX_MAGNITUDE**-2), whole
