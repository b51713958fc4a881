"""The names in a result folder, and the manifest that says whether it is whole."""

import json
import os
from pathlib import Path, PureWindowsPath
from typing import Any

FORMAT = "underlearn-result"
FORMAT_VERSION = 1

MANIFEST = "manifest.json"
SUMMARY = "summary.json"
REPORT = "report.html"
TABLES = "tables"
FIGURES = "figures"
# Work in progress that a command can resume from. Saving neither counts it as other work nor touches it.
CHECKPOINTS = "checkpoints"
LOCK = ".underlearn-lock"


def table_file(name: str) -> str:
    """Where the table `name` is, within a folder."""
    return f"{TABLES}/{name}.parquet"


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The folder's manifest, or None if it has none that underlearn wrote."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        is_ours = manifest["format"] == FORMAT and isinstance(manifest["format_version"], int)
        return manifest if is_ours and all(map(_stays_inside, manifest["files"])) else None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def _stays_inside(name: str) -> bool:
    """Listed files are deleted on replacement, so a name must not lead out of the folder on any system."""
    path = PureWindowsPath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def lies_within(folder: Path, name: str) -> bool:
    """Whether `folder / name` is in the folder, with no link on the way that leads out of it."""
    return _stays_inside(name) and Path(os.path.realpath((folder / name).parent)).is_relative_to(
        os.path.realpath(folder)
    )
