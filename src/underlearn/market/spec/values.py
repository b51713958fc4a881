"""Validators for keys that take either of two shapes, with one plain message when neither fits."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, PlainValidator, TypeAdapter

from underlearn.market.spec.limits import MAX_FEATURES, Real

Coefficients = Annotated[
    tuple[Real, ...],
    Field(min_length=1, max_length=MAX_FEATURES),
    BeforeValidator(lambda value: [value] if isinstance(value, int | float) else value),
]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))


def either(shape: Any, matching: Any, otherwise: Any) -> PlainValidator:
    """Validate a value of Python type `shape` as `matching`, and any other as `otherwise`."""
    return PlainValidator(
        lambda value: _adapter(matching if isinstance(value, shape) else otherwise).validate_python(value)
    )


def one_or_each(kind: Any) -> PlainValidator:
    """One number for all features, or a list with one for each."""
    return either(list | tuple, tuple[kind, ...], kind)


def one_or_by_group(kind: Any) -> PlainValidator:
    """One number, or a table of numbers by group."""
    return either(Mapping, dict[str, kind], kind)
