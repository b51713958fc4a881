"""Changing a problem's numbers by their paths, so that what depends on a number follows it."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from underlearn.base.errors import InputError, suggest

Path = tuple[str | int, ...]

_INDEX = re.compile(r"\[(\d+|\*)\]")
_OPTIONAL_KEYS = ("prior", "nodes")


def changed(document: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`document`, a problem as plain lists and dictionaries, changed in place."""
    before = list(document.get("payoffs", ()))
    held: dict[Path, set[Any]] = {}
    for key, value in changes.items():
        if "prior" in key:
            _spell_out_priors(document)
        for path in list(_paths(document, _INDEX.sub(r".\1", key), key)):
            _at(document, path[:-1])[path[-1]] = value
            if (share := _share(path)) and isinstance(value, int | float):
                held.setdefault(share[0], set()).add(share[1])
            if path[0] == "arms" and path[2:3] == ("pays",) and isinstance(value, int | float):
                _check_is_payoff(value, document, key)
    for place, fixed in held.items():
        _rescale(document, place, fixed)
    if "payoffs" not in changes:
        moved = dict(zip(before, document.get("payoffs", ()), strict=True))
        for arm in document.get("arms", {}).values():
            if isinstance(arm, dict) and isinstance(arm.get("pays"), list):
                arm["pays"] = [
                    moved.get(pay, pay) if isinstance(pay, int | float) else pay for pay in arm["pays"]
                ]
    return document


def _paths(part: Any, rest: str, key: str, path: Path = ()) -> Iterator[Path]:
    """The places that a dotted key names. A name may itself hold dots, and * stands for every entry."""
    if not isinstance(part, dict | list):
        raise InputError(f"'{path[-1]}' is one value, and has no parts", "End the key there.", key)
    steps = {str(step): step for step in (range(len(part)) if isinstance(part, list) else part)}
    if len(path) == 2 and rest in _OPTIONAL_KEYS:
        steps[rest] = rest
    name = max(
        (name for name in steps if f"{rest}.".startswith(f"{name}.")), key=len, default=rest.split(".")[0]
    )
    if name not in steps and name != "*":
        count = f"Give a position from 0 to {len(part) - 1}."
        raise InputError(
            f"the problem has no '{name}' here",
            count if isinstance(part, list) else suggest(name, steps),
            key,
        )
    for step in [steps[name]] if name in steps else steps.values():
        if rest == name:
            yield (*path, step)
        else:
            yield from _paths(part[step], rest.removeprefix(f"{name}."), key, (*path, step))


def _at(part: Any, path: Path) -> Any:
    for step in path:
        part = part[step]
    return part


def _share(path: Path) -> tuple[Path, Any] | None:
    """If this is one probability of a distribution: where that is, and the position in it."""
    match path:
        case ("worlds", world, "prior"):
            return ("worlds",), world
        case ("worlds", _, "arms", _, entry) | ("arms", _, "types", _, entry) | ("arms", _, "prior", entry):
            return path[:-1], entry
    return None


def _rescale(document: dict[str, Any], place: Path, fixed: set[Any]) -> None:
    """Let the other probabilities share what is left, in their old proportions."""
    entries = _at(document, place)
    cells = [(entry, "prior") if place == ("worlds",) else (entries, at) for at, entry in enumerate(entries)]
    if not all(isinstance(owner[step], int | float) for owner, step in cells):
        return  # validation explains it
    others = [cell for at, cell in enumerate(cells) if at not in fixed]
    left = max(0.0, 1 - math.fsum(cells[at][0][cells[at][1]] for at in fixed))
    total = math.fsum(owner[step] for owner, step in others)
    for owner, step in others:
        owner[step] = left * (owner[step] / total if total else 1 / len(others))


def _spell_out_priors(document: dict[str, Any]) -> None:
    for world in document.get("worlds", ()):
        world.setdefault("prior", 1 / len(document["worlds"]))
    for arm in document.get("arms", {}).values():
        if entries := arm.get("pays") or arm.get("success") or arm.get("types"):
            arm.setdefault("prior", [1 / len(entries)] * len(entries))


def _check_is_payoff(value: float, document: dict[str, Any], key: str) -> None:
    if value not in document.get("payoffs", ()):
        remedy = "Change the payoff itself, as in payoffs[1]. Every arm that pays it follows."
        raise InputError(f"{value:g} is not a payoff", remedy, key)
