"""The tables of an audit's forecast, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from underlearn.auditing.results import CORRECT, GO_BLIND, LEVEL, POOL, Audit
from underlearn.base.numbers import UNDEFINED, number, percent
from underlearn.report.auditing.first_page import actions, findings, headline
from underlearn.report.auditing.table_findings import fit_tables, table_findings
from underlearn.report.auditing.terms import LIMITS, other_notes, rows_of, units
from underlearn.report.terminal import TextTable

UNDER_HIRING = (
    "A group is under-hired if it gets fewer than half the selections that an oracle would give it. The risk "
    "counts the futures in which the oracle gives it ten or more. The oracle knows how features relate to "
    "the recorded outcome; it is efficient for that outcome, and no standard of fairness."
)
POLICY_PARTS = {
    GO_BLIND: "uses one model that does not see the group, and its risk is against a blind oracle",
    CORRECT: "learns from outcomes what your score misses",
    POOL: "learns from all groups together, with an adjustment for each",
    "ucb": "gives a bonus for an uncertain prediction",
    "hybrid": "gives a bonus only for a very uncertain prediction",
    "information": "gives a bonus for what the selection would teach",
}


def _count(value: float, sign: str = "") -> str:
    return UNDEFINED if np.isnan(value) else f"{value:{sign}z,.0f}"


def _with_range(row: Any, measure: str) -> str:
    mean, low, high = (_count(getattr(row, f"{measure}{end}")) for end in ("", "_low", "_high"))
    return f"{mean} ({low}–{high})"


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
            ""
            if not audit.scenario.mechanisms[row.policy].pays
            else "never"
            if pd.isna(row.until)
            else f"{row.until:,}",
            *["yes" if audit.uses_group(row.policy) else "no"] * (audit.question.group is not None),
        ]
        for row in rows_of(audit.policies)
    ]
    parts = {part for name in audit.policies["policy"] for part in name.split(" + ")}
    words = [f"'{name}' {meaning}." for name, meaning in POLICY_PARTS.items() if name in parts]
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
            *["Uses the group"] * (audit.question.group is not None),
        ],
        rows,
        f"{chosen}Loss against the oracle and payments are totals over the horizon, in "
        f"{units(audit.question)}. Payments are transfers, so never add the two. {' '.join(words)}",
    )


def hidden_table(audit: Audit) -> TextTable:
    rows = []
    for policy in rows_of(audit.policies[audit.policies["policy"].isin(audit.hidden["policy"])]):
        own = audit.hidden[audit.hidden["policy"] == policy.policy]
        rows.append(
            [
                policy.policy,
                *map(percent, [policy.risk, *own["risk"]]),
                *map(number, [policy.loss, *own["loss"]]),
            ]
        )
    shares = [0, *audit.hidden["hidden_share"].unique()]
    return TextTable(
        "If past selectors knew more than the table shows",
        ["Policy", *(f"{what} at {share:.0%}" for what in ("Highest risk", "Loss") for share in shares)],
        rows,
        "An interview, say, would have made past selections better than their features suggest. The "
        "percentage is how much it explained of what the features leave open, which a table cannot tell.",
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


def forecast_tables(audit: Audit) -> Iterator[TextTable]:
    yield group_table(audit)
    if len(audit.policies):
        yield from [gap_table(audit)] * (len(audit.groups) > 1)
        yield policy_table(audit)
    if len(audit.hidden):
        yield hidden_table(audit)
    if len(audit.rooney):
        yield rooney_table(audit)


def audit_blocks(audit: Audit) -> Iterator[TextTable | str]:
    """All that the command prints."""
    yield f"{headline(audit)}. {' '.join(findings(audit))}"
    yield from filter(None, [" ".join(actions(audit))])
    yield from table_findings(audit)
    yield from forecast_tables(audit)
    yield from fit_tables(audit)
    yield " ".join([*([UNDER_HIRING] if len(audit.policies) else []), *other_notes(audit)])
    yield " ".join(LIMITS)
