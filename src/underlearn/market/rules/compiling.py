"""From a rule's Python functions to a scoring kernel, and from Numba's complaints to a plain message."""

import hashlib
import inspect
import random
import re
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from underlearn.base.errors import InputError, suggest
from underlearn.market.kernel.door import PROGRAMS, Program
from underlearn.market.kernel.scoring import scorer
from underlearn.market.rules.candidate import PERSONAL_FIELDS, Candidate
from underlearn.market.rules.rule import Rule

LIBRARIES = ("numpy", "numba", "random")


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _names(function: Any) -> list[str]:
    return sorted({name for code in _codes(function.__code__) for name in code.co_names})


def _helper(value: Any) -> FunctionType | None:
    """The Python function behind a value, unless it is a library's, for which Numba has its own."""
    function = value.bonus if isinstance(value, Rule) else getattr(value, "py_func", value)
    if inspect.isfunction(function) and str(function.__module__).partition(".")[0] not in LIBRARIES:
        return function
    return None


def _surroundings(function: FunctionType) -> dict[str, Any]:
    """The globals and enclosed variables that a function may use."""
    used = {name: function.__globals__[name] for name in _names(function) if name in function.__globals__}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return used | {name: cell.cell_contents for name, cell in cells}


def _describe(value: Any, names: list[str], seen: list[Any]) -> str:
    """All that Numba would bake into code from this value. Functions that it reaches gather in `seen`."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple):
        return str([getattr(value, "_fields", ""), *(_describe(item, names, seen) for item in value)])
    if isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState):
        value = random
    function = _helper(value)
    if function is None and not isinstance(value, ModuleType):
        return repr(value).partition(" at 0x")[0]
    if any(earlier is (function or value) for earlier in seen):
        return str((function or value).__name__)
    seen.append(function or value)
    if function is None:
        parts = {name: vars(value)[name] for name in names if name in vars(value)}
        return str(value.__name__) + str({name: _describe(part, names, seen) for name, part in parts.items()})
    codes = [
        (
            code.co_code,
            code.co_names,
            [repr(item) for item in code.co_consts if not isinstance(item, CodeType)],
        )
        for code in _codes(function.__code__)
    ]
    parts = _surroundings(function) | {"": function.__defaults__} | (function.__kwdefaults__ or {})
    return str([codes, {name: _describe(part, _names(function), seen) for name, part in parts.items()}])


def _fields_read(functions: list[Any]) -> frozenset[str]:
    return frozenset(name for found in functions if inspect.isfunction(found) for name in _names(found))


def _usable(value: Any, names: list[str], done: dict[Any, Any]) -> Any:
    """A value as compiled code can use it: functions compiled, also within a module, and lists as arrays."""
    if helper := _helper(value):
        return _jitted(helper, done)
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        return np.array(value)
    if not isinstance(value, ModuleType) or value.__name__.partition(".")[0] in (*LIBRARIES, "math"):
        return value
    if (key := (value, *names)) not in done:
        done[key] = ModuleType(value.__name__)
        for name in vars(value).keys() & names:
            setattr(done[key], name, _usable(vars(value)[name], names, done))
    return done[key]


def _without_keyword_only(function: FunctionType) -> tuple[CodeType, tuple[Any, ...]]:
    """Its code and defaults, with keyword-only parameters as ordinary ones, which Numba binds reliably."""
    code, named = function.__code__, function.__kwdefaults__ or {}
    count = code.co_argcount + code.co_kwonlyargcount
    defaults = (*(function.__defaults__ or ()), *map(named.get, code.co_varnames[code.co_argcount : count]))
    return code.replace(co_argcount=count, co_kwonlyargcount=0), defaults


def _jitted(function: FunctionType, done: dict[Any, Any]) -> Any:
    """A compiled copy, whose calls to plain helper functions go to compiled copies too."""
    if function not in done:
        # Loading cached code imports the module that it names, which a user's file or notebook is not.
        names = function.__globals__ | {"__name__": __name__}
        cells = tuple(CellType() for _ in function.__code__.co_freevars)
        code, defaults = _without_keyword_only(function)
        copy = FunctionType(code, names, None, defaults, cells)
        done[function] = numba.njit(forceinline=True, error_model="numpy", boundscheck=True)(copy)
        enclosed = dict(zip(function.__code__.co_freevars, cells, strict=True))
        for name, value in _surroundings(function).items():
            usable = _usable(value, _names(function), done)
            if name in enclosed:
                enclosed[name].cell_contents = usable
            else:
                copy.__globals__[name] = usable
    return done[function]


def fingerprint(rule: Rule) -> str:
    """A digest of the rule's code and of every value that it uses, as they stand now."""
    parts = [_describe(part, [], []) for part in (rule.prepare, rule.bonus)]
    return hashlib.sha256(
        repr([parts, rule.mandate, list(rule.defaults), Candidate._fields]).encode()
    ).hexdigest()


def _register(rule: Rule) -> str:
    """The name under which the engine knows the rule."""
    name = fingerprint(rule)
    if name not in PROGRAMS:
        for_prepare: list[Any] = []
        for_bonus: list[Any] = []
        _describe(rule.prepare, [], for_prepare)
        _describe(rule.bonus, [], for_bonus)
        reads = _fields_read(for_prepare + for_bonus)
        if "random" in reads or any(getattr(found, "__name__", "") == "random" for found in for_bonus):
            remedy = "Use candidate.draw or candidate.coin, which follow the scenario's seed."
            raise rule.error("it draws its own random numbers, so no result could be repeated", remedy)
        if too_early := _fields_read(for_prepare) & set(PERSONAL_FIELDS):
            cause = f"its prepare step reads '{min(too_early)}', which belongs to one candidate"
            raise rule.error(cause, "Read it in the rule itself.")
        if "prepared" in reads and rule.prepare is None:
            raise rule.error("it reads 'prepared' but has no prepare step", "Use @rule(prepare=function).")
        bonus, prepare = (part and _jitted(part, {}) for part in (rule.bonus, rule.prepare))
        PROGRAMS[name] = Program(bonus, prepare, len(rule.defaults), reads, rule.mandate)
    return name


def _complaint(rule: Rule, error: Exception) -> InputError:
    """The gist of a Numba error: its innermost reason, and the line of the rule's file that it names."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = re.findall(rf"{re.escape(rule.bonus.__code__.co_filename)}(?: \(|\", line )(\d+)", text)
    line = int(lines[0]) if lines else None
    if unknown := re.search(r"Unknown attribute '(\w+)' of type Candidate", text):
        return rule.error(f"a candidate has no '{unknown[1]}'", suggest(unknown[1], Candidate._fields), line)
    if "No conversion from" in text:
        return rule.error("it does not return a number", "Return one number on every path.", line)
    reasons = (reason.strip() for reason in text.splitlines())
    reason = next(reason for reason in reasons if reason and not reason.startswith("Failed in"))
    remedy = "A rule may use numbers, tuples, arrays, the math module and other plain functions."
    if call := re.search(r"No implementation of function Function\(<[\w -]*?'?(\w+)'?(?: at \w+)?>", reason):
        reason = f"compiled code has no '{call[1]}' for these arguments"
        remedy = "Write it with arithmetic, min, max and the math module."
    if rule.defaults and re.search(r"(range|getitem)\(.*float64", text):
        remedy = "Parameters are floats, so write int(name) for a count or an index."
    return rule.error(f"it cannot be compiled: {reason[:200].rstrip(':')}", remedy, line)


def scoring_kernel(rule: Rule | None, *shape: Any) -> Any:
    """`scorer` for a rule, or for laissez-faire."""
    if rule is None:
        return scorer("", *shape)
    name = _register(rule)
    try:
        return scorer(name, *shape)
    except (NumbaError, UnsupportedBytecodeError):
        # Compiled on its own, the rule fails with a message about itself and not about the engine.
        example = Candidate(*(kind() for kind in Candidate.__annotations__.values()))
        arguments = [numba.typeof(example)] + [numba.float64] * len(rule.defaults)
        program = PROGRAMS[name]
        try:
            for part in filter(None, (program.prepare, program.bonus)):
                part.compile(numba.float64(*arguments))
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise _complaint(rule, error) from None
        raise
