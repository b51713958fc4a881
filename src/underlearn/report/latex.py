"""Tables as LaTeX. They need only the package `booktabs`."""

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.report.escaping import latex_text
from underlearn.report.frames import frame_table
from underlearn.report.terminal import TextTable
from underlearn.report.view import check_labels, check_options, view_of

_HEADER_LETTERS, _CELL_LETTERS = 14, 40
_WITH_ERROR = re.compile(r"(\S+) ± (\S+)")


def latex(
    result: object,
    table: str | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    caption: str | None = None,
    label: str | None = None,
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
    chosen = _chosen(result, table, options)
    body = tabular(chosen, check_labels(labels))
    if caption is None:
        return body
    lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
    lines += [rf"\label{{{label}}}"] if label else []
    note = chosen.note.replace("± one standard error", "with standard errors in parentheses")
    note = note.replace("± is one standard error", "standard errors are in parentheses")
    notes = [rf"\par\smallskip{{\footnotesize {latex_text(note)}\par}}"] if note else []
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


def tabular(table: TextTable, labels: Mapping[str, str]) -> str:
    """The table alone, without its title and note."""

    def cell(text: str) -> str:
        return labels[text] if text in labels else latex_text(text)

    words = table.text_columns
    headers = [
        _header(parts, labels, "l" if at < words else "c")
        for at, parts in enumerate(table.header_parts or [[(text, text)] for text in table.headers])
    ]
    lines = [rf"\begin{{tabular}}{{{_column_types(table)}}}", r"\toprule", _row(headers), r"\midrule"]
    for row in table.rows:
        pairs = [_WITH_ERROR.fullmatch(text) for text in row[words:]]
        means = [pair[1] if pair else text for pair, text in zip(pairs, row[words:], strict=True)]
        lines.append(_row([*map(cell, row[:words]), *map(latex_text, means)]))
        if any(pairs):
            errors = [f"({latex_text(pair[2])})" if pair else "" for pair in pairs]
            lines.append(_row([""] * words + errors) + "[2pt]")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _column_types(table: TextTable) -> str:
    """Long text wraps, in columns that share most of the line."""
    words = table.text_columns
    long = [any(len(row[at]) > _CELL_LETTERS for row in table.rows) for at in range(words)]
    share = (0.7 if words == len(table.headers) else 0.35) / max(1, sum(long))
    types = (rf"p{{{share:.2f}\linewidth}}" if is_long else "l" for is_long in long)
    return "".join(types) + "c" * (len(table.headers) - words)


def _header(parts: Sequence[tuple[str, str]], labels: Mapping[str, str], side: str) -> str:
    """On several lines if it is long, so that a table of numbers stays narrow."""
    lines: list[str] = []
    for key, text in parts:
        own = labels.get(key, labels.get(text))
        wrapped = textwrap.wrap(text, _HEADER_LETTERS, break_long_words=False, break_on_hyphens=False)
        lines += map(latex_text, wrapped) if own is None else [own] if own else []
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}" + r"\\{}".join(lines) + r"\end{tabular}"


def _row(cells: Sequence[str]) -> str:
    # A row that starts with the user's own bracket or star must not run into the end of the last one.
    guard = "{}" * cells[0].startswith(("[", "*"))
    return guard + " & ".join(cells) + r" \\"
