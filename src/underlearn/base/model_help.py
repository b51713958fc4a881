"""What `help()` shows of an input class, worked out from its fields and the docstring below each."""

import ast
import inspect
import re
import textwrap
from contextlib import suppress
from functools import cache
from itertools import pairwise
from types import SimpleNamespace, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel


def signature(model: Any) -> inspect.Signature:
    """The fields as keyword arguments, with plain types."""
    # `get_type_hints` strips the validators at any depth.
    declared = {name: field.annotation for name, field in model.model_fields.items()}
    types = get_type_hints(SimpleNamespace(__annotations__=declared))
    parameters = []
    for name, field in model.model_fields.items():
        default = (
            inspect.Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)
        )
        keyword = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=types[name])
        parameters.append(keyword.replace(default=default))
    return inspect.Signature(parameters)


def docstring(model: type) -> str:
    """The class's own docstring, with a list of parameters before its examples."""
    meanings = {name: text for owner in reversed(model.__mro__) for name, text in _meanings(owner).items()}
    lines = ["Parameters", "----------"]
    for name, parameter in signature(model).parameters.items():
        default = "" if parameter.default is parameter.empty else f", default={parameter.default!r}"
        lines.append(f"{name} : {_in_words(parameter.annotation)}{default}")
        lines.append(textwrap.indent(meanings.get(name, ""), "    "))
    summary, *examples = inspect.cleandoc(vars(model)["__doc__"] or "").partition("\n\nExamples\n")
    return f"{summary}\n\n" + "\n".join(lines) + "".join(examples)


@cache
def _meanings(owner: type) -> dict[str, str]:
    """Python drops a docstring that follows a field, so it is read from the source, if there is any."""
    meanings = {}
    with suppress(OSError, TypeError):
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0]
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    meanings[name] = inspect.cleandoc(text)
    return meanings


def _in_words(kind: Any) -> str:
    choices = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    text = " or ".join(map(inspect.formatannotation, choices)).replace("NoneType", "None")
    return re.sub(r"underlearn\.(\w+\.)+", "", text)


class WithHelp(type(BaseModel)):  # type: ignore[misc]
    # Both are worked out only when they are read. The setters ignore what Pydantic and pickling assign.
    __doc__ = property(docstring, lambda model, text: None)
    __signature__ = property(signature, lambda model, given: None)

    def __dir__(cls) -> list[str]:
        """Without Pydantic's own names, which would fill hundreds of lines of `help()`."""
        ours = {name for name in super().__dir__() if not name.startswith("_")} - vars(BaseModel).keys()
        return [*ours, "model_copy"]
