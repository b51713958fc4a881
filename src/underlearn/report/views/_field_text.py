"""Audits and advice in words and tables, for the terminal and the page alike. Nothing here draws."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from underlearn.field.notes import LIMITS
from underlearn.field.results import DO_NOTHING, LEVEL, POOL, Advice, Audit
from underlearn.market.mechanisms import UCB, Hybrid, Information, Mechanism, Rooney
from underlearn.report.numbers import UNDEFINED, counted, number, percent
from underlearn.report.terminal import TextTable

HEADLINES = {"no action": "No action needed", "intervene": "Intervene", "too little data": "Too little data"}
UNDER_HIRING = (
    "A group is under-hired if it gets fewer than half the selections that an oracle would give it. The risk "
    "counts the futures in which the oracle gives it ten or more. The oracle knows how features relate to "
    "the recorded outcome; it is efficient for that outcome, and no standard of fairness."
)
SHOWN_CANDIDATES = 40


def _rows(frame: pd.DataFrame) -> list[Any]:
    return list(frame.itertuples())


def _count(value: float, sign: str = "") -> str:
    return UNDEFINED if np.isnan(value) else f"{value:{sign}z,.0f}"


def _with_range(row: Any, measure: str) -> str:
    mean, low, high = (_count(getattr(row, f"{measure}{end}")) for end in ("", "_low", "_high"))
    return f"{mean} ({low}–{high})"


def policy_in_words(mechanism: Mechanism) -> str:
    """What following a mechanism takes, as a clause."""
    steps = []
    if mechanism.learning and mechanism.learning.pooling:
        steps.append("pool the groups' records when predicting")
    if isinstance(mechanism, Information):
        steps.append(f"add a bonus for what a selection would teach (strength {mechanism.strength:g})")
    elif isinstance(mechanism, UCB | Hybrid):
        where = " where that is large" if isinstance(mechanism, Hybrid) else ""
        steps.append(f"give each candidate a bonus of {mechanism.radius:g} × the standard error{where}")
    elif isinstance(mechanism, Rooney):
        steps.append("reserve a finalist seat for each group")
    ending = f" for the next {counted(mechanism.until, 'selection')}" if mechanism.until else ""
    return ", and ".join(steps) + ending or "choose the best predicted candidate"


def findings(audit: Audit) -> Iterator[str]:
    """The verdict's reason, and what to do."""
    yield audit.reason
    if audit.verdict != "intervene":
        return
    policies, outcome = audit.policies.set_index("policy"), audit.question.outcome
    before, after = (policies.loc[name].to_dict() for name in (DO_NOTHING, str(audit.recommended)))
    opening = "The cheapest fix found is" if audit.meets_target else "No policy met the limit. The closest is"
    cost, way = "needs no payments", "rises" if after["loss"] > before["loss"] else "falls"
    if after["payments"]:
        cost = f"needs payments worth {number(after['payments'])} of '{outcome}' in all"
    yield f"{opening} '{audit.recommended}': {policy_in_words(audit.recommended_mechanism())}."
    yield (
        f"That takes the highest risk from {percent(before['risk'])} to {percent(after['risk'])}, and "
        f"{cost}. The loss from wrong choices over {counted(audit.question.rounds, 'selection')} {way} from "
        f"{number(before['loss'])} to {number(after['loss'])}."
    )


def group_table(audit: Audit) -> TextTable:
    headers = ["Group", "Rows", "Uncertainty ratio", "Share of applicants"]
    rows = [
        [row.group, f"{row.rows:,}", number(row.uncertainty_ratio, 2), percent(row.applicant_share)]
        for row in _rows(audit.groups)
    ]
    note = (
        "The uncertainty ratio sets the error of a group's predictions against the differences between "
        "candidates: below 1 is usually well learned, and above 2 is badly under-learned."
    )
    if not len(audit.policies):
        return TextTable("Groups", headers, rows, note)
    headers += ["Under-hiring risk", "Forecast hires", "Oracle hires"]
    for cells, row in zip(rows, _rows(audit.groups), strict=True):
        risk = "too rare" if np.isnan(row.risk) else percent(row.risk)
        cells += [risk, _with_range(row, "hires"), _with_range(row, "oracle_hires")]
    return TextTable("Groups, if nothing changes", headers, rows, f"{note} Ranges hold {LEVEL:.0%} of runs.")


def gap_table(audit: Audit) -> TextTable:
    return TextTable(
        "Where each hiring gap comes from",
        ["Group", "Gap", "Learning failure", "Different features", "Different fitted outcomes"],
        [
            [row.group, *(_count(-part, "+") for part in parts)]
            for row in _rows(audit.groups)
            for parts in [(row.gap, row.gap_learning, row.gap_features, row.gap_outcomes)]
        ],
        "Forecast hires above (+) or below (-) the group's share of applicants. Learning more removes only "
        "the first part. The last compares outcomes at equal features, and does not say why they differ.",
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
        for row in _rows(audit.policies)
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
        "groups together; the other policies give a bonus to candidates whose predictions are uncertain.",
    )


def rooney_table(audit: Audit) -> TextTable:
    rows = _rows(audit.rooney)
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
    yield " ".join([*([UNDER_HIRING] if len(audit.policies) else []), *audit.notes])
    yield " ".join(LIMITS)


def advice_findings(advice: Advice) -> Iterator[str]:
    hire = _rows(advice.candidates.iloc[[advice.hire]])[0]
    if advice.shortage:
        yield f"There is too little data to trust this advice. {advice.shortage}"
    yield f"Choose {hire.candidate}, of '{hire.group}'."
    if hire.payment:
        yield (
            f"Their predicted '{advice.question.outcome}' is {number(hire.payment)} behind the best, so that "
            "is the payment needed for the choice to cost the chooser nothing."
        )
    else:
        yield "They have the best prediction, so no payment is needed."
    yield f"The policy is to {policy_in_words(advice.mechanism)}."


def leading_candidates(advice: Advice, most: int) -> pd.DataFrame:
    """The best by prediction and bonus, with every finalist among them."""
    frame = advice.candidates
    rank = frame["predicted"] * (-1 if advice.question.lower_is_better else 1) + frame["bonus"]
    ranked = frame.assign(rank=rank).sort_values(["hire", "finalist", "rank"], ascending=False)
    return ranked.head(max(most, frame["finalist"].sum()))


def candidate_tables(advice: Advice) -> Iterator[TextTable]:
    shown = leading_candidates(advice, SHOWN_CANDIDATES)
    # Predictions need the digits that tell them apart, however far from zero they lie.
    decimals = int(np.clip(1 - np.floor(np.log10(shown["se"].median() or 1)), 0, 12))

    def amount(value: float) -> str:
        return f"{value:z,.{decimals}f}"

    rows = [
        [
            row.candidate,
            row.group,
            "hire" if row.hire else "finalist" * row.finalist,
            amount(row.predicted),
            f"{amount(row.low)} to {amount(row.high)}",
            amount(row.bonus),
            amount(row.payment) if row.hire else "",
        ]
        for row in _rows(shown)
    ]
    left_out = len(advice.candidates) - len(shown)
    yield TextTable(
        "Candidates, best first",
        ["Candidate", "Group", "Seat", "Predicted", f"{LEVEL:.0%} interval", "Bonus", "Payment"],
        rows,
        "The interval is for the average outcome of such candidates; one person's varies more. A bonus "
        "counts in the candidate's favour."
        + (f" --json and --out list the other {left_out:,} too." if left_out else ""),
        text_columns=3,
    )
    if flagged := [[row.candidate, row.flags] for row in _rows(shown) if row.flags]:
        yield TextTable("Flags", ["Candidate", "Flags"], flagged, text_columns=2)


def advice_blocks(advice: Advice) -> Iterator[TextTable | str]:
    """All that the command prints."""
    yield " ".join(advice_findings(advice))
    yield from candidate_tables(advice)
    yield " ".join(advice.notes)
    yield " ".join(LIMITS)
