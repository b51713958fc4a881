"""Where a study's tasks run: on this machine's threads, or on a Dask cluster."""

from contextlib import AbstractContextManager
from typing import Any

from underlearn.base.threads import thread_count
from underlearn.studies.execution.workers import Workers, local_threads


def open_workers(subject: Any, threads: int | None, scheduler: Any) -> AbstractContextManager[Workers]:
    """Threads, unless `scheduler` is a Dask client or the address of a Dask scheduler.

    Each task is given `subject`, the study's scenario or problem.
    """
    count = thread_count(threads)
    if scheduler is None:
        return local_threads(subject, count)
    from underlearn.studies.execution.cluster import cluster

    return cluster(subject, scheduler)
