"""What a market and its mechanisms are called, in every table, figure and sentence."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from underlearn.base.arguments import as_list
from underlearn.base.errors import InputError
from underlearn.base.numbers import counted
from underlearn.market.measures import GROUP_MEASURES, check_name, defined_measures
from underlearn.market.scenario import Scenario
from underlearn.market.spec.groups import Group

SUBSIDIES = ("index_subsidy", "cost_saving_subsidy")
NEVER_ADDED = "Regret is lost output and subsidies are transfers, so they are never added."
OWN_ORACLES = (
    "A group invests less when it is not hired, so each mechanism has its own candidates and its own oracle. "
    "Compare mechanisms by output: regret misses the skill that a discouraged group never gains."
)
NOTABLE = 0.01
"""`dropped` is pointed out where it exceeds `never_hired` by this share of runs."""

Names = str | Iterable[str] | None

_KEY_TITLES = {
    "candidates": "Candidates a round",
    "change.round": "Round of the change in truth",
    "coefficients": "True coefficients",
    "count_initial": "Initial rounds counted",
    "delay": "Delay of outcomes, in rounds",
    "delta": "Error probability δ",
    "deviation_sd": "Prior SD of a group's deviation",
    "epsilon": "Share of random hires",
    "interview_sd": "SD of the interview signal",
    "mean": "Mean of the features",
    "noise_sd": "SD of the noise in skill",
    "response.coefficients": "Coefficients without hope",
    "response.mean": "Mean without hope",
    "response.rate": "Rate of response",
    "ridge": "Ridge penalty",
    "sd": "SD of the features",
    "sharing": "Share of outcomes published",
    "start": "First round",
    "until": "Last round",
    "window": "Memory window",
}


def key_title(key: str) -> tuple[str, str]:
    """A dotted key of a scenario in words, and the group or mechanism that it belongs to, if any."""
    section, *path = key.split(".")
    owner = path.pop(0) if section in ("groups", "mechanisms") and path[1:] else ""
    path = [part for part in path if part != "learning"] or [section]
    plain = " ".join(path).replace("_", " ")
    return _KEY_TITLES.get(".".join(path), plain[:1].upper() + plain[1:]), owner


def chosen_names(names: Names, known: Iterable[str], kind: str) -> list[str]:
    """One name or several as a list, which is empty if none was given."""
    chosen = as_list(names)
    for name in chosen:
        check_name(name, known, kind)
    return chosen


def check_by_group(measures: Iterable[str], groups: Names) -> None:
    """Refuse a choice of groups that would change nothing."""
    if groups is not None and not any(name in GROUP_MEASURES for name in measures):
        remedy = "Leave the groups out, or choose a measure such as hires."
        raise InputError("nothing that is shown is measured by group", remedy, "groups")


def cost_measures(scenario: Scenario) -> list[str]:
    """What a comparison of mechanisms leads with: output where it matters, regret, and the bills."""
    pays = any(mechanism.pays for mechanism in scenario.mechanisms.values())
    wanted = [
        *["output"] * (scenario.in_cohorts or scenario.responds),
        "regret",
        "constrained_regret",
        *SUBSIDIES * pays,
    ]
    return [measure for measure in wanted if measure in defined_measures(scenario)]


def mechanism_with_rule(scenario: Scenario, name: str) -> str:
    """A mechanism's name, with its rule and limits where the name does not say them."""
    mechanism = scenario.mechanisms[name]
    details = [mechanism.rule] if mechanism.rule != name else []
    if mechanism.start is not None:
        details.append(f"from round {mechanism.start:,}")
    if mechanism.until is not None:
        details.append(f"until round {mechanism.until:,}")
    if mechanism.budget is not None:
        details.append(f"with a budget of {mechanism.budget:,g}")
    return f"{name} ({', '.join(details)})" if details else name


def market_outline(scenario: Scenario, varied: Container[str] = ()) -> str:
    """The market's shape in a few words, without the dotted keys that a sweep has `varied`."""
    hidden = {key: None for key in ("finalists", "openings", "cutoff") if f"market.{key}" in varied}
    market = scenario.market.model_copy(update=hidden)
    parts = [
        counted(len(scenario.groups), "group"),
        counted(scenario.feature_count, "feature"),
        market.finalists and counted(market.finalists, "finalist"),
        market.openings and counted(market.openings, "opening"),
        market.cutoff is not None and f"a cutoff of {market.cutoff:g}",
        scenario.learning.firms
        and "learning.firms" not in varied
        and counted(scenario.learning.firms, "firm"),
        scenario.binary and "outcomes of 0 or 1",
        scenario.has_real_outcomes and "real outcomes, which the oracle knows in advance",
    ]
    return ", ".join(part for part in parts if isinstance(part, str))


def market_story(scenario: Scenario) -> list[str]:
    """Sentences on how firms learn, and on each way in which a group is treated or behaves differently."""
    learning = scenario.learning
    record = "learn from a shared record of past hires"
    if (learning.firms or 1) > 1:
        published = (
            f"{100 * learning.sharing:g}% of outcomes are" if learning.sharing else "no later outcome is"
        )
        record = f"each of the {learning.firms:,} learns from its own record; {published} published to all"
    return [
        f"Firms hire one after another, and {record}.",
        *["They take what an interview showed out of each outcome."] * learning.subtract_interview,
        "A group that looks weak by bad luck may stop being hired, and then never gets the records that "
        "would clear it.",
        *(
            f"For {name}, {'; '.join(traits)}."
            for name, group in scenario.groups.items()
            if (traits := _traits(group))
        ),
    ]


def _traits(group: Group) -> list[str]:
    def numbers(values: Any) -> str:
        return ", ".join(f"{value:g}" for value in np.ravel(values))

    traits = [
        group.noise_sd and f"the noise in skill has its own sd of {group.noise_sd:g}",
        group.interview_sd is not None and f"what interviews reveal has its own sd of {group.interview_sd:g}",
        group.prior_mean is not None
        and f"firms start out believing in coefficients of {numbers(group.prior_mean)}",
        group.rating_bias
        and f"recorded outcomes are off by {group.rating_bias:+g}, which no learning removes",
        group.taste and f"firms add a taste of {group.taste:+g} to each candidate's value",
        group.change
        and f"the true coefficients become {numbers(group.change.coefficients)} in round "
        f"{group.change.round:,}, and firms are not told",
        group.response
        and f"investment falls while it is not hired, at a rate of {group.response.rate:g} a round",
    ]
    return [trait for trait in traits if isinstance(trait, str)]


def scenario_text(scenario: Scenario) -> str:
    """The resolved scenario, as TOML."""
    return scenario.files()["scenario.toml"].decode()


def simulation_outline(scenario: Scenario) -> str:
    """The size of a simulation, and its market."""
    size = f"{counted(scenario.runs, 'run')} of {counted(scenario.rounds, 'round')}"
    return f"{size}; {market_outline(scenario)}; seed {scenario.seed}"
