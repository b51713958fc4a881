"""Advice on today's candidates: one round of the market, from the beliefs that the history gives."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from underlearn.auditing.advising.candidates import Candidates, read_candidate_table
from underlearn.auditing.fitting.influence import most_unusual
from underlearn.auditing.fitting.posterior import Array, Posterior
from underlearn.auditing.fitting.process import RIDGE, Process, history_factors, market_groups
from underlearn.auditing.notes import pool_notes, table_notes
from underlearn.auditing.question import Question
from underlearn.auditing.results import LEVEL, TIED, TIED_FOR_SEAT, Advice, Audit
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
    as_is: Sequence[str] | None = None,
    lower_is_better: bool | None = None,
    good: str | float | None = None,
    encoding: str | None = None,
    rounds: int | None = None,
    pool_size: float | None = None,
    shares: Mapping[str, float] | None = None,
    seed: int | None = None,
) -> Advice:
    """Each candidate's prediction, bonus and finalist seat, given a table of past selections.

    Parameters
    ----------
    table : path or data frame
        A row per past selection, such as a hire or a loan.
    candidates : path or data frame
        A row per candidate, with the group and the features.
    group : str
        The column that holds each row's group.
    outcome : str
        The column of `table` that says how each selection turned out.
    features : list of str
        The columns that are known before a selection.
    policy : str, mechanism or Audit, default="ucb"
        "ucb", "hybrid", "information", "rooney" or "laissez-faire", by name or as a mechanism. Given an
        audit, its recommendation applies, and so do its settings for the arguments from `categories` on,
        except `encoding`, that are left at None.
    finalists : int, default=None
        How many finalist seats there are. None means 3, or as many as "rooney" reserves if that is more.
    id_column : str, default=None
        The column that names the candidates. None numbers them from 1.
    applicants : path or data frame, default=None
        A row per applicant, to show who tends to apply. None goes by past selections.
    categories : list of str, default=None
        Features whose numbers are codes, not amounts.
    as_is : list of str, default=None
        Columns that are right as they stand, and are not checked for bad cells.
    lower_is_better : bool, default=None
        Set it for outcomes such as defaults. None means that higher is better.
    good : str or float, default=None
        Which of two outcomes is wanted, such as "repaid".
    encoding : str, default=None
        The encoding of text files, such as "cp1251". None detects it.
    rounds : int, default=None
        How many selections are still to come. None means 1,000.
    pool_size : float, default=None
        The mean number of applicants for one selection. None means 10.
    shares : dict of str to float, default=None
        Some groups' shares of the applicants. The other groups divide the rest.
    seed : int, default=None
        Seeds the random draw that breaks a tie between candidates. None means 1.

    Returns
    -------
    Advice
        Whom to choose, and a table of all candidates.

    Examples
    --------
    >>> import pandas as pd
    >>> import underlearn as ul
    >>> table = ul.example("locked-out")
    >>> columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
    >>> today = pd.DataFrame({"school": "university", "test_score": [60, 80], "experience": [5, 5]})
    >>> ul.advise(table, today, **columns).hire
    1
    """
    check_type(finalists, Integral | None, "a whole number", "finalists")
    check_type(policy, str | Mapping | Mechanism | Audit, "a rule's name, a mechanism or an audit", "policy")
    check_type(id_column, str | int | None, "a column's name", "id_column")
    settings = {
        "categories": categories,
        "as_is": as_is,
        "lower_is_better": lower_is_better,
        "good": good,
        "rounds": rounds,
        "pool_size": pool_size,
        "shares": shares,
        "seed": seed,
    }
    if isinstance(policy, Audit):
        settings = {
            key: getattr(policy.question, key) if new is None else new for key, new in settings.items()
        }
    question = Question.of(group=group, outcome=outcome, features=features, encoding=encoding, **settings)
    mechanism = _mechanism(policy, question)
    process = Process.fit(table, applicants, question)
    listed = read_candidate_table(candidates, process, id_column)
    today = Candidates.read(listed, process, id_column)
    frame, doubts = _advised(process, today, mechanism, finalists), [*process.records.remarks, *today.remarks]
    if not process.shortage and (doubt := most_unusual(process)):
        again = Candidates.read(listed, doubt.without, id_column)
        frames = frame, _advised(doubt.without, again, mechanism, finalists)
        doubts[:0] = doubt.remarks("choice", *(today.names[int(each["hire"].argmax())] for each in frames))
    notes = [
        *doubts,
        *table_notes(process),
        *(pool_notes(process) if mechanism.depends_on_applicants else ()),
    ]
    return Advice(question, mechanism, frame, notes, process.shortage, doubts)


def _advised(
    process: Process, today: Candidates, mechanism: Mechanism, finalists: int | None
) -> pd.DataFrame:
    """The table of candidates."""
    scenario = _scenario(process, today, mechanism, finalists)
    count, zeros = len(today.group), np.zeros(len(today.group))
    points = _widened(np.column_stack([today.points, today.novel]), scenario.feature_count)
    # A replay gives a tie to the first listed, so they are listed in a random order.
    order = np.random.default_rng(process.question.seed).permutation(count)
    one_round = Rounds(
        np.zeros(count, np.int64), today.group[order], points[order], zeros, zeros, np.zeros(count, bool)
    )
    seen = replay(scenario, one_round, horizon=process.question.rounds).candidates
    advised, errors = (seen[seen["mechanism"] == name].iloc[order.argsort()] for name in scenario.mechanisms)
    score, bonus, hired, finalist = (
        advised[key].to_numpy() for key in ("predicted", "bonus", "hired", "finalist")
    )
    ties = _ties(score + bonus, hired, finalist)
    return pd.DataFrame(
        {
            "candidate": today.names,
            "group": np.array(today.groups)[today.group],
            **_in_outcome_units(process, score, errors["bonus"].to_numpy(), bonus, hired),
            "finalist": finalist,
            "hire": hired,
            "flags": ["; ".join(filter(None, both)) for both in zip(today.flags, ties, strict=True)],
        }
    )


def _ties(index: Array, hired: NDArray[np.bool_], finalist: NDArray[np.bool_]) -> list[str]:
    """A flag for each candidate whose tie with another was broken by the random draw."""
    for_hire = index == index[hired][0]
    for_seat = np.isin(index, np.intersect1d(index[finalist], index[~finalist]))
    return list(np.select([for_hire & (for_hire.sum() > 1), for_seat], [TIED, TIED_FOR_SEAT], "").tolist())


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
    """A ridge, and made-up rows for each group, that give separate regressions the pooled one's beliefs.

    One round needs no more, and the pooled learner would take groups² × features³ steps to read the history.
    """
    scales, width = posterior.scales, posterior.width
    ridge = 0.5 / (scales.shared_sd(width) ** 2 + scales.deviation_sd(width) ** 2)
    factors = []
    for mean, covariance in zip(*posterior.pooled_beliefs(newcomers), strict=True):
        # The ridge holds only half the prior. The rows hold the rest, and so span every direction.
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
    # Today's candidates are all that shows how often a new group applies.
    new = np.bincount(today.group, minlength=len(today.groups))[len(pool.shares) :] / len(today.group)
    groups = market_groups(np.append(pool.shares * (1 - new.sum()), new), process.question.pool_size)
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
