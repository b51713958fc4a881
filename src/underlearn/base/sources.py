"""Telling one state of underlearn's source from another, which its version number cannot do."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A pattern is used because parsing the files would slow every start.
_IMPORT = re.compile(r"from underlearn\.([\w.]+) import (\([^)]*\)|.*)|import underlearn\.([\w.]+)")


def _imported(text: str) -> Iterator[Path]:
    """The files that a module's imports may name."""
    for origin, names, whole in _IMPORT.findall(text):
        path = PACKAGE.joinpath(*(origin or whole).split("."))
        if path.is_dir():
            yield path / "__init__.py"
            yield from (path / f"{name}.py" for name in re.findall(r"\w+", names))
        else:
            yield path.with_suffix(".py")


def source_digest(start: Path) -> str:
    """A digest of a file or folder of underlearn, and of all that it imports from the rest.

    It is the same wherever underlearn is installed, and with either kind of line ending. Take it while
    importing: later, the files may no longer be the code that is running.
    """
    waiting, texts = list(start.rglob("*.py")) if start.is_dir() else [start], dict[Path, str]()
    while waiting:
        if (path := waiting.pop()) not in texts and path.is_file():
            texts[path] = path.read_text(encoding="utf-8")
            waiting.extend(_imported(texts[path]))
    named = sorted(f"{path.relative_to(PACKAGE).as_posix()}\0{text}" for path, text in texts.items())
    return hashlib.sha256("\0".join(named).encode()).hexdigest()
