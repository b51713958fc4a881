"""Fields whose defaults and help come from the public API's own signatures and docstrings."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any, Literal, get_args, get_origin

from underlearn.explorer.fields import Edits, Field
from underlearn.explorer.recipes import flag


@cache
def described(function: Callable[..., Any]) -> dict[str, Field]:
    """A field for each argument of a public function or input class."""
    section = (inspect.getdoc(function) or "").partition("Parameters\n----------\n")[2]
    entries = dict(reversed(re.findall(r"^(\w+).*\n((?:    .*\n|\n)+)", section + "\n", re.MULTILINE)))
    fields = {}
    for key, parameter in inspect.signature(function).parameters.items():
        meaning = re.sub(r"\bNone\b", "Empty", " ".join(entries.get(key, "").replace("`", "").split()))
        default = None if parameter.default in (parameter.empty, ()) else parameter.default
        one = Field(key, key.replace("_", " ").capitalize(), default=default, help=meaning, key=key)
        kinds = (parameter.annotation, *get_args(parameter.annotation))
        if bool in kinds or "bool" in kinds:
            one = replace(one, kind="switch", default=bool(default))
        elif words := [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]:
            one = one if float in kinds else one.among(words, "default" * (default is None))
        fields[key] = replace(one, is_whole=_number_types(parameter.annotation) == {int})
    return fields


def _number_types(annotation: Any) -> set[type]:
    if annotation in (int, float):
        return {annotation}
    return set().union(*map(_number_types, get_args(annotation)))


def argument(function: Callable[..., Any], view: str, key: str, label: str = "", **changes: Any) -> Field:
    """The field of one view for one argument of its function."""
    found = replace(described(function)[key], option=flag(key))
    return replace(found, name=f"{view}:{key}", label=label or found.label, **changes)


def other_arguments(function: Callable[..., Any], view: str, taken: Iterable[str]) -> list[Field]:
    """The rest of a function's settings, folded away."""
    left_out = {*taken, "threads", "progress"}
    return [argument(function, view, key, more=True) for key in described(function) if key not in left_out]


def settings(function: Callable[..., Any], fields: Iterable[Field], edits: Edits) -> dict[str, Any]:
    """The arguments that these fields give the function, less those that it would take anyway."""
    known, values = described(function), {one.key: one.value(edits) for one in fields}
    return {
        key: value
        for key, value in values.items()
        if key in known and value is not None and repr(value) != repr(known[key].default)
    }
