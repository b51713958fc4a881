"""A progress line on standard error, for terminals only."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_BAR_WIDTH = 24
_REDRAW_SECONDS = 0.1


@contextmanager
def progress_line(label: str) -> Iterator[Callable[[float], None] | None]:
    """A function to call with the share done, or None if nobody is watching.

    It never hides the cursor or changes a mode, so Ctrl-C leaves the terminal as it was.
    """
    if not sys.stderr.isatty():
        yield None
        return
    width = min(shutil.get_terminal_size().columns - 1, 79)
    next_redraw = 0.0
    first_report: tuple[float, float] | None = None

    def draw(text: str, ending: str = "") -> None:
        print(f"\r{text[:width]:{width}}", end=ending, file=sys.stderr, flush=True)

    def report(share: float) -> None:
        nonlocal next_redraw, first_report
        now = time.monotonic()
        if share <= 0 or now < next_redraw:
            return
        next_redraw = now + _REDRAW_SECONDS
        # The pace is taken from the first report on, because compiling comes before it.
        began, share_then = first_report = first_report or (now, share)
        line = f"{label} [{'#' * round(share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {share:4.0%}"
        if now - began > 1 and share > share_then:
            line += f"  {(now - began) * (1 - share) / (share - share_then):,.0f} s left"
        draw(line)

    draw(f"{label} (a first run compiles, which takes a moment)")
    try:
        yield report
    finally:
        draw("", "\r")
