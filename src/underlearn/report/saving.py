"""Writing a result folder."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from underlearn.base.arguments import as_path, check_type
from underlearn.base.errors import InputError
from underlearn.base.interrupts import stop_if_interrupted
from underlearn.base.writing import json_pieces
from underlearn.kinds import KINDS, kind_name
from underlearn.report.figures import figure_files
from underlearn.report.latex import latex
from underlearn.report.view import view_of
from underlearn.store.claim import claimed
from underlearn.store.destination import check_destination, staged_result
from underlearn.store.layout import FIGURES, REPORT, SUMMARY, table_file
from underlearn.version import __version__

LATEX_TABLE = "table.tex"


def save(result: object, folder: str | Path, force: bool = False) -> Path:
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
    with claimed(folder) as claim:
        check_destination(claim, force)
        contents = KINDS[kind].codec.contents(result)
        files = {**contents.files, **_report_files(result)}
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
    return folder


def _report_files(result: object) -> dict[str, str | bytes]:
    view = view_of(result)
    files: dict[str, str | bytes] = {}
    svgs = {}
    for name, figure in view.figures(result).items():
        drawn = figure_files(figure)
        svgs[name] = drawn["svg"]
        files |= {f"{FIGURES}/{name}.{suffix}": content for suffix, content in drawn.items()}
    if view.table:
        # A sweep may have too many rows for any page.
        with suppress(InputError):
            files[LATEX_TABLE] = latex(result)
    return files | {REPORT: view.page(result, svgs)}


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
