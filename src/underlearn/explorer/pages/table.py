"""Your table: see how it was read, say what its columns are, then audit, backtest or advise."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from underlearn import InputError, advise, audit, backtest
from underlearn.base.numbers import counted
from underlearn.base.progress import Progress, part_of
from underlearn.explorer.fields import Field, Section
from underlearn.explorer.markup import render
from underlearn.explorer.page import Page, Task
from underlearn.explorer.pages.guesses import Column
from underlearn.explorer.pages.table_form import HEADER, TableForm, encoding_field
from underlearn.explorer.recipes import Code, Recipe, call, file_code, file_word, options
from underlearn.explorer.signatures import argument, other_arguments, settings
from underlearn.explorer.workspace import Source
from underlearn.market.rules.mechanisms import BUILT_IN
from underlearn.report.terminal import TextTable
from underlearn.tables.reading import read_table

_MODELS = {"blind": "ignore the group", "pooled": "adjust for the group", "separate": "are by group alone"}
_FOLLOW = "as the audit recommends"
_ELSEWHERE = ("table", "good", "lower_is_better", "shares", "rules")
"""Arguments that never get a field among a view's own."""
_VALUES_SHOWN = 5


class Reading(NamedTuple):
    rows: int
    encoding: str
    columns: dict[str, Column]


def _read(source: Source, encoding: str | None, required: list[str]) -> Reading:
    table = read_table(source.path, required, encoding=encoding)
    columns = {name: Column.of(table, name) for name in table.columns}
    return Reading(len(table), (table.encoding or "").removesuffix("-sig"), columns)


class YourTable(Page):
    source_label = "Table"

    def without_source(self) -> str:
        return render("no_table.html", examples=self.workspace.sources("table"))

    def open(self, source: Source) -> None:
        helps = [encoding_field(), HEADER]
        self.sections = [Section("If it cannot be read", [replace(one, more=False) for one in helps])]
        self._encoding, header = helps[0].value(self.edits), str(self.edits.get(HEADER.name, "")).strip()
        self._reading = self._reading_of(source, [header] if header else [])
        self._form = TableForm(self._reading.columns, self.edits)
        self.sections = [Section("Columns", [*self._form.fields, *helps])]
        match self.view:
            case "audit":
                self.controls = self._audit_controls()
            case "backtest":
                self.controls = self._backtest_controls()
            case "advise":
                self.controls = self._advice_controls(source)

    def _reading_of(self, source: Source, required: list[str]) -> Reading:
        key = source.stamp, self._encoding, required
        return self.memory.recall("table", key, partial(_read, source, self._encoding, required))

    def _with_the_rest(self, function: Callable[..., Any], shown: Sequence[Field]) -> list[Field]:
        taken = [*_ELSEWHERE, *(one.key for one in (*self.shared_fields, *shown))]
        return [*shown, *other_arguments(function, function.__name__, taken)]

    def _applicants(self, view: str) -> Field:
        return replace(self.file_field(f"{view}:applicants", "A separate table of applicants"), more=True)

    def _audit_controls(self) -> list[Field]:
        field, models = partial(argument, audit, "audit"), {"": "as the table shows"} | _MODELS
        found = "from the table"
        usual_pool = "Or else 100 with a cutoff or a column of who was selected, and otherwise 10 an opening."
        shown = [
            field("pool_size", "Applicants in a round", placeholder=found, help=usual_pool),
            field("openings", "Openings in a round", placeholder=found, help="Or else 1."),
            field("max_risk", "Largest risk allowed", help="That a group gets under half its due."),
            field("model", "Your predictions", kind="choice", choices=models, help="How they use the group."),
            self._applicants("audit"),
        ]
        return self._with_the_rest(audit, shown)

    def _backtest_controls(self) -> list[Field]:
        field = partial(argument, backtest, "backtest")
        rules = [name for name, kind in BUILT_IN.items() if kind.strength_key and name != "flat"]
        shown = [
            field("pool_size", "Applicants in a round", help=""),
            field("openings", "Openings in a round", placeholder="a tenth", help=""),
            field("drop_unknown", "Skip rows with no outcome", help="Otherwise over 5% are refused."),
            field("policies", more=True, help="By default, ucb and information.").among(rules, several=True),
            field("model", "Predictions", kind="choice", choices=_MODELS, more=True),
        ]
        return self._with_the_rest(backtest, shown)

    def _advice_controls(self, source: Source) -> list[Field]:
        field, models = partial(argument, advise, "advise"), {"": "default"} | _MODELS
        today = self.file_field("advise:candidates", "Today's candidates", f"example/{source.example}-new")
        # The file can be chosen again even if it cannot be read.
        self.controls = [today]
        features = settings(advise, self.shared_fields, self.edits).get("features", [])
        chosen = self.workspace.sources("table").get(today.value(self.edits))
        columns = self._reading_of(chosen, features).columns if chosen else {}
        names = next((name for name, column in columns.items() if column.names_rows), None)
        rules = [_FOLLOW, *(name for name, kind in BUILT_IN.items() if kind.advisable)]
        shown = [
            today,
            field("openings", "Openings", placeholder="as in the past", help="The most who are selected."),
            field("policy", "Rule", help="ucb adds a bonus for uncertainty.", option="--rule").among(rules),
            field("explore", "Seats drawn by lot", help="A share, such as 10%."),
            field("id_column", "Candidates' names", default=names).among(columns, "their numbers"),
            field("model", "Predictions", kind="choice", choices=models, more=True),
            self._applicants("advise"),
        ]
        return self._with_the_rest(advise, shown)

    def task(self, source: Source, progress: Progress) -> Task | str:
        if self.view == "columns":
            return self._overview(source)
        if self.view == "advise":
            return self._advice(source)
        return self._task(audit if self.view == "audit" else backtest, source, self.controls)

    def _arguments(self, function: Callable[..., Any], controls: Sequence[Field]) -> dict[str, Any]:
        chosen = settings(function, [*self.shared_fields, *controls], self.edits)
        if "outcome" not in chosen:
            remedy = "Choose the column that says how each selection turned out."
            raise InputError("none is chosen", remedy, "outcome")
        sources = self.workspace.sources("table")
        files = {key: sources[chosen[key]] for key in ("candidates", "applicants") if key in chosen}
        return chosen | {"features": chosen.get("features", [])} | self._form.shares | files

    def _task(self, function: Callable[..., Any], source: Source, controls: Sequence[Field]) -> Task:
        name, chosen = function.__name__, self._arguments(function, controls)
        compute = partial(function, source.path, **_files(chosen, _path))
        return Task(name, _recipe(name, source, chosen), lambda progress: compute(progress=progress))

    def _advice(self, source: Source) -> Task | str:
        chosen = self._arguments(advise, self.controls)
        if "candidates" not in chosen:
            return render("no_candidates.html", features=chosen["features"])
        compute = partial(advise, source.path, **_files(chosen, _path))
        if chosen.get("policy") != _FOLLOW:
            return Task("advice", _recipe("advise", source, chosen), lambda _: compute())
        audited = self._task(audit, source, self._audit_controls())
        first, then = audited.recipe, _recipe("advise", source, chosen | {"policy": Code("audited")})
        recipe = Recipe(
            [[*first.commands[0], "--out", "audit"], *then.commands],
            [first.statements[0].replace("result", "audited", 1), *then.statements],
            [*first.sources, *then.sources],
        )

        def follow(progress: Progress) -> Any:
            return compute(policy=audited.result(self.memory, part_of(progress, 0, 0.9)))

        return Task("advice", recipe, follow)

    def _overview(self, source: Source) -> str:
        (count, encoding, columns), parts = self._reading, self._form.parts
        rows = [
            [name, parts.get(name, "not used"), one.read_as, _sample(one), f"{count - one.filled.sum():,}"]
            for name, one in columns.items()
        ]
        outline = f"{counted(count, 'row')} and {counted(len(rows), 'column')}"
        return render(
            "columns.html",
            source=source,
            outline=outline + f", read as {encoding} text" * bool(encoding),
            table=TextTable("", ["Column", "Used as", "Read as", "Values", "Empty"], rows, text_columns=4),
        )


def _sample(column: Column) -> str:
    values = ", ".join(value[:30] for value in column.values[:_VALUES_SHOWN])
    return column.fault or values + f", … ({column.distinct:,} in all)" * (len(column.values) > _VALUES_SHOWN)


def _path(source: Source) -> object:
    return source.path


def _files(arguments: dict[str, Any], as_given: Callable[[Source], object]) -> dict[str, Any]:
    return {key: as_given(value) if isinstance(value, Source) else value for key, value in arguments.items()}


def _recipe(name: str, source: Source, arguments: dict[str, Any]) -> Recipe:
    words = {key: value for key, value in _files(arguments, file_word).items() if value != []}
    if policy := words.pop("policy", None):
        words |= {"follow": "audit"} if isinstance(policy, Code) else {"rule": policy}
    return Recipe(
        [[name, file_word(source), *options(words)]],
        [call("result", name, file_code(source), **_files(arguments, file_code))],
        [source, *(value for value in arguments.values() if isinstance(value, Source))],
    )
