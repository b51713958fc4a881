"""The part of a result folder that is for people: its figures, its pages and its LaTeX."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

from matplotlib.figure import Figure

from underlearn.base.errors import InputError
from underlearn.base.progress import Progress
from underlearn.report.figure_files import figure_files
from underlearn.report.latex import latex
from underlearn.report.view import Drawing, Drawn, view_of
from underlearn.store.layout import FIGURES, REPORT

LATEX_TABLE = "table.tex"


def in_turn(drawings: Sequence[Drawing], progress: Progress) -> list[Drawn]:
    return list(reported((drawing() for drawing in drawings), len(drawings), progress))


def reported(coming: Iterable[Drawn], count: int, progress: Progress) -> Iterator[Drawn]:
    for done, drawn in enumerate(coming, 1):
        progress(done / count)
        yield drawn


def folder_files(
    result: object,
    progress: Progress,
    draw: Callable[[Sequence[Drawing], Progress], Iterable[Drawn]] = in_turn,
) -> dict[str, str | bytes]:
    """Each file by its path in the folder. `draw` keeps their order, and may return before they end."""
    view = view_of(result)
    figures = view.figures(result)
    svgs = _Svgs(list(figures), draw([partial(_files_of, make) for make in figures.values()], progress))
    files: dict[str, str | bytes] = {}
    if view.table:
        # A sweep may have too many rows for any page.
        with suppress(InputError):
            files[LATEX_TABLE] = latex(result)
    files[REPORT] = view.page(result, svgs)
    for name, drawn in svgs.drawn.items():
        files |= {f"{FIGURES}/{name}.{suffix}": content for suffix, content in drawn.items()}
    return files | dict(view.more_files(result, lambda more: list(draw(more, progress))))


class _Svgs(Mapping[str, bytes]):
    """It waits only when a figure is read, so a page's words are worked out while others draw."""

    def __init__(self, names: list[str], coming: Iterable[Drawn]) -> None:
        self._names, self._coming = names, coming

    @cached_property
    def drawn(self) -> dict[str, Drawn]:
        return dict(zip(self._names, self._coming, strict=True))

    def __getitem__(self, name: str) -> bytes:
        return self.drawn[name]["svg"]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _files_of(make: Callable[[], Figure]) -> Drawn:
    return figure_files(make())
