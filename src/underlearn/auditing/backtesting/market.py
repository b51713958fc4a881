"""From a table with real outcomes to the market that replays it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from underlearn.auditing.backtesting.policies import FULL_KNOWLEDGE, RANDOM
from underlearn.auditing.backtesting.question import BacktestQuestion
from underlearn.auditing.fitting.cadence import USUAL_RATE
from underlearn.auditing.fitting.links import LOGISTIC_NOISE
from underlearn.auditing.fitting.pool import applicant_shares
from underlearn.auditing.fitting.posterior import Posterior
from underlearn.auditing.fitting.process import FEWEST_ROWS, RIDGE, history_factors
from underlearn.auditing.fitting.records import MOST_GAPS, Records
from underlearn.auditing.fitting.sampling import even_ranks
from underlearn.auditing.reading.decisions import Marks, read_selected
from underlearn.auditing.reading.outcomes import Scale
from underlearn.auditing.reading.remarks import HISTORY, Reader
from underlearn.auditing.results import DO_NOTHING
from underlearn.base.errors import InputError
from underlearn.market.rules.mechanisms import Blind, FlatSubsidy, LaissezFaire, Mechanism, Quota
from underlearn.market.scenario import Market, Scenario
from underlearn.market.spec.data import MarketData
from underlearn.market.spec.groups import Group
from underlearn.market.spec.learning import Learning
from underlearn.market.spec.limits import MAX_ROUNDS
from underlearn.tables.table import Table

FITTED_ROWS = 20_000
"""Full knowledge of 0/1 outcomes is fitted to at most this many rows of a group."""


def selection_rate(table: Table, unknown: Marks, question: BacktestQuestion, drop_unknown: bool) -> float:
    """The share of applicants to select by default. A table of only the selected's outcomes is refused."""
    rate, only_selected, proven = USUAL_RATE, unknown.mean() > MOST_GAPS and not drop_unknown, False
    if question.selected is not None:
        marks = read_selected(Reader(table, question, HISTORY), question.selected)
        rate, proven = float(marks.mean()), bool(unknown[~marks].all())
    if only_selected or proven:
        sign = (
            "every row was selected"
            if rate == 1
            else f"{unknown.sum():,} of {len(table):,} rows have no outcome"
        )
        cause = (
            f"{sign}, so outcomes seem to be known only "
            "for those selected. A backtest would mislead: it could choose only among people whom the old "
            "process already approved, and would never see what exploring finds"
        )
        other = " If outcomes are missing for some other reason, add --drop-unknown." * (not proven)
        remedy = f"Use 'underlearn audit', which is made for such a table.{other}"
        raise InputError(cause, remedy, f"column '{table.find(question.outcome)}'", table.file)
    return rate


def replayed_market(
    records: Records, linear: Posterior, question: BacktestQuestion, on_trial: Mapping[str, Mechanism]
) -> Scenario:
    """Each run opens with one random row in each initial round."""
    rows, scale = int(records.rows.sum()), records.scale
    if rows < (needed := max(FEWEST_ROWS, 2 * question.history)):
        cause = (
            f"{rows} rows have an outcome, and a backtest with a history of {question.history} needs {needed}"
        )
        raise InputError(cause, "Add rows, or lower --history.", file=records.tables[0].file)
    shares = applicant_shares(records.groups, records.rows, question)
    present = {name: at for at, name in enumerate(records.groups) if records.rows[at] and shares[at]}
    points: list[Any] = records.points
    scenario_shares = shares[list(present.values())] / shares[list(present.values())].sum()
    # A delay holds back the last initial rounds too, and the whole history must be known at the start.
    initial = question.history + question.delay
    policies = {DO_NOTHING: LaissezFaire(), RANDOM: Blind()} | {
        name: _in_market(name, mechanism, initial, question, abs(scale.unit))
        for name, mechanism in on_trial.items()
    }
    return Scenario(
        rounds=initial + question.rounds,
        runs=question.runs,
        seed=question.seed,
        market=Market(
            noise_sd=linear.noise_sd,
            arrivals="multinomial",
            initial_hires=initial,
            openings=question.openings,
            cutoff=None if question.cutoff is None else scale.cutoff(question.cutoff),
            outcome="binary" if scale.binary else "continuous",
        ),
        groups={
            name: Group(candidates=share * question.pool_size)
            for name, share in zip(present, scenario_shares.tolist(), strict=True)
        },
        learning=_learning(linear, scale, question),
        mechanisms=policies,
        data=MarketData(
            applicants={name: points[at] for name, at in present.items()},
            outcomes={name: records.scores[at] for name, at in present.items()},
        ),
    )


def _in_market(
    name: str, policy: Mechanism, initial: int, question: BacktestQuestion, unit: float
) -> Mechanism:
    """A user counts rounds from the first selection, and sums in the outcome's units. The market does not."""
    place = f"policy '{name}'"
    if (policy.start or 0) > question.rounds:
        cause = f"it would start in round {policy.start}, after the last one, {question.rounds}"
        raise InputError(cause, "Lower its start, or raise --rounds.", place)
    if policy.learning and policy.learning.delay > question.delay:
        raise InputError("a delay of its own would hold back the history too", "Use --delay.", place)
    if isinstance(policy, Quota) and question.group is None:
        raise InputError("it is about groups, and there are none", "Name a column with --group.", place)
    dates = {"start": policy.start, "until": policy.until}
    sums = {"budget": policy.budget, "amount": policy.amount if isinstance(policy, FlatSubsidy) else None}
    changes = {key: date + initial for key, date in dates.items() if date}
    return policy.model_copy(update=changes | {key: own / unit for key, own in sums.items() if own})


def _learning(linear: Posterior, scale: Scale, question: BacktestQuestion) -> Learning:
    prior_mean, deviation_sd = linear.prior_mean.copy(), linear.scales.deviation_sd(linear.width)
    if scale.binary:
        prior_mean[0], deviation_sd = (
            np.log(linear.centre / (1 - linear.centre)),
            LOGISTIC_NOISE * deviation_sd,
        )
    return Learning(
        model="logistic" if scale.binary else "linear",
        ridge=RIDGE,
        prior_mean=tuple(prior_mean),
        group_blind=question.model == "blind",
        pooling=question.model == "pooled",
        deviation_sd=tuple(deviation_sd) if question.model == "pooled" else None,
        delay=question.delay,
    )


def with_full_knowledge(scenario: Scenario, records: Records, linear: Posterior) -> Scenario:
    """The same draws, met by the same learner once it has seen the whole table."""
    history: Any = history_factors(linear)
    if records.scale.binary:
        whole = (np.column_stack(pair) for pair in zip(records.points, records.scores, strict=True))
        history = [rows[even_ranks(rows, FITTED_ROWS)] for rows in whole]
    known = {
        name: rows for name, rows in zip(records.groups, history, strict=True) if name in scenario.groups
    }
    return scenario.model_copy(
        update={
            "mechanisms": {FULL_KNOWLEDGE: LaissezFaire(learning=Learning(delay=MAX_ROUNDS))},
            "data": replace(scenario.data or MarketData(), history=known),
        }
    )
