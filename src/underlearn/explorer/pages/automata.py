"""Automata: change a bandit problem and the number of states."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from underlearn import plot
from underlearn.automata import Arm, Frontier, Problem, World, frontier
from underlearn.base.numbers import counted
from underlearn.base.progress import Progress
from underlearn.explorer.fields import Field, Section, Span
from underlearn.explorer.markup import render
from underlearn.explorer.page import Page, Roster, Task
from underlearn.explorer.recipes import Code, Recipe, call, file_code, file_word, options
from underlearn.explorer.signatures import argument, described, other_arguments, settings
from underlearn.explorer.workspace import Source
from underlearn.report.automata.findings import findings
from underlearn.report.automata.tables import rule_table, value_table, world_table
from underlearn.report.automata.terms import class_text, describe, value_text
from underlearn.report.figure_files import figure_files

MOST_PARTS = 16
"""More arms or worlds than this are edited in the file."""
_ARM_LABELS = {"pays": "Pays for ever", "success": "Success rates", "beta": "Beta prior"}


class Automata(Page):
    def open(self, source: Source) -> None:
        self._original = Problem.load(source.path)
        self._document = self._original.model_dump(mode="json", exclude_defaults=True)
        plain, seen = described(Problem), f"{self._original.observed}s"
        fields = [
            self._entered(self._document, "discount", plain["discount"], Span(0.5, 0.99, 0.01)),
            self._entered(self._document, seen, plain[seen]),
        ]
        self.sections = [Section("The problem", fields)]
        if max(len(self._original.arm_names), len(self._original.worlds or ())) <= MOST_PARTS:
            self.sections += self._worlds() if self._original.worlds else self._arms()
        field = partial(argument, frontier, "frontier")
        shown = [
            field("max_states", "States of memory", default=3, span=Span(1, 10, 1), help="The most allowed."),
            field("deterministic", "No random moves", help="No move is left to chance."),
            field("random_arms", "Random arms", help="A state may pick its arm by lot."),
            field("state_cost", "Cost of a state", placeholder="free", help="On the scale of one payoff."),
        ]
        taken = ["problem", *(one.key for one in shown)]
        self.controls = [*shown, *other_arguments(frontier, "frontier", taken)]

    def _entered(self, table: dict[str, Any], key: str, field: Field, span: Span | None = None) -> Field:
        """The field for a key of the document, whose entered value goes into it."""
        field = replace(field, default=table.get(key)).sliding(span)
        table[key] = field.value(self.edits)
        if table[key] is None:
            del table[key]
        return field

    def _arms(self) -> Iterator[Section]:
        stated, self._document["arms"] = self._document["arms"], {}
        roster = Roster("arms", self.edits, {name: name for name in stated}, [*stated])
        for name, origin in roster.origins.items():
            arm, fields = self._document["arms"].setdefault(name, dict(stated[origin])), []
            for key, plain in described(Arm).items():
                place, label = f"arms.{name}.{key}", _ARM_LABELS.get(key, plain.label)
                field = replace(plain, name=place, key=place, label=label, more=key not in arm)
                fields.append(self._entered(arm, key, field))
            buttons = [roster.adding("Add an arm", "new", origin)] * (name == [*roster.origins][-1])
            yield Section(f"Arm: {name}", fields, roster.removing(name), buttons)

    def _worlds(self) -> Iterator[Section]:
        stated = {f"world-{number}": world for number, world in enumerate(self._document["worlds"], 1)}
        roster = Roster("worlds", self.edits, {name: name for name in stated}, [*stated])
        # Priors that are all equal need no stating, and then worlds can come and go.
        alike = len({world.get("prior") for world in stated.values()}) == 1
        self._document["worlds"] = []
        for at, (name, origin) in enumerate(roster.origins.items()):
            arms, place = dict(stated[origin]["arms"]), f"worlds[{at}]"
            world = {"prior": None if alike else stated[origin].get("prior"), "arms": arms}
            prior = replace(described(World)["prior"], name=f"{name}.prior", key=f"{place}.prior")
            fields = [self._entered(world, "prior", replace(prior, placeholder="equal"))]
            for arm in [*arms]:
                field = Field(f"{name}.arms.{arm}", f"Arm {arm}", key=f"{place}.arms.{arm}")
                fields.append(self._chances(arms, arm, field))
            if pays := dict(stated[origin].get("mean_pay", {})):
                world["mean_pay"] = pays
            for arm in [*pays]:
                field = Field(f"{name}.pay.{arm}", f"Mean pay of {arm}", key=f"{place}.mean_pay.{arm}")
                fields.append(self._entered(pays, arm, field))
            self._document["worlds"].append(world)
            buttons = [roster.adding("Add a world", "new-world", origin)] * (at == len(roster.origins) - 1)
            yield Section(f"World {at + 1}", fields, roster.removing(name), buttons)

    def _chances(self, arms: dict[str, Any], arm: str, field: Field) -> Field:
        """With two payoffs or signals, one chance settles the other."""
        seen = self._original.observed
        if len(self._original.observations) != 2:
            return self._entered(arms, arm, replace(field, help=f"The chance of each {seen}."))
        meaning = f"Its chance of the second {seen}, or a list with the chance of each."
        field = replace(field, default=arms[arm][1], help=meaning, span=Span(0, 1, 0.01))
        if (value := field.value(self.edits)) != field.default:
            is_chance = isinstance(value, int | float) and 0 <= value <= 1
            arms[arm] = (
                [round(1 - value, 12), value] if is_chance else value if isinstance(value, list) else [value]
            )
        return field

    def task(self, source: Source, progress: Progress) -> Task:
        chosen = {"max_states": self.controls[0].default} | settings(frontier, self.controls, self.edits)
        entered = [one for one in self.shared_fields if self.edits.get(one.name, one.text) != one.text]
        if entered or self.edits.keys() & {"arms", "worlds"}:
            problem, name = Problem(**self._document), "problem.toml"
            making = call("problem", "automata.Problem", **self._document)
            sources, files = [], {name: problem.to_toml()}
        else:
            problem, name = self._original, file_word(source)
            making = call("problem", "automata.Problem.load", file_code(source))
            sources, files = [source], {}
        statements = [making, call("result", "automata.frontier", Code("problem"), **chosen)]
        recipe = Recipe([["automaton", "frontier", name, *options(chosen)]], statements, sources, files)
        return Task("frontier", recipe, lambda told: frontier(problem, **chosen, progress=told), _draw)


def _svg(found: Frontier, what: str) -> bytes:
    """Narrower than in a report, so that letters stay legible side by side."""
    return figure_files(plot(found, what, size=4.6), ["svg"])["svg"]


def _draw(found: Frontier) -> str:
    best = found.chosen
    return render(
        "automaton.html",
        rule=class_text(best.automaton_class, "rule"),
        states=counted(best.states, "state"),
        value=value_text(found.problem, best.value),
        outline=describe(found.problem),
        svgs={what: _svg(found, what) for what in ("diagram", "frontier")},
        findings=findings(found),
        tables=[value_table(found), rule_table(best.evaluation), world_table(best.evaluation)],
    )
