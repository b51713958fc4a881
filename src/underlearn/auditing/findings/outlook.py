"""What happens if nothing changes, what would help, and what is left in doubt."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from underlearn.auditing.findings import forecast
from underlearn.auditing.findings.fixes import Fixes
from underlearn.auditing.findings.hidden import hidden_gap, hidden_table
from underlearn.auditing.findings.trials import trial_of_the_rejected
from underlearn.auditing.findings.verdict import ask_for_shares, judge, names_of, standing
from underlearn.auditing.fitting.influence import Doubt
from underlearn.auditing.fitting.process import sees_group
from underlearn.auditing.reading.groups import NO_GROUP
from underlearn.auditing.results import DO_NOTHING, GAP_COLUMNS, GO_BLIND, HIRE_COLUMNS, Audit, Verdict
from underlearn.base.numbers import percent
from underlearn.base.progress import Progress, part_of
from underlearn.market.results import Result
from underlearn.market.simulate import simulate

MOST_RUNS = 4000
MORE_RUNS = 4
"""A borderline forecast is run again with this many times the runs."""
MOST_RARE_GROUPS = 3
"""Larger shares are tried for this many groups, the rarest first."""


class _Baseline:
    """The forecast if nothing changes, and the verdict on it."""

    def __init__(self, fixes: Fixes, groups: pd.DataFrame, progress: Progress | None = None) -> None:
        process = fixes.process
        self.result: Result = simulate(fixes.scenario, fixes.threads, progress, curves=False)
        self.groups = pd.concat([groups, forecast.forecast_table(self.result).iloc[:, 2:]], axis=1)
        self.judged = judged = forecast.judged(self.groups, process)
        # Runs that share a drawn truth are not independent.
        self.runs = 1 / (1 / fixes.scenario.runs + 1 / process.truth_count)
        unknown = process.pool.doubtful[judged.index] | (judged["risk"].isna() & sees_group(process.model))
        self.unsure = judged[unknown & judged["mostly_prior"] & (judged["applicant_share"] > 0)]
        self.verdict, self.reason = judge(judged, fixes.max_risk, self.runs, self.unsure)
        if len(lone := self.groups[~self.groups["group"].isin([*judged["group"], NO_GROUP])]):
            self.reason += f" One row is too little to judge {names_of(lone)}."


def with_forecast(audit: Audit, fixes: Fixes, unusual: Doubt | None, progress: Progress) -> Audit:
    """The audit, with the verdict and all else that takes a simulation."""
    baseline = _Baseline(fixes, audit.groups, part_of(progress, 0, 0.05))
    if baseline.verdict == "borderline" and fixes.scenario.runs < MOST_RUNS:
        longer = forecast.with_runs(fixes.scenario, MORE_RUNS * fixes.scenario.runs)
        baseline = _Baseline(replace(fixes, scenario=longer), audit.groups)
    process, threads, verdict = fixes.process, fixes.threads, baseline.verdict
    groups = pd.concat([baseline.groups, forecast.gap_table(baseline.result, threads)], axis=1)
    at_risk = baseline.judged["group"][baseline.judged["risk"] > fixes.max_risk]

    recommended = None if verdict == "too little data" else DO_NOTHING
    chosen, meets_target = fixes.usual(), recommended is not None
    if needs_fix := len(at_risk) and recommended:
        chosen, recommended, meets_target = fixes.search(at_risk, verdict, part_of(progress, 0.05, 0.7))
    result, forecasts = fixes.compared(chosen, part_of(progress, 0.75, 0.15))
    forecasts.loc[forecasts["policy"] == DO_NOTHING, "risk":] = groups[forecasts.columns[2:]].to_numpy()
    worst = forecast.highest_risks(forecasts, process)
    unit = abs(process.records.scale.unit) / process.cadence.simulated
    policies = forecast.policy_table(result, worst["risk"], unit)
    # The search has draws of its own, on which it may have found a group too rare to assess.
    if needs_fix and not (meets_target and worst["risk_low"][str(recommended)] <= fixes.max_risk):
        payments = policies.set_index("policy")["payments"]
        recommended = recommended or fixes.safest(chosen, worst.join(payments))
        meets_target = bool(worst["risk"][recommended] <= fixes.max_risk)

    compared = {name: chosen[name] for name in (DO_NOTHING, recommended or DO_NOTHING)}
    # The case for using the group is that going blind fails, and hidden information may undo that case.
    passed_over = {GO_BLIND: chosen[GO_BLIND]} if GO_BLIND in chosen and len(at_risk) else {}
    hidden = hidden_table(fixes, compared | passed_over, unit)
    rarest = list(baseline.judged["group"][process.pool.doubtful[baseline.judged.index]])[::-1][
        :MOST_RARE_GROUPS
    ]
    larger_shares = forecast.larger_shares(process, rarest, forecast.fewer_runs(fixes.scenario), threads)
    scenario = audit.scenario.model_copy(update={"mechanisms": chosen})
    distance = forecast.stand_in_note(result, forecasts, scenario, list(compared), threads)
    forecasts[HIRE_COLUMNS] /= process.cadence.simulated
    groups[HIRE_COLUMNS + GAP_COLUMNS] /= process.cadence.simulated
    doubts = [*_decisive_row(fixes, audit.groups, verdict, unusual), *audit.doubts]
    found = replace(
        audit,
        verdict=verdict,
        reason=baseline.reason + ask_for_shares(groups, larger_shares),
        process={**audit.process, **_other_model(fixes)},
        recommended=recommended,
        meets_target=meets_target,
        groups=groups,
        policies=policies,
        forecasts=forecasts,
        hidden=hidden,
        larger_shares=larger_shares,
        scenario=scenario,
        doubts=doubts,
        notes=[*dict.fromkeys([*doubts, *audit.notes]), distance],
        **_rooney(fixes, baseline.judged, len(at_risk)),
    )
    return replace(found, trial=found.trial or _trial(found, fixes, baseline))


def _other_model(fixes: Fixes) -> dict[str, Any]:
    """The highest risk under the process that was not assumed."""
    process = fixes.process
    if len(process.records.groups) == 1 or process.model == "score":
        return {}
    other = "blind" if sees_group(process.model) else "separate"
    risk = forecast.do_nothing_risks(process, other, forecast.fewer_runs(fixes.scenario), fixes.threads)[
        "risk"
    ].max()
    return {"other_model": other, "other_risk": None if np.isnan(risk) else float(risk)}


def _rooney(fixes: Fixes, groups: pd.DataFrame, at_risk: int) -> dict[str, Any]:
    """Interviews are modelled for single selections with an outcome that is an amount."""
    process = fixes.process
    if process.records.scale.binary or process.cadence.in_cohorts or len(groups) < 2:
        return {}
    ranked = groups.sort_values(["risk", "rows"], ascending=[False, True])
    reserved = list(ranked["group"][: max(1, min(at_risk, int(process.cadence.pool_size) // 3))])
    unit = abs(process.records.scale.unit)
    return {"rooney": forecast.rooney_table(fixes.scenario, reserved, unit, fixes.threads)}


def _decisive_row(
    fixes: Fixes, groups: pd.DataFrame, verdict: Verdict, unusual: Doubt | None
) -> Iterator[str]:
    if unusual:
        scenario = forecast.with_runs(unusual.without.scenario(), fixes.scenario.runs)
        rows = groups.set_index("group").loc[unusual.without.records.groups].reset_index()
        other = _Baseline(replace(fixes, process=unusual.without, scenario=scenario), rows).verdict
        # Chance alone moves a verdict to or from the borderline.
        other = verdict if "borderline" in (verdict, other) else other
        yield from unusual.remarks("verdict", f"'{verdict}'", f"'{other}'")


def _trial(audit: Audit, fixes: Fixes, baseline: _Baseline) -> dict[str, Any] | None:
    """The trial for the weightiest doubt about the forecast, if there is one."""
    process, limit, hidden = fixes.process, fixes.max_risk, audit.hidden
    was_safe = hidden["policy"].map(audit.policies.set_index("policy")["risk"]) <= limit
    moved = hidden[np.where(was_safe, hidden["risk_low"] > limit, hidden["risk_high"] < limit)]
    if len(moved):
        case = moved.iloc[0]
        trial = trial_of_the_rejected(process, hidden_gap(process, case["hidden_share"]))
        why = (
            f"If past selectors saw something that the table lacks, and it explains "
            f"{case['hidden_share']:.0%} of what the features leave open, the highest risk under "
            f"'{case['policy']}' would be {percent(case['risk'])}."
        )
        if not audit.rejected or audit.rejected["outcomes"] < trial.seats:
            return {"why": why, **trial._asdict()}
    near = standing(baseline.judged, limit, baseline.runs)[1]
    doubted = {
        "borderline": near,
        "too little data": baseline.unsure[~process.pool.doubtful[baseline.unsure.index]],
    }
    for name in doubted.get(baseline.verdict, near[:0])["group"][:1]:
        why = f"More outcomes of '{name}' would settle its risk."
        return {"why": why, **trial_of_the_rejected(process, group=name)._asdict()}
    return None
