"""`underlearn audit`: whether a real selection process is about to shut a group out."""

from pathlib import Path
from typing import Annotated

import typer

from underlearn.cli.commands import _auditing_options as shared
from underlearn.cli.commands._study_options import parse_share
from underlearn.cli.options import Encoding, Force, Json, Out, Threads
from underlearn.cli.output import Output


def command(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A row per applicant, or per past selection.")
    ],
    outcome: Annotated[str, shared.OUTCOME],
    features: shared.Features = None,
    group: shared.GroupColumns = None,
    selected: shared.Selected = None,
    applicants: shared.Applicants = None,
    period: shared.Period = None,
    weights: shared.Weights = None,
    probability: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Each row's chance of selection, as advise logs it.")
    ] = None,
    score: shared.Score = None,
    model: shared.ModelName = None,
    pool_size: shared.PoolSize = None,
    openings: shared.Openings = None,
    cutoff: shared.Cutoff = None,
    delay: Annotated[int | None, typer.Option(metavar="N", help="Rounds before an outcome is known.")] = None,
    rounds: shared.Rounds = None,
    share: shared.Shares = None,
    categories: shared.Categories = None,
    as_is: shared.AsIs = None,
    lower_is_better: shared.LowerIsBetter = False,
    good: shared.Good = None,
    encoding: Encoding = None,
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
    """Audit a selection process: whom has it stopped learning about, and what is the cheapest fix?"""
    settings = shared.settings(locals(), max_risk=parse_share(max_risk, "--max-risk"))
    output = Output("auditing", as_json, out, force)
    from underlearn.auditing.audit import audit
    from underlearn.report.auditing.audit_text import audit_blocks

    result = audit(**settings)
    output.deliver(result, result.to_json, lambda: audit_blocks(result))
