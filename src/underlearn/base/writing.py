"""Writing files whole or not at all, in forms that keep users' text as text."""

from __future__ import annotations

import json
import math
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from underlearn.base.arguments import as_path
from underlearn.base.errors import InputError
from underlearn.base.interrupts import interrupts_held

if TYPE_CHECKING:
    import pandas as pd

PARTIAL_PREFIX = ".underlearn-partial-"
_FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def writing_to(path: str | Path) -> Iterator[None]:
    """Report a full disk, a forbidden folder or a locked file as an `InputError` about `path`."""
    try:
        yield
    except OSError as error:
        cause = f"cannot be written ({error.strerror or error})"
        remedy = "Check the path, its permissions and the free space."
        if isinstance(error, PermissionError):
            remedy = "Check its permissions, and close any program that has it open."
        raise InputError(cause, remedy, file=path) from None


def flush_to_disk(path: Path) -> None:
    """Make a finished file survive a power cut, before a rename shows it as finished."""
    with open(path, "rb+") as stream:
        os.fsync(stream.fileno())


def partial_path(folder: Path) -> Path:
    """A fresh name for unfinished work. `tempfile` would retry for hours where Windows denies writing."""
    return folder / f"{PARTIAL_PREFIX}{secrets.token_hex(8)}"


def backup_path(path: Path) -> Path:
    """The first of `NAME.backup-1.EXT`, `NAME.backup-2.EXT` and so on that is free."""
    backups = (path.with_name(f"{path.stem}.backup-{number}{path.suffix}") for number in count(1))
    return next(backup for backup in backups if not os.path.lexists(backup))


def is_among(path: Path, others: Iterable[Path | int]) -> bool:
    """Whether `path` is one of these files or folders, under any spelling and through any link."""
    for other in others:
        with suppress(OSError, ValueError):
            if os.path.samefile(path, other):
                return True
    return False


def missing_folders(folder: Path) -> list[Path]:
    """The folders that making `folder` would create, innermost first."""
    return list(takewhile(lambda path: not os.path.lexists(path), (folder, *folder.parents)))


def remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def write_file(path: str | Path, content: str | bytes, backup: bool = False) -> Path | None:
    """Write a file whole or not at all; text as UTF-8.

    With `backup`, a different file of that name is renamed instead of lost, and its new path is returned.
    """
    target, data = as_path(path), content.encode() if isinstance(content, str) else content
    partial, new_folders, kept = partial_path(target.parent), missing_folders(target.parent), None
    with interrupts_held(), writing_to(target):
        if target.exists() and not target.is_file():
            raise InputError("this is a folder or a device, not a file", "Name a file.", file=target)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(data)
            flush_to_disk(partial)
            if backup and target.exists() and target.read_bytes() != data:
                kept = target.rename(backup_path(target))
            partial.replace(target)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            if kept:
                kept.rename(target)
            remove_if_empty(new_folders)
            raise
    return kept


def _json_ready(value: Any) -> Any:
    # Nearly every value is one of these, and the tests below are slow.
    if value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
        return value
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
    encode = json.JSONEncoder(allow_nan=False).encode
    for at, (key, value) in enumerate(document.items()):
        yield f"{',' if at else '{'}\n  {json.dumps(key)}: "
        if isinstance(value, Iterator):
            yield "["
            for index, item in enumerate(value):
                yield f"{',' if index else ''}\n    {encode(_json_ready(item))}"
            yield "\n  ]"
        else:
            yield encode(_json_ready(value))
    yield "\n}\n"


def _never_a_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell


def csv_text(table: pd.DataFrame) -> str:
    """A table as CSV for a spreadsheet, without its index.

    Text that a spreadsheet would run gets a leading apostrophe. Excel needs the byte-order mark to see UTF-8.
    """
    safe: pd.DataFrame = table.apply(
        lambda column: column if column.dtype.kind in "biuf" else column.map(_never_a_formula)
    )
    return "\ufeff" + safe.rename(columns=_never_a_formula).to_csv(index=False, lineterminator="\r\n")
