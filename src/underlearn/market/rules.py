"""`@rule`: a plain function of one candidate becomes a mechanism. The built-in rules are written this way."""

import inspect
import math
import runpy
from collections.abc import Callable, Iterable
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from underlearn.files.errors import InputError

if TYPE_CHECKING:
    from underlearn.market.mechanisms import Mechanism

Formula = Callable[..., float]

RESERVED_NAMES = ("rule", "until", "learning")


class Rule:
    """A function that gives each candidate a bonus. Call it with parameters to get a mechanism."""

    def __init__(self, bonus: Formula, prepare: Formula | None = None, mandate: bool = False) -> None:
        if not inspect.isfunction(bonus) or not (prepare is None or inspect.isfunction(prepare)):
            raise InputError("a rule must be a plain function", "Put @rule straight above a def.")
        self.bonus, self.prepare, self.mandate = bonus, prepare, mandate
        self.name = bonus.__name__
        self.__doc__ = bonus.__doc__
        self.defaults = self._parameters(bonus)
        """Each parameter's default, or None where it must be given."""
        if prepare is not None and list(self._parameters(prepare)) != list(self.defaults):
            remedy = f"Write it as def {prepare.__name__}({', '.join(['candidate', *self.defaults])})."
            raise self.error("its prepare step takes other parameters than the rule", remedy)

    def __call__(self, **settings: Any) -> "Mechanism":
        """The mechanism with these parameters, and optionally `until` and `learning`."""
        from underlearn.market.mechanisms import UserMechanism

        return UserMechanism.from_settings({"rule": self.name, **settings}, self)

    def error(self, cause: str, remedy: str, line: int | None = None) -> InputError:
        """A fault in this rule, placed in its source file."""
        code = self.bonus.__code__
        place = f"line {line or code.co_firstlineno}, rule '{self.name}'"
        return InputError(cause, remedy, place, code.co_filename)

    def _parameters(self, function: Formula) -> dict[str, float | None]:
        parameters = list(inspect.signature(function).parameters.values())
        plain = all(parameter.kind is parameter.POSITIONAL_OR_KEYWORD for parameter in parameters)
        if not parameters or not plain:
            remedy = "Write it as def name(candidate, strength=1.0), without * or **."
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


@overload
def rule(bonus: Formula, /) -> Rule: ...
@overload
def rule(*, prepare: Formula | None = None, mandate: bool = False) -> Callable[[Formula], Rule]: ...
def rule(
    bonus: Formula | None = None, /, *, prepare: Formula | None = None, mandate: bool = False
) -> Rule | Callable[[Formula], Rule]:
    """Turn `bonus(candidate, **parameters)` into a rule that runs inside the compiled engine.

    The firm hires the largest prediction plus bonus. If a bonus is negative, all of that round's bonuses
    rise until the lowest is zero. `Candidate` lists what the function can read.

    `prepare` takes the same arguments and runs once per group and round; its answer is `candidate.prepared`.
    With `mandate=True` the function gives a claim, not a bonus: the strongest positive claim is hired
    outright, and the firm is paid what that costs it.
    """
    if bonus is None:
        return lambda function: Rule(function, prepare, mandate)
    return Rule(bonus, prepare, mandate)


def load_rules(sources: Iterable[Rule | str | Path]) -> dict[str, Rule]:
    """Rules by name, from rules themselves and from Python files, which are run."""
    rules: list[Rule] = []
    for source in sources:
        rules += [source] if isinstance(source, Rule) else _rules_in_file(Path(source))
    return {found.name: found for found in rules}


def _rules_in_file(path: Path) -> list[Rule]:
    if not path.is_file():
        raise InputError("no such file", "Give the path of the Python file that holds the rule.", file=path)
    try:
        names = runpy.run_path(str(path), run_name="underlearn_rules")
    except InputError:
        raise
    except Exception as error:
        frames = [frame for frame in inspect.trace(0) if frame.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", 1)
        raise InputError(f"{type(error).__name__}: {error}", "Correct it.", f"line {line}", path) from None
    rules = [value for value in names.values() if isinstance(value, Rule)]
    if not rules:
        raise InputError("there is no rule in this file", "Put @underlearn.rule above a function.", file=path)
    return rules
