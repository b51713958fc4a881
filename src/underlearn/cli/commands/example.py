"""`underlearn example`: list the bundled files, or write one out."""

from pathlib import Path
from typing import Annotated

import typer

from underlearn.base.errors import InputError
from underlearn.base.text import printable
from underlearn.cli.options import Json
from underlearn.cli.output import print_blocks, print_json, tell_of_backup
from underlearn.examples import example, list_examples


def command(
    name: Annotated[str | None, typer.Argument(help="The example to write out.")] = None,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write it to.")] = Path(),
    force: Annotated[
        bool, typer.Option("--force", help="Rename a different file of the same name, to make room.")
    ] = False,
    to_stdout: Annotated[bool, typer.Option("--print", help="Print it instead of writing a file.")] = False,
    as_json: Json = False,
) -> None:
    """List the bundled examples, or write one out to edit."""
    if name is None:
        _show_all(as_json)
        return
    from underlearn.base.writing import write_file, writing_to

    source = example(name)
    content, target = source.read_bytes(), out / source.name
    if not to_stdout:
        with writing_to(target):
            if not force and target.exists() and target.read_bytes() != content:
                remedy = "Use --force to replace it, --out for another folder, or --print to see the example."
                raise InputError("this file exists and differs from the example", remedy, file=target)
        tell_of_backup(write_file(target, content, backup=True))
    if as_json:
        print_json(
            {"name": source.stem, "path": None if to_stdout else str(target), "text": content.decode()}
        )
    else:
        typer.echo(content if to_stdout else f"Wrote {printable(target)}\n", nl=False)


def _show_all(as_json: bool) -> None:
    from underlearn.report.terminal import TextTable

    headers = ["name", "kind", "description"]
    rows = [[found.name, found.kind, found.description] for found in list_examples()]
    if as_json:
        print_json({"examples": [dict(zip(headers, row, strict=True)) for row in rows]})
    else:
        table = TextTable("Bundled examples", [header.title() for header in headers], rows, text_columns=3)
        print_blocks([table, "Write one out with: underlearn example NAME"])
