"""The points of a sweep: every combination of some keys' values."""

import json
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from numbers import Integral
from typing import Any, Self

import numpy as np

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.market.rules.fingerprints import fingerprint
from underlearn.market.rules.mechanisms import Mechanism, UserMechanism
from underlearn.market.scenario import Scenario

MAX_POINTS = 200_000


def value_text(value: Any) -> str:
    """A key's value, much as it is typed."""
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def point_text(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value_text(value)[:60]}" for key, value in values.items())


def plain_value(scenario: Scenario | None, value: Any) -> Any:
    """A value as JSON holds it, which is how a sweep is saved."""
    try:
        return json.loads(json.dumps(value, default=partial(_plain, scenario)))
    except TypeError as error:
        raise InputError(str(error), "Give values as a TOML file has them.", "vary") from None


def _plain(scenario: Scenario | None, value: Any) -> Any:
    """A point holds only a rule's name, so the code behind that name must be the scenario's."""
    if scenario and isinstance(value, UserMechanism):
        held = [found.formula for found in scenario.mechanisms.values() if found.rule == value.rule]
        if {fingerprint(rule) for rule in held if rule} != {fingerprint(value.formula)}:
            remedy = "Add it to the scenario as a mechanism, under a name that no other rule has."
            raise InputError(f"this rule '{value.rule}' is not the scenario's own", remedy, "vary")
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
    def of(cls, scenario: Scenario | None, vary: Mapping[str, Iterable[Any]]) -> Self:
        remedy = 'Give dotted keys with lists of values, as in {"groups.majority.candidates": [2, 10, 30]}.'
        if not isinstance(vary, Mapping) or not vary or not all(isinstance(key, str) for key in vary):
            raise InputError("there is no key to vary", remedy, "vary")
        _check_keys(vary)
        lists = {}
        for key, values in vary.items():
            if isinstance(values, str | bytes | Mapping) or not np.iterable(values):
                raise InputError("expected a list of values", remedy, key)
            lists[key] = list(islice(values, MAX_POINTS + 1))
            if not lists[key]:
                raise InputError("there are no values", "Give at least one.", key)
            check_points(math.prod(map(len, lists.values())))
        return cls(plain_value(scenario, lists))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.vary.values()))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def values(self, point: int) -> dict[str, Any]:
        """The value of each key at a point."""
        places = np.unravel_index(point, self.shape)
        return {key: values[at] for (key, values), at in zip(self.vary.items(), places, strict=True)}

    def checking_order(self) -> list[int]:
        """Every point, so that a bad value is met soon: the keys' ends, their other values, and the rest."""
        shape = self.shape
        strides = sorted((length, math.prod(shape[axis + 1 :])) for axis, length in enumerate(shape))
        ends = [(length - 1) * stride for length, stride in strides]
        axes = [at * stride for length, stride in strides for at in range(length)]
        return list(dict.fromkeys([0, *ends, *axes, *range(len(self))]))

    def checked(self, point: Any) -> int:
        """A point's number as a user gave it."""
        check_type(point, Integral, "a point's number", "point")
        if point not in range(len(self)):
            raise InputError(f"there is no point {point}", f"Give 0 to {len(self) - 1}.")
        return int(point)

    def is_numeric(self, key: str) -> bool:
        return all(type(value) in (int, float) for value in self.vary[key])


def _check_keys(keys: Collection[str]) -> None:
    if "data" in keys:
        # A point would hold only the file's name, which neither checkpoints nor workers can rely on.
        raise InputError("the data cannot be varied", "Run one sweep for each file.", "data")
    for earlier, later in combinations(keys, 2):
        if earlier.startswith(f"{later}."):
            raise InputError(f"'{later}' would overwrite this key", f"Vary '{later}' first.", earlier)


def check_points(count: int) -> None:
    if count > MAX_POINTS:
        cause = f"the count of points is past the limit of {MAX_POINTS:,}"
        raise InputError(cause, "Use fewer values, or several sweeps.")


def at_point(error: InputError, values: Mapping[str, Any]) -> InputError:
    """The same fault, saying at which point it arose."""
    return InputError(
        f"{error.cause.rstrip('.')} (at {point_text(values)})", error.remedy, error.place, error.file
    )
