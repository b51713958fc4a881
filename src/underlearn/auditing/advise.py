"""Advice on today's candidates: one round of the market, from the beliefs that the history gives."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from underlearn.auditing.candidates import Candidates
from underlearn.auditing.notes import pool_notes, table_notes
from underlearn.auditing.pool import LEAST_SHARE
from underlearn.auditing.posterior import Array, Posterior
from underlearn.auditing.process import RIDGE, Process, history_factors, market_groups
from underlearn.auditing.question import Question
from underlearn.auditing.results import LEVEL, Advice, Audit
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.market.replay import replay
from underlearn.market.rounds import Rounds
from underlearn.market.rules.mechanisms import BUILT_IN, UCB, Mechanism, Rooney, as_mechanism
from underlearn.market.scenario import Market, Scenario
from underlearn.market.sizes import SHARED_KERNEL_FEATURES
from underlearn.market.spec.data import MarketData
from underlearn.market.spec.learning import Learning
from underlearn.tables.grids import column_key
from underlearn.tables.reading import TableSource

FINALISTS = 3
NOVELTY_SD = 0.5
"""The prior sd, in units of the noise, of the effect of a value that the history never had."""


def advise(
    table: TableSource,
    candidates: TableSource,
    group: str,
    outcome: str,
    features: Sequence[str],
    *,
    policy: str | Mechanism | Audit = "ucb",
    finalists: int | None = None,
    id_column: str | None = None,
    applicants: TableSource | None = None,
    categories: Sequence[str] | None = None,
    lower_is_better: bool | None = None,
    rounds: int | None = None,
    pool_size: float | None = None,
    shares: Mapping[str, float] | None = None,
) -> Advice:
    """Each candidate's prediction, bonus and finalist seat, given a table of past selections.

    Tables are paths or data frames. `policy` is a rule's name, a mechanism, or an audit to follow: then its
    recommendation applies, and its settings are the defaults. `docs/audit.md` describes the other arguments.
    """
    check_type(finalists, Integral | None, "a whole number", "finalists")
    check_type(policy, str | Mapping | Mechanism | Audit, "a rule's name, a mechanism or an audit", "policy")
    check_type(id_column, str | int | None, "a column's name", "id_column")
    settings = {
        "categories": categories,
        "lower_is_better": lower_is_better,
        "rounds": rounds,
        "pool_size": pool_size,
        "shares": shares,
    }
    if isinstance(policy, Audit):
        settings = {
            key: getattr(policy.question, key) if new is None else new for key, new in settings.items()
        }
    question = Question.of(group=group, outcome=outcome, features=features, **settings)
    mechanism = _mechanism(policy, question)
    process = Process.fit(table, applicants, question)
    today = Candidates.read(candidates, process, id_column)
    scenario = _scenario(process, today, mechanism, finalists)

    count, zeros = len(today.group), np.zeros(len(today.group))
    points = _widened(np.column_stack([today.points, today.novel]), scenario.feature_count)
    one_round = Rounds(np.zeros(count, np.int64), today.group, points, zeros, zeros, np.zeros(count, bool))
    seen = replay(scenario, one_round, horizon=question.rounds).candidates
    advised, errors = (seen[seen["mechanism"] == name] for name in scenario.mechanisms)
    scores = (advised["predicted"].to_numpy(), errors["bonus"].to_numpy(), advised["bonus"].to_numpy())
    frame = pd.DataFrame(
        {
            "candidate": today.names,
            "group": np.array(today.groups)[today.group],
            **_in_outcome_units(process, *scores, advised["hired"].to_numpy()),
            "finalist": advised["finalist"].to_numpy(),
            "hire": advised["hired"].to_numpy(),
            "flags": today.flags,
        }
    )
    notes = [*table_notes(process), *(pool_notes(process) if mechanism.depends_on_applicants else ())]
    return Advice(question, mechanism, frame, notes, process.shortage)


def _mechanism(policy: str | Mechanism | Audit, question: Question) -> Mechanism:
    """The policy with its learner stated, and with any confidence bonus in standard errors."""
    if isinstance(policy, Audit):
        for role in ("group", "outcome"):
            audited, given = getattr(policy.question, role), getattr(question, role)
            if column_key(audited) != column_key(given):
                raise InputError(f"the audit's {role} is '{audited}', not '{given}'", "Audit this one first.")
        mechanism, pooling = policy.recommended_mechanism(), False
    else:
        mechanism, pooling = as_mechanism({"rule": policy} if isinstance(policy, str) else policy), True
    if not mechanism.advisable:
        usable = ", ".join(name for name, kind in BUILT_IN.items() if kind.advisable)
        raise InputError(f"advice cannot apply the rule '{mechanism.rule}'", f"Use {usable}.")
    learning = Learning(pooling=pooling).overridden(mechanism.learning)
    return mechanism.for_advice().model_copy(update={"learning": learning})


def _widened(rows: Array, width: int) -> Array:
    return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, width - rows.shape[-1])])


def _pooled_history(posterior: Posterior, newcomers: int) -> tuple[Array, list[Array]]:
    """A ridge, and rows for each group, from which separate regressions believe what a pooled one does.

    One round needs no more, and the pooled learner would take groups² × features³ steps to read the history.
    """
    scales, width = posterior.scales, posterior.width
    ridge = 0.5 / (scales.shared_sd(width) ** 2 + scales.deviation_sd(width) ** 2)
    factors = []
    for mean, covariance in zip(*posterior.pooled_beliefs(newcomers), strict=True):
        # Half the prior's weight is left to the rows, so that they span every direction.
        precision = np.linalg.inv(covariance)
        root = np.linalg.cholesky((precision + precision.T) / 2 - np.diag(ridge))
        outcomes = np.linalg.solve(root, precision @ mean) + root.T @ posterior.prior_mean
        factors.append(np.column_stack([root.T, outcomes]))
    return ridge, factors


def _scenario(process: Process, today: Candidates, mechanism: Mechanism, finalists: int | None) -> Scenario:
    """A market in the posterior's units, so log-odds for 0/1 outcomes, with one more feature for novelty."""
    posterior, pool, known = process.posterior, process.pool, process.records.width
    # Markets wider than this share their kernels, so that a new table never waits for a compile.
    width, newcomers = max(known + 1, SHARED_KERNEL_FEATURES), len(today.groups) - len(pool.shares)
    shares = np.append(pool.shares, [LEAST_SHARE] * newcomers)
    groups = market_groups(shares / shares.sum(), process.question.pool_size)
    ridge, factors = np.full(known, RIDGE), history_factors(posterior)
    if mechanism.learning and mechanism.learning.pooling:
        ridge, factors = _pooled_history(posterior, newcomers)
    data = MarketData(
        applicants={
            name: _widened(rows, width)
            for name, rows in zip(today.groups, pool.rows + [pool.everyone] * newcomers, strict=True)
        },
        truths=dict.fromkeys(today.groups, np.zeros((1, width))),
        history={
            name: np.column_stack([_widened(factor[:, :-1], width), factor[:, -1]])
            for name, factor in zip(today.groups, factors, strict=False)
        },
    )
    learning = Learning(
        ridge=(*ridge, *[NOVELTY_SD**-2] * (width - known)),
        prior_mean=tuple(_widened(posterior.prior_mean, width)),
    )
    changes: dict[str, Any] = {"learning": None}
    if isinstance(mechanism, Rooney) and mechanism.protected is None:
        changes["protected"] = tuple(today.groups[code] for code in np.unique(today.group))
    mechanism = mechanism.model_copy(update=changes)
    reserved = len(mechanism.protected or ()) if isinstance(mechanism, Rooney) else 0
    if finalists is not None and finalists < max(reserved, 1):
        raise InputError(f"{finalists} seats are too few", f"Give {max(reserved, 1)} or more.", "finalists")
    market = Market(
        noise_sd=posterior.noise_sd,
        finalists=finalists or max(FINALISTS, reserved),
        arrivals="poisson",
        initial_hires=0,
    )
    return Scenario(
        rounds=process.question.rounds,
        market=market,
        groups=dict(zip(today.groups, groups, strict=True)),
        learning=learning,
        mechanisms={"advised": mechanism, "errors": UCB(radius=1.0)},
        data=data,
    )


def _in_outcome_units(
    process: Process, score: Array, se: Array, bonus: Array, hired: Any
) -> dict[str, Array]:
    """A bonus or payment counts in the candidate's favour, whichever way the outcome runs."""
    scale, degrees = process.records.scale, process.posterior.degrees
    reach = se * special.stdtrit(degrees or np.inf, (1 + LEVEL) / 2)
    low, high, lifted = score - reach, score + reach, score + bonus
    if scale.binary:
        score, low, high, lifted = special.expit([score, low, high, lifted])
        se, bonus = se * score * (1 - score), lifted - score
    low, high = np.sort(scale.origin + scale.unit * np.array([low, high]), axis=0)
    return {
        "predicted": scale.origin + scale.unit * score,
        "se": abs(scale.unit) * se,
        "low": low,
        "high": high,
        "bonus": abs(scale.unit) * bonus,
        "payment": abs(scale.unit) * (score.max() - score) * hired,
    }
