"""A private folder for uploads and downloads, which does not outlive the explorer even if that is killed."""

import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable
from pathlib import Path

# Its input ends when the explorer's process does, in whatever way.
_SWEEPER = """
import shutil, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.stdin.read()
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


class Scratch:
    """The folder is made when it is first needed, with a small process that deletes it afterwards."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._lock = threading.Lock()
        self.close: Callable[[], object] = lambda: None

    @property
    def path(self) -> Path:
        with self._lock:
            if self._path is None:
                self._path = Path(tempfile.mkdtemp(prefix="underlearn-explore-"))
                sweeper = subprocess.Popen(
                    [sys.executable, "-I", "-S", "-c", _SWEEPER, self._path],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                self.close = weakref.finalize(self, _sweep_now, self._path, sweeper)
            return self._path


def _sweep_now(path: Path, sweeper: "subprocess.Popen[bytes]") -> None:
    shutil.rmtree(path, ignore_errors=True)
    with sweeper:
        sweeper.kill()
