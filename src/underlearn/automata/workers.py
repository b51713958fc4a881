"""Short compiled jobs on several threads. Jobs never depend on the number of threads, so results do not."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol, TypeVar

from underlearn.base.threads import thread_count

Job = TypeVar("Job")
Done = TypeVar("Done")


class Spread(Protocol):
    """Applies a function to each job, and keeps their order."""

    def __call__(self, function: Callable[[Job], Done], jobs: Sequence[Job], /) -> list[Done]: ...


def serially(function: Callable[[Job], Done], jobs: Sequence[Job], /) -> list[Done]:
    """A `Spread` on the calling thread."""
    return [function(job) for job in jobs]


@contextmanager
def workers(threads: int | None) -> Iterator[Spread]:
    """A `Spread` on this many threads, or on all cores. An interrupt drops the jobs not yet begun."""
    count = thread_count(threads)
    pool = ThreadPoolExecutor(count)

    def spread(function: Callable[[Job], Done], jobs: Sequence[Job], /) -> list[Done]:
        return list(pool.map(function, jobs)) if len(jobs) > 1 else serially(function, jobs)

    try:
        yield spread if count > 1 else serially
    finally:
        pool.shutdown(cancel_futures=True)
