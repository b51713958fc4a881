"""A result as a notebook shows it: what the terminal prints, as HTML."""

from dataclasses import replace

from underlearn.report.pages import render_page
from underlearn.report.terminal import TextTable
from underlearn.report.view import view_of

MAX_ROWS = 60


def notebook_html(result: object) -> str | None:
    """A fragment with no style sheet, so that it takes on the notebook's theme."""
    blocks = [
        block if isinstance(block, str) else _shortened(block) for block in view_of(result).blocks(result)
    ]
    return render_page("templates/notebook.html", blocks=blocks) if blocks else None


def _shortened(table: TextTable) -> TextTable:
    if len(table.rows) <= MAX_ROWS:
        return table
    note = f"The first {MAX_ROWS} of {len(table.rows):,} rows. {table.note}"
    return replace(table, rows=table.rows[:MAX_ROWS], note=note)
