"""The bundled scenarios, problems and tables.

An example is a file in the folder of its kind. A TOML file opens with a comment that describes it;
a table has its description and credit in a `.txt` file of the same name.
"""

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from underlearn.base.errors import InputError, suggest

_NOTE_SUFFIX = ".txt"


@dataclass(frozen=True)
class Example:
    """One bundled file. `kind` is "scenario", "problem" or "table"."""

    name: str
    kind: str
    description: str
    path: Path


def _describe(path: Path) -> str:
    note = path.with_suffix(_NOTE_SUFFIX)
    if note.exists():
        return " ".join(note.read_text("utf-8").split())
    opening = takewhile(lambda line: line.startswith("# "), path.read_text("utf-8").splitlines())
    return " ".join(line.removeprefix("# ") for line in opening)


def list_examples() -> list[Example]:
    """Every bundled example, by kind and name.

    Returns
    -------
    list of Example
        Each has a `name`, a `kind` ("scenario", "problem" or "table"), a `description` and a `path`.

    Examples
    --------
    >>> import underlearn as ul
    >>> [found.name for found in ul.list_examples() if found.kind == "problem"]
    ['borgers-morales', 'coins', 'hellman-cover', 'safe-or-risky', 'unequal-coins']
    """
    paths = sorted(Path(__file__).parent.glob("[a-z]*/[a-z0-9]*.*"))
    return [
        Example(path.stem, path.parent.name.removesuffix("s"), _describe(path), path)
        for path in paths
        if path.suffix != _NOTE_SUFFIX
    ]


def example(name: str) -> Path:
    """The path of a bundled example, to read or copy.

    Parameters
    ----------
    name : str
        One of the names that `list_examples` gives.

    Examples
    --------
    >>> import underlearn as ul
    >>> ul.example("hiring").name
    'hiring.toml'
    """
    examples = list_examples()
    for candidate in examples:
        if str(name).casefold() in (candidate.name, candidate.path.name):
            return candidate.path
    raise InputError(f"there is no example '{name}'", suggest(name, (known.name for known in examples)))
