"""Finding the cheapest mechanism that holds every group's risk under a target."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from underlearn.files.errors import InputError
from underlearn.market.engine import Progress
from underlearn.market.limits import MAX_RUNS
from underlearn.market.scenario import Scenario, check_is_scenario
from underlearn.market.simulate import check_size
from underlearn.studies.checkpoints import identity, open_checkpoints
from underlearn.studies.effort import seconds_per_run, whole_blocks
from underlearn.studies.recommendation import Design as Design
from underlearn.studies.recommendation import Option as Option
from underlearn.studies.recommendation import Verdict, describe, unbeaten
from underlearn.studies.search.evidence import BILL, EXCESS, FIRST_GROUP, REGRET, Laboratory, Tally
from underlearn.studies.search.goal import Goal
from underlearn.studies.search.race import Race, leader
from underlearn.studies.search.settings import DO_NOTHING, Setting, check_families, shapes
from underlearn.studies.workers import open_workers

DEFAULT_EFFORT = 10.0
MAX_EFFORT = 10**6
FEWEST_RUNS, FEWEST_EVENTS = 4000, 200
"""However costly the market, a design takes this many runs, and enough to expect this many events."""
RARE = 0.1
FIRST_FRESH_RUN = MAX_RUNS // 2
"""The search numbers its runs from 0, and all that is reported comes from runs numbered from here."""
FRONTIER_POINTS = 12


def design(
    scenario: Scenario,
    max_risk: float,
    *,
    risk: str = "under_hired",
    max_regret: float | None = None,
    bill: str | None = None,
    consider_pooling: bool = False,
    families: Sequence[str] | None = None,
    effort: float = DEFAULT_EFFORT,
    threads: int | None = None,
    scheduler: Any = None,
    checkpoints: str | Path | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Design:
    """The mechanism with the smallest bill that holds every group's `risk` to `max_risk`.

    In the answer, `verdict` is "do nothing", "intervene", "nothing meets the target" or "cannot assess";
    `best.mechanism` is the winner; `families` holds the best of each family; `too_rare` names the groups
    that could not be assessed; and `scenario` has all these mechanisms, ready to `simulate`.

    - `risk` is "under_hired" or "never_hired".
    - `max_regret` limits mean regret. The default is laissez-faire's, and `math.inf` lifts the limit.
    - `bill` is "cost_saving" (the default) or "index" (the only one in two-stage markets).
    - `consider_pooling` also tries the pooled learner, alone and with each rule.
    - `families` names the rules to try. Default: all built-in ones, and the scenario's own.
    - `effort` is roughly the CPU seconds to spend, reckoned from the market's size and never by the clock.
      Less gives an answer that is as safe, but dearer. It takes at least 4,000 runs and 200/`max_risk`.
    - `scheduler` is a Dask client or a scheduler's address. Otherwise `threads` do the work.
    - `checkpoints` is a folder in which to save finished work and from which to resume. One made from
      other input is refused, unless `force` allows starting afresh.
    """
    check_is_scenario(scenario)
    two_stages = scenario.market.finalists is not None
    bill = ("index" if two_stages else "cost_saving") if bill is None else bill
    goal = Goal.from_document({"max_risk": max_risk, "risk": risk, "bill": bill, "max_regret": max_regret})
    if two_stages and goal.bill != "index":
        raise InputError("two-stage markets have no cost-saving bill", "Use the index bill.", "bill")
    families = sorted({families} if isinstance(families, str) else set(families or ()))
    check_families(scenario, families)
    budget = _budget(scenario, goal, effort)
    study = identity(scenario, "design", goal, bool(consider_pooling), families, budget)
    with (
        open_workers(scenario, threads, scheduler) as workers,
        open_checkpoints(checkpoints, study, force) as saved,
    ):
        inquiry = _Inquiry(Laboratory(scenario, goal, workers, saved, budget, progress))
        answer = inquiry.answer(families, consider_pooling, study)
    if progress:
        progress(1.0)
    return answer


def _budget(scenario: Scenario, goal: Goal, effort: float) -> int:
    """The runs to spend, summed over mechanisms."""
    if not isinstance(effort, int | float) or not 0 < effort <= MAX_EFFORT:
        raise InputError(f"{effort!r} is not an effort", f"Give CPU seconds, up to {MAX_EFFORT:,}.", "effort")
    # Setting up and summing runs costs something too, however few their rounds.
    affordable = min(effort / (seconds_per_run(scenario) + 2e-6), FIRST_FRESH_RUN)
    budget = math.ceil(max(affordable, FEWEST_RUNS, FEWEST_EVENTS / goal.max_risk))
    check_size(scenario.model_copy(update={"mechanisms": {"baseline": DO_NOTHING.mechanism}}), FEWEST_RUNS)
    return budget


class _Inquiry:
    """One design from start to end: a pilot of laissez-faire, the race, and confirmation on fresh draws."""

    def __init__(self, laboratory: Laboratory) -> None:
        self.laboratory, self.scenario, self.goal = laboratory, laboratory.scenario, laboratory.goal
        self.fresh: dict[Setting, Tally] = {}
        pilot: dict[Setting, Tally] = {}
        laboratory.extend(pilot, {DO_NOTHING: whole_blocks(min(max(laboratory.budget / 100, 128), 4096))})
        self.pilot = pilot[DO_NOTHING]
        shares = self.pilot.assessed / self.pilot.runs
        self.assessed = np.where(shares >= RARE, shares, 0.0)
        # With 20 events expected at the target, a risk 40% as large can be confirmed; with 1,000, 92%.
        per_event = 1 / self.goal.max_risk / self.assessed[self.assessed > 0].min(initial=1)
        affordable = max(laboratory.budget * 0.08, 20 * per_event, 256)
        self.confirming_runs = whole_blocks(min(affordable, max(1000 * per_event, laboratory.budget * 0.02)))
        self.showing_runs = min(whole_blocks(max(laboratory.budget * 0.007, 96)), self.confirming_runs)

    def answer(self, families: Sequence[str], consider_pooling: bool, study: str) -> Design:
        race, budget = Race(self.laboratory, self.assessed, self.confirming_runs), self.laboratory.budget
        if self.assessed.any():
            coarse = race.start(shapes(self.scenario, self._at_risk(), families, consider_pooling))
            first_runs = max(
                min(budget * 0.15 / len(coarse), 2 / self.goal.max_risk), budget * 0.03 / len(coarse)
            )
            race.run(coarse, whole_blocks(first_runs), budget * 0.6)
        winner = self._confirm(race)
        leaders = {family: leader(field).setting for family, field in race.families().items()}
        nearest = leader(list(race.standings.values()), math.inf).setting if race.standings else None
        chosen = winner or nearest
        if chosen and chosen != DO_NOTHING:
            leaders[chosen.family] = chosen
        shown = [*leaders.values(), *self._along_frontier(race)]
        self._measure(shown, self.showing_runs)
        options = {setting: self._option(setting) for setting in self.fresh}
        by_family = sorted(
            leaders.values(), key=lambda s: (s != chosen, options[s].bill.mean, options[s].regret.mean)
        )
        mechanisms = {"baseline": DO_NOTHING, **({"best" if winner else "closest": chosen} if chosen else {})}
        for setting in by_family:
            if setting != chosen:
                mechanisms.setdefault(setting.family, setting)
        return Design(
            verdict=self._verdict(winner),
            best=options[winner] if winner else None,
            closest=options[nearest] if nearest and not winner else None,
            baseline=options[DO_NOTHING],
            families={setting.family: options[setting] for setting in by_family},
            frontier=_frontier(list(options.values())),
            too_rare=[
                name for name, share in zip(self.scenario.groups, self.assessed, strict=True) if not share
            ],
            goal=self.goal,
            scenario=self.scenario.model_copy(
                update={"mechanisms": {name: setting.mechanism for name, setting in mechanisms.items()}}
            ),
            given=self.scenario,
            search=pd.DataFrame(
                [
                    (
                        setting.family,
                        describe(setting.mechanism),
                        seen.runs,
                        seen.risk,
                        seen.regret,
                        seen.bill,
                    )
                    for setting, seen in race.standings.items()
                ],
                columns=["family", "settings", "runs", "risk", "regret", "bill"],
            ),
            runs=self.laboratory.spent,
            identity=study,
        )

    def _at_risk(self) -> list[str]:
        """The groups near or past the target under laissez-faire, worst first; at least one."""
        risks = np.where(self.assessed > 0, self.pilot.events / np.maximum(self.pilot.assessed, 1), -1)
        order, names = np.argsort(-risks, kind="stable"), list(self.scenario.groups)
        return [names[at] for at in order if at == order[0] or risks[at] > self.goal.max_risk / 2]

    def _confirm(self, race: Race) -> Setting | None:
        """The first finalist to pass. Their order is fixed beforehand, so each test keeps its error rate."""
        self._measure([DO_NOTHING], self.confirming_runs)
        needless = self._option(DO_NOTHING).confirmed
        for setting in race.finalists(only_free=needless):
            self._measure([setting], self.confirming_runs)
            option = self._option(setting)
            if option.confirmed and (not needless or option.excess_regret.high < 0):
                return setting
        return DO_NOTHING if needless else None

    def _verdict(self, winner: Setting | None) -> Verdict:
        if winner is None:
            return "nothing meets the target" if self.assessed.any() else "cannot assess"
        return "do nothing" if winner == DO_NOTHING else "intervene"

    def _along_frontier(self, race: Race) -> list[Setting]:
        """Settings spread along the search's frontier, as many as a tenth of the budget can measure again."""
        seen = sorted(race.standings.values(), key=lambda found: (found.bill, found.regret))
        edge = np.flatnonzero(unbeaten([(found.risk, found.regret, found.bill) for found in seen]))
        count = min(FRONTIER_POINTS, len(edge), int(self.laboratory.budget * 0.1 / self.showing_runs))
        return [seen[edge[round(at)]].setting for at in np.linspace(0, len(edge) - 1, count)]

    def _measure(self, settings: Sequence[Setting], runs: int) -> None:
        self.laboratory.extend(self.fresh, dict.fromkeys(settings, runs), FIRST_FRESH_RUN)

    def _option(self, setting: Setting) -> Option:
        tally, limit = self.fresh[setting], self.goal.max_regret
        risks = {
            name: tally.estimate(FIRST_GROUP + at)
            for at, name in enumerate(self.scenario.groups)
            if self.assessed[at] and tally.assessed[at]
        }
        bill, regret, excess = (tally.estimate(row) for row in (BILL, REGRET, EXCESS))
        efficient = excess.mean <= 0 if limit is None else regret.mean <= limit
        eligible = efficient and 0 < len(risks) == int(np.count_nonzero(self.assessed))
        on_target = eligible and all(risk.mean <= self.goal.max_risk for risk in risks.values())
        confirmed = eligible and all(risk.high <= self.goal.max_risk for risk in risks.values())
        return Option(setting.family, setting.mechanism, risks, bill, regret, excess, on_target, confirmed)


def _frontier(options: Sequence[Option]) -> list[Option]:
    points = [
        (option.bill.mean, option.regret.mean, max((risk.mean for risk in option.risks.values()), default=0))
        for option in options
    ]
    return [options[at] for at in sorted(np.flatnonzero(unbeaten(points)).tolist(), key=points.__getitem__)]
