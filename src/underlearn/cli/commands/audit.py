"""`underlearn audit`: whether a real selection process is about to shut a group out."""

from typing import Annotated

import typer

from underlearn.cli.commands import _auditing_options as shared
from underlearn.cli.commands._study_options import parse_share
from underlearn.cli.options import Encoding, Force, Json, Out, Threads
from underlearn.cli.output import Output
from underlearn.cli.progress import progress_line


def command(
    table: shared.History,
    group: shared.GroupColumn,
    outcome: shared.OutcomeColumn,
    features: shared.Features,
    applicants: shared.Applicants = None,
    categories: shared.Categories = None,
    as_is: shared.AsIs = None,
    lower_is_better: shared.LowerIsBetter = False,
    good: shared.Good = None,
    encoding: Encoding = None,
    rounds: shared.Rounds = None,
    pool_size: shared.PoolSize = None,
    share: shared.Shares = None,
    max_risk: Annotated[
        str, typer.Option(metavar="P", help="The risk of under-hiring that calls for action, as 0.1 or 10%.")
    ] = "0.1",
    effort: Annotated[
        float, typer.Option(metavar="X", help="A multiple of the runs spent. More finds a cheaper policy.")
    ] = 1.0,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the forecast.")] = 1,
    threads: Threads = None,
    as_json: Json = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Audit a table of past selections: is a group under-learned, and what is the cheapest fix?"""
    output = Output(as_json, out, force)
    from underlearn.auditing.audit import audit
    from underlearn.report.auditing.audit_text import audit_blocks

    with progress_line("Auditing") as progress:
        result = audit(
            table,
            group,
            outcome,
            shared.column_names(features),
            applicants=applicants,
            categories=shared.column_names(categories),
            lower_is_better=lower_is_better,
            as_is=shared.column_names(as_is),
            good=good,
            encoding=encoding,
            rounds=rounds,
            pool_size=pool_size,
            shares=shared.parse_shares(share),
            max_risk=parse_share(max_risk, "--max-risk"),
            effort=effort,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    output.deliver(result, result.to_json, lambda: audit_blocks(result))
