"""A Numba type for one value in each of `WIDTH` runs, held in SIMD registers.

Kernels do ordinary arithmetic on lanes, and a plain number stands for that number in every lane. A
comparison gives a mask for `where`. So vectorisation is certain, not left to the optimiser's judgement,
and LLVM maps it onto whatever registers the processor has.
"""

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
FOURS = range(0, WIDTH, 4)
_ROOMY = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[-1]
HALF, QUARTER = (WIDTH, WIDTH) if _ROOMY else (WIDTH // 2, WIDTH // 4)
"""How many lanes to take at a time in a loop that keeps four values in registers, and in one with eight."""

Lanes: TypeAlias = Any
"""Marks a kernel value that differs by run. Only compiled code can hold one."""


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, width: int = WIDTH) -> None:
        self.element, self.width = element, width
        super().__init__(f"Lanes({element}, {width})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.element].get_value_type(), kind.width))


MASK = LanesType(types.boolean)
DOUBLES = LanesType(types.float64)
LANE_INDEX = ir.IntType(32)


def repeated(builder: Any, number: Any, width: int = WIDTH) -> Any:
    """IR for one number in every lane."""
    empty = ir.Constant(ir.VectorType(number.type, width), ir.Undefined)
    first = builder.insert_element(empty, number, LANE_INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(LANE_INDEX, width), None))


def as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: LanesType) -> Any:
    """IR for `value` as lanes, repeating it if it is a plain number."""
    if isinstance(given, LanesType):
        return value
    return repeated(builder, context.cast(builder, value, given, wanted.element), wanted.width)


def _common(*operands: Any) -> LanesType | None:
    """The one kind of lanes among these operands. Kinds never mix silently."""
    kinds = {kind for kind in operands if not isinstance(kind, types.Number | types.Boolean)}
    kind = kinds.pop() if len(kinds) == 1 else None
    return kind if isinstance(kind, LanesType) else None


def _define(operations: list[Any], emit: Callable[..., Any], compares: bool = False) -> None:
    """Teach Numba a binary operation, where `emit(builder, element type, left, right)` gives its IR."""

    def typer(left: Any, right: Any) -> LanesType | None:
        kind = _common(left, right)
        return LanesType(types.boolean, kind.width) if kind and compares else kind

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args)
        assert kind is not None
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, kind.element, *(as_lanes(context, builder, *pair, kind) for pair in pairs))

    for operation in operations:
        type_callable(operation)(lambda context: typer)
        for pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
            lower_builtin(operation, *pair)(lower)


def _arithmetic(whole: str, real: str = "") -> Callable[..., Any]:
    def emit(builder: Any, element: Any, left: Any, right: Any) -> Any:
        if isinstance(element, types.Float):
            # Fusing a multiply with an add is the only liberty taken with IEEE arithmetic.
            return getattr(builder, real)(left, right, flags=["contract"])
        return getattr(builder, whole)(left, right)

    return emit


def _comparison(sign: str) -> Callable[..., Any]:
    def emit(builder: Any, element: Any, left: Any, right: Any) -> Any:
        compare = builder.fcmp_ordered if isinstance(element, types.Float) else builder.icmp_unsigned
        return compare(sign, left, right)

    return emit


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, element, a, b: builder.select(_comparison(sign)(builder, element, a, b), a, b)


_define([operator.add, operator.iadd], _arithmetic("add", "fadd"))
_define([operator.sub, operator.isub], _arithmetic("sub", "fsub"))
_define([operator.mul, operator.imul], _arithmetic("mul", "fmul"))
_define([operator.truediv], _arithmetic("udiv", "fdiv"))
_define([operator.and_], _arithmetic("and_"))
_define([operator.or_], _arithmetic("or_"))
_define([operator.xor], _arithmetic("xor"))
_define([operator.lshift], _arithmetic("shl"))
_define([operator.rshift], _arithmetic("lshr"))
_define([max], _extreme(">"))
_define([min], _extreme("<"))
for _sign, _name in {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq"}.items():
    _define([getattr(operator, _name)], _comparison(_sign), compares=True)

type_callable(operator.invert)(lambda context: lambda mask: MASK if mask == MASK else None)
lower_builtin(operator.invert, LanesType)(lambda context, builder, signature, values: builder.not_(*values))


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes of `mask`, and `otherwise` in the rest."""
    kind = _common(chosen, otherwise) or DOUBLES

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = (as_lanes(context, builder, values[side], signature.args[side], kind) for side in (1, 2))
        return builder.select(values[0], *options)

    return kind(LanesType(types.boolean, kind.width), chosen, otherwise), emit


@intrinsic
def counted(typing: Any, counts: Any, mask: Any) -> Any:
    """Whole-number counts, with one more in the lanes of `mask`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sub(values[0], builder.sext(values[1], values[0].type))

    return counts(counts, MASK), emit


def _call_llvm(builder: Any, name: str, kind: LanesType, values: Any) -> Any:
    shape = ir.FunctionType(values[0].type, [value.type for value in values])
    symbol = f"llvm.{name}.v{values[0].type.count}f{kind.element.bitwidth}"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, symbol), values)


def opaque(builder: Any, value: Any) -> Any:
    """IR for the same doubles, at no cost, of which LLVM no longer knows how they were made."""
    return _call_llvm(builder, "arithmetic.fence", DOUBLES, [value])


def _llvm_function(name: str) -> Any:
    def typer(typing: Any, value: Any) -> Any:
        return value(value), lambda context, builder, signature, values: _call_llvm(
            builder, name, value, values
        )

    return intrinsic(typer)


sqrt = _llvm_function("sqrt")
absolute = _llvm_function("fabs")
floor = _llvm_function("floor")


@intrinsic
def fused(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c. Where c is a product too, this settles which of the two is rounded."""
    return a(a, a, a), lambda context, builder, signature, values: _call_llvm(builder, "fmuladd", a, values)


def _conversion(target: Any) -> Any:
    """A function that turns a number, or lanes of another kind, into lanes of `target`.

    Integers convert to reals as signed numbers, which every processor does in one step.
    """
    kind = LanesType(target)

    def typer(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if not isinstance(value, LanesType) or value == kind:
                return as_lanes(context, builder, values[0], value, kind)
            wider = target.bitwidth > value.element.bitwidth
            instruction = {
                (True, True): "fpext" if wider else "fptrunc",
                (True, False): "fptosi",
                (False, True): "sitofp",
                (False, False): "zext" if wider else "trunc",
            }[isinstance(value.element, types.Float), isinstance(target, types.Float)]
            return getattr(builder, instruction)(values[0], context.get_value_type(kind))

        return kind(value), emit

    return intrinsic(typer)


doubles = _conversion(types.float64)
singles = _conversion(types.float32)
words = _conversion(types.uint32)
long_words = _conversion(types.uint64)


@intrinsic
def reinterpret(typing: Any, value: Any) -> Any:
    """The bits of reals as words of the same size, or the reverse."""
    family = "uint" if isinstance(value.element, types.Float) else "float"
    kind = LanesType(getattr(types, f"{family}{value.element.bitwidth}"))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(kind))

    return kind(value), emit


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """Whether the mask holds in at least one lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Left to itself, LLVM would pack the four registers of an AVX2 mask into one, which takes far longer.
        signs = builder.sext(values[0], ir.VectorType(ir.IntType(64), mask.width))
        floats = builder.bitcast(signs, ir.VectorType(ir.DoubleType(), mask.width))
        signs = builder.bitcast(opaque(builder, floats), signs.type)
        fours = (shuffled(builder, signs, signs, range(at, at + 4)) for at in range(0, mask.width, 4))
        four = reduce(builder.or_, fours)
        bits = builder.bitcast(builder.icmp_signed("<", four, four.type(0)), ir.IntType(4))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), emit


@intrinsic
def rarely(typing: Any, condition: Any) -> Any:
    """The condition, with a hint that registers are better spent on the other path."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flag = values[0].type
        expect = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(flag, [flag] * 2), "llvm.expect.i1"
        )
        return builder.call(expect, [values[0], flag(0)])

    return types.boolean(types.boolean), emit


@intrinsic
def in_lane(typing: Any, value: Any, lane: Any) -> Any:
    """The number in one lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return value.element(value, types.int64), emit


@intrinsic
def largest_word(typing: Any, value: Any) -> Any:
    """The largest of the lanes' words, as a whole number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(ir.IntType(32), [values[0].type])
        largest = cgutils.get_or_insert_function(
            builder.module, shape, f"llvm.vector.reduce.umax.v{WIDTH}i32"
        )
        return builder.zext(builder.call(largest, values), ir.IntType(64))

    return types.int64(LanesType(types.uint32)), emit


@intrinsic
def lane_sum(typing: Any, value: Any) -> Any:
    """The sum over lanes, by halves, so that it is the same on every processor."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (total,) = values
        while half := total.type.count // 2:
            total = builder.fadd(*(shuffled(builder, total, total, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(total, LANE_INDEX(0))

    return types.float64(DOUBLES), emit


def shuffled(builder: Any, a: Any, b: Any, places: Iterable[int]) -> Any:
    """IR for the numbers at these places of `a` followed by `b`."""
    listed = list(places)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(LANE_INDEX, len(listed)), listed))


@intrinsic
def transposed(typing: Any, four: Any) -> Any:
    """Four values of lanes, with each 4 × 4 block of their numbers transposed."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def mixed(x: Any, y: Any, pattern: tuple[int, ...]) -> Any:
            width = four.dtype.width
            places = (start + at % 4 + at // 4 * width for start in range(0, width, 4) for at in pattern)
            return shuffled(builder, x, y, places)

        a, b, c, d = cgutils.unpack_tuple(builder, values[0])
        pairs = [(mixed(a, b, half), mixed(c, d, half)) for half in ((0, 4, 2, 6), (1, 5, 3, 7))]
        columns = [mixed(x, y, half) for half in ((0, 1, 4, 5), (2, 3, 6, 7)) for x, y in pairs]
        return context.make_tuple(builder, four, columns)

    return four(four), emit
