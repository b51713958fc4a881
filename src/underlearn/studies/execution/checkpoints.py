"""Finished work on disk, so that a study that was stopped redoes only what is missing."""

import hashlib
import io
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from underlearn.base.arguments import as_path, check_type
from underlearn.base.errors import InputError
from underlearn.base.sources import source_digest
from underlearn.base.writing import writing_to
from underlearn.market.rules.fingerprints import fingerprint
from underlearn.market.rules.mechanisms import UserMechanism
from underlearn.market.scenario import Scenario

SOURCE = source_digest(Path(__file__).parents[1])
"""The code that decides a study's numbers. Two copies of underlearn may differ and have the same version."""
DATABASE = "finished.sqlite"
# Exclusive: a second process is refused, and the log needs no shared memory, which network disks lack.
SET_UP = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS study (identity);
    CREATE TABLE IF NOT EXISTS finished (name PRIMARY KEY, array);
"""


def identity(scenario: Scenario, *options: object) -> str:
    """A digest of all that decides a study's numbers: our code, the scenario, data, rules and options."""
    own = (found for found in scenario.mechanisms.values() if isinstance(found, UserMechanism))
    rules = [fingerprint(mechanism.formula) for mechanism in own]
    digest = hashlib.sha256(repr([SOURCE, rules, options]).encode())
    for content in scenario.files().values():
        digest.update(content)
    return digest.hexdigest()


class Checkpoints:
    """Arrays by name. Without a database, it keeps nothing."""

    def __init__(self, database: sqlite3.Connection | None = None) -> None:
        self._database = database

    def get(self, name: str) -> NDArray[np.float64] | None:
        if self._database is None:
            return None
        row = self._database.execute("SELECT array FROM finished WHERE name = ?", [name]).fetchone()
        return None if row is None else np.load(io.BytesIO(row[0]), allow_pickle=False)

    def put(self, name: str, array: NDArray[np.float64], replaces: Iterable[str] = ()) -> None:
        """Save an array, and in the same transaction drop the parts that it was made from."""
        if self._database is None:
            return
        np.save(stream := io.BytesIO(), array, allow_pickle=False)
        with self._database as database:
            database.execute("INSERT OR REPLACE INTO finished VALUES (?, ?)", [name, stream.getvalue()])
            database.executemany("DELETE FROM finished WHERE name = ?", [[part] for part in replaces])


@contextmanager
def open_checkpoints(folder: str | Path | None, study: str, force: bool) -> Iterator[Checkpoints]:
    """The checkpoints of the study with this `identity`. Another's are refused, or dropped if `force`."""
    check_type(force, bool, "True or False", "force")
    if folder is None:
        yield Checkpoints()
        return
    with _database(as_path(folder, "checkpoints")) as database:
        owner = _owner(database)
        if owner not in (None, study) and not force:
            cause = "this folder holds work on a different scenario, options, rules or code of underlearn"
            remedy = "Repeat the first command to resume, choose another folder, or start afresh with --force"
            raise InputError(cause, f"{remedy} (force=True in Python).", file=folder)
        if owner != study:
            with database:
                database.execute("DELETE FROM finished")
                database.execute("INSERT OR REPLACE INTO study (rowid, identity) VALUES (1, ?)", [study])
        yield Checkpoints(database)


def stored_identity(folder: Path) -> str | None:
    """The `identity` of the study whose work is saved in this folder, if there is any."""
    if not (folder / DATABASE).is_file():
        return None
    with _database(folder) as database:
        return _owner(database)


def _owner(database: sqlite3.Connection) -> str | None:
    """A study that failed before it finished anything has no claim on the folder."""
    row = database.execute("SELECT identity FROM study WHERE EXISTS (SELECT 1 FROM finished)").fetchone()
    return None if row is None else str(row[0])


@contextmanager
def _database(folder: Path) -> Iterator[sqlite3.Connection]:
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        is_new = not (folder / DATABASE).exists()
    try:
        with closing(sqlite3.connect(folder / DATABASE, timeout=0)) as database:
            if is_new:
                database.execute("PRAGMA auto_vacuum = FULL")
            database.executescript(SET_UP)
            yield database
    except sqlite3.DatabaseError as error:
        raise _explain(error, folder) from None


def _explain(error: sqlite3.DatabaseError, folder: Path) -> InputError:
    if error.sqlite_errorname.startswith("SQLITE_BUSY"):
        return InputError("another study is working in this folder", "Wait for it to end.", file=folder)
    if isinstance(error, sqlite3.OperationalError):
        remedy = "Check the free space and the permissions, then repeat the command to resume."
        return InputError(f"cannot be written ({error})", remedy, file=folder)
    return InputError(
        f"the saved work is damaged ({error})", "Delete this folder to start afresh.", file=folder
    )
