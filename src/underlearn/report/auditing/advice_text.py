"""Advice in words and tables, for the terminal and the page alike."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from underlearn.auditing.results import EXPLORING, LEVEL, TIED, Advice
from underlearn.base.numbers import counted, number, percent
from underlearn.report.auditing.terms import LIMITS, other_notes, policy_words, rows_of, units
from underlearn.report.terminal import TextTable

SHOWN_CANDIDATES, MOST_SHOWN = 40, 500


def advice_findings(advice: Advice) -> Iterator[str]:
    yield advice.aim
    if advice.shortage:
        yield f"There is too little data to trust this advice. {advice.shortage}"
    if (
        advice.seats["cutoff"] is not None
        and 0 < _flagged(advice, EXPLORING) == advice.candidates["hire"].sum()
    ):
        yield f"Nobody is selected for clearing the cutoff of {advice.seats['cutoff']:g}."
    yield " ".join(
        _one_choice(advice) if advice.seats["openings"] == 1 and advice.hire is not None else _cohort(advice)
    )
    step = "selection" if advice.seats["openings"] == 1 else "round"
    yield f"The policy is to {policy_words(advice.mechanism, step)}."
    if advice.followed and (until := advice.followed["until"]):
        done = f"It has run for {counted(advice.followed['rounds_run'], step)} of {until:,}"
        yield f"{done}, so its bonus has ended. Audit again." if advice.followed["ended"] else f"{done}."
    if advice.seats["explore"]:
        yield "Keep each candidate's probability in your table, so that an audit can judge those turned down."
    yield from advice.doubts


def _one_choice(advice: Advice) -> Iterator[str]:
    [hire] = rows_of(advice.candidates[advice.candidates["hire"]])
    yield f"Choose {hire.candidate}" + (f", of '{hire.group}'." if advice.question.group else ".")
    if EXPLORING in hire.flags:
        yield "They won the draw for an exploring seat (--seed)."
    elif TIED in hire.flags:
        others = counted(_flagged(advice, TIED) - 1, "other candidate")
        yield f"They tie with {others}, and won a random draw (--seed)."
    if hire.payment:
        rival = "the best" if advice.seats["cutoff"] is None else "the cutoff or any better candidate"
        yield (
            f"Their predicted '{advice.question.outcome}' is {number(hire.payment)} behind {rival}, so that "
            "is the payment needed for the choice to cost the chooser nothing."
        )
    elif advice.seats["cutoff"] is None:
        yield "They have the best prediction, so no payment is needed."


def _cohort(advice: Advice) -> Iterator[str]:
    frame = advice.candidates
    if advice.hire is None:
        yield f"Nobody clears the cutoff of {advice.seats['cutoff']:g}."
        return
    yield f"Select {frame['hire'].sum():,} of {counted(len(frame), 'candidate')}, marked 'hire'."
    if advice.question.openings is None and advice.seats["cutoff"] is None:
        yield "That number follows past selections (--openings)."
    if drawn := _flagged(advice, EXPLORING):
        yield f"The draw for exploring seats chose {drawn:,} (--seed)."
    if tied := _flagged(advice, TIED):
        yield f"{tied:,} candidates tie for the last seats, and a random draw decided (--seed)."
    if paid := frame["payment"].sum():
        yield f"In all, they fall {number(paid)} {units(advice.question)} short of the best predicted choice."


def _flagged(advice: Advice, flag: str) -> int:
    return int(advice.candidates["flags"].str.contains(flag, regex=False).sum())


def leading_candidates(advice: Advice, most: int) -> pd.DataFrame:
    """Those selected, then the other finalists, and then the best of the rest."""
    ranked = advice.candidates.sort_values(["hire", "finalist", "rank"], ascending=[False, False, True])
    return ranked.head(np.clip(ranked["finalist"].sum(), most, MOST_SHOWN))


def candidate_tables(advice: Advice) -> Iterator[TextTable]:
    shown = leading_candidates(advice, SHOWN_CANDIDATES)
    # Predictions need the digits that tell them apart, however far from zero they lie.
    decimals = int(np.clip(1 - np.floor(np.log10(shown["se"].median() or 1)), 0, 12))

    grouped, drawn = advice.question.group is not None, bool(advice.seats["explore"])

    def amount(value: float) -> str:
        return f"{value:z,.{decimals}f}"

    rows = [
        [
            row.candidate,
            *[row.group] * grouped,
            "hire" if row.hire else "finalist" * row.finalist,
            amount(row.predicted),
            f"{amount(row.low)} to {amount(row.high)}",
            amount(row.bonus),
            amount(row.payment) if row.hire else "",
            *[percent(row.probability)] * drawn,
        ]
        for row in rows_of(shown)
    ]
    left_out = len(advice.candidates) - len(shown)
    yield TextTable(
        "Candidates, with those selected first",
        [
            "Candidate",
            *["Group"] * grouped,
            "Seat",
            "Predicted",
            f"{LEVEL:.0%} interval",
            "Bonus",
            "Payment",
            *["Chance"] * drawn,
        ],
        rows,
        "The interval is for the average outcome of such candidates; one person's varies more. A bonus "
        "counts in the candidate's favour."
        + (f" --json and --out list the other {left_out:,} too." if left_out else ""),
        text_columns=2 + grouped,
    )
    if flagged := [[row.candidate, row.flags] for row in rows_of(shown) if row.flags]:
        yield TextTable("Flags", ["Candidate", "Flags"], flagged, text_columns=2)


def advice_blocks(advice: Advice) -> Iterator[TextTable | str]:
    """All that the command prints."""
    aim, *findings = advice_findings(advice)
    yield from (aim, " ".join(findings))
    yield from candidate_tables(advice)
    yield " ".join(other_notes(advice))
    yield " ".join(LIMITS)
