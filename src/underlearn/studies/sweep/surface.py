"""What a sweep found: every measure at every point."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.base.results import EVERYONE, Displayed, check_level
from underlearn.market.estimates import (
    Estimate,
)
from underlearn.market.measures import (
    GROUP_MEASURES,
    check_name,
    columns,
    measures_of,
)
from underlearn.market.results import Result
from underlearn.market.scenario import Scenario
from underlearn.studies.sweep.grid import Grid, value_text
from underlearn.studies.sweep.numbers import NUMBERS, RUNS, at_level, imprecise

ROWS_AT_A_TIME = 2**13


@dataclass(frozen=True, eq=False, repr=False)
class _Summary(Result):
    """A point as a `Result` whose runs are gone, so that its JSON is exactly what `simulate` gives."""

    estimates: Mapping[str, list[list[float]]] | None = None

    def estimate(
        self, mechanism: str, measure: str, group: str | None = None, level: float = 0.95
    ) -> Estimate | None:
        assert self.estimates is not None
        mean, se, low, high, runs = self.estimates[mechanism][self._rows[measure, group]]
        return Estimate(mean, se, low, high, int(runs)) if runs else None


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Displayed):
    """What `sweep` found. Each point's numbers are exactly those of `simulate(scenario_at(point))`.

    Attributes
    ----------
    scenario : Scenario
        The scenario before any key is varied.
    grid : Grid
        Its `vary` has the keys and their values. Points count from 0, with the last key changing fastest.
    numbers : NDArray[np.float64]
        The raw array behind `summary` and `array`, by point, mechanism, measure and column.
    precision : Mapping[str, float]
        The `precision` that was asked for, by measure.
    identity : str
        A digest of the input.
    kept : dict[int, NDArray[np.float64]] | None
        With `keep_runs`, the raw arrays behind `result_at` and `per_run`: by point, then mechanism, measure
        and run.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> swept = ul.sweep(scenario, {"rounds": [50, 100]})
    >>> swept.runs.tolist()
    [64, 64]
    >>> sum(len(piece) for piece in swept.pieces()) == len(swept.summary())
    True
    """

    scenario: Scenario
    grid: Grid
    numbers: NDArray[np.float64]
    precision: Mapping[str, float]
    identity: str
    kept: dict[int, NDArray[np.float64]] | None = None

    @property
    def runs(self) -> NDArray[np.int64]:
        """How many runs each point had."""
        return np.asarray(self.numbers[:, 0, :, RUNS].max(axis=1), np.int64)

    @property
    def short_of_precision(self) -> list[int]:
        """The points that reached `max_runs` before the stated precision."""
        if not self.precision:
            return []
        return np.flatnonzero(imprecise(self.scenario, self.numbers, self.precision) > 1).tolist()

    def scenario_at(self, point: int) -> Scenario:
        """One point's scenario, to `simulate` for its curves and runs.

        Parameters
        ----------
        point : int
            The point's number, from 0, as in `summary`.

        Examples
        --------
        >>> import underlearn as ul
        >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
        >>> swept = ul.sweep(scenario, {"rounds": [50, 100]})
        >>> swept.scenario_at(1).rounds
        100
        """
        point = self.grid.checked(point)
        return self.scenario.with_changes(self.grid.values(point) | {"runs": int(self.runs[point])})

    def result_at(self, point: int) -> Result:
        """One point's runs, as `simulate` gives them without curves. The sweep must have `keep_runs=True`.

        Parameters
        ----------
        point : int
            The point's number, from 0, as in `summary`.

        Examples
        --------
        >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
        >>> swept = ul.sweep(scenario, {"rounds": [50, 100]}, keep_runs=True)
        >>> swept.result_at(1).values("ucb", "regret").shape
        (64,)
        """
        scenario = self.scenario_at(point)
        if self.kept is None:
            raise InputError(
                "this sweep kept only its summary", "Sweep again with keep_runs=True, or --keep-runs."
            )
        return Result(scenario, dict(zip(scenario.mechanisms, self.kept[int(point)], strict=True)))

    def per_run(self) -> pd.DataFrame:
        """A row per `point`, `mechanism` and `run`, with a column for each varied key and each measure.

        The sweep must have `keep_runs=True`. A run has the same draws at every point, so points pair up.

        Examples
        --------
        >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
        >>> swept = ul.sweep(scenario, {"rounds": [50, 100]}, keep_runs=True)
        >>> swept.per_run().pivot_table("regret", "run", ["rounds", "mechanism"]).shape
        (64, 6)
        """
        return pd.concat(self.run_pieces(), ignore_index=True)

    def run_pieces(self) -> Iterator[pd.DataFrame]:
        """Internal. `per_run`, a point at a time."""
        values = self._key_values()
        for point in range(len(self.grid)):
            runs = self.result_at(point).runs()
            yield pd.concat([self._keys(values, np.full(len(runs), point)), runs], axis=1)

    def _key_values(self) -> dict[str, NDArray[Any]]:
        return {
            "scenario.runs" if key == "runs" else key: np.array(
                listed if self.grid.is_numeric(key) else [*map(value_text, listed)]
            )
            for key, listed in self.grid.vary.items()
        }

    def _keys(self, values: Mapping[str, NDArray[Any]], points: NDArray[Any]) -> pd.DataFrame:
        places = zip(values.items(), np.unravel_index(points, self.grid.shape), strict=True)
        return pd.DataFrame({"point": points} | {key: listed[at] for (key, listed), at in places})

    def array(
        self, mechanism: str, measure: str, group: str | None = None, number: str = "mean"
    ) -> NDArray[Any]:
        """One column of `summary` for one measure, with an axis for each key.

        Parameters
        ----------
        mechanism : str
            Its name in the scenario.
        measure : str
            Such as "regret" or "under_hired".
        group : str, default=None
            The group, for a measure that is by group.
        number : str, default="mean"
            The column of `summary`, such as "se" or "difference".

        Examples
        --------
        >>> import underlearn as ul
        >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
        >>> swept = ul.sweep(scenario, {"rounds": [50, 100]})
        >>> swept.array("ucb", "hires", "minority", "runs").tolist()
        [64.0, 64.0]
        """
        names, measures = list(self.scenario.mechanisms), columns(self.scenario)
        check_name(mechanism, names, "mechanism")
        check_name(measure, measures_of(self.scenario), "measure")
        check_name(number, NUMBERS, "column")
        if measure in GROUP_MEASURES:
            check_name(group, self.scenario.groups, "group")
        row = measures.index((measure, group if measure in GROUP_MEASURES else None))
        return (
            self.numbers[:, names.index(mechanism), row, NUMBERS.index(number)]
            .reshape(self.grid.shape)
            .copy()
        )

    def summary(self, measure: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """A row per `point`, `mechanism`, `measure` and `group`, with a column for each varied key.

        `mean`, `se`, `low`, `high` and `runs` are as in `Result.summary`. The `difference` columns compare
        with the first mechanism, paired run by run. A varied `runs` is named `scenario.runs`.

        Parameters
        ----------
        measure : str, default=None
            Keep only this measure's rows. None keeps all.
        level : float, default=0.95
            The confidence level of the intervals.

        Examples
        --------
        >>> import underlearn as ul
        >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
        >>> swept = ul.sweep(scenario, {"rounds": [50, 100]})
        >>> swept.summary("regret")["rounds"].tolist()
        [50, 50, 50, 100, 100, 100]
        """
        if measure is not None:
            check_name(measure, measures_of(self.scenario), "measure")
        check_level(level)
        whole = self if level == 0.95 else replace(self, numbers=at_level(self.scenario, self.numbers, level))
        pieces = (
            piece if measure is None else piece[piece["measure"] == measure] for piece in whole.pieces()
        )
        return pd.concat(pieces, ignore_index=True)

    def pieces(self) -> Iterator[pd.DataFrame]:
        """`summary`, a few thousand rows at a time."""
        labels = pd.DataFrame(
            [
                (name, measure, group or EVERYONE)
                for name in self.scenario.mechanisms
                for measure, group in columns(self.scenario)
            ],
            columns=["mechanism", "measure", "group"],
        )
        values = self._key_values()
        step = max(1, ROWS_AT_A_TIME // len(labels))
        for start in range(0, len(self.grid), step):
            numbers = self.numbers[start : start + step].reshape(-1, len(NUMBERS))
            points, rows = np.divmod(start * len(labels) + np.arange(len(numbers)), len(labels))
            keys = self._keys(values, points)
            measured = pd.DataFrame(numbers, columns=list(NUMBERS)).astype({"runs": np.int64})
            yield pd.concat([keys, labels.take(rows).reset_index(drop=True), measured], axis=1)

    def to_json(self, lazy: bool = False) -> dict[str, Any]:
        """The object that `sweep --json` prints.

        Parameters
        ----------
        lazy : bool, default=False
            Give the points as an iterator instead of a list, to save memory.

        Examples
        --------
        >>> import underlearn as ul
        >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
        >>> swept = ul.sweep(scenario, {"rounds": [50, 100]})
        >>> swept.to_json()["points"][0]["values"]
        {'rounds': 50}
        """
        check_type(lazy, bool, "True or False", "lazy")
        points = map(self._point_json, range(len(self.grid)))
        precision = {"precision": dict(self.precision), "short_of_precision": self.short_of_precision}
        return {"points": points if lazy else list(points)} | (precision if self.precision else {})

    def _point_json(self, point: int) -> dict[str, Any]:
        names, runs = self.scenario.mechanisms, int(self.numbers[point, 0, :, RUNS].max())
        estimates = dict(zip(names, self.numbers[point, ..., : RUNS + 1].tolist(), strict=True))
        summary = _Summary(self.scenario, dict.fromkeys(names, np.empty((0, runs))), estimates=estimates)
        return {"values": self.grid.values(point), "runs": runs, **summary.to_json()}

    def __repr__(self) -> str:
        keys = " × ".join(f"{len(values)} of {key}" for key, values in self.grid.vary.items())
        return f"A sweep of {', '.join(self.scenario.mechanisms)} over {keys}. See .summary()."
