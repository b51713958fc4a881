"""Simple conditions on one feature, such as "age is above 50", from which segments are made."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from underlearn.auditing.reading.columns import Amount, Feature
from underlearn.auditing.reading.decisions import Marks

FINEST = 0.02
"""A threshold is described to this share of its column's sd, and so never as someone's exact value."""


class Condition(NamedTuple):
    place: int
    """That of its feature."""
    kind: Literal["below", "above", "is", "is not", "is missing"]
    value: float = 0.0

    def holds(self, cells: NDArray[Any]) -> Marks:
        if self.kind == "is missing":
            return np.asarray(np.isnan(cells) if cells.dtype.kind == "f" else cells < 0)
        test = {"below": np.less, "above": np.greater, "is": np.equal, "is not": np.not_equal}[self.kind]
        return np.asarray(test(cells, self.value))

    def in_words(self, feature: Feature, cells: NDArray[Any]) -> str:
        if self.kind == "is missing":
            return f"{feature.name} is missing"
        if not isinstance(feature, Amount):
            return f"{feature.name} {self.kind} '{feature.keys[int(self.value)]}'"
        inside, others = cells[self.holds(cells)], cells[~self.holds(cells) & ~np.isnan(cells)]
        if not np.ptp(inside):
            return f"{feature.name} is {inside[0]:,.10g}"
        sign = 1 if self.kind == "above" else -1
        edge = sign * _roundest((sign * others).max(), (sign * inside).min(), FINEST * np.nanstd(cells))
        return f"{feature.name} is {self.kind} {edge + 0.0:,.10g}"


def _roundest(low: float, high: float, finest: float) -> float:
    """The number with the fewest digits that is at least `low` and under `high`, or as near as `finest`."""
    digits = -int(np.ceil(np.log10(max(abs(low), abs(high)))))
    while 10.0**-digits > finest:
        if (number := round(np.ceil(low * 10.0**digits - 1e-9) / 10.0**digits, digits)) < high:
            return float(number)
        digits += 1
    return float(round((low + high) / 2, digits))


def conditions(
    place: int, feature: Feature, sample: NDArray[Any], tried: NDArray[Any], steps: int
) -> Iterator[Condition]:
    """Those worth trying, given a feature's cells in a sample of applicants and in all the selected."""
    if feature.missing(sample).any():
        yield Condition(place, "is missing")
    if not isinstance(feature, Amount):
        for code in range(len(feature.keys)):
            yield Condition(place, "is", code)
            if len(feature.keys) > 2:
                yield Condition(place, "is not", code)
        return
    values, tried = np.sort(sample[~np.isnan(sample)]), tried[~np.isnan(tried)]
    ranks = (np.arange(1, steps) * len(values) // steps)[: len(values) and None]
    # A knock-out rule shows as the last value that was ever selected.
    for value in np.unique([*values[ranks], *([tried.min()] if len(tried) else [])]):
        yield Condition(place, "below", value)
    for value in np.unique([*values[::-1][ranks], *([tried.max()] if len(tried) else [])])[::-1]:
        yield Condition(place, "above", value)
