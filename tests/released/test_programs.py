"""A program that follows the docs of a release keeps working.

Each folder here holds the blocks of a release's pages, and in `interface.txt` the options and names that it
documented. Add a folder for each release, and never rewrite one.
"""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from tests.snippets import PAGES, run, steps

HERE = Path(__file__).parent
TODAY = [step for page in PAGES for step in steps(page)]
INTERFACE = [line for file in sorted(HERE.glob("*/interface.txt")) for line in file.read_text().splitlines()]
WITH_AN_UPGRADE_STEP = {"underlearn:Result.summary(level)"}
"""Calls that changed on purpose. The changelog says what to write instead."""


def runs_today(step):
    """Whether `tests/test_docs.py` runs it word for word. A snippet may have gained lines at its end."""
    return any(
        now == step or (now.language == step.language == "python" and now.code.startswith(step.code))
        for now in TODAY
    )


def steps_to_run(page):
    """The steps up to the last that today's docs lack, less those that run there and leave nothing."""
    needed = [step for step in steps(page) if not (step.leaves_nothing and runs_today(step))]
    while needed and runs_today(needed[-1]):
        needed.pop()
    return needed


@pytest.mark.parametrize(
    "page",
    list(filter(steps_to_run, sorted(HERE.glob("*/*.md")))),
    ids=lambda page: f"{page.parent.name}/{page.name}",
)
def test_a_released_page_runs(page, cli):
    run(steps_to_run(page), cli)


@pytest.mark.parametrize(
    "line",
    [line for line in INTERFACE if line.startswith("underlearn ")],
    ids=lambda line: line.split(" -")[0],
)
def test_a_released_command_keeps_its_options(line, cli):
    command = line.split(" -")[0].split()[1:]
    offered = re.findall(r"(?<!\S)--?[\w-]+", cli(*command, "--help").stdout)
    assert {word for word in line.split() if word.startswith("-")} <= set(offered)


def test_released_names_keep_their_arguments_and_their_order():
    changed = set()
    for line in (line for line in INTERFACE if not line.startswith("underlearn ")):
        name, is_called, arguments = line.partition("(")
        found = resolve_name(name)
        if is_called:
            by_position, _, by_name = (re.findall(r"\w+", part) for part in arguments.partition("*"))
            now = {name: p for name, p in inspect.signature(found).parameters.items() if name != "self"}
            in_order = [name for name, p in now.items() if p.kind <= p.POSITIONAL_OR_KEYWORD]
            if in_order[: len(by_position)] != by_position or not now.keys() >= set(by_name):
                changed.add(line)
    assert changed == WITH_AN_UPGRADE_STEP
