"""Compiling kernels, with a disk cache that never serves stale code."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import llvmlite.binding as llvm
from numba import types
from numba.core.ccallback import CFunc

from underlearn.base.machine_code import keep_on_disk, name_for
from underlearn.base.sources import source_digest
from underlearn.base.translating import KernelCompiler, register_step

Function = TypeVar("Function", bound=Callable[..., Any])
Kernel = Callable[[Any, int], None]

ANY = -1
UNROLLED_FEATURES = 8
"""Up to this many features get kernels of their own, with loops unrolled. Larger markets share one set."""
THIS_PROCESS = "this process only: "
"""Starts the name of a variant that means nothing in another process, and so is not kept on disk."""

_SOURCE = source_digest(Path(__file__).parents[1])


def step(function: Function) -> Function:
    """Mark a function as a part of kernels, inlined wherever it is called."""
    register_step(function, forceinline=True, error_model="numpy")
    return function


class Shape(NamedTuple):
    """The sizes that a kernel is compiled for, with ANY for one that it reads at run time."""

    groups: int
    features: int

    @classmethod
    def of(cls, groups: int, features: int) -> "Shape":
        return cls(groups if groups == 2 else ANY, features if features <= UNROLLED_FEATURES else ANY)


class _LanesCompiler(KernelCompiler):
    def machine_to_tune_for(self, codegen: Any) -> Any:
        """One with this processor's instructions but no name. For AMD's, LLVM would unroll every loop."""
        target = llvm.Target.from_triple(llvm.get_process_triple())
        return target.create_target_machine(features=codegen.magic_tuple()[-1])


def compile_kernel(function: Kernel, *variant: object) -> Any:
    """Machine code for `function(struct address, round)`, specialised as `variant` describes."""
    name_for(function, _SOURCE, variant)
    signature = (types.voidptr, types.int64), types.void
    compiled = CFunc(function, signature, {}, {"error_model": "numpy"}, _LanesCompiler)
    if THIS_PROCESS not in repr(variant):
        keep_on_disk(compiled)
    compiled.compile()
    return compiled
