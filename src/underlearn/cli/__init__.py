"""The command line. Each module of `commands` parses, calls one public function and prints."""

import errno
import gc
import io
import os
import signal
import sys
from contextlib import suppress

from underlearn.base.start_up import load_libraries_quickly, with_deep_stack
from underlearn.report.illustrator import ILLUSTRATOR


@with_deep_stack
def main() -> None:
    """Run the `underlearn` command."""
    # Python's own handler waits for compiled code to return, and the compiler's callbacks swallow it.
    # Dying at once is safe: whatever writes files holds the signal, or tidies up first.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.stdout is None:
        sys.stdout = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    load_libraries_quickly()
    # Parsing the arguments takes a tenth of a second, which the illustrator can use.
    if any(argument.partition("=")[0] == "--out" for argument in sys.argv):
        ILLUSTRATOR.start()

    from underlearn.cli.app import build_app

    status: int | str | None = 0
    try:
        try:
            build_app(*sys.argv[1:2])(prog_name="underlearn")
        except SystemExit as ending:
            status = ending.code
        sys.stdout.flush()
    except OSError as error:
        status = status or _explain(error)
        # What is still in their buffers would fail once more when Python exits.
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.close()
    finally:
        ILLUSTRATOR.close()
        gc.freeze()  # or Python would search every library for garbage as it exits
    sys.exit(status)


def _explain(error: OSError) -> int:
    """Say why the output could not be written, unless its reader just left. Returns the exit status."""
    from underlearn.base.text import printable

    closed_pipe = errno.EINVAL if os.name == "nt" else errno.EPIPE
    if error.errno in (errno.EPIPE, closed_pipe) and not error.filename:
        return 1
    cause = f"{error.filename}: cannot be used" if error.filename else "the output cannot be written"
    cause += f" ({error.strerror or error})"
    with suppress(OSError):
        print(f"Error: {printable(cause)}. Check the free space and the permissions.", file=sys.stderr)
    return 2
