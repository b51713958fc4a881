"""A scenario as a form. Every key has a field, and a few have plain labels and sliders."""

import copy
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, get_args

from underlearn import Group, Learning, Market, Scenario
from underlearn.base.models import Model, read_toml
from underlearn.explorer.fields import Edits, Field, Section, Span
from underlearn.explorer.page import Roster
from underlearn.explorer.recipes import differences
from underlearn.explorer.signatures import described
from underlearn.explorer.workspace import Source
from underlearn.market.rules.mechanisms import BUILT_IN

Keys = tuple[str, ...]


class Look(NamedTuple):
    label: str
    span: Span | None = None
    prominent: bool = False
    placeholder: str = ""


_STRENGTH, _SHARE = Span(0, 3, 0.05), Span(0, 1, 0.01)
_LOOKS = {
    "candidates": Look("Candidates", Span(1, 40, 1), True),
    "mean": Look("Feature mean", Span(-2, 8, 0.1), True),
    "sd": Look("Feature spread", Span(0, 5, 0.1)),
    "coefficients": Look("True effect", Span(-1, 3, 0.05)),
    "noise_sd": Look("Noise", Span(0, 6, 0.1), True),
    "interview_sd": Look("Interview signal", Span(0, 6, 0.1)),
    "finalists": Look("Finalists", Span(1, 10, 1), placeholder="none"),
    "openings": Look("Openings", Span(1, 20, 1)),
    "ridge": Look("Weight of prior", Span(0.1, 10, 0.1)),
    "delay": Look("Delay", Span(0, 50, 1)),
    "radius": Look("Bonus in s.e.", Span(0, 5, 0.1), True),
    "threshold": Look("Threshold", _STRENGTH, True),
    "strength": Look("Strength", _STRENGTH, True),
    "scale": Look("Scale", _STRENGTH, True),
    "amount": Look("Amount", _STRENGTH, True),
    "epsilon": Look("Random share", _SHARE, True),
    "fraction": Look("Quota fraction", _SHARE, True),
    "until": Look("Last round", Span(1, 500, 1), placeholder="no end"),
    "start": Look("First round", Span(1, 500, 1), placeholder="1"),
    "budget": Look("Budget", Span(0, 20, 0.5), placeholder="no cap"),
    "taste": Look("Firms' taste", Span(-2, 2, 0.05), placeholder="0"),
    "rating_bias": Look("Rating bias", Span(-2, 2, 0.05), placeholder="0"),
    "rate": Look("Rate", Span(0, 0.2, 0.005)),
    "firms": Look("Private records", Span(1, 50, 1), placeholder="none"),
    "sharing": Look("Share published", _SHARE),
    "groups": Look("For groups", prominent=True),
    "protected": Look("Protected", prominent=True),
    "rounds": Look("Rounds", Span(20, 3000, 20), True),
    "runs": Look("Runs", Span(500, 20_000, 500), True),
}
_ROUTINE = ("sd", "covariance", "coefficients", "seed", "ridge", "delta", "norm_bound", "count_initial")
"""Any other key that the file states is in plain view."""
_INHERITED = "as for all"
_TABLES = ("market", "groups", "learning", "mechanisms", "data")
_POOLING = "pooling"


@cache
def _inner_models(model: type[Model]) -> dict[str, type[Model]]:
    return {
        key: kind
        for key, parameter in inspect.signature(model).parameters.items()
        for kind in (parameter.annotation, *get_args(parameter.annotation))
        if inspect.isclass(kind) and issubclass(kind, Model)
    }


@cache
def _purposes() -> dict[str, str]:
    """What can be added as a mechanism, each in a sentence."""
    rules = {rule: (inspect.getdoc(kind) or "").partition("\n")[0] for rule, kind in BUILT_IN.items()}
    return rules | {_POOLING: "No bonus, but each group's records inform the predictions for the others."}


class ScenarioForm:
    """`sections` show the file with the user's groups and mechanisms, and `changes` says what was altered."""

    def __init__(self, source: Source, edits: Edits) -> None:
        self.original, self._file, self._edits = Scenario.load(source.path), read_toml(source.path), edits
        self._document = copy.deepcopy(self._file)
        groups, mechanisms = self.original.groups, self.original.mechanisms
        self._groups = Roster("groups", edits, {name: name for name in groups}, [*groups])
        rules = {name: mechanism.rule for name, mechanism in mechanisms.items()}
        self._mechanisms = Roster("mechanisms", edits, rules, [*BUILT_IN, _POOLING])
        self.group_names, self.mechanism_names = [*self._groups.origins], [*self._mechanisms.origins]
        self.sections = [
            *self._group_sections(),
            Section("The market", [*self._fields(Market, ("market",))]),
            *self._mechanism_sections(),
            Section("How firms learn", [*self._fields(Learning, ("learning",))]),
            Section("The simulation", [*self._fields(Scenario, (), _TABLES)]),
        ]
        self.changes = differences(self._file, self._document)

    def _group_sections(self) -> Iterator[Section]:
        roster = self._groups
        self._document["groups"] = {
            name: copy.deepcopy(self._file["groups"][origin]) for name, origin in roster.origins.items()
        }
        for name, origin in roster.origins.items():
            may_add = name == self.group_names[-1] and not self.original.data
            buttons = [roster.adding("Add a group", "newcomers", origin)] * may_add
            fields = [*self._fields(Group, ("groups", name))]
            yield Section(f"Group: {name}", fields, roster.removing(name), buttons)

    def _mechanism_sections(self) -> Iterator[Section]:
        roster = self._mechanisms
        tables = self._document["mechanisms"] = {name: self._table(name) for name in roster.origins}
        for name, origin in roster.origins.items():
            rule = origin.replace(_POOLING, "laissez-faire")
            fields = [*self._fields(BUILT_IN[rule], ("mechanisms", name), ("rule",))]
            title = f"Mechanism: {name}" + ("" if name.startswith(rule) else f" ({rule})")
            yield Section(title, fields, roster.removing(name))
        if "mechanisms" not in self._file and tables == {"baseline": {"rule": "laissez-faire"}}:
            del self._document["mechanisms"]
        purposes = _purposes()
        buttons = [roster.adding(rule, rule, rule, purpose) for rule, purpose in purposes.items()]
        yield Section("Add a mechanism", buttons=buttons)

    def _table(self, name: str) -> dict[str, Any]:
        origin, stated = self._mechanisms.origins[name], self._file.get("mechanisms", {})
        if name in stated and self.original.mechanisms[name].rule == origin:
            return dict(copy.deepcopy(stated[name]))
        if origin == _POOLING:
            return {"rule": "laissez-faire", "learning": {"pooling": True}}
        groups = self._document["groups"]
        needed = (
            {"amount": 0.5, "groups": [min(reversed(groups), key=self._size)]} if origin == "flat" else {}
        )
        return {"rule": origin} | needed

    def _size(self, group: str) -> float:
        return self.original.groups[self._groups.origins[group]].candidates

    def _fields(self, model: type[Model], keys: Keys, skipped: Keys = (), inner: str = "") -> Iterator[Field]:
        """The fields of one table, whose entered values go into the document on the way."""
        for key, plain in described(model).items():
            if key in skipped:
                continue
            if nested := _inner_models(model).get(key):
                yield from self._fields(nested, (*keys, key), inner=plain.label)
                continue
            stated, look = self._stated(keys).get(key), _LOOKS.get(key, Look(plain.label))
            # An optional key of a group overrides the market's, and seldom needs to.
            is_usual = look.prominent and not inner and (model is not Group or stated is not None)
            field = replace(
                plain,
                name=".".join((*keys, key)),
                key=".".join((*keys, key)),
                label=f"{inner}: {look.label.lower()}" if inner else look.label,
                default=plain.default if stated is None else stated,
                more=not (is_usual or (stated is not None and (inner or key not in _ROUTINE))),
                placeholder=look.placeholder,
            )
            if key in ("groups", "protected"):
                field = field.among(self.group_names, several=True)
            elif inner and model is Learning:
                field = _inheriting(field, stated)
            self._enter(keys, key, field, plain.default)
            yield field.sliding(look.span)

    def _stated(self, keys: Keys) -> Mapping[str, Any]:
        table = self._document
        for key in keys:
            table = table.get(key, {})
        return table

    def _enter(self, keys: Keys, key: str, field: Field, usual: Any) -> None:
        value = field.value(self._edits)
        if value is field.default or self._edits.get(field.name) == field.text:
            return
        tables = [self._document]
        for step in keys:
            tables.append(tables[-1].setdefault(step, {}))
        if value is not None:
            tables[-1][key] = (
                {"true": True, "false": False}.get(value, value) if field.kind == "choice" else value
            )
        elif not keys:
            tables[-1][key] = usual
        else:
            tables[-1].pop(key, None)
            if not tables[-1] and len(keys) > 2:
                del tables[-2][keys[-1]]


def _inheriting(field: Field, stated: Any) -> Field:
    """A key of a mechanism's own learner. Left empty, it is the scenario's."""
    field = replace(field, default=stated, placeholder=_INHERITED)
    if field.kind == "switch":
        choices = {"": _INHERITED, "true": "yes", "false": "no"}
        return replace(field, kind="choice", choices=choices, default=field.text or None)
    return field.among(field.choices, _INHERITED) if field.choices else field
