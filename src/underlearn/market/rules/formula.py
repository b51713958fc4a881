"""The code of a rule: plain functions of one candidate, and their parameters."""

import inspect
import math
import pickle
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from numbers import Real
from typing import Any, Self

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.base.frozen import frozen, refuse_change

Function = Callable[..., float]

RESERVED_NAMES = ("rule", "until", "learning")

_pickling: ContextVar[bool] = ContextVar("pickling", default=False)


class Formula:
    """A function that gives each candidate a bonus."""

    bonus: Function
    prepare: Function | None
    mandate: bool
    log_odds: bool
    name: str
    defaults: Mapping[str, float | None]
    """Each parameter's default, or None where it must be given. The engine takes them all as floats."""

    __setattr__ = __delattr__ = refuse_change

    def __init__(
        self,
        bonus: Function,
        prepare: Function | None = None,
        mandate: bool = False,
        name: str = "",
        log_odds: bool = False,
    ) -> None:
        if not inspect.isfunction(bonus) or not (prepare is None or inspect.isfunction(prepare)):
            raise InputError("a rule must be a plain function", "Put @rule straight above a def.")
        check_type(mandate, bool, "True or False", "mandate")
        check_type(log_odds, bool, "True or False", "log_odds")
        vars(self).update(bonus=bonus, prepare=prepare, mandate=mandate, name=name or bonus.__name__)
        vars(self).update(log_odds=log_odds, defaults=frozen(self._parameters(bonus)), __doc__=bonus.__doc__)
        if prepare is not None and list(self._parameters(prepare)) != list(self.defaults):
            remedy = f"Write it as def {prepare.__name__}({', '.join(['candidate', *self.defaults])})."
            raise self.error("its prepare step takes other parameters than the rule", remedy)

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
        return type(self)(self.bonus, self.prepare, self.mandate, name, self.log_odds)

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
            if default is not parameter.empty and not (isinstance(default, Real) and math.isfinite(default)):
                raise self.error(f"the default of '{name}' is not a finite number", "Parameters are numbers.")
            defaults[name] = None if default is parameter.empty else float(parameter.default)
        return defaults
