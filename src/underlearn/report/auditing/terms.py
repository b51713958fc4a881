"""The words that an audit and advice share."""

from typing import Any

import pandas as pd

from underlearn.base.numbers import counted
from underlearn.market.rules.mechanisms import UCB, Hybrid, Information, Mechanism, Rooney

LIMITS = (
    "Scoring or subsidising individuals by a protected trait can be unlawful even when it is meant to help, "
    "so per-candidate advice needs legal review.",
    "Recorded outcomes are taken as true, and only errors from scarce data are modelled. This cannot show "
    "that discrimination is present or absent.",
)


def rows_of(frame: pd.DataFrame) -> list[Any]:
    return list(frame.itertuples())


def policy_in_words(mechanism: Mechanism) -> str:
    """What following a mechanism takes, as a clause."""
    steps = []
    if mechanism.learning and mechanism.learning.pooling:
        steps.append("pool the groups' records when predicting")
    if isinstance(mechanism, Information):
        steps.append(f"add a bonus for what a selection would teach (strength {mechanism.strength:g})")
    elif isinstance(mechanism, UCB | Hybrid):
        where = " (only where that is large)" if isinstance(mechanism, Hybrid) else ""
        steps.append(f"give each candidate a bonus of {mechanism.radius:g} × the standard error{where}")
    elif isinstance(mechanism, Rooney):
        steps.append("reserve a finalist seat for each group")
    ending = f" for the next {counted(mechanism.until, 'selection')}" if mechanism.until else ""
    return ", and ".join(steps) + ending or "choose the best predicted candidate"
