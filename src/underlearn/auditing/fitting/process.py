"""A selection process fitted to its records, and the market that continues it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.fitting.bending import FitCheck, bent
from underlearn.auditing.fitting.cadence import Cadence
from underlearn.auditing.fitting.links import LOGISTIC_NOISE, LOGIT, STRAIGHT, Link
from underlearn.auditing.fitting.own_score import ScoreLine
from underlearn.auditing.fitting.pool import ApplicantPool
from underlearn.auditing.fitting.posterior import Posterior
from underlearn.auditing.fitting.records import Records, read_records
from underlearn.auditing.fitting.selection import Dependence, Selection, can_curve
from underlearn.auditing.question import Question
from underlearn.auditing.reading.sources import read_tables
from underlearn.base.arrays import Array
from underlearn.market.scenario import Market, Scenario
from underlearn.market.spec.data import MarketData
from underlearn.market.spec.groups import Group, triangular_root
from underlearn.market.spec.learning import Learning
from underlearn.market.spec.limits import MAX_MAGNITUDE
from underlearn.market.spec.market import BINARY_NOISE_SD
from underlearn.tables.reading import TableSource

FEWEST_ROWS, ROWS_PER_COEFFICIENT, FEWEST_EVENTS = 30, 3, 5
TRUTHS = 4096
TRUTH_CELLS = 2**22
RIDGE = 1.0
"""The weight of a firm's prior, in rows, as in the paper."""
ABSENT = 1e-9
"""The applicants per round of a group that no longer applies. Its history still teaches a pooled learner."""

ModelName = Literal["blind", "pooled", "separate", "score"]


def sees_group(model: str) -> bool:
    return model in ("pooled", "separate")


class Fits:
    """The regressions of one set of records, each made when it is first needed."""

    def __init__(self, records: Records, line: ScoreLine | None, check: FitCheck | None = None) -> None:
        self.records, self.line, self.check = records, line, check
        self._made: dict[tuple[Link, bool], Posterior] = {}

    @cached_property
    def linear(self) -> Posterior:
        """A straight line, even for 0/1 outcomes."""
        return Posterior.fit(self.records)

    def truth(self, model: str) -> Posterior:
        """In the market's terms, for an oracle that sees what this model does."""
        return self._fit(market_link(self.records), not sees_group(model))

    def predictive(self, model: str) -> Posterior:
        """With the link that predicts best."""
        return self._fit(self.check.link if self.check else market_link(self.records), not sees_group(model))

    def bar(self, cutoff: float, pool: ApplicantPool) -> tuple[float, float]:
        """The user's cutoff as an expected score of the market, and the share of applicants who beat it.

        With the user's own score, the cutoff is given in that score's units.
        """
        link, (rows, weights, _) = market_link(self.records), pool.weighted()
        if self.line:
            bar = float(link.expected(self.line.bar(cutoff)))
            return bar, float(weights @ (link.expected(rows @ self.line.coefficients) > bar))
        bar, best = self.records.scale.cutoff(cutoff), self.predictive("blind")
        share = float(weights @ (best.link.expected(rows @ best.mean[0]) > bar))
        if best.link != link and 0 < share < 1:
            # The market's straight line must let as many pass as the fit that gives advice does.
            straight = rows @ self.truth("blind").mean[0]
            bar = float(np.quantile(straight, 1 - share, method="inverted_cdf", weights=weights))
            # Rounded, so that it is nobody's own prediction.
            bar = round(bar, 2 - math.floor(math.log10(np.ptp(straight) or 1)))
        return bar, share

    def _fit(self, link: Link, blind: bool) -> Posterior:
        if (link, blind) not in self._made:
            if link == STRAIGHT and self.line is None:
                fit = replace(self.linear, blind=True) if blind else self.linear
            else:
                fit = Posterior.fit(self.records, link, blind, self.line.coefficients if self.line else None)
            self._made[link, blind] = fit
        return self._made[link, blind]


def market_link(records: Records) -> Link:
    return LOGIT if records.scale.binary else STRAIGHT


@dataclass(frozen=True, eq=False)
class Process:
    """The records, what they say of the truth, who is expected to apply, and how many are selected."""

    question: Question
    fits: Fits
    pool: ApplicantPool
    cadence: Cadence
    cutoff: float | None
    """As an expected score."""

    @classmethod
    def fit(
        cls, table: TableSource, applicants: TableSource | None, question: Question, own_model: Any = None
    ) -> Self:
        return cls.of(read_records(read_tables(table, applicants, question, own_model), question), question)

    @classmethod
    def of(cls, records: Records, question: Question) -> Self:
        records, check = bent(records, may_log=question.score is None)
        line = None if question.score is None else ScoreLine.of(records, question.score, market_link(records))
        fits, pool = Fits(records, line, check), ApplicantPool.of(records, question)
        cutoff, passing = (None, None) if question.cutoff is None else fits.bar(question.cutoff, pool)
        return cls(question, fits, pool, Cadence.of(records, question, passing), cutoff)

    def without(self, positions: Any) -> "Process":
        """The same fit to all other rows."""
        return Process.of(read_records(self.records.tables, self.question, positions), self.question)

    def with_shares(self, shares: dict[str, float]) -> "Process":
        question = self.question.model_copy(update={"shares": shares})
        return replace(self, question=question, pool=ApplicantPool.of(self.records, question))

    @property
    def records(self) -> Records:
        return self.fits.records

    @cached_property
    def selection(self) -> Selection:
        return Selection.of(self.records, self.pool.shares, self.cadence.rate)

    @cached_property
    def dependence(self) -> Dependence | None:
        """Evidence that past selections depended on the group."""
        can_tell = len(self.records.groups) > 1 and (self.records.knows_applicants or self.question.shares)
        found = self.selection.dependence(self.records.groups) if can_tell else None
        if found is None or not can_curve(self.records):
            return found
        # A blind rule with two thresholds is no line, and a line would leave its corner to the group.
        curved = Selection.of(self.records, self.pool.shares, self.cadence.rate, curved=True)
        return curved.dependence(self.records.groups) and found

    @property
    def model(self) -> ModelName:
        """How the process predicts. It is blind, unless the user or the table says otherwise."""
        if self.question.score is not None:
            return "score"
        return self.question.model or ("separate" if self.dependence else "blind")

    @property
    def mostly_prior(self) -> NDArray[np.bool_]:
        """By group, whether its own rows are too few to outweigh what is assumed of it."""
        return self.records.rows < max(10, 2 * self.records.width)

    @property
    def shortage(self) -> str:
        """Why even the noise and the shared slopes cannot be judged. Empty if they can."""
        records = self.records
        rows, needed = int(records.rows.sum()), max(FEWEST_ROWS, ROWS_PER_COEFFICIENT * records.width)
        if rows < needed:
            return f"These features need {needed} rows with an outcome, and the table has {rows}."
        if records.width == 1:
            return "No feature varies, so nothing tells one candidate from another."
        if records.scale.binary:
            ones = int(sum(scores.sum() for scores in records.scores))
            if (rarer := min(ones, rows - ones)) < FEWEST_EVENTS:
                return f"The rarer outcome needs {FEWEST_EVENTS} rows, and the table has {rarer}."
        return ""

    def uncertainty_ratios(self) -> Array:
        """Each group's root-mean-square standard error over its applicants, divided by the sd of predictions
        over all applicants. NaN if predictions do not differ at all."""
        linear, shares, squares = self.fits.linear, self.pool.shares, self.pool.moments()
        sums = replace(linear, blind=not sees_group(self.model)).learned
        covariances = np.linalg.inv(sums[:, :-1, :-1] + RIDGE * np.eye(self.records.width))
        estimates = np.vecdot(covariances, sums[:, None, :-1, -1])
        errors = linear.noise_sd * np.sqrt((covariances * squares).sum(axis=(1, 2)))
        means = np.vecdot(squares[:, 0], estimates)
        variance = (
            shares @ np.vecdot(estimates, np.vecdot(squares, estimates[:, None])) - (shares @ means) ** 2
        )
        return np.asarray(errors / np.sqrt(variance if variance > 1e-18 * errors.max() ** 2 else np.nan))

    @property
    def truth_count(self) -> int:
        return min(TRUTHS, TRUTH_CELLS // (len(self.records.groups) * self.records.width))

    def learning(self, model: str) -> Learning:
        """How firms learn under a model. The user's own score is a prior that nothing moves."""
        records, binary = self.records, self.records.scale.binary
        deviation_sd = self.fits.linear.scales.deviation_sd(records.width) * LOGISTIC_NOISE**binary
        return Learning(
            model="logistic" if binary else "linear",
            ridge=MAX_MAGNITUDE if model == "score" else self.ridge,
            prior_mean=tuple(self.fits.truth(model).prior_mean),
            group_blind=not sees_group(model),
            pooling=model == "pooled",
            deviation_sd=tuple(deviation_sd),
            delay=self.cadence.delay,
        )

    @property
    def ridge(self) -> float:
        """A correction to the user's score is held back as far as the records suggest."""
        if self.fits.line is None:
            return RIDGE
        sd = self.fits.truth("blind").scales.shared_sd(self.records.width)[-1]
        return float(f"{(sd * LOGISTIC_NOISE**self.records.scale.binary) ** -2:.3g}")

    def scenario(self, model: str | None = None) -> Scenario:
        """Firms start from the history, and each run draws its own truth from the posterior.

        A single fitted truth would agree with the firms' beliefs by construction, and hide the risk.
        """
        model, binary, cadence = model or self.model, self.records.scale.binary, self.cadence
        truth = self.fits.truth(model)
        data = MarketData(
            applicants=self.by_name(self.pool.future_rows),
            truths=self.by_name(truth.draws(self.truth_count, self.question.seed)),
            history=self.by_name(history_factors(truth) / LOGISTIC_NOISE**binary),
            binary=binary,
            log_odds=binary,
        )
        market = Market(
            noise_sd=BINARY_NOISE_SD if binary else truth.noise_sd,
            arrivals="poisson",
            initial_hires=0,
            openings=round(cadence.openings * cadence.simulated)
            if cadence.openings and cadence.in_cohorts
            else None,
            cutoff=self.cutoff,
        )
        return Scenario(
            rounds=cadence.rounds,
            seed=self.question.seed,
            market=market,
            groups=self.by_name(market_groups(self.pool.shares, cadence.pool_size * cadence.simulated)),
            learning=self.learning(model),
            data=data,
        )

    def by_name(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.records.groups, values, strict=True))


def market_groups(shares: Array, pool_size: float) -> list[Group]:
    return [Group(candidates=max(share * pool_size, ABSENT)) for share in shares.tolist()]


def history_factors(posterior: Posterior) -> Array:
    """For each group, a few rows that teach a regression exactly what all of its history does."""
    factors = np.array([triangular_root(sums).T[:-1] for sums in posterior.sums])
    factors[..., -1] += factors[..., :-1] @ posterior.prior_mean
    return factors
