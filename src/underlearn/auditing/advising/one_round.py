"""Today's candidates as one round of the market, from the beliefs that the history gives."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from underlearn.auditing.advising.candidates import Candidates
from underlearn.auditing.fitting.cadence import USUAL_RATE, check_usual_openings, usual_rounds
from underlearn.auditing.fitting.predictor import Predictor
from underlearn.auditing.fitting.process import market_groups, sees_group
from underlearn.auditing.question import Question
from underlearn.auditing.reading.groups import EVERYONE
from underlearn.base.arrays import Array
from underlearn.base.errors import InputError
from underlearn.base.models import Model, Number
from underlearn.market.replay import replay
from underlearn.market.rounds import Rounds
from underlearn.market.rules.mechanisms import UCB, LaissezFaire, Mechanism, Rooney
from underlearn.market.scenario import Market, Scenario
from underlearn.market.sizes import SHARED_KERNEL_FEATURES
from underlearn.market.spec.data import MarketData
from underlearn.market.spec.groups import triangular_root
from underlearn.market.spec.learning import Learning
from underlearn.market.spec.limits import MAX_CANDIDATES, MAX_MAGNITUDE

FINALISTS = 3
USUAL_SIZE = 0.25
NOVELTY_SD = 0.5
"""The prior sd, in units of the noise, of the effect of a value that the history never had."""


class _Exploring(Model):
    explore: Annotated[Number, Field(ge=0, lt=1)]


@dataclass(frozen=True)
class Seats:
    """What today's round has to fill."""

    openings: int | None
    """None where only the cutoff limits the selections."""
    cutoff: float | None
    explore: float
    finalists: int | None
    pool_size: float
    rounds: int
    """Those still to come, today's included."""

    @classmethod
    def of(
        cls,
        question: Question,
        fit: Predictor,
        count: int,
        explore: float,
        finalists: int | None,
        horizon: int | None,
        run: int,
    ) -> Self:
        openings = question.openings
        if openings is None and question.cutoff is None:
            openings = max(1, round((fit.rate or 0) * count))
            # A fixed number of seats holds only for a round of about the usual size.
            if fit.steady_openings and (
                not fit.rate or abs(openings / fit.steady_openings - 1) <= USUAL_SIZE
            ):
                openings = fit.steady_openings
                check_usual_openings(openings, count)
        openings = openings and min(openings, count)
        selections = openings or count * (fit.rate or USUAL_RATE)
        rounds = max(1, (question.rounds or horizon or usual_rounds(selections)) - run)
        pool_size = min(question.pool_size or selections / (fit.rate or USUAL_RATE), MAX_CANDIDATES)
        return cls(
            openings, question.cutoff, _Exploring(explore=explore).explore, finalists, pool_size, rounds
        )

    def to_json(self) -> dict[str, Any]:
        return {"openings": self.openings, "cutoff": self.cutoff, "explore": self.explore}

    def bar(self, fit: Predictor) -> float | None:
        """The cutoff, as an index."""
        if self.cutoff is None:
            return None
        return fit.line.bar(self.cutoff) if fit.line else fit.link.index(fit.scale.cutoff(self.cutoff))


class Round(NamedTuple):
    """An entry for each candidate, in the units of the fit's index."""

    predicted: Array
    se: Array
    bonus: Array
    hired: NDArray[np.bool_]
    finalist: NDArray[np.bool_]


def play(fit: Predictor, today: Candidates, mechanism: Mechanism, seats: Seats, seed: int) -> Round:
    """The engine's round. Under laissez-faire, the user's own score decides as it stands."""
    played = _play(fit, today, mechanism, seats, seed)
    if fit.line is None or not isinstance(mechanism, LaissezFaire) or mechanism.learning:
        return played
    if (blank := np.isnan(np.asarray(today.own_scores))).any():
        cause = f"{today.names[blank.argmax()]} has no score, and this policy ranks by your score alone"
        raise InputError(
            cause, "Fill it in, or decide on candidates without a score separately.", "candidates"
        )
    first = np.eye(len(fit.prior_mean))[0]
    fixed = replace(fit, prior_mean=first, factors=0 * fit.factors)
    scored = replace(today, points=np.outer(fit.line.index(today.own_scores), first))
    return _play(fixed, scored, mechanism, seats, seed)._replace(se=played.se)


def _play(fit: Predictor, today: Candidates, mechanism: Mechanism, seats: Seats, seed: int) -> Round:
    count, zeros = len(today.group), np.zeros(len(today.group))
    if not (sees_group(fit.model) or mechanism.reserves_seats):
        # A blind round never meets the groups, so no rule can tell them apart.
        today, fit = replace(today, groups=[EVERYONE], group=0 * today.group), replace(fit, shares=np.ones(1))
    scenario = _scenario(fit, today, mechanism, seats)
    points = _widened(np.column_stack([today.points, today.novel]), scenario.feature_count)
    # A replay gives a tie to the first listed, so they are listed in a random order.
    order = np.random.default_rng(seed).permutation(count)
    one_round = Rounds(
        np.zeros(count, np.int64), today.group[order], points[order], zeros, zeros, np.zeros(count, bool)
    )
    seen = replay(scenario, one_round, horizon=seats.rounds).candidates
    advised, errors = (seen[seen["mechanism"] == name].iloc[order.argsort()] for name in scenario.mechanisms)
    predicted, bonus, hired, finalist = (
        advised[key].to_numpy() for key in ("predicted", "bonus", "hired", "finalist")
    )
    return Round(predicted, errors["bonus"].to_numpy(), bonus, hired, finalist | hired)


def _widened(rows: Array, width: int) -> Array:
    return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, width - rows.shape[-1])])


def _rows_like(moments: Array) -> Array:
    """A few applicants whose mean of xxᵀ is this one."""
    steps = len(moments) ** 0.5 * triangular_root(moments - np.outer(moments[0], moments[0])).T
    return np.concatenate([moments[0] + steps, moments[0] - steps])


def _scenario(fit: Predictor, today: Candidates, mechanism: Mechanism, seats: Seats) -> Scenario:
    """A market in the units of the fit's index, with one more feature for novelty."""
    known, count = len(fit.prior_mean), len(today.group)
    # Markets wider than this share their kernels, so that a new table never waits for a compile.
    width = max(known + 1, SHARED_KERNEL_FEATURES)
    # Today's candidates are all that shows how often a new group applies.
    new = np.bincount(today.group, minlength=len(today.groups))[len(fit.shares) :] / count
    groups = market_groups(np.append(fit.shares * (1 - new.sum()), new), seats.pool_size)
    own = {name: min(at, len(fit.factors) - 1) for at, name in enumerate(today.groups)}
    data = MarketData(
        applicants={name: _widened(_rows_like(fit.applicants[at]), width) for name, at in own.items()},
        truths=dict.fromkeys(own, np.zeros((1, width))),
        history={
            name: np.column_stack([_widened(fit.factors[at, :, :-1], width), fit.factors[at, :, -1]])
            for name, at in own.items()
        },
    )
    learning = Learning(
        ridge=(*fit.ridge, *[NOVELTY_SD**-2] * (width - known)),
        prior_mean=tuple(_widened(fit.prior_mean, width)),
    )
    changes: dict[str, Any] = {"learning": None, "until": None}
    if isinstance(mechanism, Rooney) and mechanism.protected is None:
        changes["protected"] = tuple(today.groups[code] for code in np.unique(today.group))
    mechanism, bar = mechanism.model_copy(update=changes), seats.bar(fit)
    market = Market(
        noise_sd=fit.noise_sd,
        finalists=_finalists(mechanism, seats, count),
        arrivals="poisson",
        initial_hires=0,
        openings=seats.openings,
        cutoff=None if bar is None else float(np.clip(bar, -MAX_MAGNITUDE, MAX_MAGNITUDE)),
    )
    return Scenario(
        rounds=seats.rounds,
        market=market,
        groups=dict(zip(own, groups, strict=True)),
        learning=learning,
        mechanisms={"advised": mechanism, "errors": UCB(radius=1.0)},
        data=data,
    )


def _finalists(mechanism: Mechanism, seats: Seats, count: int) -> int | None:
    reserved = len(mechanism.protected or ()) if isinstance(mechanism, Rooney) else 0
    fewest = max(reserved, seats.openings or 1)
    if seats.finalists is not None:
        if seats.finalists < fewest:
            raise InputError(f"{seats.finalists} seats are too few", f"Give {fewest} or more.", "finalists")
        return seats.finalists
    if seats.openings == 1:
        return max(FINALISTS, reserved)
    return min((seats.openings or count) + reserved, MAX_CANDIDATES) if reserved else None
