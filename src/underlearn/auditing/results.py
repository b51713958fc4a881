"""What `audit` and `advise` found. Amounts are in the outcome's units; `docs/audit.md` lists the columns."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from underlearn.auditing.fitting.cadence import Cadence
from underlearn.auditing.fitting.saved_fit import SavedFit
from underlearn.auditing.question import Question
from underlearn.base.errors import InputError
from underlearn.base.results import Displayed, check_level, measure_columns
from underlearn.market.rules.mechanisms import Mechanism
from underlearn.market.scenario import Scenario

LEVEL = 0.9
"""The probability of every range and interval."""
DO_NOTHING, POOL, GO_BLIND, CORRECT = "do nothing", "pool", "go blind", "correct the score"
TIED, TIED_FOR_SEAT, EXPLORING = "tied for the hire", "tied for a finalist seat", "drawn to explore"

Verdict = Literal["no action", "borderline", "intervene", "too little data"]


def _with_ends(*names: str) -> list[str]:
    return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]


HIRE_COLUMNS = _with_ends("hires", "oracle_hires")
FORECAST_COLUMNS = ["policy", "group", *_with_ends("risk"), "assessed", *HIRE_COLUMNS]
POLICY_COLUMNS = ["policy", "settings", "risk", "loss", "loss_95", "payments", "decisions_changed", "until"]
GAP_COLUMNS = ["gap", "gap_learning", "gap_features", "gap_outcomes"]
LEVEL_COLUMNS = _with_ends("above_prediction")
ROONEY_COLUMNS = ["interview_share", "finalists", "reserved", "risk", "risk_rooney", "loss", "loss_rooney"]
_COUNTED_RATES = ["applicants", "selected", "share", *_with_ends("rate", "impact_ratio")]
RATE_COLUMNS = ["by", "group", *_COUNTED_RATES, *_with_ends("trend"), "no_group"]
TREND_COLUMNS = ["by", "group", "period", *_COUNTED_RATES]
SPOT_COLUMNS = [
    *("description", "columns", "applicants", "outcomes", "waiting", "deserving", "loss"),
    *("trial_seats", "trial_rounds", "trial_cost"),
]
HIDDEN_COLUMNS = ["hidden_share", "policy", *_with_ends("risk"), "loss"]
LISTED_TABLES = ("rooney", "rates", "trend", "blind_spots", "hidden")


def _empty(columns: list[str]) -> Any:
    return lambda: pd.DataFrame(columns=columns)


def described(model: str, cadence: Cadence, past_selections: int) -> dict[str, Any]:
    """An audit's `process`, before anything is known of other models."""
    unknown = dict.fromkeys(["dependence", "other_model", "other_risk"])
    return {"model": model, **vars(cadence), "past_selections": past_selections, **unknown}


def records_of(frame: pd.DataFrame) -> list[Any]:
    """As the slow `to_dict("records")`, but with None for what is missing."""
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    names = list(frame.columns)
    return [dict(zip(names, row, strict=True)) for row in rows]


def _by(key: str, frame: pd.DataFrame) -> dict[str, Any]:
    return {row.pop(key): row for row in records_of(frame)}


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Displayed):
    """What `audit` found. With too few rows to forecast, the tables of the forecast are empty.

    Attributes
    ----------
    question : Question
        The columns and settings that were given.
    process : Mapping[str, Any]
        What was assumed of the process: its `model`, `pool_size`, `openings`, `cutoff`, `delay` and `rounds`.
    verdict : Verdict
        "no action", "borderline", "intervene" or "too little data". Read this first.
    reason : str
        The verdict's grounds, in sentences, and any disparity between groups.
    max_risk : float
        The risk of under-hiring that calls for action.
    groups : pd.DataFrame
        A row per group: its data, and its forecast if nothing is done.
    notes : Sequence[str]
        How the tables were read, and what was assumed.
    scenario : Scenario
        A stand-in for the fitted market that holds nobody's row, with a mechanism for each policy, ready for
        `simulate`, `sweep` and `design`.
    recommended : str | None
        A policy's name. None if there is too little data.
    meets_target : bool
        False if the recommended policy is only the one that came closest.
    policies : pd.DataFrame
        A row per policy: its worst risk, loss, payments and end date.
    forecasts : pd.DataFrame
        A row per policy and group: the risk of under-hiring, and hires.
    rooney : pd.DataFrame
        Two-stage selection with and without reserved seats, by how much interviews reveal.
    rates : pd.DataFrame
        Selection rates and impact ratios, by each column of groups and by their intersection.
    trend : pd.DataFrame
        The same for each period.
    blind_spots : pd.DataFrame
        The segments that the process has stopped learning about, largest loss first.
    hidden : pd.DataFrame
        The risks if past selectors knew something that the table lacks.
    rejected : Mapping[str, Any] | None
        The `mean` outcome of those turned down, between `low` and `high`. None without logged chances.
    trial : Mapping[str, Any] | None
        If there is a doubt, `why`, and the `seats`, `rounds` and `cost` of the trial that would settle it.
    fit : Mapping[str, Any] | None
        The shape of the regression, and how well it predicts rows that it has not seen.
    larger_shares : Sequence[Mapping[str, Any]]
        For a group that is rare among past selections, its `risk` if its `share` of applicants were larger.
    disparities : Sequence[str]
        The sentences of `reason` on differences between groups that are no learning failure.
    doubts : Sequence[str]
        Rows of the tables that should be checked. `notes` has these too.
    saved_fit : SavedFit | None
        What `advise` needs to follow this audit without its table. None if that would reveal someone.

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
    process: Mapping[str, Any]
    verdict: Verdict
    reason: str
    max_risk: float
    groups: pd.DataFrame
    notes: Sequence[str]
    scenario: Scenario
    recommended: str | None = None
    meets_target: bool = False
    policies: pd.DataFrame = field(default_factory=_empty(POLICY_COLUMNS))
    forecasts: pd.DataFrame = field(default_factory=_empty(FORECAST_COLUMNS))
    rooney: pd.DataFrame = field(default_factory=_empty(ROONEY_COLUMNS))
    rates: pd.DataFrame = field(default_factory=_empty(RATE_COLUMNS))
    trend: pd.DataFrame = field(default_factory=_empty(TREND_COLUMNS))
    blind_spots: pd.DataFrame = field(default_factory=_empty(SPOT_COLUMNS))
    hidden: pd.DataFrame = field(default_factory=_empty(HIDDEN_COLUMNS))
    rejected: Mapping[str, Any] | None = None
    trial: Mapping[str, Any] | None = None
    fit: Mapping[str, Any] | None = None
    larger_shares: Sequence[Mapping[str, Any]] = ()
    disparities: Sequence[str] = ()
    doubts: Sequence[str] = ()
    saved_fit: SavedFit | None = None

    def uses_group(self, policy: str) -> bool:
        """Internal. Whether a policy's predictions depend on the group."""
        return not self.scenario.learning_of(self.scenario.mechanisms[policy]).group_blind

    def recommended_mechanism(self) -> Mechanism:
        """The recommended policy as a mechanism, for a scenario or for `advise`."""
        if self.recommended is None:
            raise InputError("this audit had too little data to recommend a policy", "Name a rule instead.")
        return self.scenario.mechanisms[self.recommended]

    def summary(self, measure: str | None = None, level: float = 0.9) -> pd.DataFrame:
        """The table `groups`.

        Parameters
        ----------
        measure : str, default=None
            Keep only this measure's columns, such as "risk" or "hires". None keeps all.
        level : float, default=0.9
            An audit keeps its intervals at 90% only, so any other level is refused.

        Examples
        --------
        >>> columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
        >>> found = ul.audit(ul.example("locked-out"), **columns, rounds=100, effort=0.1)
        >>> list(found.summary("risk").columns)
        ['group', 'risk', 'risk_low', 'risk_high']
        """
        check_level(level, only=LEVEL)
        return measure_columns(self.groups, ["group"], measure)

    def to_json(self) -> dict[str, Any]:
        """The object that `audit --json` prints."""
        policies = _by("policy", self.policies)
        for name, policy in policies.items():
            policy["uses_group"] = self.uses_group(name)
            policy["mechanism"] = self.scenario.mechanisms[name].to_document()
            policy["groups"] = _by("group", self.forecasts[self.forecasts["policy"] == name].iloc[:, 1:])
        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "process": dict(self.process),
            "max_risk": self.max_risk,
            "recommended": self.recommended,
            "meets_target": self.meets_target,
            "groups": _by("group", self.groups),
            "policies": policies,
            **{name: records_of(getattr(self, name)) for name in LISTED_TABLES},
            **{name: getattr(self, name) for name in ("rejected", "trial", "fit")},
            "disparities": list(self.disparities),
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
class Advice(Displayed):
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
    model : str
        How the predictions treat the group: "blind", "pooled" or "separate", or "score" for your own.
    aim : str
        What is being sought, in a sentence.
    seats : Mapping[str, Any]
        The `openings`, the `cutoff` and the share to `explore` that were applied.
    followed : Mapping[str, Any] | None
        For a followed audit, the `rounds_run` since, the round `until` which its policy lasts, whether it has
        `ended`, and whether the history was `refitted`.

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
    doubts: Sequence[str]
    model: str
    aim: str
    seats: Mapping[str, Any]
    followed: Mapping[str, Any] | None = None

    @property
    def hire(self) -> int | None:
        """The position, from 0, of the first choice. None if nobody clears the cutoff."""
        ranks = self.candidates["rank"].where(self.candidates["hire"]).to_numpy()
        return int(np.nanargmin(ranks)) if self.candidates["hire"].any() else None

    def summary(self, measure: str | None = None, level: float = 0.9) -> pd.DataFrame:
        """The table `candidates`.

        Parameters
        ----------
        measure : str, default=None
            Keep only this column, such as "bonus". "predicted" comes with its interval. None keeps all.
        level : float, default=0.9
            Advice keeps its intervals at 90% only, so any other level is refused.

        Examples
        --------
        >>> import pandas as pd
        >>> table = ul.example("locked-out")
        >>> columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
        >>> list(ul.advise(table, pd.read_csv(table).head(5), **columns).summary("bonus").columns)
        ['candidate', 'group', 'bonus']
        """
        check_level(level, only=LEVEL)
        ends = ["low", "high"] if measure == "predicted" else []
        return measure_columns(self.candidates, ["candidate", "group"], measure).join(self.candidates[ends])

    def to_json(self) -> dict[str, Any]:
        """The object that `advise --json` prints."""
        return {
            "aim": self.aim,
            "model": self.model,
            "hire": self.hire,
            "candidates": records_of(self.candidates),
            "seats": dict(self.seats),
            "followed": self.followed,
            "mechanism": self.mechanism.to_document(),
            "shortage": self.shortage,
            "doubts": list(self.doubts),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        chosen = np.flatnonzero(self.candidates["hire"]).tolist()
        return f"{self.aim}\nChoose the positions {reprlib.repr(chosen)}\n{self.candidates!r}"
