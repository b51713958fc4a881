"""The search for the cheapest fix. One that uses the group is tried only if no blind one meets the target."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from underlearn.auditing.findings import forecast
from underlearn.auditing.fitting.process import Process, sees_group
from underlearn.auditing.results import CORRECT, DO_NOTHING, GO_BLIND, POOL, Verdict
from underlearn.base.progress import Progress, part_of
from underlearn.market.results import Result
from underlearn.market.rules.mechanisms import BUILT_IN, LaissezFaire, Mechanism
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.market.spec.learning import Learning
from underlearn.studies.design.run import design
from underlearn.studies.design.settings import POOLING

BONUSES = {
    name: kind.from_document({}).for_advice()
    for name, kind in BUILT_IN.items()
    if kind.advisable and kind.strength_key
}
"""Those that `advise` can apply, at the settings that are shown where no search is needed."""
BLIND_BONUSES = [name for name, bonus in BONUSES.items() if not bonus.depends_on_applicants]
"""The others are sized by who else applies from the candidate's group."""


class Change(NamedTuple):
    """A change of learner, which a bonus may then join."""

    name: str = ""
    learning: Learning | None = None

    def policy(self, family: str = "", bonus: Mechanism | None = None) -> tuple[str, Mechanism]:
        bonus = bonus or LaissezFaire()
        learning = (
            Learning(**self.learning.stated() | (bonus.learning or Learning()).stated())
            if self.learning
            else bonus.learning
        )
        name = " + ".join(filter(None, [self.name, family.replace(POOLING, POOL)])) or DO_NOTHING
        return name, bonus.model_copy(update={"learning": learning})


class Search(NamedTuple):
    policies: dict[str, Mechanism]
    """Those to show."""
    choice: str | None
    """None leaves it to their forecasts."""
    confirmed: bool
    """Whether the choice is known to meet the target."""


@dataclass(frozen=True, eq=False)
class Fixes:
    process: Process
    scenario: Scenario
    blind_market: Scenario
    """Where a blind policy's risk is judged, since the oracle sees only what the firm sees."""
    max_risk: float
    effort: float
    threads: int

    @classmethod
    def of(cls, process: Process, scenario: Scenario, max_risk: float, effort: float, threads: int) -> Self:
        blind = scenario if process.model == "blind" else process.scenario("blind")
        return cls(process, scenario, forecast.with_runs(blind, scenario.runs), max_risk, effort, threads)

    def changed(self, change: Callable[[Scenario], Scenario]) -> Self:
        return replace(self, scenario=change(self.scenario), blind_market=change(self.blind_market))

    def _goes_blind(self, mechanism: Mechanism) -> bool:
        return sees_group(self.process.model) and self.scenario.learning_of(mechanism).group_blind is True

    @property
    def _blind(self) -> Change:
        if self.process.model == "score":
            return Change(CORRECT, Learning(ridge=self.process.ridge))
        return Change(GO_BLIND, Learning(group_blind=True)) if sees_group(self.process.model) else Change()

    @property
    def _pooled(self) -> Change:
        learns = {"ridge": self.process.ridge} if self.process.model == "score" else {}
        return Change(POOL, Learning.from_document({"pooling": True, **learns}))

    def usual(self) -> dict[str, Mechanism]:
        """The policies that are shown where no search is needed."""
        if sees_group(self.process.model):
            # Filling a cohort in waves is too slow for a policy that nobody asked for.
            in_waves = {name for name, bonus in BONUSES.items() if bonus.seating == "in waves"}
            left_out = in_waves if self.scenario.in_cohorts else set()
            return self._free() | {name: bonus for name, bonus in BONUSES.items() if name not in left_out}
        return self._free() | dict(self._blind.policy(name, BONUSES[name]) for name in BLIND_BONUSES)

    def _free(self) -> dict[str, Mechanism]:
        pools = [self._pooled] if self.process.model == "separate" else []
        return dict(change.policy() for change in (Change(), self._blind, *pools))

    def search(self, at_risk: "pd.Series[str]", verdict: Verdict, progress: Progress) -> Search:
        """The group is used only where the process and every blind policy are plainly above the limit."""
        policies, plain = self._free(), dict([self._blind.policy()])
        if self._blind.name and self._blind_risks(plain)["risk"].max() <= self.max_risk:
            return Search(policies | self.usual(), self._blind.name, True)
        first, second = part_of(progress, 0, 0.5), part_of(progress, 0.5, 0.5)
        found, best = self._searched(self._blind, self.blind_market, BLIND_BONUSES, at_risk, first)
        policies |= found
        if best:
            return Search(policies, best, True)
        # A search confirms only what is plainly below the limit, which a small group's risk seldom is.
        risks = self._blind_risks(plain | found)
        if len(near := risks["risk"][risks["risk_low"] <= self.max_risk]):
            return Search(policies, str(near.idxmin()), False)
        if verdict != "intervene":
            return Search(policies, None, False)
        if sees_group(self.process.model):
            found, best = self._searched(Change(), self.scenario, list(BONUSES), at_risk, second)
        elif len(self.scenario.groups) > 1:
            learning = self.blind_market.learning.overridden(self._pooled.learning)
            market = self.blind_market.model_copy(update={"learning": learning})
            found, best = self._searched(self._pooled, market, list(BONUSES), at_risk, second)
        return Search(policies | found, best, best is not None)

    def _blind_risks(self, policies: dict[str, Mechanism]) -> pd.DataFrame:
        return forecast.highest_risks(self._blind_forecasts(policies), self.process)

    @cached_property
    def _judged_blind(self) -> dict[tuple[str, Mechanism], pd.DataFrame]:
        return {}

    def _blind_forecasts(self, policies: dict[str, Mechanism]) -> pd.DataFrame:
        """The `forecast_table` of the blind market, in which each policy is simulated only once."""
        known = self._judged_blind
        if new := {name: each for name, each in policies.items() if (name, each) not in known}:
            result = simulate(forecast.with_mechanisms(self.blind_market, new), self.threads, curves=False)
            table = forecast.forecast_table(result)
            known.update({(name, each): table[table["policy"] == name] for name, each in new.items()})
        return pd.concat([known[policy] for policy in policies.items()], ignore_index=True)

    def _searched(
        self,
        change: Change,
        market: Scenario,
        families: list[str],
        at_risk: "pd.Series[str]",
        progress: Progress,
    ) -> tuple[dict[str, Mechanism], str | None]:
        """The best of each family, those without pooling first, and the winner's name."""
        pools = not market.learning.group_blind
        search = partial(
            design,
            market,
            self.max_risk,
            consider_pooling=pools,
            families=families,
            effort=1.5 * self.effort,
            threads=self.threads,
        )
        found = search(progress=part_of(progress, 0, 0.6))
        if found.verdict == "nothing meets the target":
            # If nothing lowers the risk without raising the loss, the user must see what it costs to lower.
            found = search(max_regret=math.inf, progress=part_of(progress, 0.6, 0.4))
        if not change.name and (found.verdict == "do nothing" or at_risk.isin(found.too_rare).any()):
            # The search judged a borderline group safe, or too rare to assess, and so does not cover it.
            return {name: BONUSES[name] for name in families}, None
        if found.verdict == "do nothing":
            return dict([change.policy()]), change.name
        # If pooling alone meets the target, pooling with a bonus only costs more, and is not shown.
        suffices = found.best is not None and found.best.family == POOLING
        shown = sorted(
            (POOLING in family, family) for family in found.families if not (suffices and POOLING in family)
        )
        policies = dict(change.policy(family, found.families[family].mechanism) for _, family in shown)
        return policies, change.policy(found.best.family)[0] if found.best else None

    def compared(
        self, policies: dict[str, Mechanism], progress: Progress | None = None
    ) -> tuple[Result, pd.DataFrame]:
        """The policies in the process's own market, and their forecasts in the markets that judge them."""
        result = simulate(
            forecast.with_mechanisms(self.scenario, policies), self.threads, progress, curves=False
        )
        table = forecast.forecast_table(result)
        if blind := {name: each for name, each in policies.items() if self._goes_blind(each)}:
            rows = table.index[table["policy"].isin(blind)]
            table.loc[rows] = self._blind_forecasts(blind).set_index(rows)
        return result, table

    def safest(self, policies: dict[str, Mechanism], risks: pd.DataFrame) -> str:
        """Of the policies that plainly lower the risk, the one that lowers it most, and then pays least.

        `risks` are the `highest_risks`, with `payments`. A blind process uses the group only if that meets
        the target.
        """
        is_blind = [self.scenario.learning_of(policies[name]).group_blind for name in risks.index]
        allowed = (risks["risk"] <= self.max_risk) | np.array(is_blind) | sees_group(self.process.model)
        better = risks[allowed & (risks["risk_high"] < risks["risk"][DO_NOTHING])]
        return str(better.sort_values(["risk", "payments"]).index[0]) if len(better) else DO_NOTHING
