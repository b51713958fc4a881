"""The search: a coarse look at every rule, then more runs and finer settings for the close contenders."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underlearn.market.estimates import risk_interval
from underlearn.studies.design.evidence import BILL, EXCESS, REGRET, Laboratory, SettingTally
from underlearn.studies.design.goal import LEVEL
from underlearn.studies.design.settings import COARSE, DO_NOTHING, Lattice, Setting, Variant

HOPELESS, EVEN, SURE = 0.03, 0.5, 0.97
RUNGS = (0.3, 0.5, 0.7, 0.85, 0.95, 0.995)
"""The finalists are the cheapest settings with these chances of being confirmed, and the surest of all."""
CLOSE = 1.5
"""A family is refined to the finest steps while its price is within this factor of the leader's."""
STEPS = ((COARSE, 2), (COARSE // 2, 2), (COARSE // 4, 4), (COARSE // 8, 8), (1, 16))
"""Steps on the lattice, each with the multiple of the first runs that a setting needs before it is taken."""
OVERALL_CONTENDERS, FAMILY_CONTENDERS = 6, 2
EXPLORING_SHARE = 0.7
"""After this share of the search no setting is added, so that those in hand get enough runs."""


@dataclass(frozen=True)
class Standing:
    """What the search has seen of a setting."""

    setting: Setting
    runs: int
    risk: float
    """The largest over the groups that can be assessed."""
    bill: float
    regret: float
    loss: float
    """Its regret, or the output that it loses beside laissez-faire."""
    price: tuple[float, float]
    """What is minimised, and what settles ties: the bill and the loss, in the goal's order."""
    best_case: tuple[float, float]
    """The same, each a standard error lower."""
    chance: float
    """Of passing the confirmation."""
    shortfall: float
    """How far it misses the limits on risk and regret, as multiples of them."""


def _passing_share(runs: int, max_risk: float) -> float:
    """The share of events below which this many runs confirm the target."""
    events = np.arange(math.ceil(runs * max_risk) + 1)
    passing = np.count_nonzero(np.array(risk_interval(events, runs, LEVEL)[1]) <= max_risk)
    return max(float(passing) - 0.5, 0.5) / runs


def leader(standings: Sequence[Standing], chance: float = EVEN) -> Standing:
    """The cheapest with this chance of being confirmed, or else the nearest to it."""
    if likely := [found for found in standings if found.chance >= chance]:
        return min(likely, key=lambda found: found.price)
    return min(standings, key=lambda s: (-s.chance if s.chance >= HOPELESS else s.shortfall, s.price))


def _contenders(standings: Sequence[Standing], count: int) -> list[Standing]:
    """The leaders, and the settings with the fewest rivals that are both cheaper and likelier to pass."""
    hopeful = sorted((found for found in standings if found.chance >= HOPELESS), key=lambda s: s.best_case)
    chances = np.minimum([found.chance for found in hopeful], SURE)
    beaten = np.tril(chances[None, :] >= chances[:, None], -1).sum(axis=1)
    ranked = [hopeful[at] for at in np.argsort(beaten, kind="stable")[:count]]
    return [*ranked, leader(standings), leader(standings, SURE)]


class Race:
    """`assessed` is the share of runs in which each group can be assessed, and 0 for one that is too rare."""

    def __init__(self, laboratory: Laboratory, assessed: NDArray[np.float64], confirming_runs: int) -> None:
        self.laboratory, self.goal, self.lattice = laboratory, laboratory.goal, Lattice(laboratory.scenario)
        self.counted, self.confirming_runs = assessed > 0, confirming_runs
        self.confirming = np.ceil(assessed[self.counted] * confirming_runs)
        self.passing = np.array([_passing_share(int(runs), self.goal.max_risk) for runs in self.confirming])
        self.by_output = self.goal.by_output(laboratory.scenario)
        self.tallies: dict[Setting, SettingTally] = {}
        self.standings: dict[Setting, Standing] = {}

    def start(self, variants: Iterable[Variant]) -> list[Setting]:
        """The settings of the coarse look."""
        coarse = (setting for variant in variants for setting in self.lattice.coarse(variant))
        return list(dict.fromkeys([DO_NOTHING, *coarse]))

    def run(self, settings: Sequence[Setting], first_runs: int, budget: float) -> None:
        """Race until `budget` runs are spent, or no contender can gain from more."""
        begun, wanted = self.laboratory.spent, dict.fromkeys(settings, first_runs)
        while wanted:
            self.laboratory.extend(self.tallies, wanted)
            self.standings |= {setting: self.judge(setting, self.tallies[setting]) for setting in wanted}
            used = (self.laboratory.spent - begun) / budget
            wanted = self._next(first_runs, exploring=used < EXPLORING_SHARE) if used < 1 else {}

    def families(self) -> dict[str, list[Standing]]:
        by_family = defaultdict(list)
        for setting, standing in self.standings.items():
            if setting != DO_NOTHING:
                by_family[setting.family].append(standing)
        return by_family

    def finalists(self, only_free: bool) -> list[Setting]:
        """The settings to confirm, from the cheapest that may pass to the surest."""
        entrants = [found for family in self.families().values() for found in family]
        entrants = [found for found in entrants if not (only_free and found.setting.mechanism.pays)]
        rungs = (leader(entrants, chance) for chance in (*RUNGS, math.inf)) if entrants else ()
        return list(dict.fromkeys(found.setting for found in rungs if found.chance >= HOPELESS))

    def _next(self, first_runs: int, exploring: bool) -> dict[Setting, int]:
        everyone = list(self.standings.values())
        best, most_runs = leader(everyone), max(self.confirming_runs // 2, 4 * first_runs)
        chosen = [(found, most_runs) for found in _contenders(everyone, OVERALL_CONTENDERS)]
        wanted: dict[Setting, int] = {}
        for family in self.families().values():
            chosen += [
                (found, min(most_runs, 8 * first_runs)) for found in _contenders(family, FAMILY_CONTENDERS)
            ]
            if exploring:
                wanted |= dict.fromkeys(self._untried(leader(family), best, first_runs), first_runs)
        return wanted | {found.setting: 2 * found.runs for found, most in chosen if 2 * found.runs <= most}

    def _untried(self, centre: Standing, best: Standing, first_runs: int) -> list[Setting]:
        """The nearest neighbours worth a look. A finer step needs more runs of the centre first."""
        near_enough = max(best.price[0] * CLOSE, best.price[0] / CLOSE)
        close = best.chance < EVEN or (centre.chance >= HOPELESS and centre.price[0] <= near_enough)
        for step, runs in STEPS if close else STEPS[:3]:
            if centre.runs < runs * first_runs:
                break
            if new := [
                near for near in self.lattice.around(centre.setting, step) if near not in self.tallies
            ]:
                return new
        return []

    def judge(self, setting: Setting, tally: SettingTally) -> Standing:
        limit = self.goal.max_regret
        assessed = np.maximum(tally.assessed[self.counted], 1)
        risks = tally.events[self.counted] / assessed
        # The search's runs and the confirmation's are both samples, so their errors add.
        weight = 1 / (1 / assessed + 1 / self.confirming)
        safe = special.betainc(risks * weight + 0.5, (1 - risks) * weight + 0.5, self.passing).min()
        (bill, bill_se), (regret, regret_se) = tally.mean_and_se(BILL), tally.mean_and_se(REGRET)
        excess, se = tally.mean_and_se(EXCESS) if limit is None else (regret - limit, regret_se)
        later_se = se * math.sqrt(tally.runs / self.confirming_runs)
        margin = 0 if limit is None else special.ndtri((1 + LEVEL) / 2) * later_se
        efficient = special.ndtr(-(excess + margin) / math.hypot(se, later_se)) if se else excess <= 0
        shortfall = max(0, risks.max() / self.goal.max_risk - 1)
        shortfall += excess / (abs(regret - excess) or excess) if excess > 0 else 0
        loss, loss_se = tally.mean_and_se(EXCESS) if self.by_output else (regret, regret_se)
        price, best_case = (bill, loss), (bill - bill_se, loss - loss_se)
        if self.goal.aim == "output":
            price, best_case = price[::-1], best_case[::-1]
        risk, chance = float(risks.max()), float(min(safe, efficient))
        return Standing(setting, tally.runs, risk, bill, regret, loss, price, best_case, chance, shortfall)
