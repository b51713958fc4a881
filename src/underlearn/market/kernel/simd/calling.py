"""How a kernel starts, calls another, and shares work between threads."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from underlearn.market.kernel.simd.memory import CACHE_LINE, WORD, Struct, StructType


def viewer(definition: type[Struct]) -> Any:
    """A kernel function that takes an address, or a field of no stated class, as a struct of this class."""

    def typer(typing: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            # Every kernel starts here. LLVM would spill lanes to places that straddle cache lines.
            builder.function.attributes.alignstack = CACHE_LINE
            return values[0]

        return StructType(definition)(address), emit

    return intrinsic(typer)


@intrinsic
def call(typing: Any, kernel: Any, struct: Any, number: Any) -> Any:
    """Run the compiled kernel at an address on a struct and a round number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, WORD])
        builder.call(builder.inttoptr(values[0], shape.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.none(types.int64, struct, types.int64), emit


@intrinsic
def known(typing: Any, field: Any, constant: Any) -> Any:
    """Promise that a struct's field equals a constant, so that every step is compiled for that value.

    A negative constant promises nothing.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        field, constant = values
        builder.assume(
            builder.icmp_signed(
                "==", field, builder.select(builder.icmp_signed("<", constant, WORD(0)), field, constant)
            )
        )
        return context.get_dummy_value()

    return types.none(types.int64, types.int64), emit


@intrinsic
def fetch_add(typing: Any, counter: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and give its value before."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(builder.extract_value(values[0], 0), WORD.as_pointer())
        return builder.atomic_rmw("add", address, values[1], "monotonic")

    return types.int64(counter, types.int64), emit
