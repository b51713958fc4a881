"""`help()` explains every public argument, and has examples that run.

A method whose docstring starts with "Internal." is not public.
"""

import ast
import doctest
import inspect
import pydoc
import re
from dataclasses import is_dataclass
from functools import cache, cached_property

import pytest

import underlearn as ul
from underlearn.base.models import Model

EXPORTED = {
    name: found
    for package in (ul, ul.automata)
    for name in package.__all__
    if callable(found := getattr(package, name))
}


def members(kinds):
    """The public methods or properties that underlearn defines, each once, with the class that exports it."""
    found = {}
    for exported in filter(inspect.isclass, EXPORTED.values()):
        for name in dir(exported):
            owner = next(ancestor for ancestor in exported.__mro__ if name in vars(ancestor))
            if name.startswith("_") or not owner.__module__.startswith("underlearn"):
                continue
            member = getattr(exported, name)
            if isinstance(vars(owner)[name], kinds) and not documentation(member).startswith("Internal."):
                found.setdefault(f"{owner.__name__}.{name}", (member, exported))
    return found


def documentation(thing):
    return inspect.getdoc(thing) or ""


METHODS = members((type(documentation), classmethod, staticmethod))
PROPERTIES = members((property, cached_property))
PUBLIC = EXPORTED | {name: method for name, (method, _) in METHODS.items()}


def entries(thing, heading):
    """Each name in a section of a docstring, with the rest of its line. It counts only with text below."""
    section = re.search(rf"^{heading}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", documentation(thing), re.M | re.S)
    found = re.findall(r"^\**(\w+)(.*)\n    \S", section[1] if section else "", re.M)
    return dict(found)


def arguments(thing):
    if inspect.isclass(thing) and thing.__init__ is Exception.__init__:
        return {}
    return {name: found for name, found in inspect.signature(thing).parameters.items() if name != "self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_argument_is_explained_with_its_default(name):
    thing = PUBLIC[name]
    given, explained = arguments(thing), entries(thing, "Parameters")
    assert documentation(thing)
    if (is_dataclass(thing) or hasattr(thing, "_fields")) and not explained:
        assert given.keys() <= entries(thing, "Attributes").keys()
        return
    assert list(explained) == list(given)
    for argument, line in explained.items():
        default, stated = given[argument].default, line.partition(", default=")[2]
        if not line:  # a bare name leaves its type and default to the signature
            continue
        if default is inspect.Parameter.empty:
            assert not stated, argument
        elif repr(default) == "<factory>":
            assert stated, argument
        else:
            assert stated == repr(default) or (stated and ast.literal_eval(stated) == default), argument


replicate_once = cache(ul.replicate)
"""Several examples start with the same call, which takes seconds."""


@pytest.mark.parametrize("name", PUBLIC)
def test_there_is_an_example_and_it_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ul, "replicate", replicate_once)
    test = doctest.DocTestParser().get_doctest(documentation(PUBLIC[name]), {"ul": ul}, name, None, 0)
    if name in METHODS and not test.examples:
        # The class's example serves for a method that it calls.
        method, exported = METHODS[name]
        assert f".{method.__name__}(" in documentation(exported).partition("\nExamples\n")[2]
        return
    report = []
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert attempted
    assert not failed, "".join(report)


def test_every_property_is_explained():
    assert [name for name, (found, _) in PROPERTIES.items() if not documentation(found)] == []


@pytest.mark.parametrize("name", EXPORTED)
def test_help_shows_no_validators(name):
    assert not re.search(r"Annotated|Validator|FieldInfo|pydantic_", pydoc.render_doc(EXPORTED[name]))


def test_an_input_class_lists_its_own_and_its_inherited_fields():
    class Parent(Model):
        size: int = 3
        """How many."""

    class Child(Parent):
        """A child."""

        name: str | None
        """What to call it."""

    assert str(inspect.signature(Child)) == "(*, size: int = 3, name: str | None)"
    assert inspect.getdoc(Child) == (
        "A child.\n\nParameters\n----------\n"
        "size : int, default=3\n    How many.\nname : str or None\n    What to call it."
    )
