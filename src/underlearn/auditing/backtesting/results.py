"""What a backtest found. Amounts are in the outcome's units; `docs/backtest.md` lists the measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from underlearn.auditing.backtesting.policies import YARDSTICKS
from underlearn.auditing.backtesting.question import BacktestQuestion
from underlearn.auditing.results import records_of
from underlearn.base.errors import InputError
from underlearn.base.results import EVERYONE, Displayed
from underlearn.market.estimates import Estimate, mean_interval
from underlearn.market.measures import check_name
from underlearn.market.results import ESTIMATE_COLUMNS

Verdict = Literal["exploring pays", "doing nothing wins", "no clear difference"]


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Displayed):
    """How each policy would have done on a table's real outcomes. Read `verdict` and `best` first.

    Attributes
    ----------
    question : BacktestQuestion
        The columns and settings that were given.
    estimates : pd.DataFrame
        A row per `policy`, `measure` and `group`: the `mean` over runs, its `se` and its 95% interval.
    curves : pd.DataFrame
        A row per `policy` and `round`: the mean `outcome` so far, and the `total_gain` over doing nothing.
    groups : pd.DataFrame
        A row per `group`: its `rows` in the table, and its `applicant_share`.
    notes : Sequence[str]
        How the table was read, and what was assumed.
    doubts : Sequence[str]
        Rows of the table that should be checked. `notes` has these too.

    Examples
    --------
    >>> import underlearn as ul
    >>> found = ul.backtest(ul.example("acs12"), "income", ["age", "edu"], drop_unknown=True, runs=16)
    >>> found.to_json()["verdict"] == found.verdict
    True
    """

    question: BacktestQuestion
    estimates: pd.DataFrame
    curves: pd.DataFrame
    groups: pd.DataFrame
    notes: Sequence[str]
    doubts: Sequence[str]

    @property
    def policies(self) -> list[str]:
        """The names of the policies, with the yardsticks first."""
        return list(self.estimates["policy"].unique())

    @property
    def best(self) -> str | None:
        """The way of exploring with the largest gain, even if that is a loss. None if none was tried."""
        gains = self._gains()
        return str(gains["mean"].idxmax()) if len(gains) else None

    @property
    def verdict(self) -> Verdict:
        """Exploring pays if the best gain's interval is above 0, and loses if every gain's is below."""
        gains = self._gains()
        if self.best is not None and gains["low"][self.best] > 0:
            return "exploring pays"
        return "doing nothing wins" if len(gains) and (gains["high"] < 0).all() else "no clear difference"

    def _gains(self) -> pd.DataFrame:
        rows = self.estimates[
            (self.estimates["measure"] == "gain") & ~self.estimates["policy"].isin(YARDSTICKS)
        ]
        return rows.dropna(subset="mean").set_index("policy")

    def estimate(self, policy: str, measure: str = "outcome", group: str | None = None) -> Estimate:
        """One measure's mean over the runs, with its standard error and 95% interval.

        Parameters
        ----------
        policy
            One of `policies`.
        measure
            Such as "outcome" (the default), "gain" or "hires".
        group
            A group's name. By default, everyone.

        Examples
        --------
        >>> found = ul.backtest(ul.example("acs12"), "income", ["age", "edu"], drop_unknown=True, runs=16)
        >>> found.estimate("random", "hires").mean
        300.0
        """
        check_name(policy, self.policies, "policy")
        rows = self.estimates[self.estimates["policy"] == policy]
        check_name(measure, rows["measure"], "measure")
        if group is not None:
            check_name(group, rows["group"].dropna(), "group")
        rows = rows[(rows["measure"] == measure) & (rows["group"].fillna("") == (group or ""))]
        if rows.empty:
            remedy = "Leave the group out." if group else "Name a group too."
            raise InputError(f"'{measure}' is not measured for {group or 'everyone'}", remedy)
        return Estimate(*(rows[column].item() for column in ESTIMATE_COLUMNS))

    def summary(self, measure: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """`estimates`, with "all" as the `group` of everyone, or "(all)" if a group has that name.

        Parameters
        ----------
        measure : str, default=None
            Keep only this measure's rows. None keeps all.
        level : float, default=0.95
            The confidence level of the intervals from `low` to `high`.

        Examples
        --------
        >>> found = ul.backtest(ul.example("acs12"), "income", ["age", "edu"], drop_unknown=True, runs=16)
        >>> len(found.summary("gain")) == len(found.policies)
        True
        """
        rows = self.estimates
        everyone = f"({EVERYONE})" if (rows["group"] == EVERYONE).any() else EVERYONE
        if measure is not None:
            check_name(measure, rows["measure"].unique(), "measure")
            rows = rows[rows["measure"] == measure].reset_index(drop=True)
        low, high = mean_interval(rows["mean"], rows["se"], rows["runs"], level)
        return rows.assign(group=rows["group"].astype(object).fillna(everyone), low=low, high=high)

    def to_json(self) -> dict[str, Any]:
        """The object that `backtest --json` prints."""
        policies: dict[str, Any] = {name: {"groups": {}} for name in self.policies}
        for row in records_of(self.estimates):
            whose, group, measure = policies[row.pop("policy")], row.pop("group"), row.pop("measure")
            whose = whose if group is None else whose["groups"].setdefault(group, {})
            whose[measure] = row if row["runs"] else None
        findings = {"verdict": self.verdict, "best": self.best, "policies": policies}
        return findings | {"doubts": list(self.doubts), "notes": list(self.notes)}

    def __repr__(self) -> str:
        overall = self.estimates[self.estimates["group"].isna()]
        means = overall.pivot_table("mean", "policy", "measure", sort=False).rename_axis(
            index=None, columns=None
        )
        return f"{self.verdict.capitalize()}.\n\n{means.to_string(float_format='{:.4g}'.format)}"
