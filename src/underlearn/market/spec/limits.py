"""The largest input that a market accepts. `docs/limits.md` lists these."""

from typing import Annotated

from pydantic import Field

from underlearn.base.errors import InputError
from underlearn.base.models import Number

MAX_ROUNDS = 10**9
MAX_RUNS = 10**8
MAX_GROUPS = 256
MAX_FEATURES = 200
MAX_MECHANISMS = 100
MAX_FIRMS = 100_000
MAX_CANDIDATES = 100_000
MAX_ROUND_FEATURES = 2**20
"""Candidates × features in one round: each has a stream of draws."""
MAX_SHORTLISTING = 10**8
"""Candidates × finalists in one round: each seat takes a pass over them, and Ctrl-C waits for the round."""
MAX_WORK = 10**14
"""Runs × rounds × candidates × (features + finalists) × mechanisms: most of a day on one core."""
RANKING_STEPS = 10
"""Choosing a cohort costs about as much as this many more features."""
MAX_RESULT_CELLS = 5 * 10**8
"""Numbers kept for a result, such as runs × mechanisms × measures: 4 GB."""
MAX_STATE_CELLS = 2**24
"""Numbers that one run needs at a time, for beliefs and remembered hires: 2 GB for a thread's 16 runs."""
MAX_MAGNITUDE = 1e12
"""Products of several such numbers stay far from overflow."""

Real = Annotated[Number, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
NonNegative = Annotated[Number, Field(ge=0, le=MAX_MAGNITUDE)]
Share = Annotated[Number, Field(ge=0, le=1)]


def check_limit(size: float, limit: int, what: str, remedy: str, file: object = "") -> None:
    if size > limit:
        raise InputError(f"{what} comes to {size:,.0f}, past the limit of {limit:,}", remedy, file=file)
