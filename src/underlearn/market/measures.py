"""The measures of a run, and where each stands among a result's columns."""

from collections.abc import Iterable

from underlearn.base.errors import InputError, suggest
from underlearn.market.scenario import Scenario

MARKET_MEASURES = (
    "regret",
    "constrained_regret",
    "index_subsidy",
    "cost_saving_subsidy",
    "demographic_disparity",
    "equalized_odds_disparity",
)
GROUP_MEASURES = ("hires", "oracle_hires", "never_hired", "under_hired")
MEASURES = MARKET_MEASURES + GROUP_MEASURES
RISKS = ("never_hired", "under_hired")
"""The measures that are 0 or 1 in a run, so that their mean is a probability."""


def columns(scenario: Scenario) -> list[tuple[str, str | None]]:
    """The (measure, group) of each column, in the order in which the kernel fills them."""
    by_group = [(measure, group) for measure in GROUP_MEASURES for group in scenario.groups]
    return [*((measure, None) for measure in MARKET_MEASURES), *by_group]


def undefined_measures(scenario: Scenario, mechanism: str) -> list[str]:
    """The measures that mean nothing for this mechanism in this market."""
    settings = scenario.mechanisms[mechanism]
    undefined = {
        "constrained_regret": not scenario.has_seats_for(settings),
        "cost_saving_subsidy": scenario.market.finalists is not None and settings.pays,
    }
    return [measure for measure, holds in undefined.items() if holds]


def check_name(name: object, known: Iterable[str], kind: str) -> None:
    """Refuse the name of a measure, mechanism or group that does not exist."""
    known = list(known)
    if not isinstance(name, str) or name not in known:
        raise InputError(f"there is no {kind} '{name}'", suggest(name, known))
