"""Exchanging one set of files for another by renames, all of which happen or none.

The renames are listed on disk before the first is made, so they can be undone even after a power cut.
"""

import json
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from underlearn.base.interrupts import stop_if_interrupted
from underlearn.base.writing import PARTIAL_PREFIX, remove_if_empty, write_file, writing_to
from underlearn.store.layout import lies_within

_JOURNAL = "renames.json"

Rename = tuple[Path, Path]


def swap(folder: Path, workspace: Path, renames: Sequence[Rename]) -> None:
    """Make the renames, all within `folder`. Until the last is made, `clear_up` undoes them."""
    names = [[path.relative_to(folder).as_posix() for path in rename] for rename in renames]
    write_file(workspace / _JOURNAL, json.dumps(names))
    for source, target in renames:
        stop_if_interrupted()
        with writing_to(target if source.is_relative_to(workspace) else source):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)


def clear_up(folder: Path) -> None:
    """Undo any unfinished swap in a claimed folder, and delete the workspaces."""
    for workspace in list(folder.glob(f"{PARTIAL_PREFIX}*")):
        if workspace.is_symlink() or not workspace.is_dir():
            workspace.unlink(missing_ok=True)
            continue
        renames = _listed_renames(folder, workspace)
        if renames and os.path.lexists(renames[-1][0]):
            for source, target in reversed(renames):
                if os.path.lexists(target) and not os.path.lexists(source):
                    source.parent.mkdir(parents=True, exist_ok=True)
                    target.rename(source)
        emptied = {parent for rename in renames for path in rename for parent in path.parents}
        remove_if_empty(sorted(emptied - {folder, *folder.parents, workspace}, reverse=True))
        (workspace / _JOURNAL).unlink(missing_ok=True)
        _delete(workspace)


def _listed_renames(folder: Path, workspace: Path) -> list[Rename]:
    """The folder may have come from anyone, so a list that leads out of it is not ours."""
    with suppress(FileNotFoundError, ValueError, TypeError, RecursionError):
        names = json.loads((workspace / _JOURNAL).read_bytes())
        if all(lies_within(folder, name) for rename in names for name in rename):
            return [(folder / source, folder / target) for source, target in names]
    return []


def _delete(workspace: Path) -> None:
    if os.name == "nt":  # Windows refuses to delete a file that is marked read-only.
        for path in workspace.rglob("*"):
            path.chmod(stat.S_IWRITE)
    shutil.rmtree(workspace, ignore_errors=True)
