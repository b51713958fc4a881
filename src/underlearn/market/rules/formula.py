"""The code of a rule: plain functions of one candidate, and their parameters."""

import inspect
import math
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from numbers import Real
from typing import Any, Self

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.base.frozen import frozen, refuse_change

Function = Callable[..., Any]
Start = float | str
"""A number, or the name of the parameter that holds one."""

RESERVED_NAMES = ("rule", "until", "learning")
SHARED_KEYS = (*RESERVED_NAMES, "start", "budget")
"""The keys of every mechanism. A rule's own parameter may take the place of the last two."""
MAX_MEMORY = 64

_pickling: ContextVar[bool] = ContextVar("pickling", default=False)


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


class Formula:
    """A function that gives each candidate a bonus."""

    bonus: Function
    prepare: Function | None
    update: Function | None
    memory: Start | tuple[Start, ...] | None
    """What each group's memory starts at."""
    mandate: bool
    log_odds: bool
    name: str
    defaults: Mapping[str, float | None]
    """Each parameter's default, or None where it must be given. The engine takes them all as floats."""

    sound = False
    """Whether its bonuses are known to be finite and never negative, so the engine need not watch them."""

    __setattr__ = __delattr__ = refuse_change

    def __init__(
        self,
        bonus: Function,
        prepare: Function | None = None,
        mandate: bool = False,
        name: str = "",
        log_odds: bool = False,
        memory: Start | Sequence[Start] | None = None,
        update: Function | None = None,
    ) -> None:
        steps = {"prepare": prepare, "update": update}
        if not inspect.isfunction(bonus) or not all(
            f is None or inspect.isfunction(f) for f in steps.values()
        ):
            raise InputError("a rule must be a plain function", "Put @rule straight above a def.")
        check_type(mandate, bool, "True or False", "mandate")
        check_type(log_odds, bool, "True or False", "log_odds")
        vars(self).update(bonus=bonus, prepare=prepare, mandate=mandate, name=name or bonus.__name__)
        vars(self).update(log_odds=log_odds, defaults=frozen(self._parameters(bonus)), __doc__=bonus.__doc__)
        for (step, function), first in zip(steps.items(), ("candidate", "hire"), strict=True):
            if function is not None and list(self._parameters(function)) != list(self.defaults):
                remedy = f"Write it as def {function.__name__}({', '.join([first, *self.defaults])})."
                raise self.error(f"its {step} step takes other parameters than the rule", remedy)
        if (memory is None) != (update is None):
            cause = "a memory needs both a starting value and an update step"
            raise self.error(cause, "Use @rule(memory=0.0, update=function).")
        vars(self).update(update=update, memory=None if memory is None else self._starts(memory))

    def _starts(self, memory: Any) -> Start | tuple[Start, ...]:
        several = isinstance(memory, tuple | list)
        remedy = (
            f"Give a number or the name of one of its parameters, or a tuple of up to {MAX_MEMORY} of those."
        )
        if several and not 0 < len(memory) <= MAX_MEMORY:
            raise self.error(f"its memory has {len(memory)} numbers", remedy)
        starts: list[Start] = []
        for start in memory if several else [memory]:
            if not (start in self.defaults if isinstance(start, str) else _is_finite(start)):
                raise self.error(f"its memory cannot start at {start!r}", remedy)
            starts.append(start if isinstance(start, str) else float(start))
        return tuple(starts) if several else starts[0]

    @property
    def memory_starts(self) -> tuple[Start, ...]:
        """What each of a group's numbers starts at."""
        return (
            () if self.memory is None else self.memory if isinstance(self.memory, tuple) else (self.memory,)
        )

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Plain pickle finds a function by its name, which now means the rule, so the code is pickled."""
        import cloudpickle  # type: ignore[import-untyped]

        if _pickling.get():
            return super().__reduce_ex__(protocol)
        token = _pickling.set(True)
        try:
            return pickle.loads, (cloudpickle.dumps(self),)
        finally:
            _pickling.reset(token)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def named(self, name: str) -> Self:
        """The same rule under another name."""
        return type(self)(
            self.bonus, self.prepare, self.mandate, name, self.log_odds, self.memory, self.update
        )

    def is_switch(self, parameter: str) -> bool:
        """Whether a parameter is declared as true or false."""
        declared = inspect.signature(self.bonus).parameters[parameter]
        return isinstance(declared.default, bool) or declared.annotation in (bool, "bool")

    def error(self, cause: str, remedy: str, line: int | None = None) -> InputError:
        """A fault in this rule, placed in its source file."""
        code = self.bonus.__code__
        place = f"line {line or code.co_firstlineno}, rule '{self.name}'"
        return InputError(cause, remedy, place, code.co_filename)

    def _parameters(self, function: Function) -> dict[str, float | None]:
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters or any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in parameters):
            remedy = "Write it as def name(candidate, strength=1.0), without *args or **kwargs."
            raise self.error("a rule takes a candidate and then named numbers", remedy)
        defaults: dict[str, float | None] = {}
        for parameter in parameters[1:]:
            name, default = parameter.name, parameter.default
            if name in RESERVED_NAMES:
                raise self.error(
                    f"every mechanism already has a key called '{name}'", "Rename the parameter."
                )
            if default is not parameter.empty and not _is_finite(default):
                raise self.error(f"the default of '{name}' is not a finite number", "Parameters are numbers.")
            defaults[name] = None if default is parameter.empty else float(parameter.default)
        return defaults


class SoundFormula(Formula):
    sound = True
