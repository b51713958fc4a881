"""How each type of result is drawn, and the public functions that draw any of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from matplotlib.figure import Figure

from underlearn.kinds import KINDS, kind_name
from underlearn.report.figures import figure_files, paper_style

ResultT = TypeVar("ResultT")


@dataclass(frozen=True)
class View(Generic[ResultT]):
    """The figures and the page of one type of result."""

    plot: Callable[..., Figure]
    """Called with the result and the other arguments of `plot`."""
    figures: Callable[[ResultT], Mapping[str, Figure]]
    """The figures of a result folder, by file name without suffix. Never use users' text in a name."""
    page: Callable[[ResultT, Mapping[str, bytes]], str]
    """The HTML report, given those figures as SVG."""


def view_of(result: object) -> View[Any]:
    """The view for this result's type."""
    view: View[Any] = KINDS[kind_name(result)].view
    return view


def plot(result: object, *what: Any, **options: Any) -> Figure:
    """A Matplotlib figure of a result, such as `plot(result, "regret")`. Keep it with `.savefig(path)`.

    `docs/results.md` lists what can be drawn. Your Matplotlib style is neither used nor changed.
    """
    with paper_style():
        return view_of(result).plot(result, *what, **options)


def report_html(result: object) -> str:
    """The self-contained HTML report of a result."""
    view = view_of(result)
    svgs = {name: figure_files(figure, ["svg"])["svg"] for name, figure in view.figures(result).items()}
    return view.page(result, svgs)
