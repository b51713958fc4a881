"""How each type of result is shown."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

from matplotlib.figure import Figure

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.base.progress_line import shows_progress
from underlearn.kinds import KINDS, kind_name
from underlearn.report.figure_files import figure_files
from underlearn.report.terminal import TextTable

ResultT = TypeVar("ResultT")
Figures = Mapping[str, Callable[[], Figure]]
Drawn = dict[str, bytes]
"""A figure's files, by suffix."""
Drawing = Callable[[], Drawn]
DrawAll = Callable[[Sequence[Drawing]], list[Drawn]]


@dataclass(frozen=True)
class View(Generic[ResultT]):
    """The figures and the page of one type of result."""

    plot: Callable[..., Figure]
    """Called with the result and the other arguments of `plot`."""
    figures: Callable[[ResultT], Figures]
    """What makes each figure of a result folder, by file name without suffix. No name holds users' text."""
    page: Callable[[ResultT, Mapping[str, bytes]], str]
    """The HTML report, given those figures as SVG."""
    blocks: Callable[[ResultT], Iterable[str | TextTable]] = lambda result: ()
    """The sentences and tables that a notebook shows, and from which `latex` takes a table by its title."""
    table: Callable[..., TextTable] | None = None
    """The main table for `latex`, given the result and the options. By default it is the first block's."""
    more_files: Callable[[ResultT, DrawAll], Mapping[str, str | bytes]] = lambda result, draw_all: {}
    """Any other figures and pages of the folder, by their paths."""


def view_of(result: object) -> View[Any]:
    """The view for this result's type."""
    view: View[Any] = KINDS[kind_name(result)].view
    return view


def check_options(function: Callable[..., object], options: Iterable[str]) -> None:
    """Refuse an option that this type of result does not have."""
    known = list(inspect.signature(function).parameters)[1:]
    for name in options:
        if name not in known:
            remedy = suggest(name, known) if known else "Leave it out."
            raise InputError(f"there is no option '{name}' here", remedy)


def check_labels(labels: Mapping[str, str] | None) -> dict[str, str]:
    """The user's words for names."""
    wanted = 'names with their labels, such as {"ucb": "UCB"}'
    check_type(labels, Mapping | None, wanted, "labels")
    for text in chain.from_iterable((labels or {}).items()):
        check_type(text, str, wanted, "labels")
    return dict(labels or {})


@shows_progress("Drawing")
def report_html(result: object) -> str:
    """The HTML report of a result, as one page that needs no other file.

    Parameters
    ----------
    result : object
        What a function such as `simulate`, `audit` or `automata.solve` returned.

    Returns
    -------
    str
        The text of the page.

    Examples
    --------
    >>> import underlearn as ul
    >>> best = ul.automata.solve(ul.automata.Problem.load(ul.example("coins")), 1)
    >>> "The best rule found" in ul.report_html(best)
    True
    """
    view = view_of(result)
    svgs = {name: figure_files(make(), ["svg"])["svg"] for name, make in view.figures(result).items()}
    return view.page(result, svgs)
