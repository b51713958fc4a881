"""What `design` found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from underlearn.base.results import Displayed, measure_columns
from underlearn.market.estimates import Estimate, risk_interval
from underlearn.market.results import UNDEFINED
from underlearn.market.rules.mechanisms import Mechanism
from underlearn.market.scenario import Scenario
from underlearn.studies.design.goal import Goal

Verdict = Literal["do nothing", "intervene", "nothing meets the target", "cannot assess"]


def unbeaten(points: ArrayLike) -> NDArray[np.bool_]:
    """Which rows no other row matches in every column and undercuts in one."""
    rows = np.asarray(points, np.float64)
    return np.array([not ((rows <= row).all(axis=1) & (rows < row).any(axis=1)).any() for row in rows])


def describe(mechanism: Mechanism) -> str:
    """A mechanism's settings in a line, such as `radius 1.5, until 60`."""
    stated = {key: value for key, value in mechanism.to_document().items() if key not in ("rule", "learning")}
    if (delta := type(mechanism).model_fields.get("delta")) and stated["delta"] == delta.default:
        del stated["delta"]
    words = {key: " & ".join(value) if isinstance(value, tuple) else value for key, value in stated.items()}
    ordered = sorted(words.items(), key=lambda item: item[0] == "until")
    return ", ".join(
        f"{key} {value:g}" if isinstance(value, float) else f"{key} {value}" for key, value in ordered
    )


@dataclass(frozen=True)
class Option:
    """A mechanism, measured on draws that played no part in choosing it. Intervals are at 99%."""

    family: str
    """Its rule's name, or `pooling`, or `pooling + RULE`."""
    mechanism: Mechanism
    risks: Mapping[str, Estimate]
    """By group, without those that are too rare to assess."""
    bill: Estimate
    regret: Estimate
    excess_regret: Estimate
    """Laissez-faire's output less its own, run by run. Unless groups respond, that is its extra regret."""
    on_target: bool
    """Whether every risk, and the regret, are within the goal as estimated."""
    confirmed: bool
    """Whether the upper limits of the risks, and of regret under a stated `max_regret`, are too."""
    output: Estimate | None = None
    """None in a result that was saved without it."""

    @property
    def risk(self) -> Estimate | None:
        """The risk of the group with the highest upper limit, or None if no group can be assessed."""
        return max(self.risks.values(), key=lambda risk: risk.high, default=None)

    @property
    def worst_risk(self) -> float:
        """The highest estimate among the groups, or NaN if none can be assessed."""
        return max((risk.mean for risk in self.risks.values()), default=np.nan)

    def to_json(self) -> dict[str, Any]:
        measured = {key: asdict(getattr(self, key)) for key in ("bill", "regret", "excess_regret")}
        return {
            "family": self.family,
            "mechanism": self.mechanism.to_document(),
            "on_target": self.on_target,
            "confirmed": self.confirmed,
            "risk": self.risk and asdict(self.risk),
            "risks": {group: asdict(risk) for group, risk in self.risks.items()},
            **measured,
            **({"output": asdict(self.output)} if self.output else {}),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Design(Displayed):
    """What `design` found. Read `verdict` first, then `best.mechanism`.

    Attributes
    ----------
    verdict : Verdict
        "do nothing", "intervene", "nothing meets the target", or "cannot assess" if every group is too rare.
    best : Option | None
        The winner. It is `baseline` for `do nothing`, and None unless the target is met.
    closest : Option | None
        If nothing meets the target, what came nearest.
    baseline : Option
        Laissez-faire with the scenario's learner. If it is `confirmed`, no action is needed: another
        mechanism can then win only by costing nothing and clearly lowering regret.
    families : Mapping[str, Option]
        The best of each family: its cheapest that seemed to meet the target, or else its nearest miss.
    frontier : Sequence[Option]
        By rising bill, the options that no other beats in risk, regret and bill at once.
    too_rare : Sequence[str]
        Groups for which nothing is promised: under a tenth of runs can tell whether they are under-hired.
    goal : Goal
        The limits on risk and regret, and what was aimed at.
    scenario : Scenario
        The market with the mechanisms `baseline`, `best` (or `closest`) and one for each other family.
    given : Scenario
        The scenario that was searched.
    search : pd.DataFrame
        Every setting tried: `family`, `settings`, `runs`, and the `risk`, `regret` and `bill` seen.
    runs : int
        All runs simulated, summed over mechanisms.
    identity : str
        A digest of the input.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"rounds": 200})
    >>> found = ul.design(scenario, 0.05, families=["ucb"], effort=0.1)
    >>> found.summary()["family"].tolist()
    ['laissez-faire', 'ucb']
    >>> found.frontier_table()["bill"].is_monotonic_increasing
    True
    >>> found.to_json()["best"]["confirmed"]
    True
    """

    verdict: Verdict
    best: Option | None
    closest: Option | None
    baseline: Option
    families: Mapping[str, Option]
    frontier: Sequence[Option]
    too_rare: Sequence[str]
    goal: Goal
    scenario: Scenario
    given: Scenario
    search: pd.DataFrame
    runs: int
    identity: str

    def summary(self, measure: str | None = None, level: float = 0.99) -> pd.DataFrame:
        """A row for laissez-faire and for the best of each family. `gain` is output less laissez-faire's.

        Parameters
        ----------
        measure : str, default=None
            Keep only this measure's columns, such as "risk", "regret" or "bill". None keeps all.
        level : float, default=0.99
            The confidence level of the interval that ends at `risk_high`.

        Examples
        --------
        >>> scenario = ul.Scenario.load(ul.example("hiring"), {"rounds": 200})
        >>> list(ul.design(scenario, 0.05, families=["ucb"], effort=0.1).summary("bill").columns)
        ['family', 'settings', 'bill', 'bill_se']
        """
        options = [self.baseline, *self.families.values()]
        risks = [option.risk or UNDEFINED for option in options]
        events, runs = np.array([(risk.mean * risk.runs, risk.runs) for risk in risks]).round().T
        table = self._table(options).assign(risk_high=risk_interval(events, runs, level)[1])
        return measure_columns(table, ["family", "settings"], measure)

    def frontier_table(self) -> pd.DataFrame:
        """The frontier, with the columns of `summary`."""
        return self._table(self.frontier)

    def _table(self, options: Sequence[Option]) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "family": option.family,
                "settings": describe(option.mechanism),
                "best": option == self.best,
                "on_target": option.on_target,
                "confirmed": option.confirmed,
                "risk": option.risk.mean if option.risk else np.nan,
                "risk_high": option.risk.high if option.risk else np.nan,
                "regret": option.regret.mean,
                "regret_se": option.regret.se,
                "bill": option.bill.mean,
                "bill_se": option.bill.se,
                "runs": option.regret.runs,
                "gain": 0.0 - option.excess_regret.mean,
                "gain_se": option.excess_regret.se,
            }
            for option in options
        )

    def to_json(self) -> dict[str, Any]:
        """The object that `design --json` prints."""
        return {
            "verdict": self.verdict,
            "goal": self.goal.to_json(),
            "best": self.best and self.best.to_json(),
            "closest": self.closest and self.closest.to_json(),
            "baseline": self.baseline.to_json(),
            "too_rare": list(self.too_rare),
            "families": {name: option.to_json() for name, option in self.families.items()},
            "frontier": [option.to_json() for option in self.frontier],
            "runs": self.runs,
        }

    def __repr__(self) -> str:
        winner = self.best if self.verdict == "intervene" else None
        answer = f": {winner.family}, {describe(winner.mechanism)}" if winner else ""
        rare = f"\nToo rare to assess: {', '.join(self.too_rare)}" if self.too_rare else ""
        table = self.summary().drop(columns=["best", "confirmed", "regret_se", "bill_se"])
        text = table.to_string(index=False, float_format="{:.3g}".format)
        return f"{self.verdict.capitalize()}{answer}{rare}\n{text}"
