"""A `Struct` of numbers and arrays is built in Python, and reaches compiled code as one address.

A tuple of arrays is copied at every call, which is slow to run and far slower to compile.
"""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, dataclass_transform, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox
from numpy.typing import NDArray

WORD = ir.IntType(64)


class ArrayField(types.Type):  # type: ignore[misc]
    """A C-ordered array as some words: its address, then its `sizes`."""

    words: int
    array_axes: int
    array_dtype: np.dtype[Any]

    def sizes(self, array: NDArray[Any]) -> tuple[int, ...]:
        raise NotImplementedError


class ArrayFieldModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: ArrayField) -> None:
        super().__init__(manager, kind, ir.LiteralStructType([cgutils.voidptr_t] + [WORD] * (kind.words - 1)))


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, definition: Any) -> None:
        self.definition = definition
        super().__init__(definition.__name__)

    @property
    def key(self) -> Any:
        """Two packages may each have a struct of one name."""
        return self.definition


register_model(StructType)(models.OpaqueModel)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Struct:
    """Fields are numbers, other structs, or arrays that are `Annotated` with an `ArrayField`.

    Kernels may change what the arrays hold, but never a field itself.
    """

    _numba_type_: ClassVar[StructType]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False)(cls)
        cls._numba_type_ = StructType(cls)

    def __post_init__(self) -> None:
        arrays: list[NDArray[Any]] = []
        packed: list[int] = []
        definition: Any = type(self)
        for name, (_, kind) in _layout(definition).items():
            value = getattr(self, name)
            if isinstance(value, list):
                value = np.array([item.address for item in value], np.int64)
                arrays.append(value)
            packed += _pack(value, kind)
        arrays.append(np.array(packed, np.int64))
        self.__dict__.update(_arrays=arrays, _address=arrays[-1].ctypes.data)

    @property
    def address(self) -> int:
        return int(self.__dict__["_address"])

    @classmethod
    def field_type(cls, annotation: Any) -> Any:
        """Numba's type for a field."""
        if get_origin(annotation) is Annotated:
            return get_args(annotation)[1]
        numbers = {int: types.int64, bool: types.int64, float: types.float64}
        return numbers.get(annotation) or StructType(annotation)


@cache
def _layout(definition: Any) -> dict[str, tuple[int, Any]]:
    """Each field's first word and Numba type."""
    layout, word = {}, 0
    for name, annotation in definition.__annotations__.items():
        kind = definition.field_type(annotation)
        layout[name] = word, kind
        word += kind.words if isinstance(kind, ArrayField) else 1
    return layout


def _pack(value: Any, kind: Any) -> list[int]:
    if type(kind) is StructType:
        return [value.address]
    if kind is types.float64:
        return [int(np.float64(value).view(np.int64))]
    if kind is types.int64:
        return [int(value)]
    if value.dtype != kind.array_dtype or value.ndim != kind.array_axes or not value.flags.c_contiguous:
        raise TypeError(f"an array of {value.dtype} with shape {value.shape} does not fit {kind}")
    return [value.ctypes.data, *kind.sizes(value)]


def load_constant(builder: Any, base: Any, word: int, shape: Any) -> Any:
    """IR that reads a word which never changes while a kernel runs."""
    slot = builder.gep(builder.bitcast(base, WORD.as_pointer()), [WORD(word)])
    value = builder.load(builder.bitcast(slot, shape.as_pointer()))
    # Lets LLVM keep the field in a register across stores to arrays.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return _layout(struct.definition)[name][1]


@lower_getattr_generic(StructType)
def _lower_field(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> Any:
    word, kind = _layout(struct.definition)[name]
    shape = context.get_value_type(kind)
    if not isinstance(kind, ArrayField):
        return load_constant(builder, base, word, shape)
    parts = [load_constant(builder, base, word + at, part) for at, part in enumerate(shape.elements)]
    return cgutils.make_anonymous_struct(builder, parts)


@unbox(StructType)
def _unbox(kind: StructType, struct: Any, caller: Any) -> Any:
    address = caller.pyapi.object_getattr_string(struct, "_address")
    pointer = caller.pyapi.long_as_voidptr(address)
    caller.pyapi.decref(address)
    return NativeValue(pointer)
