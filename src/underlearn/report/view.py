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
    """A Matplotlib figure of a result. Your Matplotlib style is neither used nor changed.

    Parameters
    ----------
    result : object
        What a function such as `simulate`, `audit` or `automata.solve` returned.
    *what : str or int
        Which figure to draw. For a simulation: a measure ("regret" by default), "subsidies", "risks" or
        "beliefs". For a trace or a replay: "learning" (the default), "beliefs", "hires", a regret or a
        subsidy. For a sweep: a measure. For automata: "diagram" or "frontier". For a replication: a paper's
        name and a figure's number. A design, an audit and advice have one figure each.
    **options : object
        Figures of a market take `mechanisms` and `groups`, the lists of names to show. Beliefs take
        `feature`, the coefficient to draw, from 1. A simulation takes `band`, whether to shade the range of
        runs. A sweep takes `x` and `y`, the keys on the axes, and `at`, the values of other keys. Automata
        take `axes` to draw on, and a replication takes `caption=False`.

    Returns
    -------
    matplotlib.figure.Figure
        Keep it with `.savefig(path)`.

    Examples
    --------
    >>> import underlearn as ul
    >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
    >>> ul.plot(result, "regret", mechanisms=["baseline", "ucb"]).savefig("regret.svg")
    """
    with paper_style():
        return view_of(result).plot(result, *what, **options)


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
    svgs = {name: figure_files(figure, ["svg"])["svg"] for name, figure in view.figures(result).items()}
    return view.page(result, svgs)
