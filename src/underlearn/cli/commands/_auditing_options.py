"""The options that `audit`, `advise` and `backtest` share."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from underlearn.base.errors import InputError
from underlearn.cli.commands._study_options import parse_share

GroupColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--group", metavar="A,B", help="The column of groups, if any. Several give their intersections."
    ),
]
OUTCOME = typer.Option(
    "--outcome", metavar="COLUMN", help="How each selection turned out: a number, or one of two values."
)
Features = Annotated[
    list[str] | None,
    typer.Option("--features", metavar="C1,C2", help="What was known before each selection."),
]
Selected = Annotated[
    str | None,
    typer.Option(
        "--selected", metavar="COLUMN", help="Which rows were selected. Their share is the default rate."
    ),
]
Period = Annotated[
    str | None, typer.Option("--period", metavar="COLUMN", help="Each cohort's date or label.")
]
Weights = Annotated[str | None, typer.Option("--weights", metavar="COLUMN", help="Sampling weights.")]
Score = Annotated[
    str | None, typer.Option("--score", metavar="COLUMN", help="Your own score, from any model.")
]
ModelName = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help="How predictions use the group: blind, pooled or separate."),
]
Openings = Annotated[
    int | None, typer.Option("--openings", metavar="K", help="The most selected in a round.")
]
Cutoff = Annotated[
    str | None,
    typer.Option("--cutoff", metavar="X", help="Select only those predicted to beat this outcome."),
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
    int | None,
    typer.Option("--rounds", metavar="N", help="Rounds still to come. Default: enough for 1,000 selections."),
]
PoolSize = Annotated[
    float | None,
    typer.Option(
        "--pool-size",
        metavar="N",
        help="Applicants in a round. Default: from the table, or 10 for each opening.",
    ),
]
Shares = Annotated[
    list[str] | None,
    typer.Option("--share", metavar="GROUP=SHARE", help="A group's share of applicants. May be repeated."),
]


def settings(options: Mapping[str, Any], **parsed_already: Any) -> dict[str, Any]:
    """A command's options as its function's arguments, less those that were not given."""
    parsed = {key: value for key, value in options.items() if key not in ("share", "as_json", "out", "force")}
    parsed |= {key: column_names(options[key]) for key in ("group", "features", "categories", "as_is")}
    parsed["shares"] = parse_shares(options["share"])
    parsed["cutoff"] = options["cutoff"] and parse_share(options["cutoff"], "--cutoff")
    given = {
        key: value for key, value in parsed.items() if value not in (None, [], {}) and value is not False
    }
    return given | parsed_already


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
