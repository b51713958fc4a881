"""Where a study's tasks run: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.base.progress import Progress
from underlearn.base.threads import thread_count
from underlearn.market.scenario import Scenario

Task = Callable[[Scenario, Progress | None], NDArray[np.float64]]
"""Work for one thread. It is given the study's scenario, and a function to pass on to the engine."""


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Task], Future[NDArray[np.float64]]]
    backlog: Callable[[], int]
    """How many unfinished tasks keep them all busy. Holding no more than that keeps memory flat."""


def open_workers(scenario: Scenario, threads: int | None, scheduler: Any) -> AbstractContextManager[Workers]:
    """Threads, unless `scheduler` is a Dask client or the address of a Dask scheduler."""
    count = thread_count(threads)
    if scheduler is None:
        return _threads(scenario, count)
    from underlearn.studies.execution.cluster import cluster

    return cluster(scenario, scheduler)


@contextmanager
def _threads(scenario: Scenario, count: int) -> Iterator[Workers]:
    abandoned = Event()

    def stop_if_abandoned(share: float) -> None:
        if abandoned.is_set():
            raise CancelledError

    pool = ThreadPoolExecutor(count)
    try:
        yield Workers(lambda task: pool.submit(task, scenario, stop_if_abandoned), lambda: 2 * count)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
