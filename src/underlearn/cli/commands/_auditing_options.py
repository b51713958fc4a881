"""The options that `audit` and `advise` share."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from underlearn.base.errors import InputError

History = Annotated[
    Path,
    typer.Argument(metavar="TABLE", help="A row per past selection: CSV, TSV, Excel, Parquet or Stata."),
]
GroupColumn = Annotated[str, typer.Option("--group", metavar="COLUMN", help="The column of groups.")]
OutcomeColumn = Annotated[
    str,
    typer.Option(
        "--outcome", metavar="COLUMN", help="How each selection turned out: a number, or one of two values."
    ),
]
Features = Annotated[
    list[str], typer.Option("--features", metavar="C1,C2", help="What was known before each selection.")
]
Categories = Annotated[
    list[str] | None,
    typer.Option("--categories", metavar="C1,C2", help="Features whose numbers are codes, not amounts."),
]
AsIs = Annotated[
    list[str] | None,
    typer.Option("--as-is", metavar="C1,C2", help="Columns that are right, however odd a cell may look."),
]
Good = Annotated[
    str | None,
    typer.Option("--good", metavar="VALUE", help="Which of two outcomes is wanted, such as repaid."),
]
Applicants = Annotated[
    Path | None,
    typer.Option("--applicants", metavar="TABLE", help="A row per applicant, with the group and features."),
]
LowerIsBetter = Annotated[
    bool, typer.Option("--lower-is-better", help="For outcomes such as defaults, or days to fill.")
]
Rounds = Annotated[
    int | None, typer.Option("--rounds", metavar="N", help="Selections still to come. Default: 1,000.")
]
PoolSize = Annotated[
    float | None, typer.Option("--pool-size", metavar="N", help="Applicants per selection. Default: 10.")
]
Shares = Annotated[
    list[str] | None,
    typer.Option("--share", metavar="GROUP=SHARE", help="A group's share of applicants. May be repeated."),
]


def column_names(lists: Iterable[str] | None) -> list[str]:
    """The names in comma-separated lists. One that holds a comma goes in double quotes."""
    rows = csv.reader((" ".join(each.splitlines()) for each in lists or ()), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def parse_shares(settings: Iterable[str] | None) -> dict[str, float]:
    shares = {}
    for setting in settings or ():
        name, _, share = (part.strip() for part in setting.rpartition("="))
        try:
            shares[name] = float(share.removesuffix("%")) / (100 if share.endswith("%") else 1)
        except ValueError:
            cause = f"'{setting}' is not GROUP=SHARE"
            raise InputError(cause, "Write it as in --share women=0.4.", "--share") from None
    return shares
