"""Putting a finished set of files into a folder without harming what is there."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from underlearn.base.errors import InputError
from underlearn.base.writing import PARTIAL_PREFIX, flush_to_disk, json_text, write_file, writing_to
from underlearn.store.layout import CHECKPOINTS, FORMAT, FORMAT_VERSION, MANIFEST, REPORT, read_manifest

_NOT_WORK = (CHECKPOINTS, ".DS_Store", "Thumbs.db")


def check_destination(folder: str | Path, force: bool = False) -> None:
    """Raise `InputError` unless a result may be saved in `folder`. Nothing is left behind."""
    folder = Path(folder)
    with writing_to(folder):
        nearest = next(path for path in (folder, *folder.parents) if path.exists() or path.is_symlink())
        if not nearest.is_dir():
            raise InputError(f"'{nearest}' is a file, not a folder", "Choose another folder.", file=folder)
        tempfile.TemporaryFile(dir=nearest).close()
        if force or nearest != folder:
            return
        manifest = read_manifest(folder)
        if manifest is None:
            cause = "this folder already holds other files" if any(map(_is_work, folder.iterdir())) else ""
        else:
            cause = "this folder already holds a result" if manifest.get("complete") else ""
    if cause:
        raise InputError(cause, "Choose another folder, or use --force (force=True in Python).", file=folder)


def _is_work(path: Path) -> bool:
    return path.name not in _NOT_WORK and not path.name.startswith(PARTIAL_PREFIX)


@contextmanager
def staged_result(folder: Path, description: Mapping[str, Any], force: bool) -> Iterator[Path]:
    """An empty folder to write a result in. If the block ends well, its files move into `folder`.

    `description` goes into the manifest. Until the block ends, an earlier result stays whole.
    """
    check_destination(folder, force)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for left_by_a_crash in folder.glob(f"{PARTIAL_PREFIX}*"):
            if left_by_a_crash.is_dir():
                shutil.rmtree(left_by_a_crash)
            else:
                left_by_a_crash.unlink()
        with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder) as stage:
            yield Path(stage)
            check_destination(folder, force)
            _move_in(Path(stage), folder, description)


def _move_in(stage: Path, folder: Path, description: Mapping[str, Any]) -> None:
    staged = (path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())
    # A report is what people take for a finished result, so it is the first to go and the last to come.
    new = sorted(staged, key=lambda name: (name == REPORT, name))
    for name in new:
        flush_to_disk(stage / name)
    previous = read_manifest(folder)
    old = list(previous["files"]) if previous else []
    _set_aside(folder, {*new, MANIFEST} - ({*old, MANIFEST} if previous else set()))

    def write_manifest(complete: bool, files: list[str]) -> None:
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "complete": complete}
        write_file(folder / MANIFEST, json_text({**header, **description, "files": files}))

    write_manifest(False, sorted({*old, *new}))
    for name in sorted(old, key=lambda name: name != REPORT):
        if (folder / name).is_file() and (folder / name).parent.resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink()
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).replace(folder / name)
    write_manifest(True, new)


def _set_aside(folder: Path, names: set[str]) -> None:
    """Rename the user's own files that stand where the result's must go."""
    for path in (folder / name for name in names):
        if path.exists():
            backups = (path.with_name(f"{path.stem}.backup-{number}{path.suffix}") for number in count(1))
            path.rename(next(backup for backup in backups if not backup.exists()))
