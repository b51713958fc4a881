"""How the kernels are compiled and cached."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from underlearn.automata.kernel.views import as_view
from underlearn.base.machine_code import keep_on_disk, name_for
from underlearn.base.sources import source_digest
from underlearn.base.translating import KernelCompiler, register_step

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE = source_digest(Path(__file__).parent)
_ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


class _RolledCompiler(KernelCompiler):
    """Loops are vectorised but not unrolled: they are too short to gain, and it doubles the code."""

    unrolls = False


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk."""
    name_for(function, _SOURCE)
    # Kernels never allocate, so they need no reference counts, which would cost more than their short loops.
    compiled = numba.njit(
        nogil=True, _nrt=False, no_cfunc_wrapper=True, pipeline_class=_RolledCompiler, **_ARITHMETIC
    )(function)
    keep_on_disk(compiled)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Mark a function that only kernels call. It sees every array as a view."""
    register_step(function, as_view, **_ARITHMETIC)
    return function


def exact_step(function: Function) -> Function:
    """A `step` that rounds as it is written, for sums whose last digits break ties."""
    register_step(function, as_view, error_model="numpy", fastmath=False)
    return function
