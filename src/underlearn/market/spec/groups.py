"""The groups of a market: as a scenario states them, and as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_serializer, model_validator

from underlearn.base.errors import InputError, suggest
from underlearn.base.frozen import FrozenArrays
from underlearn.base.models import Model, Number
from underlearn.market.spec.data import KINDS, MarketData
from underlearn.market.spec.dynamics import Change, Response
from underlearn.market.spec.limits import MAX_CANDIDATES, MAX_FEATURES, MAX_MAGNITUDE, NonNegative, Real
from underlearn.market.spec.values import Coefficients, one_or_each

Covariance = tuple[tuple[Annotated[Number, Field(ge=-(MAX_MAGNITUDE**2), le=MAX_MAGNITUDE**2)], ...], ...]

ROUNDING = 1e-9
"""How far a correlation matrix may be from symmetric and semidefinite."""


class Group(Model):
    """Candidates with features x ~ N(mean, covariance) and expected skill x·coefficients.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> third = ul.Group(candidates=1, mean=3.0, sd=2.0, coefficients=[1.0])
    >>> list(scenario.with_changes({"groups.newcomers": third}).groups)
    ['majority', 'minority', 'newcomers']
    """

    candidates: Annotated[Number, Field(gt=0, le=MAX_CANDIDATES)]
    """How many apply in a round. With Poisson arrivals it is the mean, and need not be whole."""
    mean: Annotated[float | tuple[float, ...], one_or_each(Real)] | None = None
    """The mean of each feature, or one number for all. Leave it out if the data give `applicants`."""
    sd: Annotated[float | tuple[float, ...], one_or_each(NonNegative)] | None = None
    """The sd of each independent feature, or one number for all. Give this or `covariance`."""
    covariance: Covariance | None = None
    """The covariance matrix of the features, in place of `sd`."""
    coefficients: Coefficients | None = None
    """The true effect of each feature on skill, which firms must learn. Their count is that of features."""
    noise_sd: Annotated[Number, Field(ge=1 / MAX_MAGNITUDE, le=MAX_MAGNITUDE)] | None = None
    """Its own noise, in place of the market's. Firms know it, and weigh the group's outcomes to match."""
    interview_sd: NonNegative | None = None
    """The sd of what its interviews reveal, in place of the market's."""
    prior_mean: Annotated[float | tuple[float, ...], one_or_each(Real)] | None = None
    """The coefficients that firms believe in for this group before any hire, in place of the learner's."""
    rating_bias: Real | None = None
    """Added to each outcome that is recorded, and not to the true skill."""
    taste: Real | None = None
    """Added to the firm's value of each of its candidates. It is negative for a dislike."""
    change: Change | None = None
    """New true coefficients from a given round on, as a `Change` or a dictionary."""
    response: Response | None = None
    """How it invests less when it is not hired, as a `Response` or a dictionary."""

    @field_serializer("candidates")
    def _whole_if_it_is(self, candidates: float) -> int | float:
        return int(candidates) if candidates.is_integer() else candidates

    @model_validator(mode="after")
    def _a_possible_covariance(self) -> Self:
        if self.covariance is None:
            return self
        if self.sd is not None:
            raise InputError("both sd and covariance are given", "Keep one of them.", "covariance")
        if not self.covariance or any(len(row) != len(self.covariance) for row in self.covariance):
            raise InputError("the matrix is not square", "Give a row and a column per feature.", "covariance")
        matrix = np.array(self.covariance)
        correlation = _correlation(matrix)[0]
        if not np.allclose(correlation, correlation.T, rtol=0, atol=ROUNDING):
            raise InputError("the matrix is not symmetric", "Make it equal its transpose.", "covariance")
        if np.linalg.eigvalsh(correlation)[0] < -ROUNDING or matrix[matrix.diagonal() == 0].any():
            remedy = "Check for a negative variance, or for correlations too strong to hold together."
            raise InputError("the matrix is not positive semidefinite", remedy, "covariance")
        return self


def _correlation(covariance: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The correlations and the scales, so that no feature's units decide a tolerance."""
    scales = np.sqrt(np.abs(covariance.diagonal()))
    divisors = np.where(scales > 0, scales, 1.0)
    return covariance / np.outer(divisors, divisors), scales


def triangular_root(covariance: NDArray[Any]) -> NDArray[Any]:
    """Lower triangular L with L·Lᵀ = covariance. Unlike Cholesky's method, this takes singular matrices."""
    correlation, scales = _correlation(covariance)
    if not np.tril(covariance, -1).any():
        return np.diag(scales)
    values, vectors = np.linalg.eigh(correlation)
    upper: Any = np.linalg.qr((vectors * np.sqrt(values.clip(0))).T, mode="r")
    return np.asarray(scales[:, None] * upper.T * np.where(upper.diagonal() < 0, -1, 1))


@dataclass(frozen=True, eq=False)
class Population(FrozenArrays):
    """The groups as arrays, each with the group as its first axis."""

    candidates: NDArray[np.float64]
    means: NDArray[np.float64]
    covariances: NDArray[np.float64]
    coefficients: NDArray[np.float64]
    """The truth, or its mean where it differs by run. With real outcomes, the line that fits them best."""

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each group's expected share of the candidates."""
        return np.asarray(self.candidates / self.candidates.sum())

    @property
    def mean_squares(self) -> NDArray[np.float64]:
        """E[x²] of each feature over all candidates."""
        return np.asarray(self.shares @ (self.means**2 + self.covariances.diagonal(axis1=1, axis2=2)))

    @classmethod
    def of(cls, groups: Mapping[str, Group], data: MarketData) -> Self:
        """The arrays, or an `InputError` if the groups and the data do not fit together."""
        _check_outcomes(data, groups)
        coefficients = [_coefficients(name, group, data) for name, group in groups.items()]
        d = len(coefficients[0])
        for name, own in zip(groups, coefficients, strict=True):
            check_length(own, d, f"groups.{name}.coefficients")
        _check_data(data, groups, d)
        means, covariances = zip(
            *(_moments(name, group, data, d) for name, group in groups.items()), strict=True
        )
        candidates = [group.candidates for group in groups.values()]
        return cls(*(np.array(part, np.float64) for part in (candidates, means, covariances, coefficients)))


def check_length(value: Any, features: int, place: str) -> None:
    """Refuse a list that does not have one entry per feature."""
    if value is not None and not isinstance(value, float) and len(value) != features:
        cause = f"its length is {len(value)}, but the number of features is {features}"
        raise InputError(cause, "Give one per feature, as many as the first group has coefficients.", place)


def _check_source(name: str, group: Group, keys: tuple[str, ...], in_data: bool) -> None:
    """One of these keys must be given, unless the data replace them, and then none may be."""
    given = [key for key in keys if getattr(group, key) is not None]
    if given and in_data:
        raise InputError(
            "the scenario's data set this already", "Remove the key.", f"groups.{name}.{given[0]}"
        )
    if not given and not in_data:
        raise InputError("this key is missing", f"Add {' or '.join(keys)}.", f"groups.{name}.{keys[0]}")


def _coefficients(name: str, group: Group, data: MarketData) -> Any:
    _check_source(name, group, ("coefficients",), bool(data.truths or data.outcomes))
    if data.outcomes:
        return data.best_lines[name]
    return group.coefficients or _rows(data, "truths", name).mean(axis=0)


def _moments(name: str, group: Group, data: MarketData, d: int) -> tuple[Any, Any]:
    for keys in (("mean",), ("sd", "covariance")):
        _check_source(name, group, keys, bool(data.applicants))
    if data.applicants:
        _rows(data, "applicants", name)
        return data.moments[name]
    for key in ("mean", "sd", "covariance"):
        check_length(getattr(group, key), d, f"groups.{name}.{key}")
    independent = np.diag(np.broadcast_to(group.sd or 0.0, d) ** 2)
    return np.broadcast_to(group.mean or 0.0, d), group.covariance or independent


def _rows(data: MarketData, kind: str, name: str) -> NDArray[np.float64]:
    rows: NDArray[np.float64] = getattr(data, kind).get(name, np.empty(0))
    if not rows.size:
        raise InputError(f"there are no rows for group '{name}'", "Give every group some.", f"data.{kind}")
    return rows


def _check_outcomes(data: MarketData, groups: Mapping[str, Group]) -> None:
    if not data.outcomes:
        return
    if data.truths:
        raise InputError("real outcomes leave no place for true coefficients", "Remove them.", "data.truths")
    for name in {**groups, **data.applicants}:
        rows, outcomes = len(_rows(data, "applicants", name)), len(_rows(data, "outcomes", name))
        if outcomes != rows:
            cause = f"there are {outcomes:,} outcomes for {rows:,} rows of applicants"
            raise InputError(cause, "Give every row its outcome.", f"data.outcomes.{name}")
        if data.holdout and rows < 2:
            remedy = "Give it more rows, or merge it with another group."
            raise InputError("one row cannot both teach and be held out", remedy, f"data.applicants.{name}")


def _check_data(data: MarketData, groups: Mapping[str, Group], d: int) -> None:
    for kind in KINDS:
        for name, rows in getattr(data, kind).items():
            place, columns = f"data.{kind}.{name}", d + (kind == "history")
            if name not in groups:
                raise InputError("the scenario has no such group", suggest(name, groups), place)
            if rows.ndim == 2 and (rows.shape[1] != columns or d > MAX_FEATURES):
                remedy = f"Give {columns} columns, for at most {MAX_FEATURES} features."
                raise InputError(f"it has {rows.shape[1]} columns", remedy, place)
    if len({len(rows) for rows in data.truths.values()}) > 1:
        raise InputError("the groups' row counts differ", "Give each group every draw.", "data.truths")
    if data.binary and not data.applicants:
        raise InputError("0/1 outcomes need rows of applicants", "Add them to the data.", "data.binary")
