"""Auditing a selection process: is a group under-learned, at what cost, and what is the cheapest fix?"""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from underlearn.field import forecast
from underlearn.field.notes import pool_notes, table_notes
from underlearn.field.process import Process
from underlearn.field.question import Question
from underlearn.field.results import DO_NOTHING, POOL, STANDARD_ERRORS, Audit, Verdict
from underlearn.files.errors import InputError
from underlearn.files.models import Model, Number
from underlearn.files.tables import TableSource
from underlearn.files.threads import thread_count
from underlearn.market.engine import Progress
from underlearn.market.learning import Learning
from underlearn.market.mechanisms import UCB, Hybrid, Information, LaissezFaire, Mechanism
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.studies.design import design
from underlearn.studies.effort import seconds_per_run, whole_blocks
from underlearn.studies.search.settings import POOLING

FEWEST_ROWS, ROWS_PER_COEFFICIENT, FEWEST_EVENTS = 30, 3, 5
FEWEST_RUNS, MOST_RUNS = 256, 4000
FREE_POLICIES: dict[str, Mechanism] = {
    DO_NOTHING: LaissezFaire(),
    POOL: LaissezFaire(learning=Learning(pooling=True)),
}
BONUSES: dict[str, Mechanism] = {
    "information": Information(),
    "ucb": UCB(radius=STANDARD_ERRORS["ucb"]),
    "hybrid": Hybrid(radius=STANDARD_ERRORS["hybrid"]),
}
"""The rules that `advise` can apply, at the settings that are shown where no search is needed."""


class _Target(Model):
    max_risk: Annotated[Number, Field(ge=0.001, lt=1)]
    effort: Annotated[Number, Field(gt=0, le=1000)]


def audit(
    table: TableSource,
    group: str,
    outcome: str,
    features: Sequence[str],
    *,
    applicants: TableSource | None = None,
    categories: Sequence[str] = (),
    lower_is_better: bool = False,
    rounds: int | None = None,
    pool_size: float | None = None,
    shares: Mapping[str, float] | None = None,
    max_risk: float = 0.1,
    effort: float = 1.0,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Forecast what always choosing the best predicted candidate will do to each group, and what would help.

    `table` has a row per past selection, and `applicants` a row per applicant; as a path or a data frame.
    The verdict is "intervene" if some group's risk of getting under half the oracle's hires is above
    `max_risk`. `effort` multiplies the runs spent. `docs/audit.md` describes the other arguments.
    """
    question = Question.of(
        group=group,
        outcome=outcome,
        features=features,
        categories=categories,
        lower_is_better=lower_is_better,
        rounds=rounds,
        pool_size=pool_size,
        shares=shares,
        seed=seed,
    )
    target, threads = _Target(max_risk=max_risk, effort=effort), thread_count(threads)
    process = Process.fit(table, applicants, question)
    if np.count_nonzero(process.pool.shares) < 2:
        only = process.records.groups[process.pool.shares.argmax()]
        cause = f"only '{only}' applies, so no group can be shut out"
        remedy = "Choose another column, or give an applicant table that has the groups never selected."
        raise InputError(cause, remedy, f"column '{question.group}'")
    scenario = forecast.with_mechanisms(process.scenario(), {DO_NOTHING: FREE_POLICIES[DO_NOTHING]})
    affordable = np.clip(0.2 / seconds_per_run(scenario), FEWEST_RUNS, MOST_RUNS) * target.effort
    scenario = scenario.model_copy(update={"runs": whole_blocks(max(affordable, FEWEST_RUNS))})
    if shortage := _shortage(process):
        return _without_forecast(process, scenario, target, shortage)
    return _with_forecast(process, scenario, target, threads, progress)


def _shortage(process: Process) -> str:
    """Why even the noise and the shared slopes cannot be judged, if that is so."""
    records = process.records
    rows, needed = int(records.rows.sum()), max(FEWEST_ROWS, ROWS_PER_COEFFICIENT * records.width)
    if rows < needed:
        return (
            f"A forecast with these features needs {needed} rows with an outcome, and the table has {rows}."
        )
    if records.width == 1:
        return "No feature varies, so nothing tells one candidate from another."
    if records.scale.binary:
        ones = int(sum(scores.sum() for scores in records.scores))
        if (rarer := min(ones, rows - ones)) < FEWEST_EVENTS:
            return f"A forecast needs {FEWEST_EVENTS} rows of the rarer outcome, and the table has {rarer}."
    return ""


def _group_table(process: Process) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": process.records.groups,
            "rows": process.records.rows,
            "rows_without_outcome": process.records.without_outcome,
            "uncertainty_ratio": process.uncertainty_ratios(),
            "mostly_prior": process.mostly_prior,
            "applicant_share": process.pool.shares,
        }
    )


def _without_forecast(process: Process, scenario: Scenario, target: _Target, reason: str) -> Audit:
    unknown = dict.fromkeys(forecast.FORECAST_COLUMNS[2:] + forecast.GAP_COLUMNS, np.nan)
    return Audit(
        question=process.question,
        verdict="too little data",
        reason=reason,
        max_risk=target.max_risk,
        recommended=None,
        meets_target=False,
        groups=_group_table(process).assign(**unknown),
        policies=pd.DataFrame(columns=forecast.POLICY_COLUMNS),
        forecasts=pd.DataFrame(columns=forecast.FORECAST_COLUMNS),
        rooney=pd.DataFrame(columns=forecast.ROONEY_COLUMNS),
        notes=list(table_notes(process)),
        scenario=scenario,
    )


def _stage(progress: Progress | None, start: float, stop: float) -> Progress | None:
    return None if progress is None else lambda share: progress(start + share * (stop - start))


def _with_forecast(
    process: Process, scenario: Scenario, target: _Target, threads: int, progress: Progress | None
) -> Audit:
    run = partial(simulate, threads=threads, curves=False)
    baseline = run(scenario, progress=_stage(progress, 0, 0.05))
    parts = [_group_table(process), forecast.forecast_table(baseline).iloc[:, 2:]]
    groups = pd.concat([*parts, forecast.gap_table(baseline, threads)], axis="columns")
    verdict, reason = _verdict(groups, target.max_risk, scenario.rounds)

    policies, meets_target = FREE_POLICIES | BONUSES, verdict == "no action"
    recommended = DO_NOTHING if meets_target else None
    if verdict == "intervene":
        policies, recommended, meets_target = _search(scenario, target, threads, progress)
    result = run(forecast.with_mechanisms(scenario, policies), progress=_stage(progress, 0.8, 0.95))
    unit, notes = abs(process.records.scale.unit), [*table_notes(process), *pool_notes(process)]

    rooney = pd.DataFrame(columns=forecast.ROONEY_COLUMNS)
    if process.records.scale.binary:
        notes.append("The Rooney Rule is not shown: interviews are not modelled for two-valued outcomes.")
    else:
        ranked = groups.sort_values(["risk", "rows"], ascending=[False, True])
        seats = max(1, min((ranked["risk"] > target.max_risk).sum(), int(process.question.pool_size) // 3))
        rooney = forecast.rooney_table(scenario, list(ranked["group"][:seats]), unit, threads)
    return Audit(
        question=process.question,
        verdict=verdict,
        reason=reason,
        max_risk=target.max_risk,
        recommended=recommended,
        meets_target=meets_target,
        groups=groups,
        policies=forecast.policy_table(result, unit),
        forecasts=forecast.forecast_table(result),
        rooney=rooney,
        notes=notes,
        scenario=result.scenario,
    )


def _verdict(groups: pd.DataFrame, max_risk: float, rounds: int) -> tuple[Verdict, str]:
    def names(rows: pd.DataFrame) -> str:
        return ", ".join(f"'{name}'" for name in rows["group"])

    at_risk = groups[groups["risk"] > max_risk].sort_values("risk", ascending=False, kind="stable")
    rare = groups[groups["risk"].isna() & (groups["applicant_share"] > 0)]
    unassessed = f"Even an oracle would choose {names(rare)} too rarely in {rounds:,} selections to assess."
    caveat = f" {unassessed}" if len(rare) else ""
    limit = f"the limit of {100 * max_risk:g}%"
    if len(at_risk):
        risks = ", ".join(f"{row.risk:.1%} for '{row.group}'" for row in at_risk.itertuples())
        return "intervene", f"If nothing changes, the risk of under-hiring is {risks}, above {limit}.{caveat}"
    if groups["risk"].isna().all():
        return "too little data", f"{unassessed} Use a longer horizon (--rounds)."
    if len(thin := rare[rare["mostly_prior"]]):
        return "too little data", f"{unassessed} The rows of {names(thin)} are too few to clear it either."
    whom = "any other group" if len(rare) else "any group"
    found = f"If nothing changes, the risk of under-hiring {whom} is within {limit}."
    return "no action", f"{caveat} {found}".lstrip()


def _search(
    scenario: Scenario, target: _Target, threads: int, progress: Progress | None
) -> tuple[dict[str, Mechanism], str, bool]:
    """The best policy of each family, the name of the best of all, and whether that meets the target."""
    search = partial(
        design,
        scenario,
        target.max_risk,
        consider_pooling=True,
        families=list(BONUSES),
        effort=1.5 * target.effort,
        threads=threads,
    )
    found = search(progress=_stage(progress, 0.05, 0.5))
    if found.best is None:
        # Nothing lowers both the risk and the loss. The user asked about the risk, and is shown the loss.
        found = search(max_regret=math.inf, progress=_stage(progress, 0.5, 0.8))
    named = {family.replace(POOLING, POOL): option.mechanism for family, option in found.families.items()}
    if found.best and found.best.family == POOLING:
        # The cheapest bonus to add to a policy that already suffices is none.
        named = {name: mechanism for name, mechanism in named.items() if POOL not in name}
    policies = FREE_POLICIES | {
        name: named[name] for name in sorted(named, key=lambda name: (POOL in name, name))
    }
    chosen = found.best or found.closest or found.baseline
    name = next(name for name, mechanism in policies.items() if mechanism == chosen.mechanism)
    return policies, name, found.best is not None
