"""Running a paper's bundled scenarios, each mechanism in each market at most once."""

import json
import math
import shlex
from collections.abc import Iterable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import pandas as pd

from underlearn.examples import example
from underlearn.market.estimates import Estimate
from underlearn.market.results import UNDEFINED, Result
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.papers.evidence import Runs

FEWEST_RUNS = 32
Changes = Mapping[str, Any]


@dataclass(frozen=True)
class Outcome:
    """How one mechanism fared."""

    result: Result
    mechanism: str

    def values(self, measure: str, group: str | None = None) -> Runs:
        return self.result.values(self.mechanism, measure, group)

    def estimate(self, measure: str, group: str | None = None) -> Estimate:
        return self.result.estimate(self.mechanism, measure, group) or UNDEFINED

    def curve(self, measure: str, group: str | None = None) -> pd.DataFrame:
        curves = self.result.curves(measure)
        curves = curves[curves["mechanism"] == self.mechanism]
        return curves if group is None else curves[curves["group"] == group]


@dataclass(frozen=True)
class Experiment:
    """A scenario, and the outcome of each of its mechanisms."""

    scenario: Scenario
    outcomes: Mapping[str, Outcome]

    def __getitem__(self, mechanism: str) -> Outcome:
        return self.outcomes[mechanism]


class Lab:
    """The experiments of one paper. They are the bundled examples named `paper` and `paper-VARIANT`."""

    def __init__(self, paper: str, seed: int, scale: float, threads: int | None) -> None:
        self.paper, self.seed, self.scale, self.threads = paper, seed, scale, threads
        self.inputs: dict[str, str] = {}
        self._bundled: dict[str, Scenario] = {}
        self._outcomes: dict[str, Outcome] = {}
        self._commands: list[str] = []
        self.is_stopped = False
        """Another thread sets it to end the work."""

    def check_stopped(self, _share_done: float = 0.0) -> None:
        if self.is_stopped:
            raise CancelledError

    def scenario(
        self, variant: str = "", changes: Changes | None = None, only: Iterable[str] = ()
    ) -> Scenario:
        """A bundled scenario with `changes` by dotted key, and perhaps `only` some of its mechanisms."""
        return _with_only(self._resolve(variant, changes)[0], only)

    def run(
        self,
        variant: str = "",
        changes: Changes | None = None,
        only: Iterable[str] = (),
        curves: bool = False,
    ) -> Experiment:
        """Simulate that scenario. A mechanism's runs do not depend on the others, so they are reused.

        Curves take most of the memory. A run that kept them serves a later call that needs none.
        """
        whole, command = self._resolve(variant, changes)
        scenario = _with_only(whole, only)
        self._commands.append(command)
        market = scenario.to_document()
        keys = {
            name: json.dumps(market | {"mechanisms": rule}) for name, rule in market["mechanisms"].items()
        }
        usable = {key for key, kept in self._outcomes.items() if kept.result.make_curves or not curves}
        if missing := [name for name, key in keys.items() if key not in usable]:
            result = simulate(_with_only(scenario, missing), self.threads, self.check_stopped, curves=curves)
            self._outcomes |= {keys[name]: Outcome(result, name) for name in missing}
        return Experiment(scenario, {name: self._outcomes[key] for name, key in keys.items()})

    def outcome(self, mechanism: str, changes: Changes | None = None, variant: str = "") -> Outcome:
        """Simulate one mechanism of that scenario."""
        return self.run(variant, changes, [mechanism])[mechanism]

    def forget(self) -> None:
        """Free the runs, which take far more memory than what is made of them."""
        self._outcomes.clear()

    def take_commands(self) -> tuple[str, ...]:
        """The commands that give the experiments run since the last call."""
        commands, self._commands = tuple(dict.fromkeys(self._commands)), []
        return commands

    def _resolve(self, variant: str, changes: Changes | None) -> tuple[Scenario, str]:
        """The scenario at this lab's scale and seed, and the command that simulates it."""
        path = example(f"{self.paper}-{variant}" if variant else self.paper)
        if variant not in self._bundled:
            self.inputs[path.name], self._bundled[variant] = path.read_text("utf-8"), Scenario.load(path)
        bundled, changes = self._bundled[variant], dict(changes or {})
        runs = math.ceil(changes.get("runs", bundled.runs) * self.scale)
        changes |= {"runs": max(runs, FEWEST_RUNS), "seed": self.seed}
        changes = {key: value for key, value in changes.items() if value != getattr(bundled, key, None)}
        settings = (
            word for key, value in changes.items() for word in ("--set", f"{key}={json.dumps(value)}")
        )
        return bundled.with_changes(changes), shlex.join(["underlearn", "simulate", path.name, *settings])


def _with_only(scenario: Scenario, names: Iterable[str]) -> Scenario:
    kept = {name: scenario.mechanisms[name] for name in names}
    return scenario.with_changes(mechanisms=kept) if kept else scenario
