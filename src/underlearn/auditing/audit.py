"""Auditing a selection process: is a group under-learned, at what cost, and what is the cheapest fix?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from underlearn.auditing.findings import forecast
from underlearn.auditing.findings.verdict import ask_for_shares, judge
from underlearn.auditing.fitting.influence import most_unusual
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.fitting.stand_in import leaves_someone_out, stand_in
from underlearn.auditing.notes import pool_notes, table_notes
from underlearn.auditing.question import Question
from underlearn.auditing.results import DO_NOTHING, POOL, Audit
from underlearn.base.errors import InputError
from underlearn.base.models import Model, Number
from underlearn.base.progress import Progress, part_of
from underlearn.base.threads import thread_count
from underlearn.market.results import Result
from underlearn.market.rules.mechanisms import BUILT_IN, LaissezFaire, Mechanism
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.market.spec.learning import Learning
from underlearn.studies.design.run import Design, design
from underlearn.studies.design.settings import POOLING
from underlearn.studies.execution.effort import seconds_per_run, whole_blocks
from underlearn.tables.reading import TableSource

FEWEST_RUNS, MOST_RUNS = 256, 4000
MOST_RARE_GROUPS = 3
"""Larger shares are tried for this many groups, the rarest first."""
MAX_SECONDS_PER_RUN = 0.1
"""Past this, even the smallest search takes about an hour."""
FREE_POLICIES: dict[str, Mechanism] = {
    DO_NOTHING: LaissezFaire(),
    POOL: LaissezFaire(learning=Learning(pooling=True)),
}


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
    as_is: Sequence[str] = (),
    lower_is_better: bool = False,
    good: str | float | None = None,
    encoding: str | None = None,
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

    Parameters
    ----------
    table : path or data frame
        A row per past selection, such as a hire or a loan.
    group : str
        The column that holds each row's group.
    outcome : str
        The column that says how each selection turned out: a number, or one of two values.
    features : list of str
        The columns that were known before each selection.
    applicants : path or data frame, default=None
        A row per applicant, with the group and the features. None assumes that future applicants resemble
        past selections.
    categories : list of str, default=()
        Features whose numbers are codes, not amounts.
    as_is : list of str, default=()
        Columns that are right as they stand, and are not checked for bad cells.
    lower_is_better : bool, default=False
        Set it for outcomes such as defaults, or days to fill.
    good : str or float, default=None
        Which of two outcomes is wanted, such as "repaid". An outcome of two words needs it.
    encoding : str, default=None
        The encoding of text files, such as "cp1251". None detects it.
    rounds : int, default=None
        How many selections are still to come. None means 1,000.
    pool_size : float, default=None
        The mean number of applicants for one selection. None means 10.
    shares : dict of str to float, default=None
        Some groups' shares of the applicants. The other groups divide the rest. None takes all shares from
        the tables.
    max_risk : float, default=0.1
        The verdict is "intervene" if some group's risk is above this. The risk is its chance of getting under
        half the selections that an oracle, which knows the truth, would give it.
    effort : float, default=1.0
        A multiple of the runs spent. More finds a cheaper policy.
    seed : int, default=None
        Seeds the forecast. None means 1.
    threads : int, default=None
        How many threads to use. None means all cores. The numbers do not depend on it.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1.

    Returns
    -------
    Audit
        The verdict, each group's forecast, and the policies that were compared.

    Examples
    --------
    >>> import underlearn as ul
    >>> table = ul.example("locked-out")
    >>> columns = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
    >>> found = ul.audit(table, **columns, rounds=100, effort=0.1)
    >>> sorted(found.groups["group"])
    ['bootcamp', 'university']
    """
    question = Question.of(
        group=group,
        outcome=outcome,
        features=features,
        categories=categories,
        as_is=as_is,
        lower_is_better=lower_is_better,
        good=good,
        encoding=encoding,
        rounds=rounds,
        pool_size=pool_size,
        shares=shares,
        seed=seed,
    )
    target, threads = _Target(max_risk=max_risk, effort=effort), thread_count(threads)
    progress = part_of(progress)
    process = Process.fit(table, applicants, question)
    if np.count_nonzero(process.pool.shares) < 2:
        only = process.records.groups[process.pool.shares.argmax()]
        cause = f"only '{only}' applies, so no group can be shut out"
        remedy = "Choose another column, or give an applicant table that has the groups never selected."
        raise InputError(cause, remedy, f"column '{question.group}'")
    scenario = forecast.with_mechanisms(process.scenario(), {DO_NOTHING: FREE_POLICIES[DO_NOTHING]})
    affordable = np.clip(0.2 / seconds_per_run(scenario), FEWEST_RUNS, MOST_RUNS) * target.effort
    scenario = scenario.model_copy(update={"runs": whole_blocks(max(affordable, FEWEST_RUNS))})
    if shortage := process.shortage:
        return _without_forecast(process, scenario, target, shortage)
    if (excess := seconds_per_run(scenario) / MAX_SECONDS_PER_RUN) > 1:
        cause = f"this forecast is {excess:,.1f} times the largest that an audit allows"
        raise InputError(cause, "Lower --rounds or --pool-size, or use fewer features or groups.")
    return _with_forecast(process, scenario, target, threads, progress)


def _group_table(process: Process) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": process.records.groups,
            "rows": process.records.rows + process.records.withheld,
            "rows_without_outcome": process.records.without_outcome,
            "uncertainty_ratio": process.uncertainty_ratios(),
            "mostly_prior": process.mostly_prior,
            "applicant_share": process.pool.shares,
        }
    )


def _without_forecast(process: Process, scenario: Scenario, target: _Target, reason: str) -> Audit:
    unknown = dict.fromkeys(forecast.FORECAST_COLUMNS[2:] + forecast.GAP_COLUMNS, np.nan)
    scenario, groups = _storable(process, scenario, _group_table(process))
    return Audit(
        question=process.question,
        verdict="too little data",
        reason=reason,
        max_risk=target.max_risk,
        recommended=None,
        meets_target=False,
        groups=groups.assign(**unknown),
        policies=pd.DataFrame(columns=forecast.POLICY_COLUMNS),
        forecasts=pd.DataFrame(columns=forecast.FORECAST_COLUMNS),
        rooney=pd.DataFrame(columns=forecast.ROONEY_COLUMNS),
        notes=[*process.records.remarks, *table_notes(process)],
        scenario=scenario,
        doubts=process.records.remarks,
    )


def _with_forecast(
    process: Process, scenario: Scenario, target: _Target, threads: int, progress: Progress | None
) -> Audit:
    run = partial(simulate, threads=threads, curves=False)
    baseline = run(scenario, progress=part_of(progress, 0, 0.05))
    groups = pd.concat([_forecast_groups(process, baseline), forecast.gap_table(baseline, threads)], axis=1)
    verdict, reason = judge(groups, target.max_risk, process.records.lone)
    doubts = [*_decisive_row(process, scenario, verdict, target, threads), *process.records.remarks]
    rarest = groups["group"][process.pool.doubtful].iloc[::-1][:MOST_RARE_GROUPS]
    larger_shares = forecast.larger_shares(scenario, list(rarest), threads)

    at_risk = groups["group"][(groups["risk"] > target.max_risk) & (verdict == "intervene")]
    found = _search(scenario, target, threads, progress) if len(at_risk) else None
    if found and (found.verdict == "do nothing" or at_risk.isin(found.too_rare).any()):
        # The search judged a borderline group too rare to assess, so its answer does not cover that group.
        found = None
    result = run(forecast.with_mechanisms(scenario, _policies(found)), progress=part_of(progress, 0.8, 0.15))
    unit, notes = abs(process.records.scale.unit), [*doubts, *table_notes(process), *pool_notes(process)]
    policies = forecast.policy_table(result, unit)
    recommended, meets_target = (DO_NOTHING, True) if verdict == "no action" else (None, False)
    if verdict == "intervene":
        recommended, meets_target = _recommendation(found, policies, target.max_risk)

    rooney = pd.DataFrame(columns=forecast.ROONEY_COLUMNS)
    if process.records.scale.binary:
        notes.append("The Rooney Rule is not shown: interviews are not modelled for two-valued outcomes.")
    else:
        ranked = groups.sort_values(["risk", "rows"], ascending=[False, True])
        seats = max(1, min(len(at_risk), int(process.question.pool_size) // 3))
        rooney = forecast.rooney_table(scenario, list(ranked["group"][:seats]), unit, threads)
    storable, groups = _storable(process, result.scenario, groups)
    compared = list(dict.fromkeys([DO_NOTHING, recommended or DO_NOTHING]))
    notes.append(forecast.stand_in_note(result, storable, compared, threads))
    return Audit(
        question=process.question,
        verdict=verdict,
        reason=reason + ask_for_shares(groups, larger_shares),
        max_risk=target.max_risk,
        recommended=recommended,
        meets_target=meets_target,
        groups=groups,
        policies=policies,
        forecasts=forecast.forecast_table(result),
        rooney=rooney,
        notes=notes,
        scenario=storable,
        larger_shares=larger_shares,
        doubts=doubts,
    )


def _bonuses() -> dict[str, Mechanism]:
    """The bonuses that `advise` can apply, at the settings that are shown where no search is needed."""
    usable = {name: kind for name, kind in BUILT_IN.items() if kind.advisable and kind.strength_key}
    return {name: kind.from_document({}).for_advice() for name, kind in usable.items()}


def _forecast_groups(process: Process, baseline: Result) -> pd.DataFrame:
    return pd.concat([_group_table(process), forecast.forecast_table(baseline).iloc[:, 2:]], axis=1)


def _decisive_row(
    process: Process, scenario: Scenario, verdict: str, target: _Target, threads: int
) -> Iterator[str]:
    if doubt := most_unusual(process):
        baseline = simulate(_like(scenario, doubt.without), threads, curves=False)
        other = judge(_forecast_groups(doubt.without, baseline), target.max_risk, doubt.without.records.lone)[
            0
        ]
        yield from doubt.remarks("verdict", f"'{verdict}'", f"'{other}'")


def _like(scenario: Scenario, process: Process) -> Scenario:
    """The market of another process, with this scenario's runs and mechanisms."""
    return process.scenario().model_copy(update={"runs": scenario.runs, "mechanisms": scenario.mechanisms})


def _storable(process: Process, scenario: Scenario, groups: pd.DataFrame) -> tuple[Scenario, pd.DataFrame]:
    """The scenario and the table of groups, in a form that gives nobody away."""
    stored = stand_in(process)
    if leaves_someone_out(process, stored):
        # An exact figure from all the rows, set against the stored sums, would solve for the missing one.
        groups = groups.assign(
            uncertainty_ratio=[float(f"{ratio:.2g}") for ratio in groups["uncertainty_ratio"]]
        )
    return _like(scenario, stored), groups


def _search(scenario: Scenario, target: _Target, threads: int, progress: Progress | None) -> Design:
    search = partial(
        design,
        scenario,
        target.max_risk,
        consider_pooling=True,
        families=list(_bonuses()),
        effort=1.5 * target.effort,
        threads=threads,
    )
    found = search(progress=part_of(progress, 0.05, 0.45))
    # If nothing lowers the risk without raising the loss, the user must see what the risk costs to lower.
    return found if found.best else search(max_regret=math.inf, progress=part_of(progress, 0.5, 0.3))


def _name(family: str) -> str:
    return family.replace(POOLING, POOL)


def _policies(found: Design | None) -> dict[str, Mechanism]:
    """The best of each family, those without pooling first."""
    if found is None:
        return FREE_POLICIES | _bonuses()
    # If pooling alone meets the target, pooling with a bonus only costs more, and is not shown.
    suffices = found.best is not None and found.best.family == POOLING
    families = [family for family in found.families if not (suffices and POOLING in family)]
    families.sort(key=lambda family: (POOLING in family, family))
    return FREE_POLICIES | {_name(family): found.families[family].mechanism for family in families}


def _recommendation(found: Design | None, policies: pd.DataFrame, max_risk: float) -> tuple[str, bool]:
    """The search's confirmed winner, or else the policy with the lowest risk; and whether it is safe."""
    if found and found.best:
        return _name(found.best.family), True
    safest = policies.sort_values(["risk", "payments"]).iloc[0]
    return safest["policy"], bool(safest["risk"] <= max_risk)
