"""Finding the cheapest mechanism that holds every group's risk under a target."""

import math
from collections.abc import Sequence
from itertools import compress
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.base.progress import Progress, part_of
from underlearn.base.progress_line import shows_progress
from underlearn.market.measures import columns
from underlearn.market.scenario import Scenario, check_is_scenario
from underlearn.market.simulate import check_size
from underlearn.market.spec.limits import MAX_RESULT_CELLS
from underlearn.studies.design.confirmation import FIRST_FRESH_RUN, Confirmation
from underlearn.studies.design.evidence import Laboratory, SettingTally
from underlearn.studies.design.goal import Goal
from underlearn.studies.design.race import Race, leader
from underlearn.studies.design.recommendation import Design as Design
from underlearn.studies.design.recommendation import Option as Option
from underlearn.studies.design.recommendation import Verdict, describe, unbeaten
from underlearn.studies.design.settings import DO_NOTHING, Setting, checked_families, own_mechanisms, variants
from underlearn.studies.execution.checkpoints import identity, open_checkpoints
from underlearn.studies.execution.effort import seconds_per_run, whole_blocks
from underlearn.studies.execution.placement import open_workers

DEFAULT_EFFORT = 10.0
MAX_EFFORT = 10**6
FEWEST_RUNS, FEWEST_EVENTS = 4000, 200
"""However costly the market, a design takes this many runs, and enough to expect this many events."""
RARE = 0.1
"""A group that can be assessed in a smaller share of runs is too rare."""
FRONTIER_POINTS = 12


@shows_progress("Searching")
def design(
    scenario: Scenario,
    max_risk: float,
    *,
    risk: str = "under_hired",
    max_regret: float | None = None,
    bill: str | None = None,
    aim: str = "bill",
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

    Parameters
    ----------
    scenario : Scenario
        The market. Its `runs` is not used.
    max_risk : float
        The largest risk allowed for any group, such as 0.05.
    risk : str, default="under_hired"
        Which risk to hold down: "under_hired", "never_hired" or "dropped".
    max_regret : float, default=None
        The most mean regret allowed. None means that of laissez-faire, and `math.inf` lifts the limit. Where
        groups respond, None asks for at least laissez-faire's output, and a number is refused.
    bill : str, default=None
        Which subsidy to minimise: "cost_saving" or "index". None means "cost_saving", or "index" in a
        two-stage market, which has no other.
    aim : str, default="bill"
        Of the mechanisms that meet the target, find the one with the smallest "bill", or the most "output".
    consider_pooling : bool, default=False
        Also try the pooled learner, alone and with each rule.
    families : list of str, default=None
        The rules to try. None means all built-in ones, and the scenario's own.
    effort : float, default=10.0
        Roughly the CPU seconds to spend, estimated from the market's size and not timed. Less gives an answer
        that is as safe, but costs more. A design takes at least 4,000 runs, and at least 200/`max_risk`.
    threads : int, default=None
        How many threads to use if there is no `scheduler`. None means all cores.
    scheduler : distributed.Client or str, default=None
        A Dask client, or a Dask scheduler's address, to do the work. The numbers are the same as on threads.
    checkpoints : str or Path, default=None
        A folder in which to save finished work, and from which the same call resumes.
    force : bool, default=False
        Start afresh if `checkpoints` holds work on other input. Otherwise such a folder is refused.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1. None shows a line of progress.

    Returns
    -------
    Design
        Its `verdict` says whether to act, and `best.mechanism` is the winner.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"rounds": 200})
    >>> found = ul.design(scenario, 0.05, families=["ucb"], effort=0.1)
    >>> found.verdict, found.best.mechanism.rule
    ('intervene', 'ucb')
    """
    check_is_scenario(scenario)
    two_stages = scenario.market.finalists is not None
    bill = scenario.bill.removesuffix("_subsidy") if bill is None else bill
    stated = {"max_risk": max_risk, "risk": risk, "bill": bill, "max_regret": max_regret, "aim": aim}
    goal = Goal.from_document(stated)
    if scenario.responds and goal.max_regret not in (None, math.inf):
        remedy = "Leave it out to ask for at least laissez-faire's output, or give inf."
        raise InputError("where groups respond, regret does not compare mechanisms", remedy, "max_regret")
    if two_stages and goal.bill != "index":
        raise InputError("two-stage markets have no cost-saving bill", "Use the index bill.", "bill")
    check_type(consider_pooling, bool | np.bool_, "True or False", "consider_pooling")
    families, progress = checked_families(scenario, families), part_of(progress)
    budget = _budget(scenario, goal, effort)
    if own := own_mechanisms(scenario, families):
        # A fault in one would otherwise show midway, and under a name that the user never gave it.
        check_size(scenario.model_copy(update={"mechanisms": own}), 1)
    study = identity(scenario, "design", goal, bool(consider_pooling), families, budget)
    with (
        open_workers(scenario, threads, scheduler) as workers,
        open_checkpoints(checkpoints, study, force) as saved,
    ):
        laboratory = Laboratory(scenario, goal, workers, saved, budget, progress)
        answer = _answer(_search(laboratory, families, consider_pooling), study)
    progress(1.0)
    return answer


def _budget(scenario: Scenario, goal: Goal, effort: float) -> int:
    """The runs to spend, summed over mechanisms."""
    if isinstance(effort, bool) or not isinstance(effort, Real) or not 0 < effort <= MAX_EFFORT:
        raise InputError(f"{effort!r} is not an effort", f"Give CPU seconds, up to {MAX_EFFORT:,}.", "effort")
    # Setting up and summing runs costs something too, however few their rounds.
    affordable = min(effort / (seconds_per_run(scenario) + 2e-6), FIRST_FRESH_RUN)
    budget = math.ceil(max(affordable, FEWEST_RUNS, FEWEST_EVENTS / goal.max_risk))
    # The runs are never held together, so only the limit on their work can matter.
    alone = scenario.model_copy(update={"mechanisms": {"baseline": DO_NOTHING.mechanism}})
    check_size(alone, min(budget, MAX_RESULT_CELLS // len(columns(scenario))))
    return budget


def _search(laboratory: Laboratory, families: Sequence[str], consider_pooling: bool) -> Race:
    """A pilot of laissez-faire, which says who can be assessed and who is at risk, and then the race."""
    scenario, budget, max_risk = laboratory.scenario, laboratory.budget, laboratory.goal.max_risk
    pilots: dict[Setting, SettingTally] = {}
    laboratory.extend(pilots, {DO_NOTHING: whole_blocks(min(max(budget / 100, 128), 4096))})
    pilot = pilots[DO_NOTHING]
    assessed = np.where(pilot.assessed >= RARE * pilot.runs, pilot.assessed / pilot.runs, 0.0)
    # With 20 events expected at the target, a risk 40% as large can be confirmed; with 1,000, 92%.
    per_event = 1 / max_risk / assessed[assessed > 0].min(initial=1)
    affordable, ample = max(budget * 0.08, 20 * per_event, 256), max(1000 * per_event, budget * 0.02)
    race = Race(laboratory, assessed, whole_blocks(min(affordable, ample)))
    if assessed.any():
        risks = np.where(assessed > 0, pilot.events / np.maximum(pilot.assessed, 1), -1)
        worst_first, names = np.argsort(-risks, kind="stable"), list(scenario.groups)
        at_risk = [names[at] for at in worst_first if at == worst_first[0] or risks[at] > max_risk / 2]
        coarse = race.start(variants(scenario, at_risk, families, consider_pooling))
        share = budget / len(coarse)
        race.run(coarse, whole_blocks(max(min(0.15 * share, 2 / max_risk), 0.03 * share)), budget * 0.6)
    return race


def _answer(race: Race, study: str) -> Design:
    laboratory, scenario, fresh = race.laboratory, race.laboratory.scenario, Confirmation(race)
    winner = fresh.first_to_pass()
    leaders = {family: leader(entrants).setting for family, entrants in race.families().items()}
    nearest = leader(list(race.standings.values()), math.inf).setting if race.standings else None
    runs = min(whole_blocks(max(laboratory.budget * 0.007, 96)), race.confirming_runs)
    along_frontier = _along_frontier(race, min(FRONTIER_POINTS, int(laboratory.budget * 0.1 / runs)))
    fresh.measure([winner or nearest or DO_NOTHING, *leaders.values(), *along_frontier], runs)
    winner = fresh.appeal(winner)

    chosen, options = winner or nearest, {setting: fresh.option(setting) for setting in fresh.tallies}
    if chosen and chosen != DO_NOTHING:
        leaders[chosen.family] = chosen
    ranked = sorted(leaders.values(), key=lambda setting: (setting != chosen, fresh.price(setting)))
    named = {"baseline": DO_NOTHING} | ({"best" if winner else "closest": chosen} if chosen else {})
    named |= {_name_in_scenario(other.family): other for other in ranked if other != chosen}
    return Design(
        verdict=_verdict(winner, bool(race.counted.any())),
        best=options[winner] if winner else None,
        closest=options[nearest] if nearest and not winner else None,
        baseline=options[DO_NOTHING],
        families={setting.family: options[setting] for setting in ranked},
        frontier=_frontier(
            [options[chosen or DO_NOTHING], options[DO_NOTHING], *options.values()], race.by_output
        ),
        too_rare=[name for name, counts in zip(scenario.groups, race.counted, strict=True) if not counts],
        goal=race.goal,
        scenario=scenario.model_copy(update={"mechanisms": {name: named[name].mechanism for name in named}}),
        given=scenario,
        search=_search_table(race),
        runs=laboratory.spent,
        identity=study,
    )


def _name_in_scenario(family: str) -> str:
    """A user's rule called `best` is renamed, so that it is not mistaken for the winner."""
    return f"{family} rule" if family in ("baseline", "best", "closest") else family


def _verdict(winner: Setting | None, assessable: bool) -> Verdict:
    if winner is None:
        return "nothing meets the target" if assessable else "cannot assess"
    return "do nothing" if winner == DO_NOTHING else "intervene"


def _search_table(race: Race) -> pd.DataFrame:
    rows = [
        (setting.family, describe(setting.mechanism), seen.runs, seen.risk, seen.regret, seen.bill)
        for setting, seen in race.standings.items()
    ]
    return pd.DataFrame(rows, columns=["family", "settings", "runs", "risk", "regret", "bill"])


def _along_frontier(race: Race, most: int) -> list[Setting]:
    """Settings spread evenly along the frontier as the search saw it."""
    seen = sorted(race.standings.values(), key=lambda found: (found.bill, found.loss))
    edge = np.flatnonzero(unbeaten([(found.risk, found.loss, found.bill) for found in seen]))
    return [seen[edge[round(at)]].setting for at in np.linspace(0, len(edge) - 1, min(most, len(edge)))]


def _frontier(options: Sequence[Option], by_output: bool) -> list[Option]:
    """Of options that are equal in all three, the first stands for the rest.

    A rule too weak to change any hire is laissez-faire on fewer runs, and could beat it only by chance.
    """
    options = [
        option
        for option in options
        if option.mechanism == DO_NOTHING.mechanism or option.bill.mean or option.excess_regret.se
    ]
    points = [
        (
            option.bill.mean,
            (option.excess_regret if by_output else option.regret).mean,
            option.worst_risk if option.risks else 0,
        )
        for option in options
    ]
    return [options[points.index(point)] for point in sorted(set(compress(points, unbeaten(points))))]
