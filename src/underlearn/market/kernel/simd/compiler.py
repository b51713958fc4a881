"""Compiling kernels, with a disk cache that never serves stale code."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from numba import cfunc, types
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Kernel = Callable[[Any, int], None]

ANY = -1
UNROLLED_FEATURES = 8
"""Up to this many features get kernels of their own, with loops unrolled. Larger markets share one set."""


def step(function: Function) -> Function:
    """Mark a function as a part of kernels, inlined wherever it is called."""
    register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    return function


class Shape(NamedTuple):
    """The sizes that a kernel is compiled for, with ANY for one that it reads at run time."""

    groups: int
    features: int

    @classmethod
    def of(cls, groups: int, features: int) -> "Shape":
        return cls(groups if groups == 2 else ANY, features if features <= UNROLLED_FEATURES else ANY)


@cache
def _kernel_sources() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))


def compile_kernel(function: Kernel, *variant: object) -> Any:
    """Machine code for `function(struct address, round)`, specialised as `variant` describes.

    Numba's cache watches only the function's own file, and keeps all closures of a function under one
    index, which two processes can garble. Naming the function for everything it depends on cures both.
    """
    digest = hashlib.sha256(_kernel_sources() + repr(variant).encode()).hexdigest()[:20]
    function.__qualname__ = f"{function.__name__}_{digest}"
    signature = types.void(types.voidptr, types.int64)
    try:
        return cfunc(signature, cache=True, error_model="numpy")(function)
    except (OSError, RuntimeError):
        # There is nowhere to write the cache.
        return cfunc(signature, error_model="numpy")(function)
