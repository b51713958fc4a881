"""Compiling kernels with less of Numba's work, since a first start waits for it.

`njit` optimises each function and makes machine code of it, and then does so again inside each caller, up to
the kernel. Here a *step* is only translated, and the kernel that calls it does the rest, once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import compiler, registry
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

_UNNEEDED = {
    "with_lifting",
    "inline_closure_likes",
    "rewrite_semantic_constants",
    "make_function_op_code_to_jit_function",
    "inline_inlinables",
    "find_literally",
    "literal_unroll",
    "LiteralPropagation",
    "inline_overloads",
    "nopython_rewrites",
    "nopython_supported_feature_validation",
}
"""Numba's passes for what kernels do without: `with`, inner functions, comprehensions, array expressions."""


class KernelCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """Numba's compiler for plain loops over numbers, which optimises a function and its steps in one go."""

    unrolls = True

    def define_pipelines(self) -> list[Any]:
        library = self.state.library = self.state.targetctx.codegen().create_library(
            self.state.func_id.func_qualname
        )
        library.enable_object_caching()
        # Numba has no public way to choose what is done to a library.
        library._optimize_functions = lambda module: None
        self.choose_finish(library)
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [entry for entry in passes.passes if entry[0].name() not in _UNNEEDED]
        return [passes]

    def machine_to_tune_for(self, codegen: Any) -> Any:
        return codegen._tm

    def choose_finish(self, library: Any) -> None:
        def optimise() -> None:
            tuning = llvm.create_pipeline_tuning_options(speed_level=3)
            tuning.loop_vectorization, tuning.slp_vectorization = True, False
            tuning.loop_unrolling = self.unrolls
            machine = self.machine_to_tune_for(library.codegen)
            builder = llvm.create_pass_builder(machine, tuning)
            builder.getModulePassManager().run(library._final_module, builder)

        library._optimize_final_module = optimise


class _StepCompiler(KernelCompiler):
    def choose_finish(self, library: Any) -> None:
        library._optimize_final_module = lambda: None
        library._finalize_final_module = lambda: setattr(library, "_finalized", True)


def register_step(
    function: Callable[..., Any], seen_as: Callable[[Any], Any] = types.unliteral, **options: Any
) -> None:
    """Let compiled code call a function, which is translated with these of Numba's options."""

    @cache
    def translated(*kinds: Any) -> Any:
        target, flags = registry.cpu_target, compiler.Flags()
        bare = {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
        target.options.parse_as_flags(flags, options | bare)
        flags.no_compile = True
        contexts = target.typing_context, target.target_context
        return compiler.compile_extra(*contexts, function, kinds, None, flags, {}, None, _StepCompiler)

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: Any, _: Any) -> Any:
            return translated(*map(seen_as, kinds)).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = translated(*signature.args)
        context.add_linking_libs([code.library])
        return context.call_internal(builder, code.fndesc, signature, arguments)
