"""Tables and arrays that cannot be changed. A change would bypass the checks on which kernels rely."""

from dataclasses import fields
from typing import Any, NoReturn

import numpy as np

from underlearn.base.errors import InputError


def refuse_change(*_: object, **__: object) -> NoReturn:
    remedy = "Make a copy with other values: scenario.with_changes(...), or model_copy(update={...})."
    raise InputError("this object cannot be changed in place", remedy)


class FrozenDict(dict[Any, Any]):
    """A table inside a frozen object."""

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def frozen(value: Any) -> Any:
    """A copy in which no dictionary, list or array can be changed."""
    if isinstance(value, dict):
        return FrozenDict({key: frozen(item) for key, item in value.items()})
    if type(value) is list:
        return tuple(map(frozen, value))
    if isinstance(value, np.ndarray):
        # An array over bytes cannot be made writeable again.
        order: Any = "F" if np.isfortran(value) else "C"
        return np.ndarray(value.shape, value.dtype, value.tobytes(order), order=order)
    return value


class FrozenArrays:
    """The base of a frozen dataclass that holds arrays."""

    def __post_init__(self) -> None:
        vars(self).update(frozen(vars(self)))

    def __reduce__(self: Any) -> tuple[Any, ...]:
        """NumPy's copies are writeable, so a pickle or a deep copy is built afresh."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))
