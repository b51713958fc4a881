"""The words that an audit and advice share."""

from typing import Any

import pandas as pd

from underlearn.auditing.backtesting.results import Backtest
from underlearn.auditing.results import Advice, Audit

LIMITS = (
    "Scoring or subsidising individuals by a protected trait can be unlawful even when it is meant to help, "
    "so per-candidate advice needs legal review.",
    "Recorded outcomes are taken as true, and only errors from scarce data are modelled. This cannot show "
    "that discrimination is present or absent.",
)


def other_notes(result: Audit | Advice | Backtest) -> list[str]:
    """The notes, less those that already stand beside the answer."""
    return [note for note in result.notes if note not in result.doubts]


def rows_of(frame: pd.DataFrame) -> list[Any]:
    return list(frame.itertuples())
