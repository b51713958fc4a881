"""Finding users' rules in the Python files and modules that they name."""

import inspect
import runpy
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from underlearn.base.arguments import as_list, as_path
from underlearn.base.errors import InputError
from underlearn.market.rules.rule import Rule

RuleSource = Rule | ModuleType | str | Path
RuleSources = RuleSource | Iterable[RuleSource] | None


def load_rules(sources: RuleSources) -> dict[str, Rule]:
    """Rules by name, from rules themselves, from modules, and from files or modules' names, which are run."""
    rules: dict[str, Rule] = {}
    for source in as_list(sources):
        for found in [source] if isinstance(source, Rule) else _rules_in(source):
            if not _same(rules.setdefault(found.name, found), found):
                raise found.error("another rule has the same name", "Rename one of them.")
    return rules


def _same(first: Rule, second: Rule) -> bool:
    """Whether two are one rule. A file that is run, and also imported by another, defines its rules twice."""
    return first is second or (
        first.bonus.__code__ == second.bonus.__code__
        and Path(first.bonus.__code__.co_filename).resolve()
        == Path(second.bonus.__code__.co_filename).resolve()
        and first.defaults == second.defaults
        and not first.bonus.__closure__
    )


def _rules_in(source: Any) -> list[Rule]:
    """Each rule under its variable's name, and under its function's if no other rule has that name."""
    if isinstance(source, ModuleType):
        source, names = source.__name__, vars(source)
    else:
        names = dict(_run(as_path(source, "rules")))
    held = {name: value for name, value in names.items() if isinstance(value, Rule)}
    if not held:
        raise InputError("there is no rule in it", "Put @underlearn.rule above a function.", file=source)
    own_names = [found.name for found in held.values()]
    unmistakable = [
        found for found in held.values() if found.name not in held and own_names.count(found.name) == 1
    ]
    return [found if found.name == name else found.named(name) for name, found in held.items()] + unmistakable


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.insert(0, entry := str(folder.resolve()))
    try:
        yield
    finally:
        sys.path.remove(entry)


def _run(path: Path) -> Mapping[str, Any]:
    """The names that a file defines, or else the module of that name. Either may import its neighbours."""
    name = str(path)
    missing = InputError("no such file or module", "Give the Python file that holds the rule.", file=path)
    if not path.is_file() and (path.suffix == ".py" or not all(map(str.isidentifier, name.split(".")))):
        raise missing
    try:
        with _importing_from(path.parent):
            if path.is_file():
                return runpy.run_path(name, run_name="underlearn_rules")
            return vars(import_module(name))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if (
            isinstance(error, ModuleNotFoundError)
            and not path.is_file()
            and f"{name}.".startswith(f"{error.name}.")
        ):
            raise missing from None
        raise _explain(error, path) from None


def _explain(error: BaseException, path: Path) -> InputError:
    """The error that is being handled, placed at the top-level line that it came from."""
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        return InputError(cause, "Correct it.", f"line {error.lineno or 1}", error.filename or path)
    frames = inspect.trace(0)
    file = next((frame.filename for frame in frames if frame.function == "<module>"), str(path))
    line = next((frame.lineno for frame in reversed(frames) if frame.filename == file), 1)
    guard = 'Put what only a script should do under if __name__ == "__main__".'
    return InputError(cause, guard if isinstance(error, SystemExit) else "Correct it.", f"line {line}", file)
