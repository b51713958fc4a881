"""From a rule's Python functions to a scoring kernel, and from Numba's complaints to a plain message."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from underlearn.base.errors import InputError, suggest
from underlearn.base.sources import source_digest
from underlearn.market.candidate import PERSONAL_FIELDS, Candidate, Hire
from underlearn.market.kernel.door import PROGRAMS, Program
from underlearn.market.kernel.remembering import rememberer
from underlearn.market.kernel.scoring import DOUBT_FIELDS, Variant, scorer
from underlearn.market.kernel.simd.compiler import THIS_PROCESS
from underlearn.market.rules.fingerprints import Survey, digest, helper, members, names_in, surroundings
from underlearn.market.rules.formula import Formula
from underlearn.market.rules.named_fields import WHOLE_CANDIDATE, NamedFieldsCompiler

_SOURCE = source_digest(Path(__file__))


def _usable(value: Any, names: tuple[str, ...], done: dict[Any, Any]) -> Any:
    """A value as compiled code can use it: functions compiled, classes as modules, and lists as arrays."""
    if function := helper(value):
        return _jitted(function, done)
    if isinstance(value, np.ndarray | np.void):
        # Compiled code keeps only the address of a large array, and would see later changes to it.
        return value.copy()
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        return np.array(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_usable(item, names, done) for item in value)
    if (parts := members(value, names)) is None:
        return value
    if (key := (id(value), names)) not in done:
        done[key] = ModuleType(getattr(value, "__name__", "namespace"))
        vars(done[key]).update({name: _usable(part, names, done) for name, part in parts.items()})
    return done[key]


def _without_keyword_only(function: FunctionType) -> tuple[CodeType, tuple[Any, ...]]:
    """Its code and defaults, with keyword-only parameters as ordinary ones, which Numba binds reliably."""
    code, named = function.__code__, function.__kwdefaults__ or {}
    count = code.co_argcount + code.co_kwonlyargcount
    defaults = (*(function.__defaults__ or ()), *map(named.get, code.co_varnames[code.co_argcount : count]))
    return code.replace(co_argcount=count, co_kwonlyargcount=0), defaults


def _jitted(function: Any, done: dict[Any, Any]) -> Any:
    """A compiled copy, whose calls to plain helper functions go to compiled copies too."""
    if function not in done:
        # Loading cached code imports the module that it names, and a user's file cannot be imported.
        names = function.__globals__ | {"__name__": __name__}
        cells = tuple(CellType() for _ in function.__code__.co_freevars)
        code, defaults = _without_keyword_only(function)
        copy = FunctionType(code, names, None, _usable(defaults, names_in(function), done), cells)
        done[function] = numba.njit(
            forceinline=True,
            error_model="numpy",
            boundscheck=True,
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
            pipeline_class=NamedFieldsCompiler,
        )(copy)
        done[function].reads_by_name = True
        enclosed = dict(zip(function.__code__.co_freevars, cells, strict=True))
        for name, value in surroundings(function).items():
            usable = _usable(value, names_in(function), done)
            if name in enclosed:
                enclosed[name].cell_contents = usable
            else:
                copy.__globals__[name] = usable
    return done[function]


def _register(rule: Formula) -> str:
    """The name under which the engine knows the rule."""
    for_prepare, for_bonus, for_update = surveys = [*map(Survey, (rule.prepare, rule.bonus, rule.update))]
    scope = _SOURCE if all(survey.lasting for survey in surveys) else THIS_PROCESS
    name = scope + digest(rule, *surveys)
    if name not in PROGRAMS:
        reads = frozenset(for_prepare.names | for_bonus.names)
        if "random" in reads | for_update.names:
            remedy = "Use candidate.draw or candidate.coin, which follow the scenario's seed."
            raise rule.error("it draws its own random numbers, so no result could be repeated", remedy)
        if too_early := for_prepare.attributes & set(PERSONAL_FIELDS):
            cause = f"its prepare step reads '{min(too_early)}', which belongs to one candidate"
            raise rule.error(cause, "Read it in the rule itself.")
        if "prepared" in reads and rule.prepare is None:
            raise rule.error("it reads 'prepared' but has no prepare step", "Use @rule(prepare=function).")
        bonus, prepare, update = (
            part and _jitted(part, {}) for part in (rule.bonus, rule.prepare, rule.update)
        )
        memory = numba.typeof((0.0,) * len(rule.memory) if isinstance(rule.memory, tuple) else 0.0)
        PROGRAMS[name] = Program(
            bonus=bonus,
            prepare=prepare,
            update=update,
            parameter_count=len(rule.defaults),
            memory=memory if rule.update else numba.none,
            reads=reads,
            update_reads=frozenset(for_update.names),
            mandate=rule.mandate,
            log_odds=rule.log_odds,
            sound=rule.sound,
        )
    return name


def _complaint(rule: Formula, part: str, error: Exception) -> InputError:
    """The gist of a Numba error: its innermost reason, and the line of the rule's file that it names."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = re.findall(rf"{re.escape(rule.bonus.__code__.co_filename)}(?: \(|\", line )(\d+)", text)
    line = int(lines[0]) if lines else None
    if unknown := re.search(r"Unknown attribute '(\w+)' of type (Candidate|Hire)", text):
        fields = (Hire if unknown[2] == "Hire" else Candidate)._fields
        return rule.error(f"a {unknown[2].lower()} has no '{unknown[1]}'", suggest(unknown[1], fields), line)
    if rule.update is None and "memory" in Survey(getattr(rule, part)).attributes:
        return rule.error("it reads 'memory' but keeps none", "Use @rule(memory=0.0, update=function).", line)
    if WHOLE_CANDIDATE in text or re.search(r"(getiter with parameters |>>> \w+)\((Candidate|Hire)\(", text):
        remedy = "Read each field by name, as in candidate.se. Pass the candidate only to plain functions."
        return rule.error(WHOLE_CANDIDATE, remedy, line)
    if "No conversion from" in text and part == "update":
        wanted = f"a tuple of {len(rule.memory)} numbers" if isinstance(rule.memory, tuple) else "one number"
        return rule.error(
            "its update step does not return the new memory", f"Return {wanted} on every path.", line
        )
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


@contextmanager
def _in_plain_words(rule: Formula, program: Program) -> Iterator[None]:
    """Compiled on its own, a faulty rule fails with a message about itself and not about the engine."""
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError):
        for part, kind in {"prepare": Candidate, "bonus": Candidate, "update": Hire}.items():
            fields = [
                numba.typeof(0.0 if field is Any else field()) for field in kind.__annotations__.values()
            ]
            try:
                if function := getattr(program, part):
                    function.compile(program.signature(part, kind, fields))
            except (NumbaError, UnsupportedBytecodeError) as error:
                raise _complaint(rule, part, error) from None
        raise


class CompiledRule:
    """A mechanism's rule, or its lack of one, with the values that it uses as they stand now."""

    def __init__(self, rule: Formula | None) -> None:
        self.rule, self.name = rule, _register(rule) if rule else ""
        self.reads = PROGRAMS[self.name].reads if rule else frozenset()
        self.update_reads = PROGRAMS[self.name].update_reads if rule else frozenset()

    def scorer(self, variant: Variant) -> Any:
        if not self.reads & DOUBT_FIELDS:
            # One kernel then serves every kind of learner.
            variant = variant._replace(own=True, shared=False)
        if self.rule is None:
            return scorer("", variant)
        with _in_plain_words(self.rule, PROGRAMS[self.name]):
            return scorer(self.name, variant)

    def rememberer(self) -> Any:
        assert self.rule is not None
        with _in_plain_words(self.rule, PROGRAMS[self.name]):
            return rememberer(self.name, len(self.rule.memory_starts))


NO_RULE = CompiledRule(None)
