"""Writing files whole or not at all, in forms that keep users' text as text."""

from __future__ import annotations

import json
import math
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from underlearn.base.arguments import as_path
from underlearn.base.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PARTIAL_PREFIX = ".underlearn-partial-"
_FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def writing_to(path: str | Path) -> Iterator[None]:
    """Report a full disk or a forbidden folder as an `InputError` about `path`."""
    try:
        yield
    except OSError as error:
        cause = f"cannot be written ({error.strerror or error})"
        raise InputError(cause, "Check the path, its permissions and the free space.", file=path) from None


def flush_to_disk(path: Path) -> None:
    """Make a finished file survive a power cut, before a rename shows it as finished."""
    with open(path, "rb+") as stream:
        os.fsync(stream.fileno())


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` when the block ends without an error."""
    target = as_path(path)
    partial = target.parent / f"{PARTIAL_PREFIX}{secrets.token_hex(8)}{target.suffix}"
    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            flush_to_disk(partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_file(path: str | Path, content: str | bytes) -> None:
    """Write a file atomically; text as UTF-8."""
    with atomic_path(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def _json_ready(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_ready(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_text(document: Any) -> str:
    """Strict JSON: NumPy values become plain ones, and NaN and infinity become null."""
    return json.dumps(_json_ready(document), indent=2, allow_nan=False) + "\n"


def json_pieces(document: Mapping[str, Any]) -> Iterator[str]:
    """`json_text` piece by piece. A value that is an iterator becomes a list, and is never held whole."""
    if not any(isinstance(value, Iterator) for value in document.values()):
        yield json_text(document)
        return
    for at, (key, value) in enumerate(document.items()):
        yield f"{',' if at else '{'}\n  {json.dumps(key)}: "
        if isinstance(value, Iterator):
            yield "["
            for index, item in enumerate(value):
                yield f"{',' if index else ''}\n    {json.dumps(_json_ready(item), allow_nan=False)}"
            yield "\n  ]"
        else:
            yield json.dumps(_json_ready(value), allow_nan=False)
    yield "\n}\n"


def _never_a_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV, without its index. Text that a spreadsheet would run gets a leading apostrophe."""
    safe: pd.DataFrame = table.apply(
        lambda column: column if column.dtype.kind in "biuf" else column.map(_never_a_formula)
    )
    return safe.rename(columns=_never_a_formula).to_csv(index=False, lineterminator="\r\n")


def write_csv(path: str | Path, table: pd.DataFrame) -> None:
    """Write `csv_text(table)` atomically."""
    write_file(path, csv_text(table))
