"""Putting a finished set of files into a folder without harming what is there."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from underlearn.base.errors import InputError
from underlearn.base.interrupts import interrupts_held, stop_if_interrupted
from underlearn.base.writing import (
    PARTIAL_PREFIX,
    backup_path,
    flush_to_disk,
    is_among,
    json_text,
    partial_path,
    write_file,
    writing_to,
)
from underlearn.store.claim import FolderClaim
from underlearn.store.layout import (
    CHECKPOINTS,
    FORMAT,
    FORMAT_VERSION,
    LOCK,
    MANIFEST,
    REPORT,
    lies_within,
    read_manifest,
)
from underlearn.store.swap import Rename, clear_up, swap

_NOT_WORK = (CHECKPOINTS, LOCK, ".DS_Store", "Thumbs.db")
COPY_SECONDS = 5
"""Copying a folder gives its files new times, in any order, but this close together."""


def check_destination(claim: FolderClaim, force: bool = False) -> None:
    """Raise `InputError` unless a result may be saved in the claimed folder."""
    folder = claim.folder
    with writing_to(folder):
        manifest = read_manifest(folder)
        earlier = _earlier_files(folder, manifest)
        _spare_inputs(claim, [folder, *earlier])
        if manifest is None:
            cause = "this folder already holds other files" if any(map(_is_work, folder.iterdir())) else ""
        else:
            cause = "this folder already holds a result" if manifest.get("complete") else ""
    if cause and not force:
        raise InputError(cause, "Choose another folder, or use --force (force=True in Python).", file=folder)
    for path in earlier:
        with writing_to(path):
            # This changes nothing, but fails on Windows while a program such as Excel has the file open.
            os.rename(path, path)


def _is_work(path: Path) -> bool:
    return path.name not in _NOT_WORK and not path.name.startswith(PARTIAL_PREFIX)


def _earlier_files(folder: Path, manifest: Mapping[str, Any] | None) -> list[Path]:
    """The manifest and the report make a result look finished, so they are the first to go."""
    if manifest is None:
        return []
    names = dict.fromkeys([MANIFEST, *sorted(manifest["files"], key=lambda name: name != REPORT)])
    return [folder / name for name in names if lies_within(folder, name) and (folder / name).is_file()]


def _spare_inputs(claim: FolderClaim, replaced: Iterable[Path]) -> None:
    for path in replaced:
        if is_among(path, claim.inputs):
            cause = "this is an input of the command, and the result would replace it"
            raise InputError(cause, "Choose another folder for --out.", file=path)


@contextmanager
def staged_result(claim: FolderClaim, description: Mapping[str, Any], force: bool) -> Iterator[Path]:
    """An empty folder to write a result in. If the block ends well, its files move into the claimed folder.

    `description` goes into the manifest. Whatever fails, the folder is left as it was. Interrupts are held,
    so the block calls `stop_if_interrupted` between its steps.
    """
    workspace = partial_path(claim.folder)
    stage = workspace / "new"
    with interrupts_held(), writing_to(claim.folder):
        try:
            stage.mkdir(parents=True)
            yield stage
            names = _seal(stage, description)
            check_destination(claim, force)
            leaving, backups = _making_room(claim, names, workspace / "old")
            swap(
                claim.folder, workspace, [*leaving, *((stage / name, claim.folder / name) for name in names)]
            )
            claim.backups += backups
        finally:
            clear_up(claim.folder)


def _digest(path: Path) -> str:
    stop_if_interrupted()
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seal(stage: Path, description: Mapping[str, Any]) -> list[str]:
    """Write the manifest. Returns every file's name, in the order in which they should appear."""
    staged = (path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())
    names = sorted(staged, key=lambda name: (name == REPORT, name))
    digests = {}
    for name in names:
        digests[name] = _digest(stage / name)
        flush_to_disk(stage / name)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "complete": True}
    write_file(stage / MANIFEST, json_text({**header, **description, "files": names, "sha256": digests}))
    return [*names, MANIFEST]


def _making_room(claim: FolderClaim, names: list[str], discarded: Path) -> tuple[list[Rename], list[Path]]:
    """The renames that take away the earlier result and whatever has one of `names`, and the backups made."""
    folder, manifest = claim.folder, read_manifest(claim.folder)
    digests = (manifest or {}).get("sha256")
    targets: dict[Path, Path] = {}
    backups: list[Path] = []
    for path in _earlier_files(folder, manifest):
        name = path.relative_to(folder).as_posix()
        if name == MANIFEST or _is_unedited(folder, name, digests):
            targets[path] = discarded / name
        elif not isinstance(digests, dict):
            backups = backups or [backup_path(folder / "earlier")]
            targets[path] = backups[0] / name
    in_the_way = [*_earlier_files(folder, manifest), *(_obstacle(folder, name) for name in names)]
    for path in in_the_way:
        if os.path.lexists(path) and path not in targets:
            targets[path] = backup_path(path)
            backups.append(targets[path])
    _spare_inputs(claim, targets)
    return list(targets.items()), backups


def _is_unedited(folder: Path, name: str, digests: object) -> bool:
    path = folder / name
    if isinstance(digests, dict):
        return not path.is_symlink() and digests.get(name) == _digest(path)
    # Release 0.1.0 recorded no digests, so any of its files may hold an edit. Its arrays are not edited by
    # hand, though, and an audit's hold people's rows, which must not travel on with the new result.
    return (
        path.suffix == ".npz" and path.stat().st_mtime <= (folder / MANIFEST).stat().st_mtime + COPY_SECONDS
    )


def _obstacle(folder: Path, name: str) -> Path:
    """The file's own place, or else a file or link that stands where one of its folders must be."""
    parents = (folder / parent for parent in reversed(Path(name).parents[:-1]))
    return next((path for path in parents if path.is_symlink() or path.is_file()), folder / name)
