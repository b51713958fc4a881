"""A compiler that lets a rule read its candidate only by the names of its fields.

The engine works out only the fields that a rule names, so `candidate[1]` would find no value there.
"""

from typing import Any

from numba.core import compiler, compiler_machinery, errors, ir, typed_passes

from underlearn.market.candidate import Candidate, Hire

WHOLE_CANDIDATE = "it uses its candidate without naming a field"


def _holds_candidate(kind: Any) -> bool:
    return getattr(kind, "instance_class", None) in (Candidate, Hire) or any(
        map(_holds_candidate, getattr(kind, "types", ()))
    )


def _hides_fields(step: Any, kinds: Any) -> bool:
    if not any(_holds_candidate(kinds[variable.name]) for variable in step.list_vars()):
        return False
    if step.op == "getattr":
        return step.attr not in Candidate._fields + Hire._fields
    if step.op == "call" and step.vararg is None:
        called = getattr(kinds[step.func.name], "dispatcher_type", kinds[step.func.name])
        return not hasattr(getattr(called, "dispatcher", None), "reads_by_name")
    return step.op not in ("phi", "cast")


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _CheckReads(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "underlearn_check_reads"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                if isinstance(statement.value, ir.Expr) and _hides_fields(statement.value, state.typemap):
                    raise errors.TypingError(WHOLE_CANDIDATE, statement.loc)
        return False


class NamedFieldsCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """Give a function that it compiles the attribute `reads_by_name`, so that others may pass it one."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_CheckReads, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]
