"""The verdict on a forecast, and the reason for it."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, cast

import numpy as np
import pandas as pd

from underlearn.auditing.results import Verdict
from underlearn.base.numbers import percent
from underlearn.studies.design.run import RARE

NAMED_GROUPS = 6
WELL_LEARNED_RATIO = 1.0
STEADY_ERRORS = 6.5
"""The width of the borderline, in standard errors of the simulation. Seeds do not differ by so much."""


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - NAMED_GROUPS} more" if len(items) > NAMED_GROUPS else ""
    return ", ".join(items[:NAMED_GROUPS]) + more


def names_of(groups: pd.DataFrame) -> str:
    return _listed([f"'{name}'" for name in groups["group"]])


def _angle(share: Any) -> Any:
    """On this scale a share's standard error is 1/(2√n), whatever the share."""
    return np.arcsin(np.sqrt(share))


def _is_assessable(groups: pd.DataFrame, runs: float) -> Any:
    """Whether no other seed would find the group too rare."""
    return _angle(groups["assessed"]) > _angle(RARE) + STEADY_ERRORS / 2 / runs**0.5


def standing(groups: pd.DataFrame, max_risk: float, runs: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The groups whose risk is clearly above the limit, and those that are too near it to tell."""
    groups = groups[groups["risk"].notna()].sort_values("risk", ascending=False, kind="stable")
    width = STEADY_ERRORS / 2 / np.sqrt(groups["assessed"] * runs)
    # With few runs the borderline lies mostly above the limit, so that no risk at all is still safe.
    safe = np.maximum(_angle(max_risk) - width / 2, _angle(max_risk / 2))
    above = (_angle(groups["risk"]) > safe + width) & _is_assessable(groups, runs)
    return groups[above], groups[~above & (_angle(groups["risk"]) > safe)]


def judge(groups: pd.DataFrame, max_risk: float, runs: float, unsure: pd.DataFrame) -> tuple[Verdict, str]:
    """`groups` is as in an `Audit`. One that is too rare to assess is named, and never called safe.

    The `unsure` groups have too few rows for "no action" to be said.
    """
    above, near = standing(groups, max_risk, runs)
    rare = groups[groups["risk"].isna() & (groups["applicant_share"] > 0)]
    unassessed = f"Even an oracle would choose {names_of(rare)} too rarely within the horizon to assess."
    caveat = f" {unassessed}" if len(rare) else ""
    if len(absent := groups[groups["applicant_share"] == 0]):
        caveat += (
            f" No applicants are expected of {names_of(absent)}, so no risk is assessed there (--share)."
        )
    limit = f"the limit of {100 * max_risk:g}%"
    if len(shown := above if len(above) else near):
        risks = _listed([f"{percent(row.risk)} for '{row.group}'" for row in cast(Any, shown.itertuples())])
        opening = f"If nothing changes, the risk of under-hiring is {risks}"
        if len(above):
            return "intervene", f"{opening}, above {limit}.{caveat}"
        if len(seldom := near[~_is_assessable(near, runs)]):
            return "borderline", (
                f"{opening}. But even an oracle would seldom choose enough of {names_of(seldom)} to "
                f"judge by. Use a longer horizon (--rounds).{caveat}"
            )
        return "borderline", f"{opening}. The simulation cannot tell that from {limit} (--effort).{caveat}"
    if groups["risk"].isna().all():
        return "too little data", f"{unassessed} Use a longer horizon (--rounds)."
    if len(unsure):
        return "too little data", (
            f"Past selections of {names_of(unsure)} are too few to tell whether they are being shut out."
        )
    if len(groups) == 1 and not caveat:
        return "no action", "If nothing changes, the process is not expected to select far too few."
    whom = "any other group" if caveat else "any group"
    reason = f"{caveat} If nothing changes, the risk of under-hiring {whom} is within {limit}.".lstrip()
    if len(loose := groups[groups["risk"].notna() & (groups["uncertainty_ratio"] > WELL_LEARNED_RATIO)]):
        reason += f" Predictions for {names_of(loose)} are still uncertain."
    return "no action", reason


def ask_for_shares(groups: pd.DataFrame, larger_shares: Sequence[Mapping[str, Any]]) -> str:
    """Sentences on the rare groups' shares, and on what would follow if they were larger."""
    sentences, shares = [], dict(zip(groups["group"], groups["applicant_share"], strict=True))
    for name, cases in groupby(larger_shares, lambda case: case["group"]):
        risks = " and ".join(
            f"{'unknown' if case['risk'] is None else percent(case['risk'])} at {case['share']:.0%}"
            for case in cases
        )
        sentences.append(
            f" This takes '{name}' to be {percent(shares[name])} of applicants, as it is of past selections. "
            f"If it applies more often, its risk would be {risks}."
        )
    return "".join(sentences) + " Give the real share with --share or --applicants." * bool(sentences)
