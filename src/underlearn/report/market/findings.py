"""What happened in a simulation, in plain words."""

import math

import numpy as np

from underlearn.base.numbers import counted, listed, number, percent
from underlearn.market.estimates import Estimate
from underlearn.market.measures import FEWEST_ORACLE_HIRES
from underlearn.market.results import Result
from underlearn.report.market.tables import (
    any_dropped_later,
    costs_table,
    differences_tables,
    dropping_tables,
    groups_table,
    is_dropped_later,
)
from underlearn.report.market.terms import NEVER_ADDED, OWN_ORACLES, mechanism_with_rule, simulation_outline
from underlearn.report.terminal import TextTable

_GROUPS_TOLD = 3
_MECHANISMS_TOLD = 6


def simulation_blocks(result: Result) -> list[str | TextTable]:
    """What the terminal shows."""
    blocks = summary_blocks(result)
    if found := run_to_inspect(result):
        run, sentence = found
        blocks.append(f"{sentence} To see how, run the same scenario with --trace {run}.")
    return blocks


def summary_blocks(result: Result) -> list[str | TextTable]:
    dropping = dropping_tables(result) if any_dropped_later(result) else []
    tables = [costs_table(result), groups_table(result), *dropping, *differences_tables(result)]
    return [f"{simulation_outline(result.scenario)}.", *tables, *findings(result)]


def findings(result: Result) -> list[str]:
    """Paragraphs: the first mechanism, what cannot be assessed, then each other against the first."""
    scenario = result.scenario
    baseline, *others = scenario.mechanisms
    paragraphs = [_baseline(result, baseline), _too_rare(result, baseline)]
    paragraphs += [_comparison(result, name) for name in others[:_MECHANISMS_TOLD]]
    if len(others) > _MECHANISMS_TOLD:
        paragraphs.append(f"The tables give {counted(len(others) - _MECHANISMS_TOLD, 'more mechanism')}.")
    if scenario.responds and others:
        paragraphs.append(OWN_ORACLES)
    if any(mechanism.pays for mechanism in scenario.mechanisms.values()):
        paragraphs.append(NEVER_ADDED)
    if scenario.runs == 1:
        paragraphs.append("This is a single run: it shows what can happen, not how often.")
    return [paragraph for paragraph in paragraphs if paragraph]


def run_to_inspect(result: Result) -> tuple[int, str] | None:
    """The number of a run with a lock-out, or failing that with under-hiring, and a sentence on it."""
    for needs_lock_out, fate in ((True, "is locked out"), (False, "is under-hired")):
        for name in result.scenario.mechanisms:
            for group in _risks(result, name):
                # A group that the oracle would not hire either has not been locked out by a mistake.
                hit = result.values(name, "under_hired", group) == 1
                if needs_lock_out:
                    hit &= result.values(name, "never_hired", group) == 1
                if hit.any():
                    run = int(hit.argmax())
                    return run, f"In run {run}, {group} {fate} under {name}."
    return None


def _risks(result: Result, name: str) -> dict[str, Estimate]:
    """The under-hiring risk of each group that can be assessed, the highest first."""
    found = {group: result.estimate(name, "under_hired", group) for group in result.scenario.groups}
    assessed = [(group, risk) for group, risk in found.items() if risk]
    return dict(sorted(assessed, key=lambda entry: -entry[1].mean))


def _mean(result: Result, name: str, measure: str, group: str | None = None) -> float:
    return float(np.mean(result.values(name, measure, group)))


def _under_hiring(result: Result, name: str, groups_told: int) -> str:
    """A clause on who was under-hired. Empty if there is nobody to speak of."""
    scenario, risks = result.scenario, _risks(result, name)
    if len(scenario.groups) == 1 or not risks:
        return ""
    affected = [group for group, risk in risks.items() if risk.mean > 0]
    if not affected:
        who = "no group" if len(risks) == len(scenario.groups) else "no group that can be assessed"
        if scenario.runs == 1:
            return f"{who} was under-hired"
        limit = percent(max(risk.high for risk in risks.values()))
        runs = (
            "any run"
            if all(risk.runs == scenario.runs for risk in risks.values())
            else "any run in which that can be assessed"
        )
        return f"{who} was under-hired in {runs} (the risk could still be up to {limit})"
    clauses = [_group_risk(result, name, group, risks[group]) for group in affected[:groups_told]]
    if len(affected) > groups_told:
        clauses.append(f"under-hiring also befell {counted(len(affected) - groups_told, 'other group')}")
    return "; ".join(clauses)


def _group_risk(result: Result, name: str, group: str, risk: Estimate) -> str:
    never = _mean(result, name, "never_hired", group)
    if result.scenario.runs == 1:
        return f"{group} was {'never hired after the initial rounds' if never else 'under-hired'}"
    is_partial = risk.runs < result.scenario.runs
    runs = f"the {counted(risk.runs, 'run')} in which it can be assessed" if is_partial else "runs"
    clause = (
        f"{group} was under-hired in {percent(risk.mean)} of {runs} "
        f"(95% interval {percent(risk.low)} to {percent(risk.high)})"
    )
    if never and not is_partial:
        clause += f", and never hired after the initial rounds in {percent(never)}"
    if is_dropped_later(result, name, group):
        dropped = percent(_mean(result, name, "dropped", group))
        clause += f"; it got no hire in the second half in {dropped} of all runs"
    return clause


def _baseline(result: Result, name: str) -> str:
    scenario = result.scenario
    opening, under_hiring = mechanism_with_rule(scenario, name), _under_hiring(result, name, _GROUPS_TOLD)
    regret = (
        f"regret, the skill lost against an oracle that knows the truth, "
        f"{'was' if scenario.runs == 1 else 'averaged'} {number(_mean(result, name, 'regret'))} "
        f"over {counted(scenario.rounds, 'round')}"
    )
    if scenario.responds:
        regret = f"output came to {number(_mean(result, name, 'output'))}, and {regret}"
    if under_hiring:
        meaning = "Under-hired means given fewer than half the oracle's hires."
        return f"Under {opening}, {under_hiring}. {meaning} The market's {regret}.{_bills(result, name)}"
    alone = " With one group, none can be shut out in favour of another." if len(scenario.groups) == 1 else ""
    return f"Under {opening}, {regret}.{alone}{_bills(result, name)}"


def _too_rare(result: Result, name: str) -> str:
    assessed = _risks(result, name)
    rare = [group for group in result.scenario.groups if group not in assessed]
    if not rare or len(result.scenario.groups) == 1:
        return ""
    named = rare if len(rare) <= 8 else [*rare[:6], counted(len(rare) - 6, "other group")]
    return (
        f"Too rare to assess: {listed(named)}. Even the oracle makes fewer than {FEWEST_ORACLE_HIRES} such "
        "hires in every run, so under-hiring cannot be measured. "
        "That does not mean that there is no risk."
    )


def _comparison(result: Result, name: str) -> str:
    baseline = next(iter(result.scenario.mechanisms))
    measure = "output" if result.scenario.responds else "regret"
    change = result.difference(name, measure=measure).to_dict("records")[0]
    if change["mean"] == 0 and not change["se"] > 0:
        verdict = f"the same as under {baseline}"
    elif math.isnan(change["se"]) or change["low"] > 0 or change["high"] < 0:
        verdict = (
            f"{number(abs(change['mean']))} {'less' if change['mean'] < 0 else 'more'} than under {baseline}"
        )
    else:
        verdict = f"which these runs cannot tell from that of {baseline}"
    outcome = f"{measure} was {number(_mean(result, name, measure))}, {verdict}"
    under_hiring = _under_hiring(result, name, 1)
    story = f"{under_hiring}. The market's {outcome}" if under_hiring else outcome
    return f"Under {mechanism_with_rule(result.scenario, name)}, {story}.{_bills(result, name)}"


def _bills(result: Result, name: str) -> str:
    if not result.scenario.mechanisms[name].pays:
        return ""
    index, least = (_mean(result, name, bill) for bill in ("index_subsidy", "cost_saving_subsidy"))
    if math.isnan(least) or least == index:
        return f" Subsidies came to {number(index)}."
    forced = ", the initial ones included," * result.scenario.market.count_initial
    return (
        f" Subsidies came to {number(index)}. The least payment that would make firms choose the same "
        f"hires{forced} is {number(least)}."
    )
