"""A second process that draws a command's report.

Loading Matplotlib takes as long as a short command's own work, and drawing holds the GIL. The illustrator
loads it while the command works, and then draws on several cores. It only saves time: whatever it fails to
deliver is drawn in this process. `illustrator_main.py` is its program.
"""

import io
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from underlearn.base.progress import Progress
from underlearn.base.threads import thread_count

MAX_WORKERS = 4
MAX_BYTES = 64 * 2**20
"""A larger result is not worth a second copy in memory."""
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__}_main import main; main()"
"""It must find the same code as this process. With PYTHONPATH, it could also run a stray `sitecustomize`."""


class _SmallPickler(pickle.Pickler):
    """It gives up before it copies an array that is too large."""

    room = MAX_BYTES

    def reducer_override(self, value: Any) -> Any:
        if type(value).__name__ == "ndarray":
            self.room -= value.nbytes
            if self.room < 0:
                raise pickle.PicklingError("too large")
        return NotImplemented


class Illustrator:
    """Draws one result. Call `start`, `prepare`, `begin`, `files` and `close`. Unstarted, it does nothing."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._sender: threading.Thread | None = None
        self._is_done = False

    def start(self) -> None:
        """Begin to load the libraries, if there is a core to spare."""
        if thread_count(None) > 1:
            with suppress(OSError):
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _PROGRAM, *sys.path],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )

    def prepare(self, area: str, threads: int | None) -> None:
        """Say which package under `report` serves the result, and how many cores may be used."""
        workers = min(thread_count(threads), thread_count(None), MAX_WORKERS)
        if workers == 1:
            self.close()
        elif self._process and self._process.stdin:
            with suppress(OSError):
                os.write(self._process.stdin.fileno(), pickle.dumps((area, workers)))

    def begin(self, result: object) -> None:
        """Hand over the result, without waiting."""
        if self._process is None:
            return
        try:
            _SmallPickler(message := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(result)
        except Exception:  # A user's rule may hold anything.
            self.close()
            return
        self._sender = threading.Thread(target=_send, args=(self._process.stdin, message), daemon=True)
        self._sender.start()

    def files(self, progress: Progress) -> dict[str, str | bytes] | None:
        """Wait for what `folder_files` gives, or None if it does not come."""
        if self._process is None or self._process.stdout is None or self._sender is None:
            return None
        try:
            while isinstance(message := pickle.load(self._process.stdout), float):
                progress(message)
        except Exception:  # Whatever prints while Python starts gets among the pickles.
            return None
        self._is_done = True
        return dict(message)

    def close(self) -> None:
        """End the process, and with it any workers."""
        if self._process is not None:
            with self._process:
                if not self._is_done:
                    self._process.kill()
                if self._sender is not None:
                    self._sender.join()
            self._process = self._sender = None


ILLUSTRATOR = Illustrator()
"""That of the command which this process runs."""


def _send(pipe: Any, message: io.BytesIO) -> None:
    with suppress(OSError), pipe:
        pipe.write(message.getbuffer())
