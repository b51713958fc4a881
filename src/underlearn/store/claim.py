"""The sole right to write in a folder, from before the work until its result is saved."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from threading import get_ident

from filelock import FileLock, Timeout

from underlearn.base.errors import InputError
from underlearn.base.interrupts import before_dying, interrupts_held
from underlearn.base.writing import is_among, missing_folders, partial_path, remove_if_empty, writing_to
from underlearn.store.layout import LOCK
from underlearn.store.swap import clear_up


class FolderClaim:
    """A folder that no other thread or process may save in."""

    def __init__(self, folder: Path, inputs: Iterable[Path | int]) -> None:
        self.folder = folder
        self.inputs = list(inputs)
        """What the result is made from, which saving must leave in place. A number is a file descriptor."""
        self.backups: list[Path] = []
        """Where saving moved the files that may hold the user's own work."""
        self.thread = get_ident()
        self._lock = FileLock(os.path.realpath(folder / LOCK), timeout=0, thread_local=False)
        self._new_folders: list[Path] = []

    def take(self) -> None:
        self._new_folders = missing_folders(self.folder)
        nearest = self._new_folders[-1].parent if self._new_folders else self.folder
        if not nearest.is_dir():
            cause = f"'{nearest}' is a file, not a folder"
            raise InputError(cause, "Choose another folder.", file=self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            # On Windows, a folder that denies writing looks like a lock that is taken.
            with suppress(FileNotFoundError):
                (trial := partial_path(self.folder)).mkdir()
                trial.rmdir()
            remedy = "Wait for it to end, or choose another folder."
            raise InputError("another command is working in this folder", remedy, file=self.folder) from None
        clear_up(self.folder)

    def give_up(self) -> None:
        if self._lock.is_locked:
            # Deleted before release, or it might be another command's lock. Windows deletes it on release.
            if os.name != "nt":
                with suppress(OSError):
                    os.unlink(self._lock.lock_file)
            self._lock.release()
        remove_if_empty(self._new_folders)


_latest: ContextVar[FolderClaim | None] = ContextVar("claim", default=None)


@contextmanager
def claimed(folder: Path, inputs: Iterable[Path | int] = ()) -> Iterator[FolderClaim]:
    """Claim `folder`, or raise `InputError` at once. If this thread holds it already, that claim is reused.

    What a killed command left is cleared up first. A new folder that stays empty is removed again.
    """
    outer = _latest.get()
    if outer and outer.thread == get_ident() and is_among(folder, [outer.folder]):
        yield outer
        return
    with writing_to(folder):
        claim = FolderClaim(folder, inputs)
    with before_dying(claim.give_up):
        try:
            with interrupts_held(), writing_to(folder):
                claim.take()
                _latest.set(claim)
            yield claim
        finally:
            with interrupts_held():
                _latest.set(outer)
                claim.give_up()
