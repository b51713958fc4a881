"""How the kernels are compiled and cached."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from underlearn.base.machine_code import keep_on_disk, name_for
from underlearn.base.sources import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE = source_digest(Path(__file__).parent)

# Kernels never allocate, so they need no reference counts, which would cost more than their short loops.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk."""
    name_for(function, _SOURCE)
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    keep_on_disk(compiled)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
