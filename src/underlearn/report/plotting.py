"""`ul.plot`, and the checks on what it is asked."""

import inspect
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.cbook import is_math_text
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.mathtext import MathTextParser

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.base.progress_line import shows_progress
from underlearn.report.style import CURRENT, OURS, Look, paper_style
from underlearn.report.view import check_labels, check_options, view_of

SMALLEST, LARGEST = 1.5, 50


@shows_progress("Drawing")
def plot(
    result: object,
    *what: Any,
    ax: Any = None,
    size: float | tuple[float, float] | None = None,
    labels: Mapping[str, str] | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    legend: bool | str = True,
    style: Any = None,
    greyscale: bool = False,
    **options: Any,
) -> Figure:
    r"""A Matplotlib figure of a result. Your Matplotlib settings are never changed.

    Parameters
    ----------
    result : object
        What a function such as `simulate`, `audit` or `automata.solve` returned.
    *what : str or int
        Which figure to draw. For a simulation: a measure ("regret" by default), "subsidies", "risks",
        "beliefs", or "gain" for output less the first mechanism's, which is the default where groups respond.
        For a trace or a replay: "learning" (the default), "beliefs", "hires", a regret or a subsidy. For a
        sweep: a measure. For automata: "diagram" or "frontier".
        For a sweep of a problem: "rules", "value" or "loss". For a replication: a paper's
        name and a figure's number. For an audit: "hires", "rates" or "trend". For a backtest: "gains",
        "curves", "outcomes" or "groups". A design and advice have one figure each.
    ax : Axes or list of Axes, default=None
        Your own axes to draw on, one for each panel. A single subplot is divided among several panels.
    size : float or (float, float), default=None
        The width of a new figure in inches, or its width and height. None is 6.4 inches wide.
    labels : dict of str to str, default=None
        Your words for mechanisms, groups, measures, varied keys, "round", or any other text of the figure.
        They may hold mathematics between dollar signs. Those that the figure does not need are passed over.
    title : str, default=None
        A title above the plot.
    xlabel : str, default=None
        Replaces the label of the horizontal axis. "" removes it.
    ylabel : str, default=None
        The same for the vertical axis.
    legend : bool or str, default=True
        False for none, or a place inside the first panel, such as "upper left".
    style : str, dict or list, default=None
        "underlearn", "current" for your Matplotlib settings, or what `matplotlib.style.use` takes. None
        means "current" on your own axes, and otherwise "underlearn".
    greyscale : bool, default=False
        Draw in black and greys. Series always differ in dashes and markers too.
    **options : object
        Figures of a market take `mechanisms` and `groups`, the lists of names to show. Beliefs take
        `feature`, the coefficient to draw, from 1. A simulation takes `band`: "runs" for the middle 90% of
        runs, "confidence" for the mean's 95% interval, or False. A sweep takes `x` and `y`, the keys on the
        axes, and `at`, the values of other keys. A replication takes `caption=False`.

    Returns
    -------
    matplotlib.figure.Figure
        Keep it with `.savefig(path)`.

    Examples
    --------
    >>> import underlearn as ul
    >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
    >>> ul.plot(result, "regret", size=3.3, labels={"ucb": r"UCB, $\delta = 0.1$"}).savefig("regret.svg")
    """
    view = view_of(result)
    ax = options.pop("axes", None) if ax is None else ax  # its other name
    check_options(view.plot, options)
    try:
        inspect.signature(view.plot).bind(result, *what, **options)
    except TypeError:
        raise InputError(
            f"{what!r} does not name one figure", "See help(underlearn.plot) for the names."
        ) from None
    axes, texts = _axes(ax), {"title": title, "xlabel": xlabel, "ylabel": ylabel}
    if axes and size is not None:
        raise InputError("your axes have a size already", "Give ax or size, not both.", "size")
    for name, text in texts.items():
        check_type(text, str | None, "text", name)
    check_type(greyscale, bool, "True or False", "greyscale")
    check_type(legend, bool | str, 'True, False or a place such as "upper left"', "legend")
    if isinstance(legend, str) and legend not in Legend.codes:
        raise InputError(f"there is no place '{legend}'", suggest(legend, Legend.codes), "legend")
    style = (CURRENT if axes else OURS) if style is None else style
    look = Look(axes, *_size(size), check_labels(labels), title, xlabel, ylabel, legend, style, greyscale)
    with paper_style(look):
        for name, text in [*texts.items(), *(("labels", text) for text in look.labels.values())]:
            _check_mathematics(text or "", name)
        return view.plot(result, *what, **options)


def _axes(ax: Any) -> list[Axes]:
    axes = [] if ax is None else list(np.ravel(np.array(ax, object)))
    for one in axes:
        check_type(one, Axes, "Matplotlib axes, or a list of them", "ax")
    return axes


def _size(size: Any) -> tuple[float | None, float | None]:
    if size is None:
        return None, None
    sides = list(size) if np.iterable(size) else [size]
    if len(sides) not in (1, 2) or not all(
        isinstance(side, Real) and SMALLEST <= float(side) <= LARGEST for side in sides
    ):
        remedy = f"Give a width such as 3.3, or (width, height), each from {SMALLEST} to {LARGEST} inches."
        raise InputError(f"{size!r} is not a figure's size", remedy, "size")
    return float(sides[0]), float(sides[1]) if sides[1:] else None


def _check_mathematics(text: str, place: str) -> None:
    """Matplotlib would complain only when the figure is saved."""
    for line in filter(is_math_text, [] if rcParams["text.usetex"] else text.split("\n")):
        try:
            MathTextParser("path").parse(line)
        except ValueError:
            remedy = r"Correct it, or write \$ for a dollar sign."
            raise InputError(f"Matplotlib cannot read the mathematics in {line!r}", remedy, place) from None
