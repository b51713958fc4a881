"""An audit in words and tables, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from underlearn.auditing.results import DO_NOTHING, LEVEL, POOL, Audit
from underlearn.base.numbers import UNDEFINED, counted, number, percent
from underlearn.report.auditing.terms import LIMITS, other_notes, rows_of
from underlearn.report.terminal import TextTable

HEADLINES = {"no action": "No action needed", "intervene": "Intervene", "too little data": "Too little data"}
UNDER_HIRING = (
    "A group is under-hired if it gets fewer than half the selections that an oracle would give it. The risk "
    "counts the futures in which the oracle gives it ten or more. The oracle knows how features relate to "
    "the recorded outcome; it is efficient for that outcome, and no standard of fairness."
)


def _count(value: float, sign: str = "") -> str:
    return UNDEFINED if np.isnan(value) else f"{value:{sign}z,.0f}"


def _with_range(row: Any, measure: str) -> str:
    mean, low, high = (_count(getattr(row, f"{measure}{end}")) for end in ("", "_low", "_high"))
    return f"{mean} ({low}–{high})"


def findings(audit: Audit) -> Iterator[str]:
    """The verdict's reason, and what to do."""
    yield audit.reason
    yield from audit.doubts
    if audit.verdict != "intervene":
        return
    policies, outcome = audit.policies.set_index("policy"), audit.question.outcome
    before, after = (policies.loc[name].to_dict() for name in (DO_NOTHING, str(audit.recommended)))
    opening = "The cheapest fix found is" if audit.meets_target else "No policy met the limit. The closest is"
    cost, way = "needs no payments", "rises" if after["loss"] > before["loss"] else "falls"
    if after["payments"]:
        cost = f"needs payments worth {number(after['payments'])} of '{outcome}' in all"
    yield f"{opening} '{audit.recommended}': {audit.recommended_mechanism().in_words()}."
    yield (
        f"That takes the highest risk from {percent(before['risk'])} to {percent(after['risk'])}, and "
        f"{cost}. The loss from wrong choices over {counted(audit.question.rounds, 'selection')} {way} from "
        f"{number(before['loss'])} to {number(after['loss'])}."
    )


def group_table(audit: Audit) -> TextTable:
    headers = ["Group", "Rows", "Uncertainty ratio", "Share of applicants"]
    rows = [
        [row.group, f"{row.rows:,}", number(row.uncertainty_ratio, 2), percent(row.applicant_share)]
        for row in rows_of(audit.groups)
    ]
    note = (
        "The uncertainty ratio sets the error of a group's predictions against the differences between "
        "candidates: below 1 is usually well learned, and above 2 is badly under-learned."
    )
    if not len(audit.policies):
        return TextTable("Groups", headers, rows, note)
    headers += ["Under-hiring risk", "Forecast hires", "Oracle hires"]
    for cells, row in zip(rows, rows_of(audit.groups), strict=True):
        risk = "too rare" if np.isnan(row.risk) else percent(row.risk)
        cells += [risk, _with_range(row, "hires"), _with_range(row, "oracle_hires")]
    return TextTable("Groups, if nothing changes", headers, rows, f"{note} Ranges hold {LEVEL:.0%} of runs.")


def gap_table(audit: Audit) -> TextTable:
    return TextTable(
        "Where each hiring gap comes from",
        ["Group", "Gap", "Learning failure", "Different features", "Different fitted outcomes"],
        [
            [row.group, *(_count(-part, "+") for part in parts)]
            for row in rows_of(audit.groups)
            for parts in [(row.gap, row.gap_learning, row.gap_features, row.gap_outcomes)]
        ],
        "Forecast hires above (+) or below (-) the group's share of applicants. A learning failure is "
        "what better predictions would remove. Fitted outcomes compare groups at equal features, and do not "
        "say why they differ: on few rows, it may be luck.",
    )


def policy_table(audit: Audit) -> TextTable:
    rows = [
        [
            row.policy + " *" * (row.policy == audit.recommended),
            percent(row.risk),
            *map(number, (row.loss, row.loss_95, row.payments)),
            "<1%" if 0 < row.decisions_changed < 0.01 else f"{row.decisions_changed:.0%}",
            "" if row.policy in (DO_NOTHING, POOL) else "never" if pd.isna(row.until) else f"{row.until:,}",
        ]
        for row in rows_of(audit.policies)
    ]
    chosen = "* Recommended. " if audit.recommended else ""
    return TextTable(
        "Policies",
        [
            "Policy",
            "Highest risk",
            "Mean loss",
            "95th pct. loss",
            "Payments",
            "Decisions changed",
            "Ends after",
        ],
        rows,
        f"{chosen}Loss against the oracle and payments are totals over the horizon, in units of "
        f"'{audit.question.outcome}'. Payments are transfers, so never add the two. 'pool' learns from all "
        "groups together. The others give a bonus: 'ucb' for an uncertain prediction, 'hybrid' only for a "
        "very uncertain one, and 'information' for what the selection would teach.",
    )


def rooney_table(audit: Audit) -> TextTable:
    rows = rows_of(audit.rooney)
    return TextTable(
        "With interviews: the Rooney Rule",
        ["Interviews reveal", "Highest risk without", "Highest risk with", "Loss without", "Loss with"],
        [
            [f"{row.interview_share:.0%}", *map(percent, risks), *map(number, (row.loss, row.loss_rooney))]
            for row in rows
            for risks in [(row.risk, row.risk_rooney)]
        ],
        f"Of {rows[0].finalists} finalist seats, one is reserved for each of: {rows[0].reserved}. A table "
        "cannot say what share of the unexplained variance interviews reveal, so a range is shown.",
    )


def audit_tables(audit: Audit) -> Iterator[TextTable]:
    yield group_table(audit)
    if len(audit.policies):
        yield from (gap_table(audit), policy_table(audit))
    if len(audit.rooney):
        yield rooney_table(audit)


def audit_blocks(audit: Audit) -> Iterator[TextTable | str]:
    """All that the command prints."""
    yield f"{HEADLINES[audit.verdict]}. {' '.join(findings(audit))}"
    yield from audit_tables(audit)
    yield " ".join([*([UNDER_HIRING] if len(audit.policies) else []), *other_notes(audit)])
    yield " ".join(LIMITS)
