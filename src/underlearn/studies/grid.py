"""The points of a sweep: every combination of some keys' values."""

import json
import math
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np

from underlearn.files.errors import InputError
from underlearn.market.limits import check_limit
from underlearn.market.mechanisms import Mechanism

MAX_POINTS = 200_000


def value_text(value: Any) -> str:
    """A key's value, much as it is typed."""
    return (
        value
        if isinstance(value, str)
        else "none"
        if value is None
        else json.dumps(value, ensure_ascii=False)
    )


def point_text(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value_text(value)[:60]}" for key, value in values.items())


def _plain(value: Any) -> Any:
    if isinstance(value, Mechanism):
        return value.to_document()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(
        f"a {type(value).__name__} cannot be varied", "Give values as a TOML file has them.", "vary"
    )


@dataclass(frozen=True)
class Grid:
    """Points are numbered with the last key changing fastest."""

    vary: Mapping[str, list[Any]]

    @classmethod
    def of(cls, vary: Mapping[str, Iterable[Any]]) -> Self:
        remedy = 'Give dotted keys with lists of values, as in {"groups.majority.candidates": [2, 10, 30]}.'
        if not isinstance(vary, Mapping) or not vary or not all(isinstance(key, str) for key in vary):
            raise InputError("there is no key to vary", remedy, "vary")
        lists = {}
        for key, values in vary.items():
            if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
                raise InputError("expected a list of values", remedy, key)
            if isinstance(values, Sized):
                check_points(len(values))
            lists[key] = list(islice(values, MAX_POINTS + 1))
            if not lists[key]:
                raise InputError("there are no values", "Give at least one.", key)
        check_points(math.prod(map(len, lists.values())))
        return cls(json.loads(json.dumps(lists, default=_plain)))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.vary.values()))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def values(self, point: int) -> dict[str, Any]:
        """The value of each key at a point."""
        places = np.unravel_index(point, self.shape)
        return {key: values[at] for (key, values), at in zip(self.vary.items(), places, strict=True)}

    def is_numeric(self, key: str) -> bool:
        return all(type(value) in (int, float) for value in self.vary[key])


def check_points(count: int) -> None:
    check_limit(min(count, 10**18), MAX_POINTS, "the count of points", "Use fewer values, or several sweeps.")


def at_point(error: InputError, values: Mapping[str, Any]) -> InputError:
    """The same fault, saying at which point it arose."""
    return InputError(
        f"{error.cause.rstrip('.')} (at {point_text(values)})", error.remedy, error.place, error.file
    )
