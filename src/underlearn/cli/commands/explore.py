"""`underlearn explore`: markets, audits and automata in a browser."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="A scenario, a problem, a table or a result folder to open."),
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", show_default=False, help="The port. Default: any free one.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Explore markets, your table and automata in a browser, on this machine alone."""
    from underlearn.base.interrupts import before_dying
    from underlearn.explorer.launch import explore

    with explore(file, port, browser=not no_browser) as running, before_dying(running.close):
        typer.echo(running.address)
        typer.echo("Open this address in a browser, and keep it to yourself. Ctrl-C stops.", err=True)
        running.wait()
