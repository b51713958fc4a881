"""The `progress` argument that every long computation takes."""

from collections.abc import Callable

from underlearn.base.arguments import check_type

Progress = Callable[[float], None]
"""Called with the share done, from 0 to 1."""


def part_of(progress: Progress | None, begin: float = 0.0, share: float = 1.0) -> Progress:
    """The progress of a stage that starts at `begin` and makes up `share` of the whole."""
    if progress is None:
        return lambda done: None
    check_type(progress, Callable, "a function that takes the share done", "progress")
    return lambda done: progress(begin + share * done)
