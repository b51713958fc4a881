"""Changing a scenario's keys by dotted path."""

from collections.abc import Mapping
from typing import Any

from underlearn.base.errors import InputError, suggest


def changed(document: dict[str, Any], changes: Mapping[str, Any], file: object) -> dict[str, Any]:
    """A document with dotted keys set. A name in it may itself hold dots."""
    document = dict(document)
    for key, value in changes.items():
        table, rest = document, key
        while rest not in table and "." in rest:
            known = [name for name in table if rest.startswith(f"{name}.")]
            step = max(known, key=len) if known else rest.partition(".")[0]
            if (
                not known
                and key.removesuffix(rest) in ("groups.", "mechanisms.")
                and not _adds(changes, key, rest)
            ):
                raise InputError(f"the scenario has no '{step}'", suggest(step, table), key, file)
            inner = table.get(step, {})
            if not isinstance(inner, Mapping):
                raise InputError(f"'{step}' is a value, not a table", f"Set '{step}' as a whole.", key, file)
            table[step] = dict(inner)
            table, rest = table[step], rest.removeprefix(f"{step}.")
        if value is None:
            table.pop(rest, None)
        else:
            table[rest] = value
    return document


def _adds(changes: Mapping[str, Any], key: str, rest: str) -> bool:
    """Whether the changes add a whole mechanism or group, rather than misspell the name of one."""
    prefix = key.removesuffix(rest) + rest.partition(".")[0]
    return f"{prefix}.rule" in changes or {f"{prefix}.candidates", f"{prefix}.coefficients"} <= changes.keys()
