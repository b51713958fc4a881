"""Simulating a fitted market, and summing up what happens to each group under each policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress, product
from typing import Any

import numpy as np
import pandas as pd

from underlearn.auditing.fitting.process import Process
from underlearn.auditing.reading.groups import NO_GROUP
from underlearn.auditing.results import FORECAST_COLUMNS, GAP_COLUMNS, LEVEL, POLICY_COLUMNS, ROONEY_COLUMNS
from underlearn.base.numbers import percent
from underlearn.market.results import UNDEFINED, Result
from underlearn.market.rules.mechanisms import LaissezFaire, Mechanism, Rooney
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.market.sizes import BLOCK_RUNS
from underlearn.market.spec.data import MarketData
from underlearn.market.trace import decisions_changed
from underlearn.studies.design.recommendation import describe
from underlearn.studies.design.run import RARE
from underlearn.studies.execution.effort import seconds_per_run

RANGE = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
WATCHED_RUNS, WATCHING_SECONDS = 24, 0.15
LARGER_SHARES = (0.1, 0.25)
INTERVIEW_SHARES = (0.1, 0.3, 0.6)
"""Shares of the variance that the features leave unexplained, which an interview might reveal."""


def with_mechanisms(scenario: Scenario, mechanisms: Mapping[str, Mechanism]) -> Scenario:
    return scenario.model_copy(update={"mechanisms": dict(mechanisms)})


def with_runs(scenario: Scenario, runs: int) -> Scenario:
    return scenario.model_copy(update={"runs": runs})


def forecast_table(result: Result) -> pd.DataFrame:
    """A row per policy and group. The risk is NaN, never 0, for a group that is too rare to assess."""
    rows = []
    for policy in result.scenario.mechanisms:
        for group in result.scenario.groups:
            risk = result.estimate(policy, "under_hired", group, LEVEL) or UNDEFINED
            assessed = risk.runs / result.scenario.runs
            risk = risk if assessed >= RARE else UNDEFINED
            counts = (result.values(policy, measure, group) for measure in ("hires", "oracle_hires"))
            ranges = [number for runs in counts for number in (runs.mean(), *np.quantile(runs, RANGE))]
            rows.append((policy, group, risk.mean, risk.low, risk.high, assessed, *ranges))
    return pd.DataFrame(rows, columns=FORECAST_COLUMNS)


def judged(table: pd.DataFrame, process: Process) -> pd.DataFrame:
    """The rows of the groups that a verdict is about. A group of one row may be a typing error."""
    records = process.records
    lone = records.lone & (np.count_nonzero(~records.lone) > 1)
    return table[~table["group"].isin([NO_GROUP, *compress(records.groups, lone)])]


def highest_risks(forecasts: pd.DataFrame, process: Process) -> pd.DataFrame:
    """By policy, the highest `risk`, `risk_low` and `risk_high` of any group that is judged."""
    return judged(forecasts, process).groupby("policy", sort=False)[["risk", "risk_low", "risk_high"]].max()


def do_nothing_risks(process: Process, model: str, runs: int, threads: int | None) -> pd.DataFrame:
    """The `forecast_table` of this process under a model."""
    scenario = with_runs(process.scenario(model), runs)
    return judged(forecast_table(simulate(scenario, threads, curves=False)), process)


def larger_shares(
    process: Process, rare: Sequence[str], runs: int, threads: int | None
) -> list[dict[str, Any]]:
    """Each rare group's risk if it alone made up more of the applicants. None where it cannot be assessed."""
    cases, shares = [], process.by_name(process.pool.shares.tolist())
    for name, share in product(rare, LARGER_SHARES):
        rest = {other: own * (1 - share) / (1 - shares[name]) for other, own in shares.items() if own}
        other = process.with_shares(rest | {name: share})
        risk = do_nothing_risks(other, other.model, runs, threads).set_index("group")["risk"].get(name)
        known = None if risk is None or np.isnan(risk) else float(risk)
        cases.append({"group": name, "share": share, "risk": known, "model": other.model})
    return cases


def fewer_runs(scenario: Scenario) -> int:
    """The runs for side tables, which need less precision than the main forecast."""
    return max(scenario.runs // 4, min(scenario.runs, 256))


def stand_in_note(
    audited: Result, forecasts: pd.DataFrame, stand_in: Scenario, policies: Sequence[str], threads: int | None
) -> str:
    """How far the numbers of the market that is stored are from the audit's own."""
    shown = with_mechanisms(stand_in, {name: stand_in.mechanisms[name] for name in policies})
    results, clauses = (simulate(shown, threads, curves=False), audited), []
    tables = [table.groupby("policy") for table in (forecast_table(results[0]), forecasts)]
    for name in policies:
        risks = [percent(table.get_group(name)["risk"].max()) for table in tables]
        hires = [table.get_group(name)["hires"].to_numpy() for table in tables]
        losses = [result.values(name, "regret").mean() for result in results]
        clauses.append(
            f" Under '{name}', its highest risk is {risks[0]} against the audit's {risks[1]}, each group's "
            f"hires are within {np.ceil(np.abs(hires[0] - hires[1]).max()):,.0f}, and its loss differs by "
            f"{losses[0] / (losses[1] or np.inf) - bool(losses[1]):+z.0%}."
        )
        if stand_in.learning_of(stand_in.mechanisms[name]).group_blind and not stand_in.learning.group_blind:
            clauses.append(
                " Its oracle sees the group, where the audit holds a blind policy to a blind oracle."
            )
    return "The audit's scenario is a stand-in with made-up applicants, so that it reveals nobody." + "".join(
        clauses
    )


def policy_table(result: Result, worst: "pd.Series[float]", unit: float) -> pd.DataFrame:
    """A row per policy, with its `worst` risk and its totals. `unit` turns a score into the user's units."""
    # Watching one run takes as long as simulating a whole block.
    seconds = BLOCK_RUNS * seconds_per_run(result.scenario) * len(result.scenario.mechanisms)
    changed = decisions_changed(result.scenario, int(np.clip(WATCHING_SECONDS / seconds, 1, WATCHED_RUNS)))
    rows = []
    for name, mechanism in result.scenario.mechanisms.items():
        loss, paid = (unit * result.values(name, measure) for measure in ("regret", "cost_saving_subsidy"))
        amounts = (loss.mean(), np.quantile(loss, 0.95), paid.mean())
        rows.append((name, describe(mechanism), worst[name], *amounts, changed[name], mechanism.until))
    return pd.DataFrame(rows, columns=POLICY_COLUMNS).astype({"until": "Int64"})


def gap_table(result: Result, threads: int | None) -> pd.DataFrame:
    """By group, the hires that its share of applicants would bring less those forecast, in three parts.

    The steps between them are an oracle that scores all groups alike, and one that knows each group's truth.
    """
    scenario, data = result.scenario, result.scenario.data or MarketData()
    policy, shares = next(iter(scenario.mechanisms)), scenario.population.shares
    scored_alike = result
    if not scenario.learning.group_blind:
        common = np.tensordot(shares, [data.truths[name] for name in scenario.groups], 1)
        alike = scenario.with_changes(data=replace(data, truths=dict.fromkeys(scenario.groups, common)))
        scored_alike = simulate(with_mechanisms(alike, {policy: LaissezFaire()}), threads, curves=False)
    hires, oracle, alike_oracle = (
        np.array([source.values(policy, measure, group).mean() for group in scenario.groups])
        for source, measure in ((result, "hires"), (result, "oracle_hires"), (scored_alike, "oracle_hires"))
    )
    proportional = shares * hires.sum()
    parts = (proportional - hires, oracle - hires, proportional - alike_oracle, alike_oracle - oracle)
    return pd.DataFrame(dict(zip(GAP_COLUMNS, parts, strict=True)))


def rooney_table(
    scenario: Scenario, reserved: Sequence[str], unit: float, threads: int | None
) -> pd.DataFrame:
    """Interviews with and without a seat for each of these groups, for a range of what they reveal."""
    finalists, noise_sd, rows = max(3, len(reserved) + 1), scenario.market.noise_sd, []
    runs = fewer_runs(scenario)
    for share in INTERVIEW_SHARES:
        market = {
            "market.finalists": finalists,
            "market.interview_sd": noise_sd * share**0.5,
            "market.noise_sd": noise_sd * (1 - share) ** 0.5,
        }
        rules = {"open": LaissezFaire(), "rooney": Rooney(protected=tuple(reserved))}
        result = simulate(scenario.with_changes(market, mechanisms=rules, runs=runs), threads, curves=False)
        worst = forecast_table(result).groupby("policy")["risk"].max()
        losses = (unit * result.values(rule, "regret").mean() for rule in rules)
        rows.append((share, finalists, ", ".join(reserved), *worst[list(rules)], *losses))
    return pd.DataFrame(rows, columns=ROONEY_COLUMNS)
