"""Advice in words and tables, for the terminal and the page alike."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from underlearn.auditing.results import LEVEL, TIED, Advice
from underlearn.base.numbers import counted, number
from underlearn.report.auditing.terms import LIMITS, other_notes, rows_of
from underlearn.report.terminal import TextTable

SHOWN_CANDIDATES = 40


def advice_findings(advice: Advice) -> Iterator[str]:
    hire = rows_of(advice.candidates.iloc[[advice.hire]])[0]
    if advice.shortage:
        yield f"There is too little data to trust this advice. {advice.shortage}"
    yield f"Choose {hire.candidate}, of '{hire.group}'."
    if TIED in hire.flags:
        others = advice.candidates["flags"].str.contains(TIED, regex=False).sum() - 1
        yield f"They tie with {counted(others, 'other candidate')}, and won a random draw (--seed)."
    if hire.payment:
        yield (
            f"Their predicted '{advice.question.outcome}' is {number(hire.payment)} behind the best, so that "
            "is the payment needed for the choice to cost the chooser nothing."
        )
    else:
        yield "They have the best prediction, so no payment is needed."
    yield f"The policy is to {advice.mechanism.in_words()}."
    yield from advice.doubts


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
        for row in rows_of(shown)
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
    if flagged := [[row.candidate, row.flags] for row in rows_of(shown) if row.flags]:
        yield TextTable("Flags", ["Candidate", "Flags"], flagged, text_columns=2)


def advice_blocks(advice: Advice) -> Iterator[TextTable | str]:
    """All that the command prints."""
    yield " ".join(advice_findings(advice))
    yield from candidate_tables(advice)
    yield " ".join(other_notes(advice))
    yield " ".join(LIMITS)
