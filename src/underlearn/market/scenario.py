"""A scenario: the market, its groups, the firms' learner and the mechanisms to compare."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import tomli_w
from numpy.typing import NDArray
from pydantic import (
    Field,
    InstanceOf,
    PlainValidator,
    PrivateAttr,
    field_serializer,
    field_validator,
    model_validator,
)

from underlearn.base.arguments import as_path, check_type
from underlearn.base.errors import InputError, suggest
from underlearn.base.models import Model, Whole, read_toml
from underlearn.base.writing import write_file
from underlearn.market.rules.loading import RuleSources, load_rules
from underlearn.market.rules.mechanisms import (
    BUILT_IN,
    LaissezFaire,
    Mechanism,
    Rooney,
    UserMechanism,
    as_mechanism,
    built_in_spelling,
)
from underlearn.market.rules.rule import Rule
from underlearn.market.spec.compatibility import check_group, check_learning
from underlearn.market.spec.data import MarketData, check_binary
from underlearn.market.spec.groups import Group, Population
from underlearn.market.spec.learning import Learning
from underlearn.market.spec.limits import (
    MAX_GROUPS,
    MAX_MECHANISMS,
    MAX_ROUNDS,
    MAX_RUNS,
)
from underlearn.market.spec.market import Market as Market
from underlearn.market.spec.overrides import changed

Name = Annotated[str, Field(min_length=1, max_length=200)]


class Scenario(Model):
    """Everything that decides a simulation. Build one in code, or read one with `load`.

    Examples
    --------
    >>> import underlearn as ul
    >>> alike = {"mean": 3.0, "sd": 2.0, "coefficients": [1.0]}
    >>> scenario = ul.Scenario(
    ...     market=ul.Market(noise_sd=2.0),
    ...     groups={"majority": {"candidates": 10, **alike}, "minority": {"candidates": 2, **alike}},
    ...     mechanisms={"baseline": ul.LaissezFaire(), "ucb": ul.UCB()},
    ... )
    >>> scenario.initial_rounds, scenario.to_document()["runs"]
    (12, 2000)
    """

    rounds: Annotated[Whole, Field(ge=1, le=MAX_ROUNDS)] = 1000
    """How many rounds of hiring a run has, the initial hires included."""
    runs: Annotated[Whole, Field(ge=1, le=MAX_RUNS)] = 2000
    """How many independent histories to simulate."""
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 1
    """Seeds every random draw."""
    market: Market
    """What holds for all groups, as a `Market` or a dictionary."""
    groups: Annotated[dict[Name, Group], Field(min_length=1, max_length=MAX_GROUPS)]
    """The groups by name, each as a `Group` or a dictionary."""
    learning: Learning = Field(default_factory=Learning)
    """How firms learn from past hires, as a `Learning` or a dictionary."""
    mechanisms: Annotated[
        dict[Name, Annotated[Mechanism, PlainValidator(as_mechanism)]],
        Field(min_length=1, max_length=MAX_MECHANISMS),
    ] = Field(default_factory=lambda: dict[str, Mechanism](baseline=LaissezFaire()))
    """The mechanisms by name. The first is the one that the others are compared with."""
    data: InstanceOf[MarketData] | None = None
    """Arrays for a real process. A file names a `.npz` file beside it."""

    _population: Population = PrivateAttr()
    _file: str = PrivateAttr("")

    @model_validator(mode="before")
    @classmethod
    def _keys_in_their_tables(cls, keys: Any) -> Any:
        for table, kind in (("market", Market), ("learning", Learning)) if isinstance(keys, Mapping) else ():
            for key in kind.model_fields.keys() & keys.keys():
                raise InputError("unknown key", f"Put it under [{table}], or write {table}.{key}.", key)
        return keys

    @field_validator("data", mode="before")
    @classmethod
    def _read_data(cls, data: Any) -> Any:
        return MarketData.load(data) if isinstance(data, str | Path) else data

    @field_serializer("mechanisms")
    def _with_their_own_keys(self, mechanisms: Mapping[str, Mechanism]) -> dict[str, Any]:
        return {name: mechanism.to_document() for name, mechanism in mechanisms.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        data = self.data or MarketData()
        self._population = Population.of(self.groups, data)
        for name, group in self.groups.items():
            check_group(group, f"groups.{name}", self.market, self.learning, data, self.feature_count)
            if self.market.arrivals == "fixed" and not group.candidates.is_integer():
                remedy = 'Give a whole number, or set market.arrivals = "poisson" to make it an average.'
                raise InputError(f"{group.candidates:g} is not whole", remedy, f"groups.{name}.candidates")
        total = float(self._population.candidates.sum())
        if self.market.arrivals == "multinomial" and not math.isclose(total, round(total)):
            remedy = 'With "multinomial" arrivals, make them add up to the size of a round.'
            raise InputError(
                f"the groups' candidates add up to {total:.10g}, which is not whole", remedy, "groups"
            )
        self._check_outcomes()
        if isinstance(self.market.initial_hires, dict):
            self._check_groups(self.market.initial_hires, "market.initial_hires")
        self._check_learning(self.learning, "learning")
        for name, mechanism in self.mechanisms.items():
            self._check_mechanism(mechanism, f"mechanisms.{name}")
        return self

    def _check_outcomes(self) -> None:
        market, data = self.market, self.data or MarketData()
        if data.binary and market.outcome == "continuous":
            raise InputError("the scenario's data have 0/1 outcomes", "Remove the key.", "market.outcome")
        if market.interview_sd and (self.binary or data.outcomes):
            cause = f"{'real' if data.outcomes else '0/1'} outcomes have no part that interviews reveal"
            raise InputError(cause, "Leave it at 0.", "market.interview_sd")
        if not self.binary:
            return
        if market.cutoff is not None and not 0 < market.cutoff < 1:
            cause = (
                f"with 0/1 outcomes a cutoff is a probability, and {market.cutoff:g} is not between 0 and 1"
            )
            raise InputError(cause, "Give the least chance of success, such as 0.8.", "market.cutoff")
        for name, outcomes in data.outcomes.items():
            check_binary(
                outcomes, "Code them as 0 and 1, or make outcomes continuous.", f"data.outcomes.{name}"
            )

    def _check_groups(self, names: Iterable[str], place: str) -> None:
        for name in names:
            if name not in self.groups:
                raise InputError(f"there is no group '{name}'", suggest(name, self.groups), place)

    def _check_learning(self, learning: Learning, place: str) -> None:
        check_learning(
            learning, place, self.market, self.groups, self.data or MarketData(), self.feature_count
        )

    def _check_mechanism(self, mechanism: Mechanism, place: str) -> None:
        if isinstance(mechanism, UserMechanism) and built_in_spelling(mechanism.rule) in BUILT_IN:
            raise InputError(
                f"'{mechanism.rule}' is the name of a built-in rule", "Rename your function.", place
            )
        for key, names in mechanism.named_groups().items():
            self._check_groups(names, f"{place}.{key}")
        if mechanism.learning:
            self._check_learning(self.learning_of(mechanism), f"{place}.learning")
        if isinstance(mechanism, Rooney) and not self.has_seats_for(mechanism):
            seats, finalists = len(mechanism.protected_groups(self)), self.market.finalists
            have = f"too few finalists ({finalists})" if finalists else "no finalists"
            remedy = f"Set market.finalists to {seats} or more, or list fewer groups as protected."
            raise InputError(f"the Rooney Rule reserves {seats} seats, but there are {have}", remedy, place)

    def __eq__(self, other: object) -> bool:
        """Order counts: it sets each group's draws, and which mechanism is the baseline."""
        return (
            isinstance(other, Scenario)
            and [*self.groups, *self.mechanisms] == [*other.groups, *other.mechanisms]
            and self.to_document() == other.to_document()
        )

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        copy._file = self._file
        return copy

    @property
    def population(self) -> Population:
        """The groups as arrays."""
        return self._population

    @property
    def file(self) -> str:
        """The file that it was read from, for messages. Empty if it was built in code."""
        return self._file

    @property
    def feature_count(self) -> int:
        """How many features a candidate has."""
        return int(self._population.coefficients.shape[1])

    @property
    def binary(self) -> bool:
        """Whether outcomes are 0 or 1."""
        return self.market.outcome == "binary" or bool(self.data and self.data.binary)

    @property
    def has_real_outcomes(self) -> bool:
        """Whether each applicant row has its real outcome, so that there is no model of the truth."""
        return bool(self.data and self.data.outcomes)

    @property
    def has_holdout(self) -> bool:
        """Whether each round is played twice: on rows that teach, and on rows that count."""
        return bool(self.data and self.data.outcomes and self.data.holdout)

    @property
    def in_cohorts(self) -> bool:
        """Whether rounds are played as cohorts: with several openings, a cutoff or real outcomes."""
        return (self.market.openings or 1) > 1 or self.market.cutoff is not None or self.has_real_outcomes

    @property
    def responds(self) -> bool:
        """Whether any group has a `response`. Each mechanism then has its own candidates and oracle."""
        return any(group.response for group in self.groups.values())

    def by_group(self, key: str, default: float = 0.0) -> NDArray[np.float64]:
        """Internal. Each group's value of a key that is one number."""
        values = (getattr(group, key) for group in self.groups.values())
        return np.array([default if value is None else value for value in values], np.float64)

    def prior_means(self, mechanism: Mechanism) -> NDArray[np.float64]:
        """Internal. A row per group. A mechanism that states a prior, or is blind, has one for all groups."""
        learning, stated = self.learning_of(mechanism), mechanism.learning or Learning()
        common = learning.group_blind or "prior_mean" in stated.model_fields_set
        own = (None if common else group.prior_mean for group in self.groups.values())
        means = [learning.prior_mean if mean is None else mean for mean in own]
        return np.array([np.broadcast_to(mean, self.feature_count) for mean in means])

    def most_hires(self, candidates: float) -> float:
        """Internal. How many of this many candidates a round can hire."""
        if not self.in_cohorts:
            return 1
        return min(self.market.openings or (1 if self.market.cutoff is None else math.inf), candidates)

    @property
    def bill(self) -> str:
        """Internal. The measure of what a subsidy costs. With interviews, only the index one is defined."""
        return "index_subsidy" if self.market.finalists else "cost_saving_subsidy"

    def learning_of(self, mechanism: Mechanism) -> Learning:
        """Internal. How firms learn under this mechanism."""
        return self.learning.overridden(mechanism.learning)

    @property
    def initial_rounds(self) -> int:
        """How many rounds are initial hires."""
        stated = self.market.initial_hires
        if stated is None:
            return math.ceil(round(float(self._population.candidates.sum()), 6))
        return sum(stated.values()) if isinstance(stated, dict) else stated

    def has_seats_for(self, mechanism: Mechanism) -> bool:
        """Internal. Whether there is a finalist seat for each of the mechanism's protected groups."""
        return len(mechanism.protected_groups(self)) <= (self.market.finalists or 0)

    @classmethod
    def load(
        cls,
        path: str | Path,
        changes: Mapping[str, Any] | None = None,
        rules: RuleSources = (),
    ) -> Self:
        """Read a scenario from a TOML file.

        Parameters
        ----------
        path : str or Path
            The file. Its keys are the arguments of `Scenario`.
        changes : dict, default=None
            Values that replace the file's, by dotted key, as for `with_changes`.
        rules : list, default=()
            Your own rules, or the files or modules that define them. The scenario's file runs no code, so it
            can name only these.

        Examples
        --------
        >>> import underlearn as ul
        >>> ul.Scenario.load(ul.example("hiring"), {"market.noise_sd": 1.0}).market.noise_sd
        1.0
        """
        return cls._build(changed(read_toml(path), _changes(changes), path), load_rules(rules), path)

    @classmethod
    def load_stored(cls, path: str | Path) -> Self:
        """Internal. Read the scenario of a saved result, in which users' rules are names without code."""
        document = read_toml(path)
        named = {table["rule"] for table in document["mechanisms"].values()}
        return cls._build(document, dict.fromkeys(named - BUILT_IN.keys()), path)

    @classmethod
    def _build(
        cls,
        document: dict[str, Any],
        rules: Mapping[str, Rule | None],
        file: str | Path,
        earlier: Mapping[str, UserMechanism] | None = None,
    ) -> Self:
        """An `earlier` mechanism keeps its own code, since two lambdas or closures can have one name."""
        if isinstance(document.get("data"), str):
            document["data"] = Path(file).parent / document["data"]
        mechanisms = document.get("mechanisms")
        if isinstance(mechanisms, dict):
            document["mechanisms"] = dict(mechanisms)
        for name, table in mechanisms.items() if isinstance(mechanisms, dict) else ():
            if isinstance(table, dict) and str(table.get("rule")) in rules:
                kept = (earlier or {}).get(name)
                code = kept.code if kept and kept.rule == table["rule"] else rules[table["rule"]]
                try:
                    document["mechanisms"][name] = UserMechanism.from_settings(table, code)
                except InputError as error:
                    place = f"mechanisms.{name}.{error.place.removeprefix('parameters.')}"
                    raise InputError(error.cause, error.remedy, place, file) from None
        scenario = cls.from_document(document, file)
        scenario._file = str(file)
        return scenario

    def with_changes(self, changes: Mapping[str, Any] | None = None, /, **top_level: Any) -> Self:
        """A checked copy with other values. A value of None removes the key.

        Parameters
        ----------
        changes : dict, default=None
            New values by dotted key, such as "groups.majority.candidates".
        **top_level : object
            New values for the arguments of `Scenario`, such as `runs` or `mechanisms`.

        Examples
        --------
        >>> import underlearn as ul
        >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
        >>> larger = scenario.with_changes({"groups.majority.candidates": 30}, runs=500)
        >>> larger.groups["majority"].candidates, larger.runs
        (30.0, 500)
        """
        document = changed(self.to_document(), _changes(changes) | top_level, self._file)
        own = {name: found for name, found in self.mechanisms.items() if isinstance(found, UserMechanism)}
        return self._build(document, {found.rule: found.code for found in own.values()}, self._file, own)

    def to_document(self) -> dict[str, Any]:
        """The keys and values of its file, with defaults filled in. `data` stays an object."""
        document = self.model_dump(exclude={"data"}, exclude_none=True)
        return document | ({"data": self.data} if self.data else {})

    def files(self, name: str = "scenario.toml") -> dict[str, bytes]:
        """Internal. The content of its TOML file, and of any `.npz` file of data beside it, by file name."""
        document, files = self.to_document(), {}
        if self.data:
            document["data"] = f"{Path(name).stem}-data.npz"
            files[document["data"]] = self.data.to_bytes()
        return files | {name: tomli_w.dumps(document).encode()}

    def save(self, path: str | Path) -> None:
        """Write the scenario so that `load` gives it back.

        Parameters
        ----------
        path : str or Path
            The TOML file, which is replaced if it exists. Any `data` go beside it, as `NAME-data.npz`. If the
            TOML file is new and that name is taken, the file that has it is kept as a backup.

        Examples
        --------
        >>> import underlearn as ul
        >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
        >>> scenario.save("mine.toml")
        >>> ul.Scenario.load("mine.toml") == scenario
        True
        """
        for name, content in self.files(as_path(path).name).items():
            write_file(Path(path).parent / name, content, backup=not Path(path).exists())


def _changes(changes: Mapping[str, Any] | None) -> dict[str, Any]:
    check_type(changes, Mapping | None, 'a dictionary such as {"market.noise_sd": 1.0}', "changes")
    return {str(key): value for key, value in (changes or {}).items()}


def check_is_scenario(scenario: object) -> None:
    if not isinstance(scenario, Scenario):
        remedy = "Read a file with Scenario.load(path), or build one with Scenario(...)."
        raise InputError(f"a {type(scenario).__name__} is not a scenario", remedy)
