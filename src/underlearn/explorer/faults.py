"""Putting one of the product's messages beside the field that it is about."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from underlearn.base.errors import InputError, UnderlearnError
from underlearn.base.text import printable
from underlearn.explorer.fields import Edits, Field
from underlearn.explorer.workspace import Source


def fault(
    error: UnderlearnError, fields: Sequence[Field], edits: Edits, sources: Iterable[tuple[str, Source]]
) -> dict[str, Any]:
    """The message, its field if it has one, and the fields that its remedy names."""
    message, culprit = str(error), None
    named = [one for one in fields if _is_named(one, message)]
    if isinstance(error, InputError):
        culprit = _culprit(error, fields, edits, named)
        for key, source in sources:
            if error.file == str(source.path):
                holder = next((one for one in fields if one.kind == "file" and one.value(edits) == key), None)
                # A second table that lacks a column is at fault itself, and not the choice of that column.
                culprit = holder if holder and (holder.name != "source" or not culprit) else culprit
            message = message.replace(str(source.path), source.name)
            if source.kind == "scenario" and error.file.endswith(".npz") and key.startswith("upload/"):
                message = message.replace(f"{source.path.parent}{os.sep}", "")
        if culprit and culprit.key == error.place:
            message = str(InputError(error.cause[:1].upper() + error.cause[1:], error.remedy))
    remedies = [(one.name, f"{one.label} ({_spelling(one)})") for one in named if one is not culprit]
    return {
        "message": printable(message),
        "field": culprit and culprit.name,
        "label": culprit and culprit.label,
        "remedies": remedies,
    }


def _spelling(field: Field) -> str:
    return field.option or field.key * ("." in field.key)


def _is_named(field: Field, message: str) -> bool:
    spelling = _spelling(field)
    return bool(spelling and re.search(rf"\s{re.escape(spelling)}(?![\w:-])", message))


def _culprit(error: InputError, fields: Sequence[Field], edits: Edits, named: list[Field]) -> Field | None:
    """The field at the error's place, or else a changed one within it, or one that the remedy names."""
    place = error.place
    if column := re.search(r"column '(.*)'$", place):
        return next(iter([one for one in fields if column[1] in one.chosen(edits)] + named), None)
    around = [one for one in fields if one.key and re.match(rf"{re.escape(one.key)}($|[.\[])", place)]
    within = [one for one in fields if place and re.match(rf"{re.escape(place)}[.\[]", one.key)]
    latest_first = [one for name in reversed([*edits]) for one in within if one.name == name]
    return next(iter(sorted(around, key=lambda one: -len(one.key)) + latest_first + named + within), None)
