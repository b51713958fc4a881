"""Writing a result folder."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from underlearn.base.arguments import as_path, check_type
from underlearn.base.interrupts import stop_if_interrupted
from underlearn.base.progress import Progress, part_of
from underlearn.base.progress_line import shows_progress
from underlearn.base.writing import json_pieces
from underlearn.kinds import KINDS, kind_name
from underlearn.report.illustrator import ILLUSTRATOR
from underlearn.store.claim import claimed
from underlearn.store.destination import check_destination, staged_result
from underlearn.store.layout import SUMMARY, table_file
from underlearn.version import __version__

_DRAWING_SHARE = 0.9


@shows_progress("Saving")
def save(result: object, folder: str | Path, force: bool = False, progress: Progress | None = None) -> Path:
    """Write a result folder: input, summary, tables, figures and `report.html`.

    A folder that another call or command is using is refused. If saving fails, the folder stays as it was.

    Parameters
    ----------
    result : object
        What a function such as `simulate`, `audit` or `automata.solve` returned.
    folder : str or Path
        Where to write. It is made if it does not exist.
    force : bool, default=False
        Use a folder that is not empty. Even then only the unedited files of an earlier result are deleted. A
        file that you edited, or one of yours that is in the way, is renamed.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1. None shows a line of progress.

    Returns
    -------
    Path
        The folder.

    Examples
    --------
    >>> import underlearn as ul
    >>> best = ul.automata.solve(ul.automata.Problem.load(ul.example("coins")), 1)
    >>> (ul.save(best, "coins") / "report.html").exists()
    True
    """
    check_type(force, bool, "True or False", "force")
    folder, kind = as_path(folder, "folder"), kind_name(result)
    drawing = part_of(progress, 0, _DRAWING_SHARE)
    with claimed(folder) as claim:
        check_destination(claim, force)
        contents = KINDS[kind].codec.contents(result)
        if (shown := ILLUSTRATOR.files(drawing)) is None:
            from underlearn.report.folder_files import folder_files

            shown = folder_files(result, drawing)
        files = {**contents.files, **shown}
        description = {
            "kind": kind,
            "package_version": __version__,
            "seed": contents.seed,
            "details": contents.details,
        }
        with staged_result(claim, description, force) as stage:
            for name, table in contents.tables.items():
                _write_table(_room_for(stage / table_file(name)), table)
            with open(stage / SUMMARY, "w", encoding="utf-8", newline="\n") as summary:
                for piece in json_pieces(contents.summary):
                    stop_if_interrupted()
                    summary.write(piece)
            for name, content in files.items():
                _room_for(stage / name).write_bytes(content.encode() if isinstance(content, str) else content)
    part_of(progress)(1.0)
    return folder


def _room_for(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_table(path: Path, table: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    frames = [table] if isinstance(table, pd.DataFrame) else table
    pieces = (pa.Table.from_pandas(frame, preserve_index=False, nthreads=1) for frame in frames)
    first = next(pieces)
    # Python opens the file, so that it is closed even if Arrow fails. Windows cannot delete an open one.
    with open(path, "wb") as file, pq.ParquetWriter(file, first.schema, write_page_checksum=True) as writer:
        for piece in chain([first], pieces):
            stop_if_interrupted()
            writer.write_table(piece)
