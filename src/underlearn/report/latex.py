"""Tables as LaTeX. They need only the package `booktabs`."""

import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import pandas as pd

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.report.frames import frame_table
from underlearn.report.tabular import ARTICLE_EMS, note_of, tabular
from underlearn.report.terminal import TextTable
from underlearn.report.view import check_labels, check_options, view_of

NARROWEST, WIDEST = 2, 100
_EMS_PER_INCH = 7.2


def latex(
    result: object,
    table: str | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    caption: str | None = None,
    label: str | None = None,
    width: float | None = None,
    **options: Any,
) -> str:
    r"""A result's table as LaTeX, with each standard error in parentheses below its mean.

    Numbers are rounded to the digits that their errors justify. Put `\usepackage{booktabs}` in your preamble.

    Parameters
    ----------
    result : object
        What a function such as `simulate`, `sweep` or `audit` returned, or a data frame such as a `summary`.
    table : str, default=None
        The title, or its first words, of a table that the result's command prints. None gives the main one.
    labels : dict of str to str, default=None
        Your LaTeX for mechanisms, groups, measures, varied keys or any heading. All other text is escaped.
    caption : str, default=None
        A caption, in LaTeX. It makes a floating `table` with a note. None gives the `tabular` alone.
    label : str, default=None
        The name by which `\ref` finds a table that has a caption.
    width : float, default=None
        The inches that the table may take in 10-point type. None fits the class `article`. A wider table is
        set tighter, and then continues below.
    **options : object
        The main table of a simulation or a sweep takes the lists `measures`, `mechanisms` and `groups`, and
        `digits`, a fixed number of decimals. A simulation's also takes `baseline`, a mechanism to subtract
        run by run. A data frame takes `digits`.

    Returns
    -------
    str
        The text for a `.tex` file.

    Examples
    --------
    >>> import underlearn as ul
    >>> result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 64}))
    >>> print(ul.latex(result, measures=["regret"], labels={"regret": "$R_N$"}).splitlines()[2])
    Mechanism & $R_N$ \\
    """
    for name, text in {"table": table, "caption": caption, "label": label}.items():
        check_type(text, str | None, "text", name)
    if label is not None and caption is None:
        raise InputError("only a table with a caption has a number to refer to", "Give a caption.", "label")
    if label and (odd := re.search(r"[\\{}%#~\n]", label)):
        raise InputError(
            f"LaTeX cannot refer to a name with {odd[0]!r}", 'Give one like "tab:costs".', "label"
        )
    if width is not None and not (isinstance(width, Real) and NARROWEST <= float(width) <= WIDEST):
        raise InputError(
            f"{width!r} is not a table's width", f"Give {NARROWEST} to {WIDEST} inches.", "width"
        )
    chosen, labels = _chosen(result, table, options), check_labels(labels)
    body = tabular(chosen, labels, ARTICLE_EMS if width is None else _EMS_PER_INCH * width)
    if caption is None:
        return body
    lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
    lines += [rf"\label{{{label}}}"] if label else []
    notes = [rf"\par\smallskip{{\footnotesize {note_of(chosen, labels)}\par}}"] if chosen.note else []
    return "\n".join([*lines, r"\smallskip", body.rstrip(), *notes, r"\end{table}", ""])


def _chosen(result: object, title: str | None, options: Mapping[str, Any]) -> TextTable:
    main: Callable[..., TextTable] | None = (
        frame_table if isinstance(result, pd.DataFrame) else view_of(result).table
    )
    if main and title is None:
        check_options(main, options)
        return main(result, **options)
    check_options(lambda result: None, options)
    blocks = [] if isinstance(result, pd.DataFrame) else view_of(result).blocks(result)
    tables = [block for block in blocks if isinstance(block, TextTable)]
    for table in tables:
        if table.title.casefold().startswith((title or "").casefold()):
            return table
    titles = [table.title for table in tables if table.title]
    remedy = suggest(title, titles) if titles else "Leave the title out."
    raise InputError(f"this result has no table '{title or ''}'", remedy, "table")
