"""The door for rules: a plain function of one candidate, compiled to run on every lane at once."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from underlearn.market.kernel.simd.lanes import DOUBLES, LANE_INDEX, WIDTH, LanesType
from underlearn.market.kernel.simd.memory import load_constant


class Program(NamedTuple):
    """A rule as the engine takes it."""

    bonus: Any
    prepare: Any
    """Numba functions; `prepare` may be None."""
    parameter_count: int
    reads: frozenset[str]
    """The candidate's fields that the rule may use. The engine works out no others."""
    mandate: bool
    log_odds: bool


PROGRAMS: dict[str, Program] = {}
"""Kernels close over a fingerprint, not a function, because Numba keys its cache on what they close over."""


def _scalar_signature(candidate: Any, parameter_count: int) -> list[Any]:
    """The argument types with which a rule meets one lane of `candidate`."""
    fields = [field.element if isinstance(field, LanesType) else field for field in candidate]
    return [types.BaseTuple.from_types(fields, candidate.instance_class)] + [types.float64] * parameter_count


def _leave_for_vectoriser(builder: Any, branch: Any) -> None:
    """Have LLVM vectorise the loop that ends in `branch` before it unrolls it, not after.

    Demanding a vector width would print a remark for every rule that cannot have one.
    """
    module = builder.module

    def hint(name: str, *values: Any) -> Any:
        return module.add_metadata([ir.MetaDataString(module, f"llvm.loop.{name}"), *values])

    afterwards = hint("vectorize.followup_all", hint("isvectorized", LANE_INDEX(1)))
    hints = hint("unroll.disable"), afterwards
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, *hints)
    branch.set_metadata("llvm.loop", loop)


@intrinsic(prefer_literal=True)
def apply_rule(typing: Any, fingerprint: Any, part: Any, candidate: Any, parameters: Any) -> Any:
    """Lanes of `PROGRAMS[fingerprint].part(candidate, *parameters)`.

    The rule is called lane by lane through small buffers, which LLVM then folds back into registers. A rule
    that cannot be vectorised still gives the right answer, and one that raises gives NaN.
    """
    if not isinstance(fingerprint, types.StringLiteral) or not isinstance(part, types.StringLiteral):
        return None
    program = PROGRAMS[fingerprint.literal_value]
    rule = getattr(program, part.literal_value)
    arguments = _scalar_signature(candidate, program.parameter_count)
    rule.compile(types.float64(*arguments))
    compiled = rule.get_compile_result(types.float64(*arguments))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = ir.DoubleType().as_pointer()
        fields = cgutils.unpack_tuple(builder, values[2])
        buffers = {
            at: builder.bitcast(cgutils.alloca_once_value(builder, fields[at]), number)
            for at, kind in enumerate(candidate)
            if kind == DOUBLES
        }
        row = builder.extract_value(values[3], 0)
        numbers = [load_constant(builder, row, at, ir.DoubleType()) for at in range(program.parameter_count)]
        answers = cgutils.alloca_once(builder, context.get_value_type(DOUBLES))
        context.add_linking_libs([compiled.library])

        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        lane = builder.phi(ir.IntType(64))
        one = [
            builder.load(builder.gep(buffers[at], [lane])) if at in buffers else f
            for at, f in enumerate(fields)
        ]
        status, answer = context.call_internal_no_propagate(
            builder,
            compiled.fndesc,
            compiled.signature,
            [context.make_tuple(builder, arguments[0], one), *numbers],
        )
        answer = builder.select(status.is_error, answer.type(float("nan")), answer)
        builder.store(answer, builder.gep(builder.bitcast(answers, number), [lane]))
        following = builder.add(lane, lane.type(1))
        lane.add_incoming(lane.type(0), before)
        lane.add_incoming(following, builder.block)
        more = builder.icmp_unsigned("<", following, lane.type(WIDTH))
        _leave_for_vectoriser(builder, builder.cbranch(more, body, after))
        builder.position_at_end(after)
        return builder.load(answers)

    return DOUBLES(fingerprint, part, candidate, parameters), emit
