"""One history of a market, decision by decision."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from underlearn.market.measures import TOTALS
from underlearn.market.scenario import Scenario


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    """Every mechanism's choices among the same candidates. Rounds count from 1, and positions from 0."""

    scenario: Scenario
    rounds: pd.DataFrame
    """A row per `mechanism` and `round`: whether it is `initial`; the `hired` position (−1 if nobody
    applied) and that candidate's `group`, `predicted`, `bonus`, `expected` and `skill`; the
    `oracle_hired` position and `oracle_group`; and the running totals of both regrets and both subsidies."""
    candidates: pd.DataFrame
    """A row per `mechanism`, `round` and `position`: `group`, the features `x1`, `x2`, …, `expected`,
    `interview`, `predicted`, `bonus`, and whether the candidate was a `finalist` and was `hired`."""
    beliefs: pd.DataFrame
    """A row per `mechanism`, `round`, `group` and `feature`: the `estimate` after it, and the `truth`."""

    def summary(self) -> pd.DataFrame:
        """A row per mechanism: its totals, and its hires from each group as `hires.GROUP`."""
        last = self.rounds.drop_duplicates("mechanism", keep="last").set_index("mechanism")[list(TOTALS)]
        hires = self.rounds.groupby(["mechanism", "group"], observed=False).size().unstack()
        return last.join(hires.rename(columns=lambda group: f"hires.{group}")).reset_index()

    def to_json(self) -> dict[str, Any]:
        """Each mechanism's hires and totals: the object that `replay --json` prints."""
        mechanisms = {}
        for name, rows in self.rounds.groupby("mechanism", observed=True):
            totals = {total: float(rows[total].iloc[-1]) for total in TOTALS}
            defined = {total: None if math.isnan(value) else value for total, value in totals.items()}
            mechanisms[str(name)] = {"hired": rows["hired"].tolist(), **defined}
        return {"mechanisms": mechanisms}

    def __repr__(self) -> str:
        table = self.summary().dropna(axis="columns", how="all").to_string(index=False)
        return f"{type(self).__name__} of {self.rounds['round'].max():,} rounds\n{table}"


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Decisions):
    """One run of a simulation."""

    run: int


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Decisions):
    """The mechanisms' choices among given candidates."""
