"""Markets: compare mechanisms, step through one run, or find the cheapest fix."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from underlearn import InputError, Scenario, design, simulate, trace
from underlearn.base.progress import Progress
from underlearn.explorer.fields import Field, Span
from underlearn.explorer.page import Page, Task
from underlearn.explorer.pages.comparison import draw_comparison
from underlearn.explorer.pages.scenario_form import ScenarioForm
from underlearn.explorer.pages.stepping import Step, draw_step, troubled_runs
from underlearn.explorer.recipes import Code, Recipe, call, file_code, file_word, options, toml_text
from underlearn.explorer.signatures import argument, other_arguments, settings
from underlearn.explorer.workspace import Source
from underlearn.market.measures import RISKS, TITLES
from underlearn.market.rules.mechanisms import BUILT_IN
from underlearn.report.market.history_text import history_findings
from underlearn.studies.execution.effort import seconds_per_run, whole_blocks

FIRST_ESTIMATE_SECONDS = 0.015
REFINEMENT = 32
"""Each estimate has this many times the runs of the one before."""
SEARCHED_SECONDS = 1.0
"""About how long to look for runs with a lock-out."""


class Markets(Page):
    def open(self, source: Source) -> None:
        self._source, self._form = source, ScenarioForm(source, self.edits)
        self.sections = self._form.sections
        if self.view == "run":
            self.controls = self._run_controls()
        elif self.view == "design":
            self.controls = _design_controls()

    @cached_property
    def _scenario(self) -> Scenario:
        return Scenario.load(self._source.path, self._form.changes)

    def task(self, source: Source, progress: Progress) -> Task:
        if self.view == "run":
            return self._stepping(progress)
        if self.view == "design":
            chosen = {"max_risk": self.controls[0].default} | settings(design, self.controls, self.edits)
            recipe = self._recipe("design", [*options(chosen)], "design", chosen)
            return Task("design", recipe, lambda told: design(self._scenario, **chosen, progress=told))
        runs, estimates = self._runs_in(FIRST_ESTIMATE_SECONDS), []
        while 2 * runs <= self._scenario.runs:
            estimates.append(replace(self._simulation({"runs": runs}), shelf="estimate"))
            runs *= REFINEMENT
        return replace(self._simulation({}), estimates=estimates)

    def _runs_in(self, seconds: float) -> int:
        return whole_blocks(seconds / seconds_per_run(self._scenario) / len(self._scenario.mechanisms))

    def _simulation(self, changes: Mapping[str, Any]) -> Task:
        """With `changes` it is an estimate, which is never saved."""

        def compute(progress: Progress) -> Any:
            scenario = self._scenario.with_changes(changes) if changes else self._scenario
            result = simulate(scenario, progress=progress)
            # The tables are small, and the arrays that they are made from are not.
            beliefs = None if changes else result.beliefs().copy
            return replace(result, make_curves=result.curves().copy, make_beliefs=beliefs)

        return Task(
            "simulation", self._recipe("simulate", [], "simulate", {}, changes), compute, draw_comparison
        )

    def _recipe(
        self,
        command: str,
        words: list[str],
        function: str,
        arguments: Mapping[str, Any],
        more_changes: Mapping[str, Any] | None = None,
    ) -> Recipe:
        changes = {**self._form.changes, **(more_changes or {})}
        sets = [word for key, value in changes.items() for word in ("--set", f"{key}={toml_text(value)}")]
        statements = [
            call("scenario", "Scenario.load", file_code(self._source), *[changes] * bool(changes)),
            call("result", function, Code("scenario"), **arguments),
        ]
        return Recipe([[command, file_word(self._source), *sets, *words]], statements, [self._source])

    def _run_controls(self) -> list[Field]:
        scenario, names = self._form.original, self._form.mechanism_names
        with suppress(InputError):  # `task` reports it
            scenario = self._scenario
        first_choice = min(scenario.initial_rounds + 1, scenario.rounds)
        return [
            Field("run:before", "Without the fix", default=names[0]).among(names),
            Field("run:after", "With the fix", default=names[-1]).among(names),
            Field("run:group", "Group to watch").among(self._form.group_names, "most at risk"),
            Field("run:run", "Run number", key="run", placeholder="first lock-out"),
            Field("run:round", "Round", default=first_choice, key="round", span=Span(1, scenario.rounds, 1)),
        ]

    def _stepping(self, progress: Progress) -> Task:
        before, after, group, run, round_ = (field.value(self.edits) for field in self.controls)
        scenario = self._scenario
        round_ = self.controls[-1].default if round_ is None else round_
        if not isinstance(round_, int) or round_ < 1:
            raise InputError(f"{round_!r} is not a round", "Give a whole number from 1.", "round")
        search = self._simulation({"runs": min(scenario.runs, self._runs_in(SEARCHED_SECONDS))})
        searched = replace(search, shelf="search").result(self.memory, progress)
        group, runs = troubled_runs(searched, before, group)
        run = next(iter(runs), 0) if run is None else run
        recipe = self._recipe("simulate", ["--trace", str(run)], "trace", {"run": run})
        task = Task("run", recipe, lambda told: trace(scenario, run, progress=told))
        step = Step(before, after, group, min(round_, scenario.rounds), runs, searched.scenario.runs)

        def draw(history: Any) -> str:
            return draw_step(
                history, step, self.memory.recall("story", task.key, partial(history_findings, history))
            )

        return replace(task, draw=draw)


def _design_controls() -> list[Field]:
    field = partial(argument, design, "design")
    risks = {risk: TITLES[risk] for risk in RISKS}
    shown = [
        field("max_risk", "Largest risk allowed", default=0.05, span=Span(0.005, 0.3, 0.005)),
        field("risk", "Which risk", kind="choice", choices=risks, help="The risk to hold down."),
        field("aim", "Aim for", kind="choice", choices={"bill": "Smallest bill", "output": "Most output"}),
        field("consider_pooling", "Also try pooling"),
        field("families", "Rules to try", more=True).among(
            [rule for rule in BUILT_IN if rule != "laissez-faire"], several=True
        ),
        field("bill", more=True).among(["cost_saving", "index"], "default"),
    ]
    taken = ["scenario", "scheduler", "checkpoints", "force", *(one.key for one in shown)]
    return [*shown, *other_arguments(design, "design", taken)]
