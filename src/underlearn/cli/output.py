"""Where a command's result goes: the terminal or JSON, and a result folder."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from underlearn.base.start_up import put_off_numpys_tools
from underlearn.base.text import printable
from underlearn.cli.invocation import running
from underlearn.report.illustrator import ILLUSTRATOR

if TYPE_CHECKING:
    from rich.console import RenderableType


def print_json(document: Any) -> None:
    """Print one strict JSON object."""
    from underlearn.base.writing import json_pieces

    sys.stdout.writelines(json_pieces(document))
    sys.stdout.flush()


def print_blocks(blocks: Iterable[RenderableType]) -> None:
    """Print tables and paragraphs with a blank line between them. Strings are never read as markup."""
    from rich.console import Console

    from underlearn.report.terminal import paragraph

    console = Console(markup=False, emoji=False, highlight=False)
    for index, block in enumerate(blocks):
        if index:
            console.print()
        console.print(paragraph(block) if isinstance(block, str) else block)


def tell_of_backup(backup: Path | None) -> None:
    if backup:
        print(f"Kept as {printable(backup)}, since it may hold your own work.", file=sys.stderr)


class Output:
    """The shared output options. Make one before any work: it claims `--out`, or refuses it at once.

    `area` is the package under `report` that draws the result.
    """

    def __init__(self, area: str, as_json: bool, folder: Path | None, force: bool) -> None:
        self.as_json, self.folder, self.force = as_json, folder, force
        put_off_numpys_tools()
        if folder is not None:
            ILLUSTRATOR.prepare(area, running().threads)
            from underlearn.store.destination import check_destination

            check_destination(running().claim(folder), force)

    def deliver(
        self, result: object, document: Callable[[], Any], blocks: Callable[[], Iterable[RenderableType]]
    ) -> None:
        """Print `document()` or `blocks()`, and save the result. Neither's failure loses the other."""
        if self.folder is not None:
            ILLUSTRATOR.begin(result)
        try:
            if self.as_json:
                print_json(document())
            else:
                print_blocks(blocks())
        finally:
            if self.folder is not None:
                self._save(result, self.folder)

    def _save(self, result: object, folder: Path) -> None:
        from underlearn.report.saving import save
        from underlearn.store.layout import REPORT

        with warnings.catch_warnings():
            # Matplotlib warns of each letter that its font lacks. The report uses the browser's fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            save(result, folder, force=self.force)
        for backup in running().claim(folder).backups:
            tell_of_backup(backup)
        if not self.as_json:
            print(f"\nSaved. Open {printable(folder / REPORT)}")
