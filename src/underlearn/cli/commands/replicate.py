"""`underlearn replicate`: a paper's figures, and a verdict on each of its claims."""

from typing import Annotated

import typer

from underlearn.cli.options import Force, Json, Out, Threads
from underlearn.cli.output import Output

PAPERS_HELP = "komiyama-noda-2020, komiyama-noda-journal or borgers-morales. Default: all three."


def command(
    papers: Annotated[list[str] | None, typer.Argument(metavar="[PAPER]...", help=PAPERS_HELP)] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds every experiment.")] = 1,
    scale: Annotated[float, typer.Option(metavar="X", help="A multiple of each experiment's runs.")] = 1.0,
    as_json: Json = False,
    out: Out = None,
    force: Force = False,
    threads: Threads = None,
) -> None:
    """Redo the published papers' figures, and test their claims."""
    output = Output("replication", as_json, out, force)
    from underlearn.papers.replicate import replicate
    from underlearn.report.replication.tables import claims_table, tally_table

    result = replicate(papers, seed=seed, scale=scale, threads=threads)
    ending = "Drawing the figures." if out else "Add --out DIR for the figures, their data and a report."
    output.deliver(
        result, result.to_json, lambda: [*map(claims_table, result.papers), tally_table(result), ending]
    )
