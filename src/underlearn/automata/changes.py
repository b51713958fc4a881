"""Changing a problem's numbers by their paths, so that what depends on a number follows it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any

from underlearn.base.errors import InputError, suggest

Path = tuple[str | int, ...]

_INDEX = re.compile(r"\[(\d+|\*)\]")
_OPTIONAL_KEYS = ("prior", "nodes")


def changed(document: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`document`, a valid problem as plain lists and dictionaries, changed in place."""
    reached = {key: list(_paths(document, _INDEX.sub(r".\1", key), key)) for key in changes}
    keys = {path: key for key, paths in reached.items() for path in paths}
    for key, paths in reached.items():
        if paths and all(keys[path] != key for path in paths):
            raise InputError(f"'{keys[paths[0]]}' would overwrite this key", "Change one of the two.", key)
    for path, key in keys.items():
        for whole in keys.keys() & {path[:length] for length in range(len(path))}:
            raise InputError(f"'{keys[whole]}' would overwrite this key", "Change one of the two.", key)
    numbers = {path: changes[key] for path, key in keys.items() if _is_number(changes[key])}
    _follow_payoffs(document, numbers)
    for path, key in keys.items():
        _at(document, path[:-1])[path[-1]] = copy(changes[key])
    held = defaultdict(set)
    for path, value in numbers.items():
        if share := _share(path):
            held[share[0]].add(share[1])
        is_pay = path[0] == "arms" and path[2:3] == ("pays",)
        if is_pay and ("payoffs",) not in keys and value not in document.get("payoffs", ()):
            remedy = "Change the payoff itself, as in payoffs[1]. Every arm that pays it follows."
            raise InputError(f"{value:g} is not a payoff", remedy, keys[path])
    for place, fixed in held.items():
        _rescale(document, place, fixed)
    return document


def _is_number(value: Any) -> bool:
    """Anything else is left for validation to explain."""
    return isinstance(value, int | float) and abs(value) < 1e300


def _follow_payoffs(document: dict[str, Any], numbers: Mapping[Path, float]) -> None:
    """Let each arm that pays a payoff pay its new value."""
    moved = {pay: numbers.get(("payoffs", at), pay) for at, pay in enumerate(document.get("payoffs", ()))}
    for arm in document.get("arms", {}).values():
        if "pays" in arm:
            arm["pays"] = [moved[pay] for pay in arm["pays"]]


def _paths(part: Any, rest: str, key: str, path: Path = ()) -> Iterator[Path]:
    """The places that a dotted key names. A name may itself hold dots, and * stands for every entry."""
    if not isinstance(part, dict | list):
        raise InputError(f"'{path[-1]}' is one value, and has no parts", "End the key there.", key)
    if path[:1] == ("arms",) and len(path) == 2 and rest.startswith("prior."):
        _spell_out_prior(part)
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
    cells: list[tuple[Any, Any]] = [(entries, at) for at in range(len(entries))]
    if place == ("worlds",):
        if not all(isinstance(world, dict) for world in entries):
            return
        cells = [(world, "prior") for world in entries]
        for world in entries:
            world.setdefault("prior", 1 / len(entries))
    if not all(_is_number(owner[step]) for owner, step in cells):
        return
    others = [cell for at, cell in enumerate(cells) if at not in fixed]
    left = max(0.0, 1 - math.fsum(cells[at][0][cells[at][1]] for at in fixed))
    total = math.fsum(owner[step] for owner, step in others)
    for owner, step in others:
        owner[step] = left * (owner[step] / total if total else 1 / len(others))


def _spell_out_prior(arm: Any) -> None:
    if entries := arm.get("pays") or arm.get("success") or arm.get("types"):
        arm.setdefault("prior", [1 / len(entries)] * len(entries))
