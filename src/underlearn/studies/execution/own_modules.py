"""Telling a user's own modules, which workers lack, from installed ones."""

import site
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from types import ModuleType


def _installed_places() -> set[Path]:
    """The folders and files of Python and of packages, also where PYTHONPATH leads to them."""
    places = {*map(Path, [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()])}
    places |= {path for path in map(Path, sys.path) if path.name in ("site-packages", "dist-packages")}
    for package in metadata.distributions(path=[entry for entry in sys.path if Path(entry) not in places]):
        # Only an installer writes RECORD, so a project that is being worked on still counts as the user's.
        if package.read_text("RECORD"):
            tops = {file.parts[0] for file in package.files or ()}
            places |= {Path(str(package.locate_file(top))) for top in tops}
    return places


def own_modules(skipped: Iterable[str]) -> list[ModuleType]:
    """The imported modules that are not installed, other than those `skipped` and underlearn's."""
    installed, skipped = _installed_places(), {"underlearn", *skipped}
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and (file := Path(vars(module).get("__file__") or "")).suffix == ".py"
        and installed.isdisjoint([file, *file.parents])
        and module.__name__ == name
        and skipped.isdisjoint([name, name.partition(".")[0]])
    ]
