"""The command and the Python that give the numbers on a page."""

import csv
import io
import json
import math
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from underlearn.explorer.workspace import Source

_WIDTH = 88
_FLAGS = {"id_column": "--id", "shares": "--share"}


@dataclass(frozen=True)
class Recipe:
    commands: Sequence[Sequence[str]]
    """The words after `underlearn`, for each command."""
    statements: Sequence[str]
    """They leave the answer in `result`."""
    sources: Sequence[Source] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    """Inputs that the commands need and that exist only on the page, by name."""

    @property
    def shell(self) -> str:
        """Each command is one line, since shells differ in how a line continues."""
        examples = dict.fromkeys(("example", source.example) for source in self.sources if source.example)
        return "\n".join(shlex.join(["underlearn", *words]) for words in (*examples, *self.commands))

    @property
    def python(self) -> str:
        return "\n".join(["import underlearn as ul", "", *self.statements, "print(result)"])


class Code(str):
    """Python that stands in a call as it is."""

    def __repr__(self) -> str:
        return str(self)


def file_word(source: Source) -> str:
    return f"./{source.name}" if source.name.startswith("-") else source.name


def file_code(source: Source) -> Code:
    return Code(f"ul.example({source.example!r})" if source.example else repr(source.name))


def call(target: str, function: str, /, *arguments: Any, **keywords: Any) -> str:
    """`target = ul.function(...)`, with an argument to a line if it is long."""
    parts = [*map(repr, arguments)]
    parts += [f"{key}={'1e999' if value == math.inf else repr(value)}" for key, value in keywords.items()]
    line = f"{target} = ul.{function}({', '.join(parts)})"
    if len(line) <= _WIDTH:
        return line
    return "\n".join([f"{target} = ul.{function}(", *(f"    {part}," for part in parts), ")"])


def flag(key: str) -> str:
    return _FLAGS.get(key, f"--{key.replace('_', '-')}")


def options(arguments: Mapping[str, Any]) -> Iterator[str]:
    """A function's arguments as the options of its command."""
    for key, value in arguments.items():
        if value is True:
            yield flag(key)
        elif isinstance(value, Mapping):
            yield from (word for name, item in value.items() for word in (flag(key), f"{name}={item}"))
        else:
            yield from (flag(key), _listed(value) if isinstance(value, list) else str(value))


def _listed(names: Iterable[Any]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(names)
    return line.getvalue()


def toml_text(value: Any) -> str:
    """A value of TOML on one line, which tomli-w does not write."""
    if isinstance(value, Mapping):
        keys = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else toml_text(key) for key in value)
        pairs = (f"{key} = {toml_text(item)}" for key, item in zip(keys, value.values(), strict=True))
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_text, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)


def differences(before: Mapping[str, Any], after: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The dotted keys that turn one document into the other.

    `--set` cannot remove a key, reorder keys or spell every name, so such a table is set as a whole.
    """
    changes: dict[str, Any] = {}
    for key, value in after.items():
        old = before.get(key, {})
        if repr(old) == repr(value):
            continue
        is_table = isinstance(value, Mapping) and isinstance(old, Mapping) and key in before
        if (
            is_table
            and [*value][: len(old)] == [*old]
            and all(re.fullmatch(r"[\w-]+", name) for name in value)
        ):
            changes |= differences(old, value, f"{prefix}{key}.")
        else:
            changes[prefix + key] = value
    return changes
