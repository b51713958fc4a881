"""The words that an audit and advice share."""

from typing import Any

import pandas as pd

LIMITS = (
    "Scoring or subsidising individuals by a protected trait can be unlawful even when it is meant to help, "
    "so per-candidate advice needs legal review.",
    "Recorded outcomes are taken as true, and only errors from scarce data are modelled. This cannot show "
    "that discrimination is present or absent.",
)


def rows_of(frame: pd.DataFrame) -> list[Any]:
    return list(frame.itertuples())
