"""The command that is running: the files that it reads, and the folder that it holds until it ends."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from underlearn.base.errors import InputError

if TYPE_CHECKING:
    from underlearn.store.claim import FolderClaim

_OUTPUTS = ("out", "dot")
_STANDARD_INPUT = 0


class Invocation:
    def __init__(self, arguments: Mapping[str, Any], until_the_end: ExitStack) -> None:
        self._arguments, self._until_the_end = arguments, until_the_end
        self.threads: int | None = arguments.get("threads")

    def claim(self, folder: Path) -> FolderClaim:
        """Keep every other command out of `folder` until this one ends."""
        from underlearn.store.claim import claimed

        return self._until_the_end.enter_context(claimed(folder, self.inputs()))

    def inputs(self) -> Iterator[Path | int]:
        """Every path among the arguments that is not an output, and the data that a scenario names."""
        yield _STANDARD_INPUT
        for name, given in self._arguments.items():
            values = given if isinstance(given, list) else [given]
            yield from (value for value in values if isinstance(value, Path) and name not in _OUTPUTS)
        if scenario := self._arguments.get("scenario_file"):
            yield from (scenario.parent / name for name in self._data_of(scenario) if isinstance(name, str))

    def _data_of(self, scenario: Path) -> Iterator[object]:
        from underlearn.base.models import read_toml
        from underlearn.cli.options import parse_settings
        from underlearn.cli.values import parse_values

        # Bad input is explained when the command reads it. A pipe can be read only once.
        with suppress(InputError, OSError):
            yield read_toml(scenario).get("data") if scenario.is_file() else None
            yield parse_settings(self._arguments.get("settings")).get("data")
            for varied in self._arguments.get("vary") or ():
                key, _, values = varied.partition("=")
                yield from parse_values(values, "--vary") if key.strip() == "data" else ()


_running: ContextVar[Invocation] = ContextVar("invocation")
running = _running.get


def with_invocation(command: Callable[..., None]) -> Callable[..., None]:
    """The same command, whose code can ask for `running()`."""

    @wraps(command)
    def invoke(**arguments: Any) -> None:
        with ExitStack() as until_the_end:
            until_the_end.callback(_running.reset, _running.set(Invocation(arguments, until_the_end)))
            command(**arguments)

    return invoke
