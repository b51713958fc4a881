"""One history of a market, decision by decision."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from underlearn.base.results import Displayed, check_level, measure_columns
from underlearn.market.measures import TOTALS, check_name
from underlearn.market.scenario import Scenario

_WHO = ["round", "initial", "position", "group"]


@dataclass(frozen=True, eq=False, repr=False)
class Decisions(Displayed):
    """Every mechanism's choices among the same candidates. Rounds count from 1, and positions from 0."""

    scenario: Scenario
    rounds: pd.DataFrame
    """A row per `mechanism` and `round`: whether it is `initial`; the `hired` position (−1 if nobody
    applied) and that candidate's `group`, `predicted`, `bonus`, `expected` and `skill`; the
    `oracle_hired` position and `oracle_group`; and the running totals of regrets, subsidies and output.
    In cohorts, the counts `hires` and `oracle_hires` replace the columns that describe one hire."""
    candidates: pd.DataFrame
    """A row per `mechanism`, `round` and `position`: `group`, the features `x1`, `x2`, …, `expected`,
    `interview`, `predicted`, `bonus`, and whether the candidate was a `finalist` and was `hired`.
    In cohorts it also has each hire's `skill`, and whether the oracle would hire them, as `oracle_hired`."""
    beliefs: pd.DataFrame
    """A row per `mechanism`, `round`, `group` and `feature`: the `estimate` after it, and the `truth`."""

    def hires(self) -> pd.DataFrame:
        """A row per hire: `mechanism`, `round`, `initial`, `position`, `group`, `predicted`, `bonus`,
        `expected` and `skill`."""
        if self.scenario.in_cohorts:
            rows = self._marked("hired")
        else:
            rows = self.rounds[self.rounds["hired"] >= 0].rename(columns={"hired": "position"})
        return rows[["mechanism", *_WHO, "predicted", "bonus", "expected", "skill"]].reset_index(drop=True)

    def oracle_hires(self, mechanism: str | None = None) -> pd.DataFrame:
        """A row per hire that the oracle would make: `round`, `initial`, `position` and `group`.

        Parameters
        ----------
        mechanism : str, default=None
            Whose candidates it chooses from, which matters only where groups respond. None means the first.

        Examples
        --------
        >>> import underlearn as ul
        >>> len(ul.trace(ul.Scenario.load(ul.example("hiring")), 5, rounds=20).oracle_hires("ucb"))
        20
        """
        mechanism = next(iter(self.scenario.mechanisms)) if mechanism is None else mechanism
        check_name(mechanism, self.scenario.mechanisms, "mechanism")
        if self.scenario.in_cohorts:
            rows = self._marked("oracle_hired")
        else:
            rows = self.rounds.assign(position=self.rounds["oracle_hired"], group=self.rounds["oracle_group"])
        return rows.loc[(rows["mechanism"] == mechanism) & (rows["position"] >= 0), _WHO].reset_index(
            drop=True
        )

    def _marked(self, column: str) -> pd.DataFrame:
        rows = self.candidates[self.candidates[column]]
        return rows.assign(initial=self.rounds["initial"].to_numpy()[rows["round"] - 1])

    def _positions(self, mechanism: str) -> list[Any]:
        rounds = self.rounds[self.rounds["mechanism"] == mechanism]
        if not self.scenario.in_cohorts:
            return rounds["hired"].tolist()
        hired = self.candidates["hired"] & (self.candidates["mechanism"] == mechanism)
        positions = self.candidates.loc[hired, "position"].to_numpy()
        return [part.tolist() for part in np.split(positions, rounds["hires"].cumsum().to_numpy()[:-1])]

    def summary(self, measure: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """A row per mechanism: its totals, and its hires from each group as `hires.GROUP`.

        Parameters
        ----------
        measure : str, default=None
            Keep only this measure's columns. None keeps all.
        level : float, default=0.95
            As for other results. The totals of one history are exact, and have no intervals.

        Examples
        --------
        >>> run = ul.trace(ul.Scenario.load(ul.example("hiring")), 0, rounds=20)
        >>> list(run.summary("hires").columns)
        ['mechanism', 'hires.majority', 'hires.minority']
        """
        check_level(level)
        last = self.rounds.drop_duplicates("mechanism", keep="last").set_index("mechanism")[list(TOTALS)]
        hires = self.hires().groupby(["mechanism", "group"], observed=False).size().unstack()
        table = last.join(hires.rename(columns=lambda group: f"hires.{group}")).reset_index()
        return measure_columns(table, ["mechanism"], measure)

    def to_json(self) -> dict[str, Any]:
        """Each mechanism's hires and totals: the object that `replay --json` prints.

        `hired` has each round's position, or in cohorts each round's list of positions.
        """
        mechanisms = {}
        for name, rows in self.rounds.groupby("mechanism", observed=True):
            totals = {total: float(rows[total].iloc[-1]) for total in TOTALS}
            defined = {total: None if math.isnan(value) else value for total, value in totals.items()}
            mechanisms[str(name)] = {"hired": self._positions(str(name)), **defined}
        return {"mechanisms": mechanisms}

    def __repr__(self) -> str:
        table = self.summary().dropna(axis="columns", how="all").to_string(index=False)
        return f"{type(self).__name__} of {self.rounds['round'].max():,} rounds\n{table}"


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Decisions):
    """One run of a simulation, decision by decision. Rounds count from 1, and positions from 0.

    Attributes
    ----------
    run : int
        The run's number, from 0.
    scenario : Scenario
        The scenario that was run.
    rounds : pd.DataFrame
        A row per mechanism and round: its hire, the oracle's, and the running totals.
    candidates : pd.DataFrame
        A row per mechanism, round and candidate: features, prediction, bonus, and who was hired.
    beliefs : pd.DataFrame
        A row per mechanism, round, group and feature: the `estimate` after it, and the `truth`.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> run = ul.trace(scenario, 5, rounds=20)
    >>> len(run.hires()), len(run.oracle_hires())  # three mechanisms, and one oracle
    (60, 20)
    >>> run.summary()["mechanism"].tolist()
    ['baseline', 'ucb', 'hybrid']
    >>> len(run.to_json()["mechanisms"]["ucb"]["hired"])
    20
    """

    run: int


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Decisions):
    """The mechanisms' choices among given candidates. Rounds count from 1, and positions from 0.

    Attributes
    ----------
    scenario : Scenario
        The scenario whose mechanisms chose.
    rounds : pd.DataFrame
        A row per mechanism and round: its hire, the oracle's, and the running totals.
    candidates : pd.DataFrame
        A row per mechanism, round and candidate: features, prediction, bonus, and who was hired.
    beliefs : pd.DataFrame
        A row per mechanism, round, group and feature: the `estimate` after it, and the `truth`.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> played = ul.replay(scenario, ul.example("rounds"))
    >>> len(played.hires()), len(played.oracle_hires())  # three mechanisms, and one oracle
    (300, 100)
    >>> played.summary()["mechanism"].tolist() == list(played.to_json()["mechanisms"])
    True
    """
