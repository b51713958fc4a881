"""What a market and its mechanisms are called, in every table, figure and sentence."""

from collections.abc import Container

from underlearn.base.numbers import counted
from underlearn.market.scenario import Scenario

SUBSIDIES = ("index_subsidy", "cost_saving_subsidy")
NEVER_ADDED = "Regret is lost output and subsidies are transfers, so they are never added."


def mechanism_with_rule(scenario: Scenario, name: str) -> str:
    """A mechanism's name, with its rule and end where the name does not say them."""
    mechanism = scenario.mechanisms[name]
    details = [mechanism.rule] if mechanism.rule != name else []
    if mechanism.until is not None:
        details.append(f"until round {mechanism.until:,}")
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
        scenario.binary and "outcomes of 0 or 1",
        scenario.has_real_outcomes and "real outcomes, which the oracle knows in advance",
    ]
    return ", ".join(part for part in parts if isinstance(part, str))


def scenario_text(scenario: Scenario) -> str:
    """The resolved scenario, as TOML."""
    return scenario.files()["scenario.toml"].decode()


def simulation_outline(scenario: Scenario) -> str:
    """The size of a simulation, and its market."""
    size = f"{counted(scenario.runs, 'run')} of {counted(scenario.rounds, 'round')}"
    return f"{size}; {market_outline(scenario)}; seed {scenario.seed}"
