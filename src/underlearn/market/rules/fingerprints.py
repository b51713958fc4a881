"""What a rule's code reaches, and a digest that changes whenever any of it does."""

import dis
import hashlib
import inspect
import random
import secrets
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, EnumType
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba.core.typing.templates import builtin_registry
from numba.extending import is_jitted

from underlearn.base.errors import InputError
from underlearn.market.rules.formula import Formula

LIBRARIES = ("numpy", "numba", "random", "math", "cmath", "operator", "_operator", "builtins")
"""Numba has its own code for their functions."""
LITERALS = (type(None), bool, int, float, complex, str, bytes)

_SEALED: dict[int, tuple[Any, str, str]] = {}
"""By `id`: an object that cannot be fully inspected, a random name for it, and the part that could be."""


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def names_in(function: FunctionType) -> tuple[str, ...]:
    """The globals and attributes that a function names."""
    return tuple(sorted({name for code in _codes(function.__code__) for name in code.co_names}))


@lru_cache(1024)
def _loaded(outer: CodeType, instruction: str) -> list[str]:
    steps = (step for code in _codes(outer) for step in dis.get_instructions(code))
    return sorted({step.argval for step in steps if step.opname == instruction})


def surroundings(function: FunctionType) -> dict[str, Any]:
    """The globals and enclosed variables that a function uses."""
    known = function.__globals__
    used = {name: known[name] for name in _loaded(function.__code__, "LOAD_GLOBAL") if name in known}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet, which the compiler will report
            used[name] = cell.cell_contents
    return used


def _is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in LIBRARIES


def _from_library(value: Any) -> bool:
    """Whether a library holds this very value, and did not just make it from a user's function."""
    if isinstance(value, ModuleType):
        return _is_library(value.__name__)
    home = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", "")
    return _is_library(home) and getattr(sys.modules.get(home), getattr(value, "__name__", ""), None) is value


@lru_cache(1)
def _users_overloads(*registry_size: int) -> dict[int | str, list[Any]]:
    """By the `id` of a function or the name of a method. Numba has no public way to ask for these."""
    templates: list[Any] = [(getattr(one, "_attr", ""), one) for one in builtin_registry.attributes]
    for known, kind in builtin_registry.globals:
        templates += [(id(known), template) for template in getattr(kind, "templates", ())]
    found: dict[int | str, list[Any]] = {}
    for key, template in templates:
        if (function := getattr(template, "_overload_func", None)) and not _is_library(function.__module__):
            found.setdefault(key, []).append(function)
    return found


def _overloads_of(key: int | str) -> list[Any]:
    return _users_overloads(len(builtin_registry.globals), len(builtin_registry.attributes)).get(key, [])


def helper(value: Any) -> FunctionType | None:
    """The Python function behind a value, if it is ours to compile."""
    function = value.bonus if isinstance(value, Formula) else value.py_func if is_jitted(value) else value
    if inspect.isfunction(function) and not _from_library(function) and not _overloads_of(id(function)):
        return function
    return None


def members(value: Any, names: tuple[str, ...]) -> dict[str, Any] | None:
    """The named attributes of a user's module or plain class. None for any other value."""
    plain_class = type(value) is type and not issubclass(value, tuple | BaseException)
    if type(value) is SimpleNamespace or (
        (plain_class or isinstance(value, ModuleType)) and not _from_library(value)
    ):
        return {name: getattr(value, name) for name in names if hasattr(value, name)}
    return None


class Survey:
    """A walk through all that Numba would bake into the code of one function."""

    def __init__(self, function: Any) -> None:
        self.names: set[str] = set()
        """Every global and attribute that is named on the way."""
        self.attributes: set[str] = set()
        """Those that are named after a dot."""
        self.lasting = True
        """Whether the description means the same code in any process."""
        self._seen: dict[Any, int] = {}
        self.description = self._describe(function, ())

    def _describe(self, value: Any, names: tuple[str, ...]) -> Any:
        if type(value) in LITERALS or isinstance(value, np.dtype | numba.types.Number | numba.types.Boolean):
            return repr(value)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return repr(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, tuple):
            items = [self._describe(item, names) for item in value]
            return type(value).__name__, getattr(value, "_fields", ()), items
        if isinstance(value, Enum):
            return value.name, self._describe(type(value), names)
        if isinstance(value, EnumType):
            values = tuple((name, member.value) for name, member in dict[str, Any](value.__members__).items())
            return value.__name__, issubclass(value, int), self._describe(values, names)
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            return value._fields, self._describe(value.__new__.__defaults__, names)
        if isinstance(value, type) and issubclass(value, BaseException):
            return "an error"
        if isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState):
            value = random
        function, parts = helper(value), members(value, names)
        key = (id(function), ()) if function else (id(value), names)
        if key in self._seen:
            return self._seen[key]
        self._seen[key] = len(self._seen)
        if function:
            return self._function(function)
        if isinstance(value, list | dict):
            contents = tuple(value.items() if isinstance(value, dict) else value)
            return type(value).__name__, self._describe(contents, names)
        if parts is not None:
            return {name: self._describe(part, names) for name, part in parts.items()}
        if overloads := _overloads_of(id(value)):
            return [self._sealed(overload, [overload]) for overload in overloads]
        if _from_library(value):
            if isinstance(value, ModuleType):
                self.names.add(value.__name__.rpartition(".")[2])
                used = (vars(value)[name] for name in names if name in vars(value))
                return value.__name__, [self._describe(part, names) for part in used]
            return getattr(value, "__module__", ""), value.__name__
        methods = getattr(getattr(value, "class_type", None), "jit_methods", {}).values()
        return self._sealed(value, [getattr(value, "__wrapped__", None), *methods])

    def _function(self, function: FunctionType) -> Any:
        names = names_in(function)
        self.names.update(names)
        self.attributes.update(_loaded(function.__code__, "LOAD_ATTR"))
        codes = [
            (
                (code.co_code, code.co_exceptiontable, code.co_argcount, code.co_kwonlyargcount),
                (code.co_names, code.co_varnames, code.co_freevars),
                [repr(item) for item in code.co_consts if not isinstance(item, CodeType)],
            )
            for code in _codes(function.__code__)
        ]
        defaults = (function.__defaults__, *(function.__kwdefaults__ or {}).items())
        parts = surroundings(function) | {"": defaults}
        added = [self._describe(method, names) for name in names for method in _overloads_of(name)]
        return codes, added, {name: self._describe(part, names) for name, part in parts.items()}

    def _sealed(self, value: Any, functions: list[Any]) -> str:
        """A name, good in this process only, for something that Numba compiles and keeps by itself."""
        self.lasting = False
        # A survey of its own, so that its description does not depend on what was visited before.
        inside = Survey(None)
        inside._seen = {key: -1 for key in self._seen if key[0] == id(value)}
        plain = (getattr(function, "py_func", function) for function in functions)
        seen = repr([inside._function(function) for function in plain if inspect.isfunction(function)])
        self.names |= inside.names
        self.attributes |= inside.attributes
        _, name, first_seen = _SEALED.setdefault(id(value), (value, secrets.token_hex(16), seen))
        if seen != first_seen:
            cause = f"Numba compiled '{value.__name__}' before a value that it uses was changed"
            raise InputError(cause, "Run its definition again, or make it a plain function.")
        return name


def fingerprint(rule: Formula) -> str:
    """A digest of the rule's code and of every value that it uses, as they stand now.

    If the rule uses something that cannot be seen into, no other process gets the same digest.
    """
    return digest(rule, Survey(rule.prepare), Survey(rule.bonus), Survey(rule.update))


def digest(rule: Formula, *surveys: Survey) -> str:
    settings = [rule.mandate, rule.log_odds, rule.sound, list(rule.defaults), rule.memory]
    parts = [*settings, *(survey.description for survey in surveys)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
