"""What results of every kind share: a display in notebooks, and the arguments of `summary`."""

import re
from collections.abc import Sequence
from numbers import Real
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from underlearn.base.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd

EVERYONE = "all"
"""The `group` of a measure that is not by group. pandas would drop a missing one when it groups or pivots."""


class Displayed:
    """A result that a notebook shows as tables and sentences."""

    def _repr_html_(self) -> str | None:
        # Found by name, as `kinds.py` finds a view, so that no result imports the code that reports it.
        html: str | None = resolve_name("underlearn.report.notebook:notebook_html")(self)
        return html


def check_level(level: object, only: float | None = None) -> None:
    """Refuse what is no confidence level, or any but the `only` one at which a result has intervals."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"a confidence level of {level!r} is not between 0 and 1", "Write 95% as 0.95.")
    if only is not None and level != only:
        raise InputError(f"this result has intervals only at {only:.0%}", "Leave the level out.", "level")


def measure_columns(table: "pd.DataFrame", keys: Sequence[str], measure: str | None) -> "pd.DataFrame":
    """The `keys` of a table with a column per measure, and one measure's columns, such as `risk_high`."""
    if measure is None:
        return table.copy()
    owners = {name: re.sub(r"(_se|_low|_high|\..*)$", "", name) for name in table.columns if name not in keys}
    if not isinstance(measure, str) or measure not in owners.values():
        raise InputError(f"there is no measure '{measure}'", suggest(measure, dict.fromkeys(owners.values())))
    return table[[*keys, *(name for name, owner in owners.items() if owner == measure)]].copy()
