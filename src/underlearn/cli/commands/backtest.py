"""`underlearn backtest`: replay selection policies on a table of real outcomes."""

from pathlib import Path
from typing import Annotated

import typer

from underlearn.cli.commands import _auditing_options as shared
from underlearn.cli.options import Encoding, Force, Json, Out, Rules, Threads
from underlearn.cli.output import Output

POLICIES_HELP = (
    "Rules to try, each with an optional strength, as in ucb:2,thompson. Default: ucb, information and those "
    "of --rules."
)


def command(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A row per applicant, each with an outcome.")
    ],
    outcome: Annotated[str, shared.OUTCOME],
    features: shared.Features = None,
    group: shared.GroupColumns = None,
    pool_size: Annotated[int, typer.Option(metavar="N", help="Applicants in each round.")] = 100,
    openings: Annotated[
        int | None,
        typer.Option(
            metavar="K", help="The most selected in a round. Default: a tenth, or any with --cutoff."
        ),
    ] = None,
    cutoff: shared.Cutoff = None,
    rounds: Annotated[int, typer.Option(metavar="N", help="Rounds of selection in each run.")] = 30,
    runs: Annotated[int, typer.Option(metavar="N", help="Times to repeat the replay.")] = 500,
    history: Annotated[int, typer.Option(metavar="ROWS", help="Random rows that each run starts from.")] = 50,
    delay: Annotated[int, typer.Option(metavar="N", help="Rounds before an outcome is known.")] = 0,
    model: shared.ModelName = "blind",
    policies: Annotated[list[str] | None, typer.Option(metavar="A,B", help=POLICIES_HELP)] = None,
    rules: Rules = None,
    selected: shared.Selected = None,
    drop_unknown: Annotated[
        bool, typer.Option("--drop-unknown", help="Leave out rows without an outcome, however many.")
    ] = False,
    share: shared.Shares = None,
    categories: shared.Categories = None,
    as_is: shared.AsIs = None,
    lower_is_better: shared.LowerIsBetter = False,
    good: shared.Good = None,
    encoding: Encoding = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the draws.")] = 1,
    threads: Threads = None,
    as_json: Json = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Replay policies on real outcomes: would exploring have paid, and for whom?"""
    settings = shared.settings(
        locals(), features=shared.column_names(features), policies=shared.column_names(policies) or None
    )
    output = Output("auditing", as_json, out, force)
    from underlearn.auditing.backtesting.run import backtest
    from underlearn.report.auditing.backtest_text import backtest_blocks

    result = backtest(**settings)
    output.deliver(result, result.to_json, lambda: backtest_blocks(result))
