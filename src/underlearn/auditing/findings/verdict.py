"""The verdict on a forecast, and the reason for it."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.auditing.results import Verdict
from underlearn.base.numbers import percent

NAMED_GROUPS = 6
WELL_LEARNED_RATIO = 1.0


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - NAMED_GROUPS} more" if len(items) > NAMED_GROUPS else ""
    return ", ".join(items[:NAMED_GROUPS]) + more


def _names(groups: pd.DataFrame) -> str:
    return _listed([f"'{name}'" for name in groups["group"]])


def judge(groups: pd.DataFrame, max_risk: float, lone: NDArray[np.bool_]) -> tuple[Verdict, str]:
    """`groups` is as in an `Audit`. A group that is too rare to assess is named, and never called safe.

    A `lone` group has one row, and may be a typing error. If there are two other groups, it too is only
    named, and does not decide the verdict.
    """
    lone = lone & (np.count_nonzero(~lone) > 1)
    single, groups = groups[lone], groups[~lone]
    at_risk = groups[groups["risk"] > max_risk].sort_values("risk", ascending=False, kind="stable")
    rare = groups[groups["risk"].isna() & (groups["applicant_share"] > 0)]
    unassessed = f"Even an oracle would choose {_names(rare)} too rarely within the horizon to assess."
    caveat = f" {unassessed}" if len(rare) else ""
    if len(absent := groups[groups["applicant_share"] == 0]):
        caveat += f" No applicants are expected of {_names(absent)}, so no risk is assessed there (--share)."
    if len(single):
        caveat += f" One row is too little to judge {_names(single)}."
    limit = f"the limit of {100 * max_risk:g}%"
    if len(at_risk):
        risks = _listed([f"{percent(row.risk)} for '{row.group}'" for row in cast(Any, at_risk.itertuples())])
        return "intervene", f"If nothing changes, the risk of under-hiring is {risks}, above {limit}.{caveat}"
    if groups["risk"].isna().all():
        return "too little data", f"{unassessed} Use a longer horizon (--rounds)."
    if len(thin := rare[rare["mostly_prior"]]):
        return "too little data", (
            f"If nothing changes, {_names(thin)} will hardly be chosen. Going by their rows, an oracle "
            "would do so too rarely to assess a risk, but those rows are too few to rule out bad luck. "
            "Only more selections from them can settle it."
        )
    whom = "any other group" if caveat else "any group"
    reason = f"{caveat} If nothing changes, the risk of under-hiring {whom} is within {limit}.".lstrip()
    if len(unsure := groups[groups["risk"].notna() & (groups["uncertainty_ratio"] > WELL_LEARNED_RATIO)]):
        reason += f" Predictions for {_names(unsure)} are still uncertain, but new hires should improve them."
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
