"""`underlearn backtest`: replay selection policies on a table of real outcomes."""

from pathlib import Path
from typing import Annotated

import typer

from underlearn.cli.commands import _auditing_options as shared
from underlearn.cli.commands._study_options import parse_share
from underlearn.cli.options import Encoding, Force, Json, Out, Rules, Threads
from underlearn.cli.output import Output
from underlearn.cli.progress import progress_line

POLICIES_HELP = (
    "Rules to try, each with an optional strength, as in ucb:2,thompson. Default: ucb, information and those "
    "of --rules."
)


def command(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A row per applicant, each with an outcome.")
    ],
    outcome: shared.OutcomeColumn,
    features: shared.Features,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of groups, if any.")] = None,
    pool_size: Annotated[int, typer.Option(metavar="N", help="Applicants in each round.")] = 100,
    openings: Annotated[
        int | None,
        typer.Option(
            metavar="K", help="The most selected in a round. Default: a tenth, or any with --cutoff."
        ),
    ] = None,
    cutoff: Annotated[
        str | None, typer.Option(metavar="X", help="Select only those predicted to beat this outcome.")
    ] = None,
    rounds: Annotated[int, typer.Option(metavar="N", help="Rounds of selection in each run.")] = 30,
    runs: Annotated[int, typer.Option(metavar="N", help="Times to repeat the replay.")] = 500,
    history: Annotated[int, typer.Option(metavar="ROWS", help="Random rows that each run starts from.")] = 50,
    delay: Annotated[int, typer.Option(metavar="N", help="Rounds before an outcome is known.")] = 0,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="How predictions use the group: blind, pooled or separate.")
    ] = "blind",
    policies: Annotated[list[str] | None, typer.Option(metavar="A,B", help=POLICIES_HELP)] = None,
    rules: Rules = None,
    selected: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Who was selected. It sets the default --openings.")
    ] = None,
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
    output = Output(as_json, out, force)
    from underlearn.auditing.backtesting.run import backtest
    from underlearn.report.auditing.backtest_text import backtest_blocks

    with progress_line("Replaying") as progress:
        result = backtest(
            table,
            outcome,
            shared.column_names(features),
            group=group,
            pool_size=pool_size,
            openings=openings,
            cutoff=None if cutoff is None else parse_share(cutoff, "--cutoff"),
            rounds=rounds,
            runs=runs,
            history=history,
            delay=delay,
            model=model,
            policies=shared.column_names(policies) or None,
            rules=rules,
            selected=selected,
            drop_unknown=drop_unknown,
            shares=shared.parse_shares(share),
            categories=shared.column_names(categories),
            as_is=shared.column_names(as_is),
            lower_is_better=lower_is_better,
            good=good,
            encoding=encoding,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    output.deliver(result, result.to_json, lambda: backtest_blocks(result))
