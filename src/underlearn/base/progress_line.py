"""The line that shows long work going on, in a terminal or a notebook."""

import inspect
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from underlearn.base.progress import Progress

QUIET_SECONDS, REDRAW_SECONDS = 1.0, 0.2
_BAR_WIDTH = 24

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_is_inner: ContextVar[bool] = ContextVar("is_inner", default=False)


class _Line:
    def __init__(self, label: str) -> None:
        self.label, self.share, self.began = label, 0.0, time.monotonic()
        self.first_report: tuple[float, float] | None = None

    def report(self, share: float) -> None:
        self.share = share
        if share > 0 and self.first_report is None:
            # The pace is taken from here on, because compiling comes before.
            self.first_report = (time.monotonic(), share)

    def text(self) -> str:
        now, share = time.monotonic(), self.share
        if self.first_report is None:
            return f"{self.label}: {now - self.began:,.0f} s so far"
        then, share_then = self.first_report
        text = f"{self.label} [{'#' * round(share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {share:4.0%}"
        if now - then > 1 and share > share_then:
            text += f"  {(now - then) * (1 - share) / (share - share_then):,.0f} s left"
        return text


def _in_terminal(text: str) -> None:
    """It never hides the cursor or changes a mode, so Ctrl-C leaves the terminal as it was."""
    width = min(shutil.get_terminal_size().columns - 1, 79)
    with suppress(OSError):
        print(f"\r{text[:width]:{width}}", end="" if text else "\r", file=sys.stderr, flush=True)


def _screen() -> Callable[[str], None] | None:
    """A function that replaces the line's text, or None if nobody is watching."""
    ipython: Any = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        output, is_shown = ipython.display.DisplayHandle(), False

        def in_notebook(text: str) -> None:
            nonlocal is_shown
            (output.update if is_shown else output.display)({"text/plain": text}, raw=True)
            is_shown = True

        return in_notebook
    return _in_terminal if sys.stderr and sys.stderr.isatty() else None


@contextmanager
def _redrawn(line: _Line, show: Callable[[str], None]) -> Iterator[None]:
    """A thread draws the line, since no work reports while it compiles."""
    ended = threading.Event()

    def redraw() -> None:
        if not ended.wait(QUIET_SECONDS):
            show(line.text())
            while not ended.wait(REDRAW_SECONDS):
                show(line.text())
            show("")

    thread = threading.Thread(target=redraw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


@contextmanager
def progress_line(label: str, given: Progress | None = None) -> Iterator[Progress | None]:
    """What to call with the share done: the `given` function, or else a line's, if anybody is watching.

    Work within other work, or on another thread, has no line of its own.
    """
    is_outermost = not _is_inner.get() and threading.current_thread() is threading.main_thread()
    token = _is_inner.set(True)
    try:
        if given is None and is_outermost and (show := _screen()):
            with _redrawn(line := _Line(label), show):
                yield line.report
        else:
            yield given
    finally:
        _is_inner.reset(token)


def shows_progress(label: str) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """Give a public function a line. It has a bar if the function takes `progress`, and else the seconds."""

    def decorate(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        names = list(inspect.signature(function).parameters)

        @wraps(function)
        def watched(*arguments: Any, **options: Any) -> Answer:
            if "progress" not in names:
                with progress_line(label):
                    return function(*arguments, **options)
            at = names.index("progress")
            if at < len(arguments):
                with progress_line(label, arguments[at]) as progress:
                    arguments = (*arguments[:at], progress, *arguments[at + 1 :])
                    return function(*arguments, **options)
            with progress_line(label, options.get("progress")) as options["progress"]:
                return function(*arguments, **options)

        return watched

    return decorate
