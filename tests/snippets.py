"""The commands and snippets of a page of the docs, and running them as its reader would."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import underlearn as ul

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These build environments, which `.ci/run` does for itself, or serve until Ctrl-C, as in `tests/explorer`.
_SETUP = re.compile(r"^(make|pip|underlearn explore)\b.*$", re.MULTILINE)
# A line whose words a shell would only split and unquote. It needs no new process, which saves seconds.
_PLAIN_COMMAND = re.compile(r"""^(underlearn(?:[\w ./,:=%-]|'[^'\n]*')*)(?: #.*)?$""", re.MULTILINE)


class Step(NamedTuple):
    language: str
    """That of a block, or "command" for one plain line of a shell block."""
    code: str

    @property
    def leaves_nothing(self):
        """Whether later steps can do without this one."""
        writes = re.search(r"^underlearn example | --(out|dot)\b", self.code)
        return self.language == "toml" or (self.language == "command" and not writes)


def steps(page):
    found = []
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language != "sh":
            found.append(Step(language, code))
            continue
        parts = _PLAIN_COMMAND.split(_SETUP.sub("", code).replace("\\\n", ""))
        for index, part in enumerate(parts):
            if part.strip():
                found.append(
                    Step("command", shlex.join(shlex.split(part))) if index % 2 else Step("sh", part)
                )
    return found


def run(steps, cli):
    """Take the steps in order. `cli` is the fixture, which has moved to an empty folder."""
    names = {"__name__": "page"}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in steps:
        if language == "python":
            exec(compile(code, "page", "exec"), names)
        elif language == "command":
            done = cli(*shlex.split(code)[1:])
            assert done.exit_code == 0, f"{code}\n{done.stderr}"
        elif language == "sh":
            shell = ["bash", "-e", "-c", code]
            done = subprocess.run(shell, capture_output=True, text=True, env=os.environ | {"PATH": path})
            assert done.returncode == 0, f"{code}\n{done.stderr}"
        else:
            document = tomllib.loads(code)
            (ul.automata.Problem if "discount" in document else ul.Scenario)(**document)
