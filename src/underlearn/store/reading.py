"""Opening a result folder."""

import os
from pathlib import Path
from typing import Any

from underlearn.base.arguments import as_path
from underlearn.base.errors import InputError
from underlearn.base.progress_line import shows_progress
from underlearn.base.writing import PARTIAL_PREFIX
from underlearn.kinds import KINDS
from underlearn.store.contents import Folder
from underlearn.store.layout import FORMAT_VERSION, LOCK, MANIFEST, read_manifest

_REDO = "Run the command that made it again."


@shows_progress("Loading")
def load(folder: str | Path) -> Any:
    """Open a saved result again. No code in the folder is run.

    Parameters
    ----------
    folder : str or Path
        A folder that `save`, or a command's `--out`, wrote.

    Returns
    -------
    object
        A result of the type that was saved.

    Examples
    --------
    >>> import underlearn as ul
    >>> best = ul.automata.solve(ul.automata.Problem.load(ul.example("coins")), 1)
    >>> ul.load(ul.save(best, "coins")).value
    0.5
    """
    folder = as_path(folder, "folder")
    _recover(folder)
    manifest = read_manifest(folder)
    if manifest is None:
        cause = f"not a result folder: it has no usable {MANIFEST}" if folder.exists() else "no such folder"
        raise InputError(cause, "Give the folder that --out or save() wrote.", file=folder)
    if not manifest.get("complete"):
        raise InputError("saving this result was interrupted", _REDO, file=folder)
    if manifest["format_version"] > FORMAT_VERSION or manifest.get("kind") not in list(KINDS):
        cause = f"written by underlearn {manifest.get('package_version')} in a form unknown to this version"
        raise InputError(cause, "Upgrade underlearn.", file=folder)
    codec = KINDS[manifest["kind"]].codec
    try:
        result = codec.restore(Folder(folder, manifest["seed"], manifest["details"]))
    except InputError:
        raise
    except (OSError, ValueError, LookupError) as error:
        raise InputError(f"a file is missing, damaged or changed ({error})", _REDO, file=folder) from error
    if read_manifest(folder) != manifest:
        raise InputError("this result was replaced while it was read", "Open it again.", file=folder)
    return result


def _recover(folder: Path) -> None:
    """Put right what a killed command left. A whole result opens even if the folder is busy or read-only."""
    if not os.path.lexists(folder / LOCK) and not (
        os.path.isdir(folder) and any(folder.glob(f"{PARTIAL_PREFIX}*"))
    ):
        return
    from underlearn.store.claim import claimed

    try:
        with claimed(folder):
            pass
    except InputError:
        if read_manifest(folder) is None:
            raise
