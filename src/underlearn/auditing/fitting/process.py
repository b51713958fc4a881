"""A selection process fitted to its records, and the market that continues it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.fitting.pool import ApplicantPool
from underlearn.auditing.fitting.posterior import Array, Posterior
from underlearn.auditing.fitting.records import Records, read_records, read_tables
from underlearn.auditing.question import Question
from underlearn.market.scenario import Market, Scenario
from underlearn.market.spec.data import MarketData
from underlearn.market.spec.groups import Group, triangular_root
from underlearn.market.spec.learning import Learning
from underlearn.tables.reading import TableSource

FEWEST_ROWS, ROWS_PER_COEFFICIENT, FEWEST_EVENTS = 30, 3, 5
TRUTHS = 4096
TRUTH_CELLS = 2**22
RIDGE = 1.0
"""The weight of a firm's prior, in rows, as in the paper."""
ABSENT = 1e-9
"""The applicants per round of a group that no longer applies. Its history still teaches a pooled learner."""


@dataclass(frozen=True, eq=False)
class Process:
    """The records, what they say of the truth, and who is expected to apply."""

    question: Question
    records: Records
    posterior: Posterior
    pool: ApplicantPool

    @classmethod
    def fit(cls, table: TableSource, applicants: TableSource | None, question: Question) -> Self:
        return cls.of(read_records(read_tables(table, applicants, question), question), question)

    @classmethod
    def of(cls, records: Records, question: Question) -> Self:
        return cls(question, records, Posterior.fit(records), ApplicantPool.of(records, question))

    @cached_property
    def linear(self) -> Posterior:
        """The straight-line regression that firms fit, even to 0/1 outcomes."""
        return Posterior.linear(self.records) if self.records.scale.binary else self.posterior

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
        """Under the separate learner, each group's root-mean-square standard error over its applicants,
        divided by the sd of predictions over all applicants. NaN if predictions do not differ at all."""
        sums, shares = self.linear.sums, self.pool.shares
        covariances = np.linalg.inv(sums[:, :-1, :-1] + RIDGE * np.eye(self.records.width))
        estimates = np.vecdot(covariances, sums[:, None, :-1, -1])
        squares = np.array([rows.T @ rows / len(rows) for rows in self.pool.rows])
        errors = self.linear.noise_sd * np.sqrt((covariances * squares).sum(axis=(1, 2)))
        means = np.vecdot(squares[:, 0], estimates)
        variance = (
            shares @ np.vecdot(estimates, np.vecdot(squares, estimates[:, None])) - (shares @ means) ** 2
        )
        return np.asarray(errors / np.sqrt(variance if variance > 1e-18 * errors.max() ** 2 else np.nan))

    def scenario(self) -> Scenario:
        """Firms start from the history, and each run draws its own truth from the posterior.

        A single fitted truth would agree with the firms' beliefs by construction, and hide the risk.
        """
        records, linear = self.records, self.linear
        count = min(TRUTHS, TRUTH_CELLS // (len(records.groups) * records.width))
        data = MarketData(
            applicants=self.by_name(self.pool.rows),
            truths=self.by_name(self.posterior.draws(count, self.question.seed)),
            history=self.by_name(history_factors(linear)),
            binary=records.scale.binary,
        )
        learning = Learning(
            ridge=RIDGE,
            prior_mean=tuple(linear.prior_mean),
            deviation_sd=tuple(linear.scales.deviation_sd(records.width)),
        )
        return Scenario(
            rounds=self.question.rounds,
            seed=self.question.seed,
            market=Market(noise_sd=linear.noise_sd, arrivals="poisson", initial_hires=0),
            groups=self.by_name(market_groups(self.pool.shares, self.question.pool_size)),
            learning=learning,
            data=data,
        )

    def by_name(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.records.groups, values, strict=True))


def market_groups(shares: Array, pool_size: float) -> list[Group]:
    return [Group(candidates=max(share * pool_size, ABSENT)) for share in shares.tolist()]


def history_factors(posterior: Posterior) -> list[Array]:
    """For each group, a few rows that teach a regression exactly what all of its history does."""
    factors = [triangular_root(sums).T[:-1] for sums in posterior.sums]
    for factor in factors:
        factor[:, -1] += posterior.centre * factor[:, 0]
    return factors
