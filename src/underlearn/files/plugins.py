"""Finding the modules of a package, so that adding a command, view or stored kind is adding a file."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

from underlearn.files.errors import InputError


def module_names(package: str) -> list[str]:
    """The public modules of a package, in alphabetical order."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    return sorted(module.name for module in found if not module.name.startswith("_"))


def modules(package: str, prefix: str = "") -> Iterator[tuple[str, ModuleType]]:
    """Import, one at a time, the public modules whose names start with `prefix`."""
    for name in module_names(package):
        if name.startswith(prefix):
            yield name, import_module(f"{package}.{name}")


def handler_for(result: object, package: str, attribute: str) -> tuple[str, Any]:
    """The name of the module whose `attribute` has this result's type as `result_type`, and that attribute.

    For a class in `underlearn.market`, only modules named `market*` are tried: the others would import
    libraries that this result does not need.
    """
    for ancestor in type(result).__mro__:
        root, _, path = ancestor.__module__.partition(".")
        if root == "underlearn":
            for name, module in modules(package, path.partition(".")[0]):
                handler = getattr(module, attribute, None)
                if handler is not None and handler.result_type is ancestor:
                    return name, handler
    raise InputError(
        f"a {type(result).__name__} is not a result", "Give what a function such as simulate() returned."
    )
