"""Short compiled jobs on several threads. Jobs never depend on the number of threads, so results do not."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol, TypeVar

MAX_THREADS = 32

Job = TypeVar("Job")
Done = TypeVar("Done")

Progress = Callable[[float], None]


def part_of(progress: Progress | None, begin: float, share: float) -> Progress:
    """The progress of a stage that starts at `begin` and makes up `share` of the whole."""
    return lambda done: progress(begin + share * done) if progress else None


class Spread(Protocol):
    """Applies a function to each job, and keeps their order."""

    def __call__(self, function: Callable[[Job], Done], jobs: Sequence[Job], /) -> list[Done]: ...


def serially(function: Callable[[Job], Done], jobs: Sequence[Job], /) -> list[Done]:
    """A `Spread` on the calling thread."""
    return [function(job) for job in jobs]


@contextmanager
def workers(threads: int | None) -> Iterator[Spread]:
    """A `Spread` on this many threads, or on all cores. An interrupt drops the jobs not yet begun."""
    count = min(threads or MAX_THREADS, os.cpu_count() or 1)
    pool = ThreadPoolExecutor(count)

    def spread(function: Callable[[Job], Done], jobs: Sequence[Job], /) -> list[Done]:
        return list(pool.map(function, jobs)) if len(jobs) > 1 else serially(function, jobs)

    try:
        yield spread if count > 1 else serially
    finally:
        pool.shutdown(cancel_futures=True)
