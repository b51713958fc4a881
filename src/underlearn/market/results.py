"""What a simulation found."""

import math
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.base.errors import InputError
from underlearn.base.results import EVERYONE, Displayed
from underlearn.market.estimates import (
    Estimate,
    estimate_mean,
    estimate_risk,
    estimate_risk_difference,
    mean_interval,
)
from underlearn.market.measures import GROUP_MEASURES, RISKS, check_name, columns, measures_of
from underlearn.market.scenario import Scenario

if TYPE_CHECKING:
    from underlearn.market.decisions import Trace

ESTIMATE_COLUMNS = [field.name for field in fields(Estimate)]
UNDEFINED = Estimate(math.nan, math.nan, math.nan, math.nan, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed):
    """Every measure of every mechanism in every run. All mechanisms met the same candidates.

    Attributes
    ----------
    scenario : Scenario
        The scenario that was simulated.
    per_run : Mapping[str, NDArray[np.float64]]
        The raw arrays behind `values` and `runs`: by mechanism, a row for each measure and a column for each
        run. NaN is undefined.
    make_curves : Callable[[], pd.DataFrame] | None
        Makes the table of `curves` when it is first asked for, since that costs as much as a small
        simulation.
    make_beliefs : Callable[[], pd.DataFrame] | None
        The same for `beliefs`.

    Examples
    --------
    >>> import underlearn as ul
    >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
    >>> list(result.to_json()["mechanisms"])
    ['baseline', 'ucb', 'hybrid']
    >>> list(result.beliefs().columns)
    ['mechanism', 'run', 'group', 'feature', 'estimate']
    """

    scenario: Scenario
    per_run: Mapping[str, NDArray[np.float64]]
    make_curves: Callable[[], pd.DataFrame] | None = None
    make_beliefs: Callable[[], pd.DataFrame] | None = None

    @classmethod
    def from_tables(
        cls,
        scenario: Scenario,
        runs: "pd.DataFrame | Mapping[str, pd.Series]",
        curves: pd.DataFrame | None,
        beliefs: pd.DataFrame | None,
    ) -> Self:
        """Internal. The result whose `runs()`, `curves()` and `beliefs()` are these tables.

        `runs` is read a column at a time. A measure that it lacks is newer than the tables, and undefined.
        """
        names, mechanisms = _column_names(scenario), runs["mechanism"]
        rows = {name: np.flatnonzero(mechanisms == name) for name in scenario.mechanisms}
        per_run = {name: np.full((len(names), len(own)), np.nan) for name, own in rows.items()}
        for at, column in enumerate(names):
            if column in runs:
                values = runs[column].to_numpy(np.float64)
                for name, own in rows.items():
                    per_run[name][at] = values[own]
        return cls(scenario, per_run, *(None if table is None else table.copy for table in (curves, beliefs)))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the tables, which are a hundredth the size of what makes them."""
        curves = self.make_curves and self._curves.copy
        return type(self), (self.scenario, self.per_run, curves, self.make_beliefs and self.beliefs().copy)

    def values(self, mechanism: str, measure: str, group: str | None = None) -> NDArray[np.float64]:
        """One measure at the last round, as an array with an entry for each run.

        Parameters
        ----------
        mechanism : str
            Its name in the scenario.
        measure : str
            Such as "regret" or "under_hired". `summary` lists them all.
        group : str, default=None
            The group, for a measure that is by group.

        Examples
        --------
        >>> import underlearn as ul
        >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
        >>> result.values("ucb", "hires", "minority").shape
        (64,)
        """
        check_name(mechanism, self.scenario.mechanisms, "mechanism")
        check_name(measure, measures_of(self.scenario), "measure")
        if measure in GROUP_MEASURES:
            if group is None:
                raise InputError(f"'{measure}' is measured by group", "Name the group too.")
            check_name(group, self.scenario.groups, "group")
        elif group not in (None, EVERYONE):
            raise InputError(f"'{measure}' is not measured by group", "Leave the group out.")
        else:
            group = None
        values: NDArray[np.float64] = self.per_run[mechanism][self._rows[measure, group]].view()
        values.flags.writeable = False
        return values

    def estimate(
        self, mechanism: str, measure: str, group: str | None = None, level: float = 0.95
    ) -> Estimate | None:
        """One measure's `mean`, `se`, interval from `low` to `high`, and `runs`. None if it is undefined.

        Parameters
        ----------
        mechanism : str
            Its name in the scenario.
        measure : str
            Such as "regret" or "under_hired". `summary` lists them all.
        group : str, default=None
            The group, for a measure that is by group.
        level : float, default=0.95
            The confidence level of the interval.

        Examples
        --------
        >>> import underlearn as ul
        >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
        >>> risk = result.estimate("baseline", "never_hired", "minority")
        >>> risk.low <= risk.mean <= risk.high
        True
        """
        values = self.values(mechanism, measure, group)
        return (estimate_risk if measure in RISKS else estimate_mean)(values, level)

    def summary(self, measure: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """A row per mechanism, measure and group: the `mean` over `runs` runs, and its `se`.

        `low` to `high` is the mean's confidence interval. `under_hired` leaves some runs out, and an
        undefined measure all. The `group` of a measure that is not by group is "all".

        Parameters
        ----------
        measure : str, default=None
            Keep only this measure's rows. None keeps all. A number here is taken as the level.
        level : float, default=0.95
            The confidence level of the intervals.

        Examples
        --------
        >>> import underlearn as ul
        >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
        >>> result.summary("regret")["runs"].tolist()
        [64, 64, 64]
        """
        if isinstance(measure, Real):
            measure, level = None, measure
        rows = [
            (name, what, group or EVERYONE, *astuple(self.estimate(name, what, group, level) or UNDEFINED))
            for name in self.scenario.mechanisms
            for what, group in self._rows_of(measure)
        ]
        return pd.DataFrame(rows, columns=["mechanism", "measure", "group", *ESTIMATE_COLUMNS])

    def difference(
        self, mechanism: str, baseline: str | None = None, level: float = 0.95, *, measure: str | None = None
    ) -> pd.DataFrame:
        """One mechanism less another, paired run by run. The columns are as in `summary`.

        Parameters
        ----------
        mechanism : str
            Its name in the scenario.
        baseline : str, default=None
            The mechanism to subtract. None means the scenario's first.
        level : float, default=0.95
            The confidence level of the intervals.
        measure : str, default=None
            Work out only this measure's rows. None gives all.

        Examples
        --------
        >>> import underlearn as ul
        >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
        >>> result.difference("hybrid", measure="regret")["mean"].item() < 0
        True
        """
        baseline = next(iter(self.scenario.mechanisms)) if baseline is None else baseline
        rows = []
        for what, group in self._rows_of(measure):
            changes = self.values(mechanism, what, group) - self.values(baseline, what, group)
            estimator = estimate_risk_difference if what in RISKS else estimate_mean
            rows.append((what, group or EVERYONE, *astuple(estimator(changes, level) or UNDEFINED)))
        return pd.DataFrame(rows, columns=["measure", "group", *ESTIMATE_COLUMNS])

    def curves(self, measure: str | None = None, interval: str = "runs") -> pd.DataFrame:
        """A table by `mechanism`, `measure`, `group` and `round`, with the `mean` over all runs and its `se`.

        The column `interval` says what each row's `low` and `high` are: "5-95% of runs" or "95% confidence".

        Parameters
        ----------
        measure : str, default=None
            Keep only this measure's rows. None keeps all.
        interval : str, default="runs"
            "runs" gives the band that holds the middle 90% of the first 2,048 runs, which more runs do not
            narrow. "confidence" gives the mean's 95% interval, as in `summary`. A risk always has the latter.

        Examples
        --------
        >>> import underlearn as ul
        >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
        >>> int(result.curves("regret")["round"].max())
        1000
        """
        check_name(interval, ["runs", "confidence"], "interval")
        table = self._curves
        if measure is not None:
            check_name(measure, measures_of(self.scenario), "measure")
            table = table[table["measure"] == measure]
        table = table.reset_index(drop=True)
        is_band = ~table["measure"].isin(RISKS).to_numpy()
        if interval == "confidence":
            ends = mean_interval(table["mean"], table["se"], self.scenario.runs)
            table["low"], table["high"] = np.where(is_band, ends, table[["low", "high"]].to_numpy().T)
        return table.assign(
            interval=np.where(is_band & (interval == "runs"), "5-95% of runs", "95% confidence")
        )

    def beliefs(self) -> pd.DataFrame:
        """The final `estimate` by `mechanism`, `run`, `group` and `feature`, for the first 2,048 runs."""
        return _table(self.make_beliefs)

    def runs(self, mechanism: str | None = None) -> pd.DataFrame:
        """A row per `mechanism` and `run`, and a column per measure, such as `regret` or `hires.minority`.

        Parameters
        ----------
        mechanism : str, default=None
            Keep only this mechanism's rows. None keeps all.

        Examples
        --------
        >>> import underlearn as ul
        >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
        >>> len(result.runs("ucb"))
        64
        """
        names = list(self.scenario.mechanisms)
        if mechanism is None:
            return pd.concat([self.runs(name) for name in names], ignore_index=True)
        check_name(mechanism, names, "mechanism")
        values = self.per_run[mechanism].T.view()
        values.flags.writeable = False
        table = pd.DataFrame(values, columns=_column_names(self.scenario), copy=False)
        codes = np.full(len(table), names.index(mechanism), np.int8)
        table.insert(0, "mechanism", pd.Series(pd.Categorical.from_codes(codes, pd.Index(names))))
        table.insert(1, "run", np.arange(len(table)))
        return table

    def trace(self, run: int, rounds: int | None = None) -> "Trace":
        """Play one run again, round by round, as `underlearn.trace` does.

        Parameters
        ----------
        run : int
            The run's number, from 0.
        rounds : int, default=None
            Stop after this many rounds. None plays them all.

        Examples
        --------
        >>> import underlearn as ul
        >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
        >>> worst = result.values("baseline", "regret").argmax()
        >>> int(result.trace(worst, rounds=20).rounds["round"].max())
        20
        """
        from underlearn.market.trace import trace

        return trace(self.scenario, run, rounds)

    def to_json(self) -> dict[str, Any]:
        """The object that `simulate --json` prints."""

        def entry(name: str, measure: str, group: str | None) -> dict[str, Any] | None:
            found = self.estimate(name, measure, group)
            if found is None:
                return None
            numbers = {key: None if math.isnan(value) else value for key, value in vars(found).items()}
            left_out = self.per_run[name].shape[1] - found.runs
            return numbers | ({"runs_left_out": left_out} if measure == "under_hired" else {})

        mechanisms: dict[str, Any] = {}
        for name in self.scenario.mechanisms:
            overall = {measure: entry(name, measure, None) for measure, group in self._rows if group is None}
            groups = {
                group: {
                    measure: entry(name, measure, group) for measure, whose in self._rows if whose == group
                }
                for group in self.scenario.groups
            }
            mechanisms[name] = overall | {"groups": groups}
        return {"mechanisms": mechanisms}

    def __repr__(self) -> str:
        summary = self.summary().query("runs > 0")
        label = summary["measure"] + ("." + summary["group"]).where(
            summary["measure"].isin(GROUP_MEASURES), ""
        )
        means = summary.pivot_table("mean", label, "mechanism", sort=False).rename_axis(
            index=None, columns=None
        )
        heading = f"Means over {self.scenario.runs:,} runs of {self.scenario.rounds:,} rounds"
        return f"{heading}\n{means.to_string(float_format='{:.4g}'.format)}"

    def _rows_of(self, measure: str | None) -> list[tuple[str, str | None]]:
        if measure is not None:
            check_name(measure, measures_of(self.scenario), "measure")
        return [(what, group) for what, group in self._rows if measure in (None, what)]

    @cached_property
    def _rows(self) -> dict[tuple[str, str | None], int]:
        return {column: row for row, column in enumerate(columns(self.scenario))}

    @cached_property
    def _curves(self) -> pd.DataFrame:
        return _table(self.make_curves).fillna({"group": EVERYONE})


def _column_names(scenario: Scenario) -> list[str]:
    return [measure if group is None else f"{measure}.{group}" for measure, group in columns(scenario)]


def _table(make: Callable[[], pd.DataFrame] | None) -> pd.DataFrame:
    if make is None:
        raise InputError("this result holds final values only", "Simulate again without curves=False.")
    return make()
