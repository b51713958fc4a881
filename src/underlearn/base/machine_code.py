"""Keeping compiled code on disk, so that what is stale or damaged is compiled again."""

import hashlib
import logging
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from underlearn.base.errors import InputError
from underlearn.base.writing import write_file, writing_to

_TOOLS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)
_OUTSIDE = re.compile(r'^(?:declare [^@]*@"?|@"?(?=\S+ = external ))([\w.]+)', re.MULTILINE)
_ALWAYS_THERE = re.compile(r"llvm\.|_?Py|numba_|NRT_|mem(cpy|move|set)$")
"""Symbols that code may use before the rest of Numba is imported."""


class _Stored(NamedTuple):
    code: Any
    stands_alone: bool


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

    def load_overload(self, signature: Any, target: Any) -> Any:
        """Numba first imports all that it can compile, which takes longer than a small simulation."""
        with self._guard_against_spurious_io_errors():
            stored = self._cache_file.load(self._index_key(signature, target.codegen()))
        if stored is None or not stored.stands_alone:
            target.refresh()
        rtsys.initialize(target)
        return stored and self._impl.rebuild(target, stored.code)

    def _save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        self._impl.locator.ensure_cache_path()
        needed = _OUTSIDE.findall(compiled.library.get_llvm_str())
        stored = _Stored(self._impl.reduce(compiled), all(map(_ALWAYS_THERE.match, needed)))
        self._cache_file.save(self._index_key(signature, compiled.codegen), stored)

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
