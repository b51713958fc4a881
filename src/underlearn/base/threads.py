"""The `threads` argument that every computation takes."""

import os
from numbers import Integral

from underlearn.base.errors import InputError


def thread_count(threads: int | None) -> int:
    """The number asked for, or else all the cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if isinstance(threads, bool) or not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"{threads!r} is not a number of threads", "Give 1 or more.", "threads")
    return int(threads)
