"""The options that commands share."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from underlearn.base.errors import InputError

ScenarioFile = Annotated[
    Path, typer.Argument(metavar="SCENARIO", help="A TOML file. 'underlearn example hiring' writes one.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Save a result folder, with tables, figures and report.html."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace the result that --out already holds.")]
Threads = Annotated[
    int | None, typer.Option("--threads", metavar="N", min=1, help="Threads to use. Default: all cores.")
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding", metavar="NAME", help="The encoding of text tables, such as cp1251. Default: detected."
    ),
]
Rules = Annotated[
    list[Path] | None,
    typer.Option("--rules", metavar="FILE.py", help="Run this file, so that the scenario may use its rules."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change one key of the input, as in groups.majority.candidates=30. May be repeated.",
    ),
]


def parse_value(text: str, place: str) -> Any:
    """A value as TOML reads it. A bare word is text, so that no quotes have to survive the shell."""
    try:
        return tomllib.loads(f"value = {' '.join(text.splitlines())}")["value"]
    except (ValueError, RecursionError):
        if text.lstrip().startswith(("[", "{", '"', "'")):
            remedy = 'Write it as in TOML: [1.0, 2.0], ["minority"] or {majority = 1}.'
            raise InputError(f"cannot read the value {text[:60]}", remedy, place) from None
        return text.strip()


def parse_settings(settings: Iterable[str] | None) -> dict[str, Any]:
    """The dotted keys and values of every `--set KEY=VALUE`. The last value of a key counts."""
    values = {}
    for setting in settings or ():
        key, _, text = (part.strip() for part in setting.partition("="))
        if not key or not text:
            raise InputError(f"'{setting}' is not KEY=VALUE", "Write it as in --set runs=500.", "--set")
        values[key] = parse_value(text, f"--set {key}")
    return values
