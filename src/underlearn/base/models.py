"""The base of all input classes: frozen, validated objects whose faults read as one clear message."""

import json
import reprlib
import tomllib
from collections.abc import Callable, Mapping, Set
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from underlearn.base.arguments import as_path
from underlearn.base.errors import InputError, suggest
from underlearn.base.frozen import frozen, refuse_change
from underlearn.base.model_help import WithHelp
from underlearn.base.text import read_text

MAX_DOCUMENT_BYTES = 64 * 2**20

_validating: ContextVar[bool] = ContextVar("validating", default=False)


def _plain(value: Any) -> Any:
    """NumPy arrays and scalars as Python's own, so that objects built in code validate like files."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and any(isinstance(item, Mapping | Set) for item in value):
        return [_plain(item) for item in value]
    if isinstance(value, Set) and not all(isinstance(item, str) for item in value):
        raise InputError(f"{reprlib.repr(value)} is a set, which has no order", "Write a list, in [ ].")
    return value.tolist() if hasattr(value, "tolist") else value


def _not_true_or_false(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError(f"expected a number, got {str(value).lower()}", "Write a number.")
    return value


Number = Annotated[float, BeforeValidator(_not_true_or_false)]
Whole = Annotated[int, BeforeValidator(_not_true_or_false)]


# Given indirectly, so that type checkers go on seeing Pydantic's metaclass, and with it each field.
class Model(BaseModel, **{"metaclass": WithHelp}):
    """A frozen input object. Building one with bad values raises `InputError`.

    A validator reports a fault by raising `InputError` with a `place` relative to its own model.
    `help()` lists each field with its type, its default and the docstring below it.
    """

    model_config: ClassVar[ConfigDict] = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    def __init__(self, /, **values: Any) -> None:
        # Pydantic builds nested models through this method too. Only the outermost knows the whole path.
        if _validating.get():
            super().__init__(**values)
            return
        token = _validating.set(True)
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _explain(error) from None
        finally:
            _validating.reset(token)

    def model_post_init(self, context: Any, /) -> None:
        """Internal. Freeze the tables and arrays inside."""
        vars(self).update(frozen(vars(self)))

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            refuse_change()
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        refuse_change()

    @property
    def model_fields_set(self) -> frozenset[str]:  # type: ignore[override]
        """The keys that were given."""
        return frozenset(super().model_fields_set)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy. Unlike in Pydantic, new values are checked, and derived values are worked out again.

        Parameters
        ----------
        update : dict, default=None
            New values, by the name of the argument.
        deep : bool, default=False
            Also copy the objects inside. They cannot be changed, so this is seldom needed.

        Examples
        --------
        >>> import underlearn as ul
        >>> ul.UCB(radius=1.0).model_copy(update={"until": 50}).until
        50
        """
        copy = super().model_copy(deep=deep)
        if not update:
            return copy
        return type(self)(**{key: getattr(copy, key) for key in copy.model_fields_set} | dict(update))

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise InputError("unknown key", suggest(key, cls.model_fields), str(key))
        return _plain(values)

    @classmethod
    def from_document(cls, document: Mapping[str, Any], file: object = "") -> Self:
        """Internal. Validate parsed TOML or JSON, naming `file` in any error."""
        try:
            return cls(**document)
        except InputError as error:
            raise InputError(error.cause, error.remedy, error.place, error.file or file) from None


def _explain(error: ValidationError) -> InputError:
    """The first fault, with its dotted path."""
    fault = error.errors(include_url=False)[0]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"]).lstrip(".")
    inner = fault.get("ctx", {}).get("error")
    if isinstance(inner, InputError):
        return InputError(inner.cause, inner.remedy, ".".join(filter(None, (path, inner.place))), inner.file)
    if fault["type"] == "missing":
        return InputError("this key is missing", "Add it.", path)
    if fault["type"] == "too_long":
        return InputError(
            f"it is longer than the limit of {fault['ctx']['max_length']:,}", "Use fewer.", path
        )
    if fault["type"] == "too_short":
        return InputError("it has too few entries", f"Give at least {fault['ctx']['min_length']}.", path)
    given = repr(fault["input"])
    given = given if len(given) <= 60 else f"{given[:57]}..."
    wanted = fault["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    if fault["type"] in ("model_type", "dict_type"):
        wanted = "It should be a table of keys and values"
    return InputError(f"{given} is not allowed", wanted.replace("valid tuple", "list") + ".", path)


def _read_document(path: str | Path, parse: Callable[[str], Any], language: str) -> dict[str, Any]:
    text = read_text(as_path(path), MAX_DOCUMENT_BYTES)
    try:
        document = parse(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid {language}: {error}", "Correct that line.", file=path) from None
    if not isinstance(document, dict):
        raise InputError("expected keys and values at the top level", f"Give a {language} object.", file=path)
    return document


def read_toml(path: str | Path) -> dict[str, Any]:
    """The keys and values of a TOML file."""
    return _read_document(path, tomllib.loads, "TOML")


def read_json(path: str | Path) -> dict[str, Any]:
    """The keys and values of a JSON file."""
    return _read_document(path, json.loads, "JSON")
