"""A bandit problem as a user states it: a list of worlds, or independent arms."""

import math
from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import tomli_w
from pydantic import Field, ValidationInfo, field_validator, model_validator

from underlearn.automata.changes import changed
from underlearn.automata.probabilities import (
    Distribution,
    Floats,
    Probability,
    beta_quadrature,
    check_sum,
    count_of,
    normalised,
)
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.base.models import Model, Number, Whole, read_toml

MAX_WORLDS = 100_000
MAX_ARMS = 64
MAX_PAYOFFS = 128
MAX_PROBABILITIES = 5_000_000
MAX_DISCOUNT = 1 - 1e-12

# Default nodes for each Beta arm, by the number of such arms. The worlds are their product.
BETA_NODES = {1: 20, 2: 20, 3: 8, 4: 5, 5: 4}
FEWEST_BETA_NODES = 3

BetaShape = Annotated[Number, Field(ge=1e-6, le=1e12)]
Payoff = Annotated[Number, Field(ge=-1e100, le=1e100)]


class World(Model):
    """One way that things might be: what each arm pays if this world is the true one.

    Examples
    --------
    >>> import underlearn as ul
    >>> a_is_better = ul.automata.World(prior=0.5, arms={"A": [0.3, 0.7], "B": [0.7, 0.3]})
    >>> b_is_better = ul.automata.World(prior=0.5, arms={"A": [0.7, 0.3], "B": [0.3, 0.7]})
    >>> ul.automata.Problem(discount=0.9, payoffs=[0, 1], worlds=[a_is_better, b_is_better]).arm_names
    ('A', 'B')
    """

    prior: Probability | None = None
    """The probability of this world. Leave it out of every world to make them equally likely."""
    arms: dict[str, Distribution]
    """By the arm's name, its probability of each payoff or signal, in the problem's order."""
    mean_pay: dict[str, Payoff] | None = None
    """In a problem with `signals`: by the arm's name, what it pays on average."""


class Arm(Model):
    """An arm that is independent of the others. Give exactly one of `pays`, `success`, `beta` and `types`.

    Examples
    --------
    >>> import underlearn as ul
    >>> arms = {"safe": ul.automata.Arm(pays=0.55), "risky": ul.automata.Arm(beta=(1, 1))}
    >>> ul.automata.Problem(discount=0.95, payoffs=[0, 0.55, 1], arms=arms).world_count
    20
    """

    pays: Annotated[tuple[Number, ...], Field(min_length=1)] | None = None
    """It pays one of these payoffs for ever."""
    success: Annotated[tuple[Probability, ...], Field(min_length=1)] | None = None
    """It pays the highest payoff at one of these rates, and otherwise the lowest."""
    beta: tuple[BetaShape, BetaShape] | None = None
    """As `success`, with a Beta(a, b) prior on the rate."""
    types: Annotated[tuple[Distribution, ...], Field(min_length=1)] | None = None
    """It draws from one of these distributions over the payoffs or signals."""
    mean_pay: tuple[Payoff, ...] | None = None
    """In a problem with `signals`: what the arm pays on average, for each entry of `types`."""
    prior: Distribution | None = None
    """The probability of each entry of `pays`, `success` or `types`. None makes them equally likely."""
    nodes: Annotated[Whole, Field(ge=1, le=500)] | None = None
    """How many success rates stand in for a Beta prior. None means 20, or fewer with over two Beta arms."""

    @field_validator("pays", "success", "mean_pay", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, int | float) else value

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = [form for form in ("pays", "success", "beta", "types") if getattr(self, form) is not None]
        if len(given) != 1:
            cause = f"the arm has {' and '.join(given) or 'no description'}"
            raise InputError(cause, "Give exactly one of pays, success, beta and types.")
        if self.beta and self.prior:
            raise InputError("a Beta arm has its prior already", "Remove this key.", "prior")
        if self.nodes and not self.beta:
            raise InputError("only a Beta arm has nodes", "Remove this key.", "nodes")
        if self.mean_pay is not None and not self.types:
            raise InputError("only an arm with types has a mean pay", "Give its types.", "mean_pay")
        for key, what in (("prior", "probabilities"), ("mean_pay", "values")):
            if (values := getattr(self, key)) is not None and len(values) != self.count(0):
                cause = f"{len(values)} {what} for {self.count(0)} entries of {given[0]}"
                raise InputError(cause, "Give one for each.", key)
        return self

    def count(self, default_nodes: int) -> int:
        """Internal. How many types the arm has."""
        return len(self.pays or self.success or self.types or ()) or self.nodes or default_nodes

    def tabulate(self, payoffs: Floats, default_nodes: int) -> tuple[Floats, Floats]:
        """Internal. The prior of each type, and its probabilities by [type, payoff]."""
        count = self.count(default_nodes)
        prior = normalised(self.prior or np.ones(count))
        if self.types:
            return prior, normalised(self.types)
        if self.pays:
            return prior, np.equal.outer(self.pays, payoffs).astype(np.float64)
        rates, prior = beta_quadrature(*self.beta, count) if self.beta else (np.array(self.success), prior)
        chances = np.zeros((count, len(payoffs)))
        chances[:, payoffs.argmin()] += 1 - rates
        chances[:, payoffs.argmax()] += rates
        return prior, chances


class Problem(Model):
    """A discounted bandit with finitely many worlds. Give `worlds`, or `arms` if they are independent.

    The learner sees its `payoffs`. With `signals` it sees only those, and each arm earns a `mean_pay`.

    Examples
    --------
    >>> import underlearn as ul
    >>> coin = {"success": [0.3, 0.7]}
    >>> problem = ul.automata.Problem(discount=0.9, payoffs=[0, 1], arms={"A": coin, "B": coin})
    >>> problem.world_count
    4
    >>> problem.to_toml().splitlines()[0]
    'discount = 0.9'
    """

    discount: Number
    """How much the next payoff counts beside this one: above 0 and below 1."""
    payoffs: tuple[Payoff, ...] = ()
    """Every payoff that an arm can give."""
    signals: tuple[str, ...] | None = None
    """In place of `payoffs`: the name of everything that the learner can see after a play."""
    worlds: tuple[World, ...] | None = None
    """The ways that things might be, as `World` objects or dictionaries."""
    arms: dict[str, Arm] | None = None
    """Independent arms by name, as `Arm` objects or dictionaries."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a problem from a TOML file.

        Parameters
        ----------
        path : str or Path
            The file. Its keys are the arguments of `Problem`.

        Examples
        --------
        >>> import underlearn as ul
        >>> ul.automata.Problem.load(ul.example("coins")).discount
        0.9
        """
        return cls.from_document(read_toml(path), path)

    @classmethod
    def expect(cls, problem: object) -> None:
        """Internal. Raise `InputError` unless this argument is a problem."""
        check_type(problem, cls, "a Problem, such as Problem.load(path)", "problem")

    def to_toml(self) -> str:
        """The text of a file that `load` reads."""
        return tomli_w.dumps(self.model_dump(exclude_defaults=True))

    def with_changes(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other numbers.

        An arm that `pays` a payoff follows it when it changes. When one probability of a distribution
        changes, the others keep their proportions and make up the rest.

        Parameters
        ----------
        changes : dict
            New values by their paths, such as "discount", "payoffs[1]", "arms.A.success[0]" or
            "worlds[0].arms.A[1]". Positions count from 0, and * stands for every arm or position.

        Examples
        --------
        >>> import underlearn as ul
        >>> problem = ul.automata.Problem.load(ul.example("borgers-morales"))
        >>> problem.with_changes({"payoffs[1]": 0.4}).arms["A"].pays
        (0.0, 0.4, 1.0)
        """
        check_type(changes, Mapping, 'paths with values, such as {"discount": 0.95}', "changes")
        plain = {
            str(key): value.tolist() if hasattr(value, "tolist") else value for key, value in changes.items()
        }
        return type(self)(**changed(self.model_dump(mode="json", exclude_defaults=True), plain))

    @property
    def arm_names(self) -> tuple[str, ...]:
        """The arms, in the order given."""
        return tuple(self.worlds[0].arms if self.worlds else self.arms or ())

    @property
    def observations(self) -> tuple[float, ...] | tuple[str, ...]:
        """What the learner can see after a play: the signals, or else the payoffs."""
        return self.signals or self.payoffs

    @property
    def observed(self) -> str:
        """What one of the `observations` is called: "signal" or "payoff"."""
        return "signal" if self.signals else "payoff"

    @cached_property
    def pay_range(self) -> tuple[float, float]:
        """The lowest and the highest payoff, or with signals mean pay."""
        pays = [*self.payoffs, *(pay for arm in (self.arms or {}).values() for pay in arm.mean_pay or ())]
        pays += [pay for world in self.worlds or () for pay in (world.mean_pay or {}).values()]
        return min(pays), max(pays)

    @property
    def world_count(self) -> int:
        """The number of worlds, listed or implied."""
        if self.worlds:
            return len(self.worlds)
        return math.prod(arm.count(self._default_nodes()) for arm in (self.arms or {}).values())

    def tabulate(self) -> tuple[Floats, Floats]:
        """Internal. The prior of each world, and the probabilities by [world, arm, payoff].

        Independent arms give their product of worlds, in which the last arm's type changes fastest.
        """
        if self.worlds:
            names = self.arm_names
            prior = [1.0 if world.prior is None else world.prior for world in self.worlds]
            return normalised(prior), normalised([[world.arms[a] for a in names] for world in self.worlds])
        payoffs, nodes = np.array(self.payoffs), self._default_nodes()
        weights, chances = np.ones(1), np.empty((1, 0, len(self.observations)))
        for arm in (self.arms or {}).values():
            type_prior, types = arm.tabulate(payoffs, nodes)
            added = np.tile(types, (len(weights), 1))[:, None]
            chances = np.concatenate([np.repeat(chances, len(types), axis=0), added], axis=1)
            weights = np.outer(weights, type_prior).ravel()
        return weights, chances

    def tabulate_mean_pay(self) -> Floats:
        """Internal. Of a problem with signals, the mean pay by [world, arm]."""
        if self.worlds:
            names = self.arm_names
            return np.array([[(world.mean_pay or {})[arm] for arm in names] for world in self.worlds])
        return np.array(list(product(*(arm.mean_pay or () for arm in (self.arms or {}).values()))))

    def _default_nodes(self) -> int:
        beta_arms = sum(arm.beta is not None for arm in (self.arms or {}).values())
        return BETA_NODES.get(beta_arms, FEWEST_BETA_NODES)

    @model_validator(mode="before")
    @classmethod
    def _not_vast(cls, keys: Any) -> Any:
        """Count first, since reading a million worlds takes half a minute."""
        match keys:
            case {"worlds": [{"arms": {**arms}}, *_] as worlds}:
                seen = count_of(keys.get("signals")) or count_of(keys.get("payoffs"))
                _check_size(len(worlds), len(arms), min(seen, MAX_PAYOFFS), "worlds")
            case {"arms": {**arms}}:
                _check_size(1, len(arms), 1, "arms")
        return keys

    @field_validator("discount")
    @classmethod
    def _discounts(cls, discount: float) -> float:
        if not 0 < discount < 1:
            cause = f"{discount:g} is not between 0 and 1"
            raise InputError(cause, "Use a discount factor above 0 and below 1, such as 0.9.")
        if discount > MAX_DISCOUNT:
            raise InputError(f"{discount!r} is too close to 1 to compute with", "Use at most 1 - 1e-12.")
        return discount

    @field_validator("payoffs", "signals")
    @classmethod
    def _distinct(cls, seen: tuple[Any, ...] | None, info: ValidationInfo) -> tuple[Any, ...] | None:
        if seen is None or (not seen and info.field_name == "payoffs"):
            return seen
        if not 1 <= len(seen) <= MAX_PAYOFFS:
            raise InputError(f"there are {len(seen)} {info.field_name}", f"List from 1 to {MAX_PAYOFFS}.")
        if any(isinstance(name, str) and not name.strip() for name in seen):
            raise InputError("a signal has an empty name", "Name it.")
        if len(set(seen)) < len(seen):
            twice = max(seen, key=seen.count)
            shown = f"'{twice}'" if isinstance(twice, str) else f"{twice:g}"
            raise InputError(f"{shown} is listed twice", f"List each {str(info.field_name)[:-1]} once.")
        return seen

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.payoffs and self.signals:
            remedy = "Give payoffs if the learner sees what it earns, and otherwise signals."
            raise InputError("the problem has both payoffs and signals", remedy, "signals")
        if not self.observations:
            raise InputError("there are no payoffs", "List every payoff that an arm can give.", "payoffs")
        if bool(self.worlds) == bool(self.arms):
            cause = "the problem has " + ("both worlds and arms" if self.worlds else "no worlds and no arms")
            raise InputError(cause, "Give [[worlds]], or an [arms.NAME] table for each independent arm.")
        place = "worlds" if self.worlds else "arms"
        if not self.arm_names:
            raise InputError("there are 0 arms", f"Give from 1 to {MAX_ARMS}.", place)
        if not all(name.strip() for name in self.arm_names):
            raise InputError("an arm has an empty name", "Name it.", place)
        _check_size(self.world_count, len(self.arm_names), len(self.observations), place)
        if self.worlds:
            self._check_worlds(self.worlds)
        for name, arm in (self.arms or {}).items():
            self._check_mean_pay(arm, f"arms.{name}")
            for index, chances in enumerate(arm.types or ()):
                self._check_length(chances, f"arms.{name}.types[{index}]")
            for payoff in set(arm.pays or ()) - set(self.payoffs):
                raise InputError(f"{payoff!r} is not a payoff", "Add it to payoffs.", f"arms.{name}.pays")
        return self

    def _check_length(self, chances: tuple[float, ...], place: str) -> None:
        if len(chances) != len(self.observations):
            cause = f"{len(chances)} probabilities for {len(self.observations)} {self.observed}s"
            raise InputError(
                cause, f"Give one probability for each {self.observed}, in the same order.", place
            )

    def _check_mean_pay(self, part: World | Arm, place: str) -> None:
        if self.signals and part.mean_pay is None:
            what = "mean_pay for each arm" if isinstance(part, World) else "types, and a mean_pay for each"
            raise InputError("signals do not say what an arm earns", f"Give {what}.", place)
        if not self.signals and part.mean_pay is not None:
            remedy = "Remove this key, or give signals in place of payoffs."
            raise InputError("the payoffs say what an arm earns", remedy, f"{place}.mean_pay")

    def _check_worlds(self, worlds: tuple[World, ...]) -> None:
        names = worlds[0].arms
        for index, world in enumerate(worlds):
            place = f"worlds[{index}]"
            if (world.prior is None) != (worlds[0].prior is None):
                raise InputError("only some worlds have a prior", "Give all of them one, or none.", place)
            self._check_mean_pay(world, place)
            _check_arms(world.arms, names, place, "arms")
            if world.mean_pay is not None:
                _check_arms(world.mean_pay, names, place, "mean_pay")
            for name, chances in world.arms.items():
                self._check_length(chances, f"{place}.arms.{name}")
        if worlds[0].prior is not None:
            check_sum([world.prior or 0.0 for world in worlds], "worlds", "priors")


def _check_size(worlds: int, arms: int, observations: int, place: str) -> None:
    if arms > MAX_ARMS:
        raise InputError(f"there are {arms:,} arms", f"Give from 1 to {MAX_ARMS}.", place)
    limit = min(MAX_WORLDS, MAX_PROBABILITIES // max(1, arms * observations))
    if worlds > limit:
        count = f"{worlds:,}" if worlds < 10**15 else f"about 10^{math.log10(worlds):.0f}"
        cause = f"there are {count} worlds, and the limit for this problem is {limit:,}"
        raise InputError(cause, "Use fewer worlds, arms, types or nodes.", place)


def _check_arms(given: Collection[str], names: Collection[str], place: str, key: str) -> None:
    for name in given:
        if name not in names:
            raise InputError("the first world has no such arm", suggest(name, names), f"{place}.{key}.{name}")
    for name in names:
        if name not in given:
            raise InputError(f"arm '{name}' is missing", f"Name every arm in each world's {key}.", place)
