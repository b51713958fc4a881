"""What `sweep` and `design` share: the cluster, and a result folder that resumes."""

from pathlib import Path
from typing import Annotated

import typer

from underlearn.base.errors import InputError
from underlearn.base.text import printable
from underlearn.cli.invocation import running
from underlearn.cli.output import Output

Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, as in tcp://127.0.0.1:8786."
    ),
]
ResumingOut = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="DIR",
        help="Save a result folder with report.html. Work is saved as it goes, and the same command resumes.",
    ),
]


def resuming_output(as_json: bool, folder: Path | None, force: bool) -> tuple[Output, Path | None]:
    """The output, and the folder of checkpoints.

    A study that has finished is printed again from its checkpoints, and its folder is left as it is.
    """
    if folder is None:
        return Output("studies", as_json, None, force), None
    from underlearn.store.layout import CHECKPOINTS, read_manifest
    from underlearn.studies.execution.checkpoints import stored_identity

    running().claim(folder)
    manifest, checkpoints = read_manifest(folder), folder / CHECKPOINTS
    if manifest and manifest.get("complete") and not force:
        made_by = manifest.get("details", {}).get("identity")
        if made_by and made_by == stored_identity(checkpoints):
            if not as_json:
                typer.echo(f"{printable(folder)} holds a finished study, and is left as it is.", err=True)
            return Output("studies", as_json, None, force), checkpoints
    return Output("studies", as_json, folder, force), checkpoints


def parse_share(text: str, place: str) -> float:
    """A number, or a percentage such as 5%."""
    number = text.strip().removesuffix("%")
    try:
        return float(number) if number == text.strip() else float(f"{number.strip()}e-2")
    except ValueError:
        raise InputError(f"'{text}' is not a number", "Write it as 0.05 or 5%.", place) from None
