"""The mechanisms that the search may try: each rule on a lattice of strengths and end dates."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from underlearn.base.arguments import as_list
from underlearn.base.errors import InputError
from underlearn.market.measures import check_name
from underlearn.market.rules.fingerprints import fingerprint
from underlearn.market.rules.mechanisms import BUILT_IN, LaissezFaire, Mechanism, UserMechanism
from underlearn.market.scenario import Scenario
from underlearn.market.spec.learning import Learning
from underlearn.market.spec.limits import MAX_MAGNITUDE

COARSE = 16
"""Steps of the lattice that double a strength, or keep a rule in force about four times as long."""
STRONGEST = 5 * COARSE
POOLING = "pooling"


@dataclass(frozen=True, eq=False)
class Variant:
    """A rule with all but its strength and end date settled."""

    family: str
    build: Callable[[float], Mechanism]
    """The mechanism at a strength."""
    usual: float | None = None
    """The strength at the lattice's centre, or None if the rule has no strength to vary."""
    most: float = MAX_MAGNITUDE
    ends: bool = True
    learning: Learning | None = None


@dataclass(frozen=True)
class Setting:
    """One mechanism to try. Places on the lattice that give the same mechanism are the same setting."""

    name: str
    mechanism: Mechanism = field(compare=False)
    variant: Variant = field(compare=False)
    place: tuple[int, int] = field(compare=False)
    """Steps from the usual strength, and steps back from having no end."""

    @property
    def family(self) -> str:
        return self.variant.family


def _fixed(mechanism: Mechanism, family: str | None = None, ends: bool = True) -> Variant:
    return Variant(family or mechanism.rule, lambda strength: mechanism, ends=ends)


DO_NOTHING = Setting("", LaissezFaire(), _fixed(LaissezFaire(), ends=False), (0, 0))


def _rounded(size: float) -> float:
    """Two digits, or three where two would be coarser than the lattice: 0.71, 1.06."""
    return float(f"{size:.{3 if f'{size:e}'[0] in '12' else 2}g}")


class Lattice:
    def __init__(self, scenario: Scenario) -> None:
        self.initial, self.rounds = scenario.initial_rounds, scenario.rounds

    def at(self, variant: Variant, strength: int, end: int) -> Setting:
        strength = 0 if variant.usual is None else max(-STRONGEST, min(strength, STRONGEST))
        end = max(0, end) if variant.ends else 0
        size = min(_rounded((variant.usual or 0) * 2 ** (strength / COARSE)), variant.most)
        mechanism = variant.build(size)
        changes: dict[str, Any] = {"learning": variant.learning}
        if variant.ends:
            changes["until"] = self._until(mechanism, end)
        mechanism = mechanism.model_copy(update=changes)
        # Closures and lambdas share their names, so only their code tells them apart.
        code = fingerprint(mechanism.formula) if isinstance(mechanism, UserMechanism) else ""
        return Setting(repr(mechanism.to_document()) + code, mechanism, variant, (strength, end))

    def _until(self, mechanism: Mechanism, end: int) -> int | None:
        """End dates divide the rounds in which the mechanism can act."""
        idle = max(self.initial, (mechanism.start or 1) - 1)
        span = self.rounds - idle
        # However long the horizon, the coarse end dates reach down to a dozen rounds or so.
        ratio = max(4.0, (span / 16) ** (1 / 3))
        until = idle + max(1, round(span / ratio ** (end / COARSE)))
        return until if until < self.rounds else None

    def coarse(self, variant: Variant) -> list[Setting]:
        places = product((-COARSE, 0, COARSE), range(0, 4 * COARSE, COARSE))
        return list(dict.fromkeys(self.at(variant, *place) for place in places))

    def around(self, setting: Setting, step: int) -> list[Setting]:
        """Its neighbours: stronger, weaker, shorter, longer, and each of those traded for the other."""
        strength, end = setting.place
        # Strength moves the bill more than the end date does, so fine steps of it pair with longer ones.
        far = max(1, min(4, COARSE // step // 2))
        moves = ((1, 0), (-1, 0), (0, far), (0, -far), (1, far), (-1, -far))
        return [self.at(setting.variant, strength + step * up, end + step * back) for up, back in moves]


def checked_families(scenario: Scenario, families: Iterable[str] | None) -> list[str]:
    """The names in order, each once. None and an empty list both stand for all."""
    names = as_list(families)
    own = (found.rule for found in scenario.mechanisms.values() if isinstance(found, UserMechanism))
    possible = (
        name for name, kind in BUILT_IN.items() if scenario.market.finalists or not kind.reserves_seats
    )
    known = [*(name for name in possible if name != DO_NOTHING.family), *own]
    for name in names:
        check_name(name, known, "family in this market called")
        if name not in BUILT_IN and not own_mechanisms(scenario, [name]):
            cause = f"'{name}' has a learner of its own, and a design keeps the scenario's"
            raise InputError(cause, "Move its learning to the scenario, or take it away.", "families")
    return sorted({*map(str, names)})


def variants(
    scenario: Scenario, at_risk: Sequence[str], families: Sequence[str], consider_pooling: bool
) -> list[Variant]:
    """All that may be tried. Rules that name groups name those `at_risk`, of which the worst is first."""
    offered = [*_built_in(scenario, at_risk), *_as_given(own_mechanisms(scenario, families).values())]
    chosen = [variant for variant in offered if not families or variant.family in families]
    if not consider_pooling or scenario.learning.pooling:
        return chosen
    pooled = partial(replace, learning=Learning(pooling=True))
    alone = pooled(_fixed(LaissezFaire(), POOLING, ends=False))
    return [*chosen, alone, *(pooled(variant, family=f"{POOLING} + {variant.family}") for variant in chosen)]


def _built_in(scenario: Scenario, at_risk: Sequence[str]) -> Iterator[Variant]:
    for name, kind in BUILT_IN.items():
        usual = kind.usual_strength if kind.strength_key else None
        for mechanism in kind.variants(len(scenario.groups), at_risk, scenario.market.finalists or 0):
            build = partial(mechanism.with_strength, outcome_sd=_outcome_sd(scenario))
            yield Variant(name, build, usual, kind.greatest_strength)


def _outcome_sd(scenario: Scenario) -> float:
    """The standard deviation of skill within a group."""
    people = scenario.population
    if scenario.binary:
        return 0.5
    spreads = np.einsum("gi,gij,gj->g", people.coefficients, people.covariances, people.coefficients)
    return math.sqrt(people.shares @ spreads + scenario.market.noise_sd**2) or 1.0


def own_mechanisms(scenario: Scenario, families: Sequence[str]) -> dict[str, Mechanism]:
    """The scenario's mechanisms that are tried: those of these families that keep its learner."""
    return {
        name: mechanism
        for name, mechanism in scenario.mechanisms.items()
        if not isinstance(mechanism, LaissezFaire)
        and (not families or mechanism.rule in families)
        and scenario.learning_of(mechanism) == scenario.learning
    }


def _as_given(mechanisms: Iterable[Mechanism]) -> Iterator[Variant]:
    """Each mechanism as it stands, and with other end dates."""
    for mechanism in mechanisms:
        yield _fixed(mechanism, ends=False)
        usual = mechanism.parameters.get("strength") if isinstance(mechanism, UserMechanism) else None
        if isinstance(mechanism, UserMechanism) and isinstance(usual, float):
            yield Variant(mechanism.rule, partial(_with_strength, mechanism), usual)
        else:
            yield _fixed(mechanism)


def _with_strength(mechanism: UserMechanism, strength: float) -> Mechanism:
    within = max(-MAX_MAGNITUDE, strength)
    return mechanism.model_copy(update={"parameters": mechanism.parameters | {"strength": within}})
