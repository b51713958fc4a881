"""Simulating a fitted market, and summing up what happens to each group under each policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from underlearn.auditing.results import LEVEL
from underlearn.base.numbers import percent
from underlearn.market.results import UNDEFINED, Result
from underlearn.market.rules.mechanisms import LaissezFaire, Mechanism, Rooney
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.market.spec.data import MarketData
from underlearn.market.spec.groups import Group
from underlearn.market.trace import decisions_changed
from underlearn.studies.design.recommendation import describe
from underlearn.studies.design.run import RARE

RANGE = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
WATCHED_RUNS = 24
LARGER_SHARES = (0.1, 0.25)
INTERVIEW_SHARES = (0.1, 0.3, 0.6)
"""Shares of the variance that the features leave unexplained, which an interview might reveal."""

FORECAST_COLUMNS = [
    *("policy", "group", "risk", "risk_low", "risk_high", "assessed"),
    *(f"{measure}{end}" for measure in ("hires", "oracle_hires") for end in ("", "_low", "_high")),
]
POLICY_COLUMNS = ["policy", "settings", "risk", "loss", "loss_95", "payments", "decisions_changed", "until"]
GAP_COLUMNS = ["gap", "gap_learning", "gap_features", "gap_outcomes"]
ROONEY_COLUMNS = ["interview_share", "finalists", "reserved", "risk", "risk_rooney", "loss", "loss_rooney"]


def with_mechanisms(scenario: Scenario, mechanisms: Mapping[str, Mechanism]) -> Scenario:
    return scenario.model_copy(update={"mechanisms": dict(mechanisms)})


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


def larger_shares(scenario: Scenario, rare: Sequence[str], threads: int | None) -> list[dict[str, Any]]:
    """Each rare group's risk if it alone made up more of the applicants. None where it cannot be assessed."""
    counts, cases = dict(zip(scenario.groups, scenario.population.candidates, strict=True)), []
    total, runs = sum(counts.values()), _fewer_runs(scenario)
    for name, share in product(rare, LARGER_SHARES):
        scale = (1 - share) * total / (total - counts[name])
        groups = {
            other: Group(candidates=share * total if other == name else scale * count)
            for other, count in counts.items()
        }
        result = simulate(scenario.model_copy(update={"groups": groups, "runs": runs}), threads, curves=False)
        risk = float(forecast_table(result).set_index("group")["risk"][name])
        cases.append({"group": name, "share": share, "risk": None if np.isnan(risk) else risk})
    return cases


def _fewer_runs(scenario: Scenario) -> int:
    """The runs for side tables, which need less precision than the main forecast."""
    return max(scenario.runs // 4, min(scenario.runs, 256))


def stand_in_note(audited: Result, stand_in: Scenario, policies: Sequence[str], threads: int | None) -> str:
    """How far the numbers of the market that is stored are from the audit's own."""
    shown = with_mechanisms(stand_in, {name: stand_in.mechanisms[name] for name in policies})
    results, clauses = (simulate(shown, threads, curves=False), audited), []
    tables = [forecast_table(result).groupby("policy") for result in results]
    for name in policies:
        risks = [percent(table.get_group(name)["risk"].max()) for table in tables]
        hires = [table.get_group(name)["hires"].to_numpy() for table in tables]
        losses = [result.values(name, "regret").mean() for result in results]
        clauses.append(
            f" Under '{name}', its highest risk is {risks[0]} against the audit's {risks[1]}, each group's "
            f"hires are within {np.ceil(np.abs(hires[0] - hires[1]).max()):,.0f}, and its loss differs by "
            f"{losses[0] / (losses[1] or np.inf) - bool(losses[1]):+z.0%}."
        )
    return "The audit's scenario is a stand-in with made-up applicants, so that it reveals nobody." + "".join(
        clauses
    )


def policy_table(result: Result, unit: float) -> pd.DataFrame:
    """A row per policy, with totals over the horizon. `unit` is a score's size in the outcome's units."""
    worst = forecast_table(result).groupby("policy")["risk"].max()
    changed = decisions_changed(result.scenario, WATCHED_RUNS)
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
    runs = _fewer_runs(scenario)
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
