"""Refusing an argument of the wrong type, before it can fail somewhere deep."""

import os
import reprlib
from typing import Any

from underlearn.files.errors import InputError


def expect(value: object, kind: Any, place: str, remedy: str) -> None:
    """Raise `InputError` unless `value` is an instance of `kind`."""
    if not isinstance(value, kind):
        raise InputError(f"{reprlib.repr(value)} is not allowed", remedy, place)


def expect_path(path: object) -> None:
    """Python would take a number for a file that is already open, and close it."""
    expect(path, str | os.PathLike, "path", "Give the path of a file.")
