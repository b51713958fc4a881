"""How the kernels are compiled and cached."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import compiler, registry
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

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
    """Mark a function that only kernels call.

    `njit` would optimise it and make machine code of it, and then again inside each caller up to the kernel,
    which took most of the time of a first start. A step is only translated: the kernel does the rest.
    """
    translated = cache(lambda *kinds: _translate(function, kinds))

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: Any, _: Any) -> Any:
            return translated(*map(types.unliteral, kinds)).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = translated(*signature.args)
        context.add_linking_libs([code.library])
        return context.call_internal(builder, code.fndesc, signature, arguments)

    return function


def _translate(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    target, flags = registry.cpu_target, compiler.Flags()
    target.options.parse_as_flags(flags, _OPTIONS | {"nopython": True, "no_cpython_wrapper": True})
    flags.no_compile = True
    library = target.target_context.codegen().create_library(function.__name__)
    # Numba has no public way to leave a library as it is, for linking only.
    library._optimize_functions = lambda module: None
    library._optimize_final_module = lambda: None
    library._finalize_final_module = lambda: setattr(library, "_finalized", True)
    return compiler.compile_extra(
        target.typing_context, target.target_context, function, kinds, None, flags, {}, library=library
    )
