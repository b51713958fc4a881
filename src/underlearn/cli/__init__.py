"""The command line. Each module of `commands` parses, calls one public function and prints."""

import gc
import io
import os
import signal
import sys


def main() -> None:
    """Run the `underlearn` command."""
    # Python's own handler waits for compiled code to return, and the compiler's callbacks swallow it.
    # Dying at once is safe, because every file is written whole or not at all.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # --threads says how many cores to use; the linear algebra here is too small to gain from more.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries' objects live as long as the command. Searching them for garbage, again and again
    # while they load and once more at exit, would take a sixth of a short run.
    gc.set_threshold(100_000)

    from underlearn.cli.app import build_app

    try:
        build_app()(prog_name="underlearn")
    finally:
        gc.freeze()
