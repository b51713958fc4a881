"""Measuring settings on draws that played no part in choosing them.

At most nine settings are tested, each with an error of 0.5%, so under 5% of winners miss the target.
"""

from collections.abc import Sequence

import numpy as np

from underlearn.market.spec.limits import MAX_RUNS
from underlearn.studies.design.evidence import BILL, EXCESS, FIRST_GROUP, OUTPUT, REGRET, SettingTally
from underlearn.studies.design.race import Race
from underlearn.studies.design.recommendation import Option
from underlearn.studies.design.settings import DO_NOTHING, Setting

FIRST_FRESH_RUN, FIRST_APPEAL_RUN = MAX_RUNS // 2, MAX_RUNS * 3 // 4
"""The search numbers its runs from 0."""
WORTH_AN_APPEAL = 0.02
"""The share of the winner's price that one more test must be expected to save."""


class Confirmation:
    def __init__(self, race: Race) -> None:
        self.race, self.laboratory, self.goal = race, race.laboratory, race.goal
        self.tallies: dict[Setting, SettingTally] = {}
        self.tested: set[Setting] = set()

    def measure(self, settings: Sequence[Setting], runs: int) -> None:
        self.laboratory.extend(self.tallies, dict.fromkeys(settings, runs), FIRST_FRESH_RUN)

    def first_to_pass(self) -> Setting | None:
        """The finalists' order is fixed beforehand, so each test keeps its error rate."""
        needless = self._passes(DO_NOTHING, FIRST_FRESH_RUN)
        for setting in self.race.finalists(only_free=needless and self.goal.aim == "bill"):
            if self._passes(setting, FIRST_FRESH_RUN) and not (
                needless and self.option(setting).excess_regret.high >= 0
            ):
                return setting
        return DO_NOTHING if needless else None

    def appeal(self, winner: Setting | None) -> Setting | None:
        """One more test, on other draws again, for the untested setting that now promises to save most."""
        if winner and not winner.mechanism.pays and (self.goal.aim == "bill" or winner == DO_NOTHING):
            return winner
        rivals = [
            self.race.judge(setting, tally + self.race.tallies[setting])
            for setting, tally in self.tallies.items()
            if setting not in self.tested
        ]
        to_beat = self.price(winner)[0] if winner else np.inf
        gains = [
            rival.chance * np.sign(to_beat) * (1 - rival.price[0] / to_beat) if to_beat else 0.0
            for rival in rivals
        ]
        if max(gains, default=0) < WORTH_AN_APPEAL:
            return winner
        setting = rivals[int(np.argmax(gains))].setting
        passes = self._passes(setting, FIRST_APPEAL_RUN)
        return setting if passes and self.price(setting)[0] < to_beat else winner

    def price(self, setting: Setting) -> tuple[float, float]:
        return self.race.judge(setting, self.tallies[setting]).price

    def _passes(self, setting: Setting, first_run: int) -> bool:
        self.tested.add(setting)
        self.tallies.pop(setting, None)
        self.laboratory.extend(self.tallies, {setting: self.race.confirming_runs}, first_run)
        return self.option(setting).confirmed

    def option(self, setting: Setting) -> Option:
        tally, limit, counted = self.tallies[setting], self.goal.max_regret, self.race.counted
        risks = {
            name: tally.estimate(FIRST_GROUP + at)
            for at, name in enumerate(self.laboratory.scenario.groups)
            if counted[at] and tally.assessed[at]
        }
        bill, regret, excess, output = (tally.estimate(row) for row in (BILL, REGRET, EXCESS, OUTPUT))
        efficient = excess.mean <= 0 if limit is None else regret.mean <= limit
        eligible = efficient and 0 < len(risks) == int(np.count_nonzero(counted))
        on_target = eligible and all(risk.mean <= self.goal.max_risk for risk in risks.values())
        confirmed = on_target and all(risk.high <= self.goal.max_risk for risk in risks.values())
        confirmed = confirmed and (limit is None or regret.high <= limit)
        return Option(
            setting.family, setting.mechanism, risks, bill, regret, excess, on_target, confirmed, output
        )
