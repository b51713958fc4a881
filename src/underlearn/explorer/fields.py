"""The fields of a form, and the values that a user has typed into them."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from underlearn.explorer.recipes import toml_text

Edits = Mapping[str, str | bool | list[Any]]
"""What the user has entered, by the name of the field. A field that is not here has its default."""

_THOUSANDS = re.compile(r" *[1-9]\d{0,2}(,\d{3})+ *")


class Span(NamedTuple):
    """Where a slider reaches. The box beside it takes any value."""

    low: float
    high: float
    step: float


@dataclass(frozen=True)
class Field:
    name: str
    """What its entry is kept under. One that belongs to a single view starts with `VIEW:`."""
    label: str
    kind: Literal["value", "switch", "choice", "choices", "file"] = "value"
    default: Any = None
    help: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    """Each value's label. The empty value stands for None."""
    span: Span | None = None
    more: bool = False
    """It is folded away, under "More"."""
    placeholder: str = ""
    uploads: str = ""
    """For a file, the kind that may be uploaded."""
    key: str = ""
    """The argument or dotted key that it sets, by which errors name it."""
    option: str = ""
    """The command's option for it, by which remedies and reports name it."""
    is_whole: bool = False
    """It takes a whole number, so a comma can only set off thousands."""

    @property
    def text(self) -> str:
        """The default as a user would type it."""
        if isinstance(self.default, list | tuple) and not any(
            isinstance(x, list | tuple) for x in self.default
        ):
            return ", ".join(map(_typed, self.default))
        return _typed(self.default)

    def value(self, edits: Edits) -> Any:
        """A choice that is no longer on offer counts as not made."""
        entered = edits.get(self.name)
        match self.kind, entered:
            case "value", str(text) if self.is_whole and _THOUSANDS.fullmatch(text):
                return _parsed(text.replace(",", ""))
            case "value", str(text):
                return _parsed(text)
            case "switch", bool():
                return entered
            case "choice" | "file", str(text) if text in self.choices:
                return text or None
            case "choices", list(chosen):
                return [choice for choice in self.choices if choice in chosen] or None
        return self.default

    def chosen(self, edits: Edits) -> list[str]:
        """The choices that are made, be they one, several or none."""
        value = self.value(edits) if self.choices else None
        return [value] if isinstance(value, str) else list(value or ())

    def sliding(self, span: Span | None) -> Self:
        """With a slider that reaches the default, unless that is several numbers."""
        if span is None or "," in self.text:
            return self
        now = _parsed(self.text)
        if isinstance(now, int | float):
            # An amount gets room to grow. A share has none past 1.
            span = Span(min(span.low, now), max(span.high, 2 * now if span.high > 1 else now), span.step)
        return replace(self, span=span)

    def among(self, choices: Iterable[str], nothing: str = "", several: bool = False) -> Self:
        """As a list to choose from. `nothing` is the label for choosing none."""
        offered = ({"": nothing} if nothing else {}) | {choice: choice for choice in choices}
        return replace(self, kind="choices" if several else "choice", choices=offered)


class Button(NamedTuple):
    """It enters values for the user."""

    label: str
    edits: Edits
    help: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    fields: Sequence[Field] = ()
    remove: Button | None = None
    buttons: Sequence[Button] = ()


def _typed(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return toml_text(value).removesuffix(".0")


def _parsed(text: str) -> Any:
    """As in a TOML file, but a list needs no brackets, a table no braces and a word no quotes."""
    text = " ".join(text.split())
    if not text:
        return None
    with suppress(ValueError):
        return float(f"{text[:-1].strip()}e-2") if text.endswith("%") else int(text)
    with suppress(ValueError):
        return float(text)
    for form in (text, f"[{text}]", f"{{{text}}}"):
        with suppress(ValueError, RecursionError):
            return tomllib.loads(f"value = {form}")["value"]
    is_words = "," in text and not text.startswith(("[", "{"))
    return [word.strip() for word in text.split(",")] if is_words else text
