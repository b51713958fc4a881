"""The measures of a run: one table, from which every column, label and definition follows."""

from collections.abc import Iterable
from typing import NamedTuple

from underlearn.base.errors import InputError, suggest
from underlearn.market.scenario import Scenario

FEWEST_ORACLE_HIRES = 10
"""With fewer oracle hires than this, a run cannot say whether a group was under-hired."""


class Measure(NamedTuple):
    """A row of the table. The kernel fills the field of `Tally` that has the same name."""

    title: str
    definition: str
    by_group: bool = False
    risk: bool = False
    """It is 0 or 1 in a run, so that its mean is a probability."""
    total: bool = False
    """It is a running total, which a trace or a replay shows after every round."""
    real_only: bool = False
    """Only markets with real outcomes have it."""


MEASURES = {
    "regret": Measure("Regret", "The skill lost against an oracle that knows the truth.", total=True),
    "constrained_regret": Measure(
        "Constrained regret",
        "Regret against an oracle that itself reserves finalist seats, as the Rooney Rule does.",
        total=True,
    ),
    "index_subsidy": Measure(
        "Index subsidy", "What firms are paid if they get each hire's whole bonus.", total=True
    ),
    "cost_saving_subsidy": Measure(
        "Cost-saving subsidy", "The least payment that makes firms choose the same hires.", total=True
    ),
    "demographic_disparity": Measure(
        "Demographic disparity", "The widest gap between groups in a candidate's chance of being hired."
    ),
    "equalized_odds_disparity": Measure(
        "Equalized-odds disparity",
        "The widest gap between groups in the chance of being hired for those who deserve it most, "
        "plus the widest gap for the others.",
    ),
    "output": Measure(
        "Output",
        "The hires' skill after the initial rounds, less the cutoff for each if there is one.",
        total=True,
    ),
    "hires": Measure("Hires", "A group's hires, the initial ones included.", by_group=True),
    "oracle_hires": Measure("Oracle's hires", "The oracle's hires from a group.", by_group=True),
    "never_hired": Measure(
        "Never hired",
        "A group gets no hire after the initial rounds, whether or not the oracle would have made one.",
        by_group=True,
        risk=True,
    ),
    "under_hired": Measure(
        "Under-hired",
        "A group gets fewer than half the oracle's hires after the initial rounds. "
        f"Runs in which the oracle makes fewer than {FEWEST_ORACLE_HIRES} are left out.",
        by_group=True,
        risk=True,
    ),
    "dropped": Measure(
        "Dropped",
        "A group gets no hire in the second half of the rounds. One early hire does not cancel this.",
        by_group=True,
        risk=True,
    ),
    "last_hire": Measure(
        "Last hire", "The round of a group's latest hire, or 0 if it had none.", by_group=True
    ),
    "later_hires": Measure(
        "Later hires", "A group's hires after the initial rounds.", by_group=True, real_only=True
    ),
    "later_outcomes": Measure(
        "Outcomes of later hires",
        "The sum of the real outcomes of a group's later hires.",
        by_group=True,
        real_only=True,
    ),
}
TITLES = {name: measure.title for name, measure in MEASURES.items()}
GROUP_MEASURES = tuple(name for name, measure in MEASURES.items() if measure.by_group)
RISKS = tuple(name for name, measure in MEASURES.items() if measure.risk)
TOTALS = tuple(name for name, measure in MEASURES.items() if measure.total)


def measures_of(scenario: Scenario) -> list[str]:
    """The measures that this scenario's results have."""
    return [name for name, measure in MEASURES.items() if scenario.has_real_outcomes or not measure.real_only]


def columns(scenario: Scenario) -> list[tuple[str, str | None]]:
    """The (measure, group) of each column of a result. A measure's groups stand together."""
    return [
        (name, group)
        for name in measures_of(scenario)
        for group in (scenario.groups if MEASURES[name].by_group else [None])
    ]


def columns_of(scenario: Scenario, *measures: str) -> list[int]:
    """Where these measures stand among the `columns`."""
    return [at for at, (name, _) in enumerate(columns(scenario)) if name in measures]


def undefined_measures(scenario: Scenario, mechanism: str) -> list[str]:
    """The measures that mean nothing for this mechanism in this market."""
    settings = scenario.mechanisms[mechanism]
    undefined = {
        "constrained_regret": not scenario.has_seats_for(settings),
        "cost_saving_subsidy": scenario.market.finalists is not None and settings.pays,
    }
    return [measure for measure, holds in undefined.items() if holds]


def defined_measures(scenario: Scenario) -> list[str]:
    """The measures that mean something for at least one mechanism."""
    undefined = [undefined_measures(scenario, mechanism) for mechanism in scenario.mechanisms]
    return [name for name in measures_of(scenario) if not all(name in names for names in undefined)]


def check_name(name: object, known: Iterable[str], kind: str) -> None:
    """Refuse the name of a measure, mechanism or group that does not exist."""
    known = list(known)
    if not isinstance(name, str) or name not in known:
        raise InputError(f"there is no {kind} '{name}'", suggest(name, known))
