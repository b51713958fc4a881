"""Checks on the arguments of public functions, which type hints do not enforce."""

import os
from pathlib import Path
from typing import Any

from underlearn.base.errors import InputError


def check_type(value: object, kind: Any, wanted: str, place: str) -> None:
    """Refuse a value that is not of this type. `wanted` says in words what is."""
    if not isinstance(value, kind):
        raise InputError(f"a value of type {type(value).__name__} is not allowed", f"Give {wanted}.", place)


def as_list(value: Any) -> list[Any]:
    """One value or several as a list, which is empty for None. Text is one value."""
    if value is None:
        return []
    try:
        values = iter([value] if isinstance(value, str) else value)
    except TypeError:
        return [value]
    return list(values)


def as_path(value: Any, place: str = "path") -> Path:
    """Text or a path as a `Path`. `open` would take a number for one of the process's own streams."""
    check_type(value, str | os.PathLike, "a path", place)
    if "\0" in str(value):
        raise InputError("it holds a null character", "Give a path.", place)
    return Path(value)
