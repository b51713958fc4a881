"""Mechanisms: a rule with its settings. `docs/market.md` defines each."""

import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

import numpy as np
from pydantic import Field, SkipValidation, model_validator

from underlearn.base.errors import InputError, suggest
from underlearn.base.models import Model, Number, Whole
from underlearn.base.numbers import counted
from underlearn.market.rules import formulas
from underlearn.market.rules.formula import RESERVED_NAMES, SHARED_KEYS, Formula
from underlearn.market.spec.groups import Population
from underlearn.market.spec.learning import Learning
from underlearn.market.spec.limits import MAX_MAGNITUDE, NonNegative, Real, Share
from underlearn.market.spec.values import either, one_or_by_group

Arguments = Mapping[str, float | Mapping[str, float]]
RadiusName = Literal["authors", "theorem", "abbasi-yadkori"]
Round = Annotated[Whole, Field(ge=1, lt=2**62)]
GroupNames = Annotated[tuple[str, ...], Field(min_length=1)]


class Context(Protocol):
    """What a mechanism reads of the scenario that holds it."""

    @property
    def groups(self) -> Mapping[str, Any]: ...
    @property
    def population(self) -> Population: ...
    @property
    def learning(self) -> Learning: ...


class Mechanism(Model):
    """What all mechanisms share."""

    rule: str
    """The rule's name in a scenario file. The class sets it."""
    start: Round | None = None
    """The first round in which the rule applies. Laissez-faire comes before. None means from the outset."""
    until: Round | None = None
    """The last round in which the rule applies. Laissez-faire follows. None means no end."""
    budget: NonNegative | None = None
    """It ends after the round in which its cost-saving bill (the index bill in two stages) reaches this."""
    learning: Learning | None = None
    """Settings that replace the scenario's for this mechanism, in every round."""

    _formula: ClassVar[Formula | None] = None
    strength_key: ClassVar[str | None] = None
    """The key that makes the rule stronger: standard errors, a share or a multiple, so units never matter."""
    usual_strength: ClassVar[float] = 1.0
    greatest_strength: ClassVar[float] = MAX_MAGNITUDE
    """`design` searches around the usual strength, and never past the greatest."""
    seating: ClassVar[Literal["plain", "in waves", "by group", "for outsiders"]] = "plain"
    """How it fills a cohort. `docs/mechanisms.md` describes each way."""
    reserves_seats: ClassVar[bool] = False
    """Whether it needs a market with finalists."""
    advisable: ClassVar[bool] = False
    """Whether `advise` can apply it: it draws nothing at random, and keeps no count of earlier hires."""
    depends_on_applicants: ClassVar[bool] = False
    """Whether a candidate's bonus depends on who else tends to apply."""

    @model_validator(mode="after")
    def _has_something_to_limit(self) -> Self:
        if self.start and self.until and self.start > self.until:
            cause = f"it would start in round {self.start}, after it ends in round {self.until}"
            raise InputError(cause, "Lower start, or raise until.", "start")
        if type(self) is Mechanism:
            return self
        if self.budget is not None and not self.pays:
            raise InputError(f"the rule '{self.rule}' pays nothing", "Remove the key.", "budget")
        if self.start and not (self.pays or self.reserves_seats):
            remedy = "Remove the key. A mechanism's learning table holds in every round."
            raise InputError(f"the rule '{self.rule}' has nothing to start", remedy, "start")
        return self

    @classmethod
    def variants(cls, group_count: int, at_risk: Sequence[str], finalists: int) -> Sequence["Mechanism"]:
        """Internal. What `design` tries, at any strength and end date. `at_risk` has the worst first."""
        return [cls.from_document({})]

    def with_strength(self, strength: float, outcome_sd: float) -> "Mechanism":
        """Internal. A copy at this strength, in a market whose outcomes have this standard deviation."""
        return self.model_copy(update={self.strength_key: strength} if self.strength_key else None)

    def for_advice(self) -> "Mechanism":
        """Internal. As `audit` and `advise` apply it."""
        return self

    def _action(self) -> str:
        return f"follow the rule '{self.rule}'"

    def in_words(self, step: str = "selection") -> str:
        """What a firm does under this mechanism, as a clause.

        Parameters
        ----------
        step : str, default="selection"
            What to call a round.

        Examples
        --------
        >>> import underlearn as ul
        >>> ul.UCB(radius=2.0, until=50).in_words()
        'give each candidate a bonus of 2 × the standard error for the next 50 selections'
        """
        learning = self.learning or Learning()
        steps = [
            "pool the groups' records when predicting" * learning.pooling,
            "predict for everyone with one model that does not see the group" * learning.group_blind,
            self._action(),
        ]
        ending = f" for the next {counted(self.until, step)}" if self.until else ""
        if self.start:
            ending = f" from {step} {self.start:,}" + (f" to {self.until:,}" if self.until else " on")
        if self.budget is not None:
            ending += f", while the bill is under {self.budget:g}"
        return ", and ".join(filter(None, steps)) + ending or "choose the best predicted candidate"

    @property
    def formula(self) -> Formula | None:
        """The function that gives bonuses or claims, if there is one."""
        return self._formula

    @property
    def pays(self) -> bool:
        """Whether firms are paid to follow it."""
        return self.formula is not None

    def arguments(self, scenario: Context) -> Arguments:
        """Internal. The formula's parameters: one number, or some by group and 0 for other groups."""
        return self.model_dump(exclude=set(SHARED_KEYS))

    def protected_groups(self, scenario: Context) -> tuple[str, ...]:
        """Internal. The groups for which the oracle of `constrained_regret` reserves a seat."""
        return tuple(scenario.groups)

    def named_groups(self) -> Mapping[str, Iterable[str]]:
        """Internal. The groups that its settings name, by key."""
        return {}

    def to_document(self) -> dict[str, Any]:
        """Its table in a scenario file.

        Examples
        --------
        >>> import underlearn as ul
        >>> ul.Thompson(until=50).to_document()
        {'rule': 'thompson', 'until': 50, 'scale': 1.0}
        """
        own_learning = {"learning": self.learning.stated()} if self.learning else {}
        return self.model_dump(exclude={"learning"}, exclude_none=True) | own_learning


class LaissezFaire(Mechanism):
    """Firms hire the best predicted candidate.

    Examples
    --------
    >>> import underlearn as ul
    >>> pooled = ul.LaissezFaire(learning=ul.Learning(pooling=True))
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"mechanisms.pooled": pooled})
    """

    rule: Literal["laissez-faire"] = "laissez-faire"
    advisable = True

    @classmethod
    def variants(cls, group_count: int, at_risk: Sequence[str], finalists: int) -> Sequence[Mechanism]:
        return []

    def _action(self) -> str:
        return ""


class Information(Mechanism):
    """A bonus for what the hire would teach later firms. It fades as the last round nears.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"mechanisms.mine": ul.Information(strength=0.5)})
    """

    rule: Literal["information"] = "information"
    strength: NonNegative = 1.0
    """A multiple of the bonus."""
    _formula, seating = formulas.information, "in waves"
    strength_key, advisable, depends_on_applicants = "strength", True, True

    def _action(self) -> str:
        return f"add a bonus for what a selection would teach (strength {self.strength:g})"


class _ConfidenceBonus(Mechanism):
    """What `UCB` and `Hybrid` share."""

    radius: Annotated[RadiusName | float, either(str, RadiusName, NonNegative)] = "authors"
    """A number of standard errors, or the name of a confidence set's radius in `docs/mechanisms.md`."""
    delta: Annotated[Number, Field(gt=0, lt=1)] = 0.1
    """The chance of missing the truth that a named radius allows."""
    norm_bound: NonNegative | None = None
    """A named radius's bound S on the length of the coefficients. None means the longest true ones."""
    strength_key, advisable = "radius", True
    _advised_radius: ClassVar[float]

    def for_advice(self) -> Mechanism:
        """Internal. In standard errors, since the named radii give bonuses beyond most outcomes' range."""
        named = isinstance(self.radius, str)
        return self.model_copy(update={"radius": self._advised_radius}) if named else self

    def _action(self) -> str:
        if isinstance(self.radius, str):
            return super()._action()
        return f"give each candidate a bonus of {self.radius:g} × the standard error"

    def arguments(self, scenario: Context) -> Arguments:
        """Internal. With L = ½·log det + log(1/delta), each named radius is σ·√(multiple·L) + offset."""
        threshold = getattr(self, "threshold", 0.0)
        if not isinstance(self.radius, str):
            return {"slope": 0.0, "floor": self.radius**2, "offset": 0.0, "threshold": threshold}
        d = scenario.population.coefficients.shape[1]
        multiple = {"authors": 2 / d, "theorem": d, "abbasi-yadkori": 2}[self.radius]
        bound = self.norm_bound
        if bound is None:
            bound = float(np.linalg.norm(scenario.population.coefficients, axis=1).max())
        ridge = np.max(scenario.learning.overridden(self.learning).ridge)
        offset = 0.0 if self.radius == "authors" else math.sqrt(ridge) * bound
        floor = -multiple * math.log(self.delta)
        return {"slope": multiple / 2, "floor": floor, "offset": offset, "threshold": threshold}


class UCB(_ConfidenceBonus):
    """Each candidate's bonus lifts the prediction to the top of its confidence interval.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"mechanisms.mine": ul.UCB(radius=1.5, until=100)})
    """

    rule: Literal["ucb"] = "ucb"
    _formula = formulas.ucb
    usual_strength, _advised_radius = 1.5, 1.0


class Hybrid(_ConfidenceBonus):
    """The UCB bonus, paid only where it is large beside the spread of the group's predictions.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"mechanisms.mine": ul.Hybrid(threshold=0.5)})
    """

    rule: Literal["hybrid"] = "hybrid"
    threshold: NonNegative = 1.0
    """The bonus is paid only if it exceeds this many standard deviations of the group's predictions."""
    _formula = formulas.hybrid
    usual_strength, _advised_radius, depends_on_applicants = 3.0, 2.0, True

    @classmethod
    def variants(cls, group_count: int, at_risk: Sequence[str], finalists: int) -> Sequence[Mechanism]:
        return [cls(threshold=0.5), cls(threshold=1.0)]

    def _action(self) -> str:
        return f"{super()._action()} (only where that is large)"


class Thompson(Mechanism):
    """Firms act on coefficients drawn from the posterior each round.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"mechanisms.mine": ul.Thompson(scale=0.5)})
    """

    rule: Literal["thompson"] = "thompson"
    scale: NonNegative = 1.0
    """A multiple of the posterior's standard deviation."""
    _formula = formulas.thompson
    strength_key = "scale"


class EpsilonGreedy(Mechanism):
    """In a random share of rounds, a random candidate is hired.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"mechanisms.mine": ul.EpsilonGreedy(epsilon=0.1)})
    """

    rule: Literal["epsilon-greedy"] = "epsilon-greedy"
    epsilon: Share = 0.05
    """That share of rounds. In cohorts it is a share of the openings."""
    _formula, seating = formulas.epsilon_greedy, "for outsiders"
    strength_key, usual_strength, greatest_strength = "epsilon", 0.1, 0.9


class Blind(Mechanism):
    """A random candidate is hired. With `until`, random hires give firms a record to start from.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"mechanisms.mine": ul.Blind(until=50)})
    """

    rule: Literal["blind"] = "blind"
    _formula = formulas.epsilon_greedy

    def arguments(self, scenario: Context) -> Arguments:
        return {"epsilon": 1.0}


class Quota(Mechanism):
    """A group that falls a whole hire below its quota gets the next one.

    Examples
    --------
    >>> import underlearn as ul
    >>> quota = ul.Quota(shares={"minority": 0.15})
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"mechanisms.mine": quota})
    """

    rule: Literal["quota"] = "quota"
    fraction: Share = 0.8
    """Each group's quota as a fraction of its share of the candidates."""
    shares: dict[str, Share] | None = None
    """Quotas as shares of all hires, by group. They replace `fraction`, and other groups have none."""
    _formula, seating = formulas.quota, "by group"
    strength_key, usual_strength, greatest_strength = "fraction", 0.5, 1.0

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if sum((self.shares or {}).values()) > 1 + 1e-9:
            raise InputError("the quotas add up to more than all hires", "Lower them.", "shares")
        return self

    def arguments(self, scenario: Context) -> Arguments:
        proportional = dict(zip(scenario.groups, self.fraction * scenario.population.shares, strict=True))
        return {"share": proportional if self.shares is None else self.shares}

    def named_groups(self) -> Mapping[str, Iterable[str]]:
        return {"shares": self.shares or ()}


class FlatSubsidy(Mechanism):
    """A fixed bonus for every candidate of the named groups.

    Examples
    --------
    >>> import underlearn as ul
    >>> subsidy = ul.FlatSubsidy(amount=0.5, groups=["minority"])
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"mechanisms.mine": subsidy})
    """

    rule: Literal["flat"] = "flat"
    amount: NonNegative
    """The bonus, in units of skill."""
    groups: GroupNames
    """The names of the groups that get it."""
    _formula = formulas.flat
    strength_key, usual_strength = "amount", 0.25

    @classmethod
    def variants(cls, group_count: int, at_risk: Sequence[str], finalists: int) -> Sequence[Mechanism]:
        favoured = tuple(at_risk[: group_count - 1])
        return [cls(amount=0, groups=favoured)] if favoured else []

    def with_strength(self, strength: float, outcome_sd: float) -> Mechanism:
        return super().with_strength(min(float(f"{strength * outcome_sd:.3g}"), MAX_MAGNITUDE), outcome_sd)

    def arguments(self, scenario: Context) -> Arguments:
        return {"amount": dict.fromkeys(self.groups, self.amount)}

    def named_groups(self) -> Mapping[str, Iterable[str]]:
        return {"groups": self.groups}


class Rooney(Mechanism):
    """One finalist seat goes to the best of each protected group. The market must have that many `finalists`.

    Examples
    --------
    >>> import underlearn as ul
    >>> changes = {"market.finalists": 2, "mechanisms.mine": ul.Rooney(protected=["minority"])}
    >>> scenario = ul.Scenario.load(ul.example("hiring"), changes)
    """

    rule: Literal["rooney"] = "rooney"
    protected: GroupNames | None = None
    """The names of the groups that get a seat. None means every group."""
    reserves_seats = advisable = True

    @classmethod
    def variants(cls, group_count: int, at_risk: Sequence[str], finalists: int) -> Sequence[Mechanism]:
        few = [cls(protected=tuple(at_risk[: max(1, finalists - 1)]))] if finalists else []
        return [*few, cls()] if group_count <= finalists else few

    def _action(self) -> str:
        return "reserve a finalist seat for each group"

    def protected_groups(self, scenario: Context) -> tuple[str, ...]:
        return tuple(name for name in scenario.groups if self.protected is None or name in self.protected)

    def named_groups(self) -> Mapping[str, Iterable[str]]:
        return {"protected": self.protected or ()}


class UserMechanism(Mechanism):
    """A user's rule. Build one by calling the rule."""

    parameters: dict[str, Annotated[float | dict[str, float], one_or_by_group(Real)]]
    code: Annotated[Any, SkipValidation, Field(exclude=True, repr=False)] = None
    """The `Rule`. A result that is opened again holds its name and parameters, but no code."""

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], code: Formula | None) -> Self:
        """From a table in which the rule's parameters stand beside the keys of every mechanism."""
        # Without the code, `start` and `budget` may be the rule's own, and a parameter holds either kind.
        keys = set(SHARED_KEYS) - code.defaults.keys() if code else set(RESERVED_NAMES)
        shared = {key: value for key, value in settings.items() if key in keys}
        parameters = {key: value for key, value in settings.items() if key not in keys}
        if code is not None:
            for key in parameters.keys() - code.defaults.keys():
                raise InputError("unknown key", suggest(key, [*code.defaults, *SHARED_KEYS[1:]]), key)
            switches = {key: _as_number(value) for key, value in parameters.items() if code.is_switch(key)}
            parameters = {**code.defaults, **parameters, **switches}
            for key in (key for key, value in parameters.items() if value is None):
                raise InputError(f"rule '{code.name}' has no default for this key", "Give it a value.", key)
        return cls(**shared, parameters=parameters, code=code)

    @property
    def formula(self) -> Formula:
        if not isinstance(self.code, Formula):
            remedy = "Load the scenario with --rules FILE.py, or with rules=[...] in Python."
            raise InputError(f"the code of rule '{self.rule}' is not loaded", remedy)
        return self.code

    @property
    def pays(self) -> bool:
        return True

    def arguments(self, scenario: Context) -> Arguments:
        """A group that a table of values leaves out gets the parameter's default, or else 0."""
        return {
            key: dict.fromkeys(scenario.groups, self.formula.defaults[key] or 0.0) | value
            if isinstance(value, dict)
            else value
            for key, value in self.parameters.items()
        }

    def named_groups(self) -> Mapping[str, Iterable[str]]:
        return {key: value for key, value in self.parameters.items() if isinstance(value, dict)}

    def to_document(self) -> dict[str, Any]:
        document = super().to_document()
        parameters: dict[str, Any] = document.pop("parameters")
        return document | parameters


def _as_number(switch: Any) -> Any:
    if isinstance(switch, Mapping):
        return {group: _as_number(value) for group, value in switch.items()}
    return float(switch) if isinstance(switch, bool | np.bool_) else switch


BUILT_IN: dict[str, type[Mechanism]] = {
    kind.model_fields["rule"].default: kind
    for kind in list(globals().values())
    if inspect.isclass(kind) and issubclass(kind, Mechanism) and not kind.model_fields["rule"].is_required()
}
"""Every class above that names its rule. `design` tries them in this order, which settles its ties."""


def built_in_spelling(rule: object) -> str:
    return str(rule).strip().casefold().replace("_", "-").replace(" ", "-")


def as_mechanism(value: Any) -> Mechanism:
    """A mechanism from itself, from a rule with its defaults, or from its table in a scenario file."""
    if isinstance(value, Formula):
        return UserMechanism.from_settings({"rule": value.name}, value)
    if type(value) is Mechanism:
        value = value.to_document()
    if isinstance(value, Mechanism):
        return value
    if isinstance(value, type) and issubclass(value, Mechanism):
        raise InputError("this is a class, not a mechanism", f"Call it: {value.__name__}().")
    if inspect.isfunction(value):
        raise InputError("this is a plain function, not a rule", "Put @underlearn.rule above it.")
    if not isinstance(value, Mapping) or "rule" not in value:
        for key in value if isinstance(value, Mapping) else ():
            if suggest(key, ["rule"]).startswith("Did"):
                raise InputError("unknown key", suggest(key, ["rule"]), str(key))
        raise InputError("a mechanism is a table with a rule", 'Add a line such as rule = "ucb".')
    name = built_in_spelling(value["rule"])
    if name not in BUILT_IN:
        remedy = f"{suggest(name, BUILT_IN)} For a rule of your own, name its file with --rules."
        raise InputError(f"there is no rule '{value['rule']}'", remedy, "rule")
    return BUILT_IN[name].from_document({str(key): item for key, item in value.items()} | {"rule": name})
