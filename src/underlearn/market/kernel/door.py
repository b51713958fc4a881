"""The door for rules: a plain function of one candidate, compiled to run on every lane at once."""

from math import inf
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import DOUBLES, LANE_INDEX, WIDTH, Lanes, LanesType, in_lane
from underlearn.market.kernel.simd.memory import CellsType, Ints1, load_constant
from underlearn.market.kernel.state import Pool


class Program(NamedTuple):
    """A rule as the engine takes it."""

    bonus: Any
    prepare: Any
    update: Any
    """Numba functions; all but `bonus` may be None."""
    parameter_count: int
    memory: Any
    """The Numba type of a group's memory: a number, a tuple of numbers, or none."""
    reads: frozenset[str]
    """The candidate's fields that the rule may use. The engine works out no others."""
    update_reads: frozenset[str]
    mandate: bool
    log_odds: bool
    sound: bool

    def signature(self, part: str, kind: Any, fields: Any) -> Any:
        """That of one function, whose first argument is a `kind` with fields of these types."""
        own = (dict(zip(kind._fields, fields, strict=True)) | {"memory": self.memory}).values()
        answer = self.memory if part == "update" else types.float64
        return answer(types.BaseTuple.from_types(list(own), kind), *[types.float64] * self.parameter_count)


PROGRAMS: dict[str, Program] = {}
"""Kernels close over a fingerprint, not a function, because Numba keys its cache on what they close over."""


@step
def note_fault(pool: Pool, fault: Ints1, round_: int, total: Lanes) -> None:
    """Remember a run in which the rule's answers were not all finite."""
    for lane in range(WIDTH):
        if not abs(in_lane(total, lane)) < inf and not fault[0]:
            fault[0] = round_
            fault[1] = in_lane(pool.run[0], lane)


def _recalled(context: Any, builder: Any, kind: Any, cells: Any, lane: Any) -> Any:
    """IR for one lane of a group's memory, as the rule sees it."""
    if kind == types.none:
        return context.get_dummy_value()
    first = builder.gep(
        builder.bitcast(builder.extract_value(cells, 0), ir.DoubleType().as_pointer()), [lane]
    )
    numbers = [builder.load(builder.gep(first, [lane.type(at * WIDTH)])) for at in range(_size(kind))]
    return numbers[0] if kind == types.float64 else context.make_tuple(builder, kind, numbers)


def _size(kind: Any) -> int:
    return len(kind) if isinstance(kind, types.UniTuple) else 1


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
    """Lanes of `PROGRAMS[fingerprint].part(candidate, *parameters)`. For "update", a tuple of them.

    The rule is called lane by lane through small buffers, which LLVM then folds back into registers. A rule
    that cannot be vectorised still gives the right answer, and one that raises gives NaN.
    """
    if not isinstance(fingerprint, types.StringLiteral) or not isinstance(part, types.StringLiteral):
        return None
    program = PROGRAMS[fingerprint.literal_value]
    rule = getattr(program, part.literal_value)
    scalars = [field.element if isinstance(field, LanesType) else field for field in candidate]
    wanted = program.signature(part.literal_value, candidate.instance_class, scalars)
    rule.compile(wanted)
    compiled, size = rule.get_compile_result(wanted), _size(wanted.return_type)
    result = types.UniTuple(DOUBLES, size) if part.literal_value == "update" else DOUBLES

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
        answers = [cgutils.alloca_once(builder, context.get_value_type(DOUBLES)) for _ in range(size)]
        context.add_linking_libs([compiled.library])

        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        lane = builder.phi(ir.IntType(64))
        one = [
            builder.load(builder.gep(buffers[at], [lane])) if at in buffers else f
            for at, f in enumerate(fields)
        ]
        for at, kind in enumerate(candidate):
            if isinstance(kind, CellsType):
                one[at] = _recalled(context, builder, program.memory, fields[at], lane)
        status, answer = context.call_internal_no_propagate(
            builder,
            compiled.fndesc,
            compiled.signature,
            [context.make_tuple(builder, wanted.args[0], one), *numbers],
        )
        parts = [answer] if wanted.return_type == types.float64 else cgutils.unpack_tuple(builder, answer)
        for value, cell in zip(parts, answers, strict=True):
            checked = builder.select(status.is_error, value.type(float("nan")), value)
            builder.store(checked, builder.gep(builder.bitcast(cell, number), [lane]))
        following = builder.add(lane, lane.type(1))
        lane.add_incoming(lane.type(0), before)
        lane.add_incoming(following, builder.block)
        more = builder.icmp_unsigned("<", following, lane.type(WIDTH))
        _leave_for_vectoriser(builder, builder.cbranch(more, body, after))
        builder.position_at_end(after)
        loaded = [builder.load(cell) for cell in answers]
        return loaded[0] if result == DOUBLES else context.make_tuple(builder, result, loaded)

    return result(fingerprint, part, candidate, parameters), emit
