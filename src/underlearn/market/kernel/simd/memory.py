"""How kernels see memory: a `Struct` of numbers and arrays is built in Python and passed as one address.

Passing NumPy arrays one by one would cost more than a round does. Nothing here checks bounds.
"""

import math
import operator
from typing import Annotated, Any, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

from underlearn.base import structs
from underlearn.base.structs import WORD as WORD
from underlearn.base.structs import ArrayField, ArrayFieldModel
from underlearn.base.structs import StructType as StructType
from underlearn.base.structs import load_constant as load_constant
from underlearn.market.kernel.simd.lanes import (
    DOUBLES,
    LANE_INDEX,
    WIDTH,
    LanesType,
    as_lanes,
    opaque,
    repeated,
    shuffled,
)

CACHE_LINE = 64


class CellsType(ArrayField):
    """A C-ordered array: its address, then the byte stride of each axis but the last."""

    def __init__(self, cell: Any, axes: int) -> None:
        self.cell, self.axes, self.words = cell, axes, axes
        lanes = isinstance(cell, LanesType)
        self.array_axes = axes + lanes
        self.array_dtype = np.dtype(
            "int64" if isinstance(cell, StructType) else str(cell.element if lanes else cell)
        )
        super().__init__(f"Cells({cell}, {axes})")

    def sizes(self, array: NDArray[Any]) -> tuple[int, ...]:
        return array.strides[: self.axes - 1]


register_model(CellsType)(ArrayFieldModel)

# The digit counts the axes that a kernel indexes. Arrays of lanes have a last axis of WIDTH besides.
Ints1 = Annotated[NDArray[Any], CellsType(types.int64, 1)]
Floats1 = Annotated[NDArray[Any], CellsType(types.float64, 1)]
Floats2 = Annotated[NDArray[Any], CellsType(types.float64, 2)]
Floats3 = Annotated[NDArray[Any], CellsType(types.float64, 3)]
Lanes1 = Annotated[NDArray[Any], CellsType(DOUBLES, 1)]
Lanes2 = Annotated[NDArray[Any], CellsType(DOUBLES, 2)]
Lanes3 = Annotated[NDArray[Any], CellsType(DOUBLES, 3)]
Singles1 = Annotated[NDArray[Any], CellsType(LanesType(types.float32), 1)]
Singles2 = Annotated[NDArray[Any], CellsType(LanesType(types.float32), 2)]
Singles3 = Annotated[NDArray[Any], CellsType(LanesType(types.float32), 3)]
Words1 = Annotated[NDArray[Any], CellsType(LanesType(types.uint32), 1)]
Words2 = Annotated[NDArray[Any], CellsType(LanesType(types.uint32), 2)]


def aligned_array(*shape: int, dtype: Any = np.float64, make: Any = np.zeros) -> NDArray[Any]:
    """An array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not size:
        return np.zeros(shape, dtype)
    spare = make(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, spare, -spare.ctypes.data % CACHE_LINE)


def lane_array(*shape: int, dtype: Any = np.float64, make: Any = np.zeros) -> NDArray[Any]:
    """Lanes, of zeros unless `make` is `np.empty`."""
    return aligned_array(*shape, WIDTH, dtype=dtype, make=make)


class Struct(structs.Struct):
    """Fields are numbers, the array aliases above, other structs, or lists of structs."""

    @classmethod
    def field_type(cls, annotation: Any) -> Any:
        if get_origin(annotation) is list:
            return CellsType(cls.field_type(get_args(annotation)[0]), 1)
        return super().field_type(annotation)


def _cells(context: Any, builder: Any, kind: CellsType, parts: list[Any]) -> Any:
    cells = ir.Constant(context.get_value_type(kind), ir.Undefined)
    for position, part in enumerate(parts):
        cells = builder.insert_value(cells, part, position)
    return cells


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The address that an index points to, then the strides of the axes that it leaves."""
    kind, index = signature.args[:2]
    address, *strides = (builder.extract_value(values[0], part) for part in range(kind.axes))
    whole_cell = LanesType(kind.cell.element) if isinstance(kind.cell, LanesType) else kind.cell
    strides.append(WORD(context.get_abi_sizeof(context.get_value_type(whole_cell))))
    if isinstance(index, types.BaseTuple):
        steps = list(zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True))
    else:
        steps = [(values[1], index)]
    for (step, step_kind), stride in zip(steps, strides, strict=False):
        offset = builder.mul(context.cast(builder, step, step_kind, types.int64), stride)
        address = builder.gep(address, [offset], inbounds=True)
    return [address, *strides[len(steps) : -1]]


def _item(cells: Any, index: Any) -> Any:
    if not isinstance(cells, CellsType):
        return None
    left = cells.axes - (len(index) if isinstance(index, types.BaseTuple) else 1)
    return CellsType(cells.cell, left) if left else cells.cell


def _kept_apart(access: Any, cell: Any) -> Any:
    """Tell LLVM that arrays with different kinds of cell never overlap. Words and singles count as one."""
    name = f"lanes of {cell.element.bitwidth} bits" if isinstance(cell, LanesType) else str(cell)
    node = access.module.add_metadata
    kind = node([name, node(["cells"]), WORD(0)])
    access.set_metadata("tbaa", node([kind, kind, WORD(0)]))
    return access


type_callable(operator.getitem)(lambda context: _item)
type_callable(operator.setitem)(
    lambda context: lambda cells, index, value: _item(cells, index) and types.none
)


@lower_builtin(operator.getitem, CellsType, types.Integer)
@lower_builtin(operator.getitem, CellsType, types.BaseTuple)
def _lower_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, parts = signature.return_type, _locate(context, builder, signature, values)
    if isinstance(kind, CellsType):
        return _cells(context, builder, kind, parts)
    cell = builder.bitcast(parts[0], context.get_value_type(kind).as_pointer())
    return _kept_apart(builder.load(cell, align=4), kind)


@lower_builtin(operator.setitem, CellsType, types.Integer, types.Any)
@lower_builtin(operator.setitem, CellsType, types.BaseTuple, types.Any)
def _lower_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cell, given = signature.args[0].cell, signature.args[2]
    if isinstance(cell, LanesType):
        assert given == cell or not isinstance(given, LanesType), f"cannot store {given} in {cell}"
        value = as_lanes(context, builder, values[2], given, cell)
        if cell.element == types.float64 and isinstance(value, ir.SelectInstr):
            # LLVM would turn `a[i] = where(mask, x, a[i])` into a masked store, which AMD's AVX2 is slow at.
            value = opaque(builder, value)
    else:
        value = context.cast(builder, values[2], given, cell)
    address = _locate(context, builder, signature, values)[0]
    _kept_apart(builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4), cell)
    return context.get_dummy_value()


@intrinsic
def tail(typing: Any, cells: Any, start: Any) -> Any:
    """`cells[start:]`, for one axis."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _cells(context, builder, cells, _locate(context, builder, signature, values))

    return cells(cells, types.int64), emit


@intrinsic(prefer_literal=True)
def piece(typing: Any, cells: Any, first: Any, width: Any) -> Any:
    """`width` lanes of each cell from lane `first` on, for a loop that would run out of registers with all.

    Their values take operators, `where`, `any_lane` and `transposed`, but no other function of lanes.
    """
    if not isinstance(width, types.IntegerLiteral):
        return None
    kind = CellsType(LanesType(types.float64, width.literal_value), cells.axes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = builder.gep(
            builder.extract_value(values[0], 0), [builder.mul(values[1], WORD(8))], inbounds=True
        )
        return builder.insert_value(values[0], start, 0)

    return kind(cells, types.int64, width), emit


@intrinsic(prefer_literal=True)
def registers(typing: Any, count: Any, like: Any) -> Any:
    """A few cells like these for one step's use, which LLVM keeps in registers once loops are unrolled."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = CellsType(like.cell, 1)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        space = cgutils.alloca_once(
            builder, ir.ArrayType(context.get_value_type(DOUBLES), count.literal_value)
        )
        return _cells(context, builder, kind, [builder.bitcast(space, cgutils.voidptr_t)])

    return kind(count, like), emit


@intrinsic
def as_cell(typing: Any, number: Any, cells: Any) -> Any:
    """A number in as many lanes as these cells have."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return as_lanes(context, builder, values[0], number, cells.cell)

    return cells.cell(number, cells), emit


def _each_lanes_cell(context: Any, builder: Any, kind: CellsType, cells: Any, rows: Any, column: Any) -> Any:
    """For each lane, a pointer to its own `cells[row, column]`. Negative rows count as row 0."""
    size = WORD(context.get_abi_sizeof(context.get_value_type(kind.cell)))
    stride = builder.extract_value(cells, 1) if kind.axes == 2 else size
    start = builder.gep(builder.extract_value(cells, 0), [builder.mul(column, size)])
    whole = builder.fptosi(rows, ir.VectorType(LANE_INDEX, WIDTH))
    zero = ir.Constant(whole.type, None)
    whole = builder.select(builder.icmp_signed("<", whole, zero), zero, whole)
    # Offsets count numbers, not bytes, so that 32 bits reach far enough.
    number = context.get_value_type(getattr(kind.cell, "element", kind.cell))
    numbers = builder.trunc(builder.udiv(stride, WORD(context.get_abi_sizeof(number))), LANE_INDEX)
    offsets = builder.mul(whole, repeated(builder, numbers))
    start = builder.bitcast(start, number.as_pointer())
    for lane in range(WIDTH):
        offset = builder.zext(builder.extract_element(offsets, LANE_INDEX(lane)), WORD)
        within = WORD(lane if isinstance(kind.cell, LanesType) else 0)
        yield LANE_INDEX(lane), builder.gep(start, [builder.add(offset, within)])


@intrinsic
def pick(typing: Any, cells: Any, rows: Any, column: Any) -> Any:
    """Each lane's own `cells[row, column]`, or `cells[row + column]` if there is one axis.

    Plain loads beat the processor's gather instruction here.
    """
    kind = cells.cell if isinstance(cells.cell, LanesType) else LanesType(cells.cell)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        picked = ir.Constant(context.get_value_type(kind), ir.Undefined)
        for lane, cell in _each_lanes_cell(context, builder, cells, *values):
            picked = builder.insert_element(picked, builder.load(cell), lane)
        return picked

    return kind(cells, DOUBLES, types.int64), emit


@intrinsic(prefer_literal=True)
def pick_fours(typing: Any, table: Any, starts: Any, first: Any, width: Any) -> Any:
    """For a `piece` of the lanes, each one's four numbers of a flat table, from its own `starts[0]` on.

    The fours lie side by side as they were loaded. `transposed` turns them into four columns of lanes.
    """
    if not isinstance(width, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = builder.bitcast(builder.extract_value(values[0], 0), ir.DoubleType().as_pointer())
        offsets = builder.bitcast(builder.extract_value(values[1], 0), LANE_INDEX.as_pointer())
        offsets = builder.gep(offsets, [values[2]])

        def joined(lanes: range) -> Any:
            if len(lanes) > 1:
                half = len(lanes) // 2
                return shuffled(builder, joined(lanes[:half]), joined(lanes[half:]), range(4 * len(lanes)))
            # Loading a lane's offset beats taking a register apart.
            offset = builder.zext(builder.load(builder.gep(offsets, [WORD(lanes[0])])), WORD)
            four = ir.VectorType(ir.DoubleType(), 4).as_pointer()
            return builder.load(builder.bitcast(builder.gep(numbers, [offset]), four), align=8)

        fours = [joined(range(lane, width.literal_value, 4)) for lane in range(4)]
        return context.make_tuple(builder, signature.return_type, fours)

    kind = LanesType(types.float64, width.literal_value)
    return types.UniTuple(kind, 4)(table, starts, types.int64, width), emit


@intrinsic
def put(typing: Any, cells: Any, rows: Any, value: Any) -> Any:
    """Set each lane's own `cells[row]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for lane, cell in _each_lanes_cell(context, builder, cells, values[0], values[1], WORD(0)):
            builder.store(builder.extract_element(values[2], lane), cell)
        return context.get_dummy_value()

    return types.none(cells, DOUBLES, DOUBLES), emit
