"""The words that an audit and advice share."""

from typing import Any

import pandas as pd

from underlearn.auditing.backtesting.results import Backtest
from underlearn.auditing.question import TableQuestion
from underlearn.auditing.results import Advice, Audit
from underlearn.base.numbers import number, percent
from underlearn.market.rules.mechanisms import LaissezFaire, Mechanism

LIMITS = (
    "Scoring or subsidising individuals by a protected trait can be unlawful even when it is meant to help, "
    "so per-candidate advice needs legal review.",
    "Recorded outcomes are taken as true, and only errors from scarce data are modelled. This cannot show "
    "that discrimination is present or absent.",
)


def other_notes(result: Audit | Advice | Backtest) -> list[str]:
    """The notes, less those that already stand beside the answer."""
    return [note for note in result.notes if note not in result.doubts]


def has_trends(audit: Audit) -> bool:
    """Whether there are rates for several periods, in a known order."""
    return bool(audit.rates["trend"].notna().any())


def policy_words(mechanism: Mechanism, step: str) -> str:
    """What a policy does. A learner with its own ridge is one that corrects the user's score."""
    if mechanism.learning is None or "ridge" not in mechanism.learning.stated():
        return mechanism.in_words(step)
    alone = isinstance(mechanism, LaissezFaire) and not mechanism.learning.pooling
    return "learn a correction to your score from the outcomes" + f", and {mechanism.in_words(step)}" * (
        not alone
    )


def units(question: TableQuestion) -> str:
    """What a loss, a cost or a payment counts."""
    return f"units of '{question.outcome}'" if question.good is None else f"'{question.good}' outcomes"


def mean_outcome(question: TableQuestion, mean: float | None) -> str:
    return number(mean) if question.good is None else percent(mean)


def rows_of(frame: pd.DataFrame) -> list[Any]:
    return list(frame.itertuples())
