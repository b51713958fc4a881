"""Which part of a sweep's grid a figure shows, and how its axes are marked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from numpy.typing import NDArray

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.market.measures import check_name
from underlearn.market.scenario import Scenario
from underlearn.report.style import label
from underlearn.studies.sweep.grid import Grid, plain_value, value_text

MAX_TICKS = 6


class Section:
    """The plane of a grid that a figure shows: by default two longest keys, at the others' first values."""

    def __init__(
        self,
        grid: Grid,
        x: str | None = None,
        y: str | None = None,
        at: Mapping[str, Any] | None = None,
        scenario: Scenario | None = None,
    ) -> None:
        check_type(at, Mapping | None, 'keys with values, such as {"market.noise_sd": 2}', "at")
        self.grid, vary = grid, grid.vary
        at = {key: plain_value(scenario, value) for key, value in (at or {}).items()}
        for key in (*(key for key in (x, y) if key is not None), *at):
            check_name(key, vary, "varied key")
        for key, value in at.items():
            if value not in vary[key]:
                raise InputError(f"no point has the value {value!r}", "Give one that was swept.", key)
            if key in (x, y):
                raise InputError("an axis cannot be held at one value", "Leave it out of 'at'.", key)
        free = sorted((key for key in vary if key not in (x, y, *at)), key=lambda key: -len(vary[key]))
        if (x is not None and x == y) or (x is None and not free):
            raise InputError("there is no key left for the horizontal axis", "Name another as x.")
        self.x = x or free.pop(0)
        self.y = y or next((key for key in free if len(vary[key]) > 1), None)
        self.fixed = {key: at.get(key, vary[key][0]) for key in vary if key not in (self.x, self.y)}

    def order(self, key: str) -> NDArray[np.intp]:
        """Numbers are drawn in rising order, however they were listed."""
        values = self.grid.vary[key]
        return np.argsort(values, kind="stable") if self.grid.is_numeric(key) else np.arange(len(values))

    def values(self, key: str) -> list[Any]:
        return [self.grid.vary[key][at] for at in self.order(key)]

    def plane(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """From an axis for each key, to a row for each value of y and a column for each value of x."""
        vary, shown = self.grid.vary, [key for key in (self.y, self.x) if key]
        places = [self.order(key) if key in shown else [vary[key].index(self.fixed[key])] for key in vary]
        block = numbers[np.ix_(*places)]
        axes = [list(vary).index(key) for key in shown]
        return np.moveaxis(block, axes, range(len(axes))).reshape(-1, len(vary[self.x]))


def name_places(axis: Axis, values: list[Any], most: int = MAX_TICKS) -> None:
    places = range(0, len(values), -(-len(values) // most))
    numbers = {value for value in values if isinstance(value, float)} | {1.0}  # so that 0.99999 never reads 1
    digits = next(
        (n for n in range(4, 17) if len({f"{value:.{n}g}" for value in numbers}) == len(numbers)), 17
    )
    texts = [
        f"{values[at]:,.{digits}g}" if isinstance(values[at], float) else value_text(values[at])
        for at in places
    ]
    axis.set_ticks(places, [label(text, 12) for text in texts])
