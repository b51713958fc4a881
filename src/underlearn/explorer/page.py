"""What every page gives: a form, and the task that its values stand for."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

from pydantic import BaseModel

from underlearn.base.progress import Progress
from underlearn.explorer.catalogue import PAGES
from underlearn.explorer.fields import Button, Edits, Field, Section
from underlearn.explorer.memory import Memory
from underlearn.explorer.recipes import Recipe
from underlearn.explorer.workspace import UPLOAD_LIMIT, Source, Workspace


class Asked(BaseModel):
    """A request. It holds all the settings, so the server keeps nothing for a tab."""

    page: str
    view: str
    source: str = ""
    edits: dict[str, str | bool | list[Any]]
    action: Literal["look", "run", "save", "folder", "report", "candidates"] = "look"


@dataclass(frozen=True)
class Task:
    shelf: str
    """Where in `Memory` the result is kept. It also names a saved folder."""
    recipe: Recipe
    compute: Callable[[Progress], Any]
    draw: Callable[[Any], str] | None = None
    """The result as HTML. None shows its report."""
    estimates: Sequence["Task"] = ()
    """Quicker tasks to show meanwhile."""
    links: Sequence["Link"] = ()

    @property
    def key(self) -> object:
        return self.recipe.statements, [source.stamp for source in self.recipe.sources]

    def result(self, memory: Memory, progress: Progress) -> Any:
        return memory.recall(self.shelf, self.key, lambda: self.compute(progress))


@dataclass(frozen=True)
class Link:
    """A next step: it opens a file on another page."""

    label: str
    page: str
    source: str


class Page:
    """One request's page. `open` may fail, and leaves the form as far as it got."""

    source_label = "Start from"

    def __init__(self, asked: Asked, workspace: Workspace, memory: Memory) -> None:
        self.view, self.edits, self.workspace, self.memory = asked.view, asked.edits, workspace, memory
        self.name, self._kind = asked.page, PAGES[asked.page].opens
        self.source = workspace.sources(self._kind).get(asked.source)
        self.picker = self.file_field("source", self.source_label, asked.source)
        if self.source:
            choices = {key: text for key, text in self.picker.choices.items() if key}
            about = self._kind != "table" and self.source.description
            self.picker = replace(self.picker, choices=choices, help=about or self.picker.help)
        self.sections: list[Section] = []
        """The settings that the page's views share."""
        self.controls: list[Field] = []
        """The settings of this view alone."""

    def open(self, source: Source) -> None:
        """Read the file, and add the sections and controls."""

    def task(self, source: Source, progress: Progress) -> Task | str:
        """What to work out, or the HTML of a view that needs no work."""
        raise NotImplementedError

    def without_source(self) -> str:
        """The HTML to show until there is a file."""
        return ""

    @property
    def shared_fields(self) -> list[Field]:
        return [one for section in self.sections for one in section.fields]

    def file_field(self, name: str, label: str, default: str = "") -> Field:
        """A choice among the files of the page's kind."""
        choices, seen = {"": "Choose…"}, Counter[str]()
        for key, source in self.workspace.sources(self._kind).items():
            text = f"{source.example} (example)" if source.example else source.name
            choices[key] = f"{text} (earlier copy {seen[text]})" if seen[text] else text
            seen[text] += 1
        field = Field(
            name, label, "file", default if default and default in choices else None, choices=choices
        )
        if self._kind == "result":
            return field
        meaning = f"A file stays on this computer. The limit is {UPLOAD_LIMIT}."
        if self._kind == "scenario":
            meaning += " If it names a .npz file of data, open both at once."
        return replace(field, help=meaning, uploads=self._kind, key=name.rpartition(":")[2])


class Roster:
    """Named parts that the user can add and remove, such as groups. Each has the origin that it began as."""

    def __init__(self, name: str, edits: Edits, origins: dict[str, str], known: Sequence[str]) -> None:
        entered = edits.get(name)
        pairs = entered if isinstance(entered, list) else []
        self.name = name
        self.origins = {part: origin for part, origin in pairs if origin in known} or origins

    def adding(self, label: str, stem: str, origin: str, help: str = "") -> Button:
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name not in self.origins)
        return Button(label, {self.name: [*self.origins.items(), (name, origin)]}, help)

    def removing(self, part: str) -> Button | None:
        others = [pair for pair in self.origins.items() if pair[0] != part]
        return Button(f"Remove {part}", {self.name: others}) if others else None
