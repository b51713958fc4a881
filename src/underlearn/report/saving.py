"""Writing a result folder."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from underlearn.base.arguments import as_path, check_type
from underlearn.base.writing import json_pieces
from underlearn.kinds import KINDS, kind_name
from underlearn.report.figures import figure_files
from underlearn.report.view import view_of
from underlearn.store.destination import check_destination, staged_result
from underlearn.store.layout import FIGURES, REPORT, SUMMARY, table_file
from underlearn.version import __version__


def save(result: object, folder: str | Path, force: bool = False) -> Path:
    """Write a result folder: input, summary, tables, figures and `report.html`. Returns its path.

    A folder that holds anything else is refused unless `force` is set. Even then only the files of an
    earlier result are deleted; a file of yours that is in the way is renamed.
    """
    check_type(force, bool, "True or False", "force")
    check_destination(as_path(folder, "folder"), force)
    kind = kind_name(result)
    contents, view = KINDS[kind].codec.contents(result), view_of(result)
    description = {
        "kind": kind,
        "package_version": __version__,
        "seed": contents.seed,
        "details": contents.details,
    }
    with staged_result(Path(folder), description, force) as stage:
        for name, table in contents.tables.items():
            _write_table(_room_for(stage / table_file(name)), table)
        with open(stage / SUMMARY, "w", encoding="utf-8", newline="\n") as summary:
            summary.writelines(json_pieces(contents.summary))
        files = dict(contents.files)
        svgs = {}
        for name, figure in view.figures(result).items():
            drawn = figure_files(figure)
            svgs[name] = drawn["svg"]
            files |= {f"{FIGURES}/{name}.{suffix}": content for suffix, content in drawn.items()}
        files[REPORT] = view.page(result, svgs)
        for name, content in files.items():
            _room_for(stage / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder)


def _room_for(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_table(path: Path, table: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    frames = [table] if isinstance(table, pd.DataFrame) else table
    pieces = (pa.Table.from_pandas(frame, preserve_index=False, nthreads=1) for frame in frames)
    first = next(pieces)
    with pq.ParquetWriter(path, first.schema, write_page_checksum=True) as writer:
        for piece in chain([first], pieces):
            writer.write_table(piece)
