"""Keeping compiled code on disk, so that what is stale or damaged is compiled again."""

import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize

from underlearn.base.errors import InputError
from underlearn.base.writing import write_file, writing_to

_TOOLS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


class _CheckedFiles:
    """A file for each piece of code, named for all that decides it, and starting with a checksum.

    Numba's own files have no checksum, so it would run damaged code. They also share an index, which two
    processes can garble.
    """

    def __init__(self, folder: str, name: str) -> None:
        self.folder, self.name = Path(folder), name

    def _path(self, key: Any) -> Path:
        return self.folder / f"{self.name}-{_digest(repr([key, _TOOLS]).encode()).hex()[:16]}.nbc"

    def load(self, key: Any) -> Any:
        path = self._path(key)
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:32] == _digest(path.name.encode() + stored[32:]):
                return pickle.loads(stored[32:])
        return None

    def save(self, key: Any, code: Any) -> None:
        path, content = self._path(key), serialize.dumps(code)
        write_file(path, _digest(path.name.encode() + content) + content)


@cache
def _warn_once(cause: str) -> None:
    logging.getLogger(__name__).warning(
        "The cache of compiled code %s, so the next start will be slow too. "
        "Free some space, or set NUMBA_CACHE_DIR to another folder.",
        cause,
    )


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, function.__qualname__)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds an address in this process
            return
        try:
            with writing_to(self.cache_path):
                super().save_overload(signature, compiled)
        except InputError as error:
            _warn_once(error.cause)


def name_for(function: Callable[..., Any], *decisive: object) -> None:
    """Name a kernel for all that decides its code. Numba itself watches only the function's own file."""
    function.__qualname__ = f"{function.__name__}_{_digest(repr(decisive).encode()).hex()[:20]}"


def keep_on_disk(compiled: Any) -> None:
    """Cache a Numba function that has been through `name_for`, and has not been compiled yet."""
    with suppress(OSError, RuntimeError):  # there is nowhere to write the cache
        # Numba has no public way to choose a function's cache.
        compiled._cache = _Cache(compiled.__wrapped__)
