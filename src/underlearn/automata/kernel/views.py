"""How kernels see an array: as its address and its shape.

Numba's own arrays allow strides and negative indices, and each use of one is dozens of instructions to
compile. A view has `len`, `shape`, `flat` and whole-number indices from 0. Nothing checks bounds.
"""

import operator
from functools import reduce
from typing import Annotated, Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_cast,
    lower_getattr,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

from underlearn.automata.probabilities import Floats, Indices
from underlearn.base.structs import WORD, ArrayField, ArrayFieldModel


class View(ArrayField):
    def __init__(self, cell: Any, axes: int) -> None:
        self.cell, self.array_axes, self.words, self.array_dtype = cell, axes, 1 + axes, np.dtype(str(cell))
        super().__init__(f"View({cell}, {axes})")

    def sizes(self, array: NDArray[Any]) -> tuple[int, ...]:
        return array.shape

    def can_convert_from(self, typing: Any, other: Any) -> Any:
        return Conversion.safe if as_view(other) == self else None


register_model(View)(ArrayFieldModel)

# For the fields of a struct. The digit counts the axes.
Floats1 = Annotated[Floats, View(types.float64, 1)]
Floats2 = Annotated[Floats, View(types.float64, 2)]
Floats3 = Annotated[Floats, View(types.float64, 3)]
Floats4 = Annotated[Floats, View(types.float64, 4)]
Indices1 = Annotated[Indices, View(types.int64, 1)]
Indices2 = Annotated[Indices, View(types.int64, 2)]
Indices3 = Annotated[Indices, View(types.int64, 3)]
Flags2 = Annotated[NDArray[np.bool_], View(types.boolean, 2)]


def as_view(kind: Any) -> Any:
    """The view that stands for Numba's type of an array. A constant counts as any number."""
    is_plain = isinstance(kind, types.Array) and kind.layout == "C"
    return View(kind.dtype, kind.ndim) if is_plain else types.unliteral(kind)


@lower_cast(types.Array, View)
def _lower_view(context: Any, builder: Any, kind: Any, view: View, value: Any) -> Any:
    array = context.make_array(kind)(context, builder, value)
    address = builder.bitcast(array.data, cgutils.voidptr_t)
    return cgutils.make_anonymous_struct(builder, [address, *cgutils.unpack_tuple(builder, array.shape)])


def _parts(builder: Any, view: Any) -> list[Any]:
    return [builder.extract_value(view, part) for part in range(len(view.type))]


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = View

    def resolve_shape(self, view: View) -> Any:
        return types.UniTuple(types.int64, view.array_axes)

    def resolve_flat(self, view: View) -> Any:
        return View(view.cell, 1)


@lower_getattr(View, "shape")
def _lower_shape(context: Any, builder: Any, kind: View, view: Any) -> Any:
    return cgutils.pack_array(builder, _parts(builder, view)[1:])


@lower_getattr(View, "flat")
def _lower_flat(context: Any, builder: Any, kind: View, view: Any) -> Any:
    address, *shape = _parts(builder, view)
    return cgutils.make_anonymous_struct(builder, [address, reduce(builder.mul, shape)])


type_callable(len)(lambda context: lambda view: types.int64 if isinstance(view, View) else None)


@lower_builtin(len, View)
def _lower_length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


def _item(view: Any, index: Any) -> Any:
    indices = index if isinstance(index, types.BaseTuple) else [index]
    if not isinstance(view, View) or any(types.unliteral(kind) != types.int64 for kind in indices):
        return None
    left = view.array_axes - len(indices)
    return View(view.cell, left) if left else view.cell


type_callable(operator.getitem)(lambda context: _item)
type_callable(operator.setitem)(lambda context: lambda view, index, value: _item(view, index) and types.none)


def _locate(context: Any, builder: Any, kind: View, view: Any, index: Any) -> list[Any]:
    """The address that an index points to, then the lengths of the axes that it leaves."""
    address, *shape = _parts(builder, view)
    offset, *indices = [index] if index.type == WORD else cgutils.unpack_tuple(builder, index)
    for axis, length in enumerate(shape[1:]):
        offset = builder.mul(offset, length, flags=["nsw"])
        if axis < len(indices):
            offset = builder.add(offset, indices[axis], flags=["nsw"])
    cells = builder.bitcast(address, context.get_data_type(kind.cell).as_pointer())
    return [builder.gep(cells, [offset], inbounds=True), *shape[1 + len(indices) :]]


@lower_builtin(operator.getitem, View, types.Any)
def _lower_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cell, *shape = _locate(context, builder, signature.args[0], *values)
    if shape:
        return cgutils.make_anonymous_struct(builder, [builder.bitcast(cell, cgutils.voidptr_t), *shape])
    return context.unpack_value(builder, signature.return_type, cell)


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _lower_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, _, given = signature.args
    (cell,) = _locate(context, builder, kind, *values[:2])
    context.pack_value(builder, kind.cell, context.cast(builder, values[2], given, kind.cell), cell)
    return context.get_dummy_value()


@intrinsic
def part(typing: Any, view: Any, begin: Any, end: Any) -> Any:
    """`view[begin:end]`, for one axis."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_locate(context, builder, view, *values[:2])[0], cgutils.voidptr_t)
        return cgutils.make_anonymous_struct(builder, [address, builder.sub(values[2], values[1])])

    return view(view, types.int64, types.int64), emit
