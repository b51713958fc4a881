"""What `audit` and `advise` found. Amounts are in the outcome's units; `docs/audit.md` lists the columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from underlearn.auditing.question import Question
from underlearn.base.errors import InputError
from underlearn.market.rules.mechanisms import Mechanism
from underlearn.market.scenario import Scenario

LEVEL = 0.9
"""The probability of every range and interval."""
DO_NOTHING, POOL = "do nothing", "pool"
TIED, TIED_FOR_SEAT = "tied for the hire", "tied for a finalist seat"

Verdict = Literal["no action", "intervene", "too little data"]


def records_of(frame: pd.DataFrame) -> list[Any]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _by(key: str, frame: pd.DataFrame) -> dict[str, Any]:
    return {row.pop(key): row for row in records_of(frame)}


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What `audit` found. With too few rows to forecast, only `groups` has any rows.

    Attributes
    ----------
    question : Question
        The columns and settings that were given.
    verdict : Verdict
        "no action", "intervene" or "too little data". Read this first.
    reason : str
        The verdict's grounds, in sentences.
    max_risk : float
        The risk of under-hiring that calls for action.
    recommended : str | None
        A policy's name. None if there is too little data.
    meets_target : bool
        False if the recommended policy is only the one that came closest.
    groups : pd.DataFrame
        A row per group: its data, and its forecast if nothing is done.
    policies : pd.DataFrame
        A row per policy: its worst risk, loss, payments and end date.
    forecasts : pd.DataFrame
        A row per policy and group: the risk of under-hiring, and hires.
    rooney : pd.DataFrame
        Two-stage selection with and without reserved seats, by how much interviews reveal.
    notes : Sequence[str]
        How the tables were read, and what was assumed.
    scenario : Scenario
        A stand-in for the fitted market that holds nobody's row, with a mechanism for each policy, ready for
        `simulate`, `sweep` and `design`.
    larger_shares : Sequence[Mapping[str, Any]]
        For a group that is rare among past selections, its `risk` if its `share` of applicants were larger.
    doubts : Sequence[str]
        Rows of the tables that should be checked. `notes` has these too.

    Examples
    --------
    >>> import underlearn as ul
    >>> table = ul.example("locked-out")
    >>> columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
    >>> found = ul.audit(table, **columns, rounds=100, effort=0.1, shares={"bootcamp": 0.25})
    >>> found.to_json()["verdict"]
    'intervene'
    >>> found.recommended_mechanism() == found.scenario.mechanisms[found.recommended]
    True
    """

    question: Question
    verdict: Verdict
    reason: str
    max_risk: float
    recommended: str | None
    meets_target: bool
    groups: pd.DataFrame
    policies: pd.DataFrame
    forecasts: pd.DataFrame
    rooney: pd.DataFrame
    notes: Sequence[str]
    scenario: Scenario
    larger_shares: Sequence[Mapping[str, Any]] = ()
    doubts: Sequence[str] = ()

    def recommended_mechanism(self) -> Mechanism:
        """The recommended policy as a mechanism, for a scenario or for `advise`."""
        if self.recommended is None:
            raise InputError("this audit had too little data to recommend a policy", "Name a rule instead.")
        return self.scenario.mechanisms[self.recommended]

    def to_json(self) -> dict[str, Any]:
        """The object that `audit --json` prints."""
        policies = _by("policy", self.policies)
        for name, policy in policies.items():
            policy["mechanism"] = self.scenario.mechanisms[name].to_document()
            policy["groups"] = _by("group", self.forecasts[self.forecasts["policy"] == name].iloc[:, 1:])
        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "max_risk": self.max_risk,
            "recommended": self.recommended,
            "meets_target": self.meets_target,
            "groups": _by("group", self.groups),
            "policies": policies,
            "rooney": records_of(self.rooney),
            "larger_shares": list(self.larger_shares),
            "doubts": list(self.doubts),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        columns = ["group", "rows", "uncertainty_ratio", "applicant_share", "risk", "hires", "oracle_hires"]
        tables = [self.groups[columns], *([self.policies] if len(self.policies) else [])]
        shown = (table.to_string(index=False, float_format="{:.4g}".format) for table in tables)
        return "\n\n".join([f"{self.verdict.capitalize()}. {self.reason}", *shown])


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """What `advise` found: whom to choose today, and what it takes.

    Attributes
    ----------
    question : Question
        The columns and settings that were given.
    mechanism : Mechanism
        The policy that was applied.
    candidates : pd.DataFrame
        A row per candidate, in the order of their table.
    notes : Sequence[str]
        How the tables were read, and what was assumed.
    shortage : str
        Why the history is too little to trust the advice. Empty if it is not.
    doubts : Sequence[str]
        Rows of the tables that should be checked. `notes` has these too.

    Examples
    --------
    >>> import pandas as pd
    >>> import underlearn as ul
    >>> table = ul.example("locked-out")
    >>> columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
    >>> advice = ul.advise(table, pd.read_csv(table).head(5), **columns)
    >>> int(advice.candidates["finalist"].sum())
    3
    >>> advice.to_json()["hire"] == advice.hire
    True
    """

    question: Question
    mechanism: Mechanism
    candidates: pd.DataFrame
    notes: Sequence[str]
    shortage: str
    doubts: Sequence[str] = ()

    @property
    def hire(self) -> int:
        """The position, from 0, of the candidate with the best prediction once bonuses are counted."""
        return int(self.candidates["hire"].to_numpy().argmax())

    def to_json(self) -> dict[str, Any]:
        """The object that `advise --json` prints."""
        candidates = records_of(self.candidates.drop(columns="hire"))
        return {
            "hire": self.hire,
            "candidates": candidates,
            "mechanism": self.mechanism.to_document(),
            "shortage": self.shortage,
            "doubts": list(self.doubts),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return f"Choose the candidate at position {self.hire}\n{self.candidates!r}"
