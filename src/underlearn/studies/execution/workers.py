"""Workers that take a study's tasks, and those that are this machine's threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.base.progress import Progress

Task = Callable[[Any, Progress | None], NDArray[np.float64]]
"""Work for one thread, given the study's scenario or problem, and a function to pass on to the engine."""


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Task], Future[NDArray[np.float64]]]
    backlog: Callable[[], int]
    """How many unfinished tasks keep them all busy. Holding no more than that keeps memory flat."""


@contextmanager
def local_threads(subject: Any, count: int) -> Iterator[Workers]:
    abandoned = Event()

    def stop_if_abandoned(share: float) -> None:
        if abandoned.is_set():
            raise CancelledError

    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(lambda task: pool.submit(task, subject, stop_if_abandoned), lambda: 2 * count)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
