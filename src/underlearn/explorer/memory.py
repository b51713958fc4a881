"""The latest few results of each view. Any other is worked out again, to the same numbers."""

import ctypes
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")
SHELF_SIZE = 4
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _SPARE_BYTES = -1, -3, 2**22


def release_free_memory() -> None:
    """glibc keeps what a thread frees in that thread's own pool, so a server would hold many peaks."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        # Left alone, these thresholds grow with the arrays, and trimming misses the end of each pool.
        for threshold in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            libc.mallopt(threshold, _SPARE_BYTES)
        libc.malloc_trim(0)


class Memory:
    """Shelves keep the kinds apart, so that moving a slider never pushes out an audit."""

    def __init__(self) -> None:
        self._shelves: dict[str, dict[str, Any]] = defaultdict(dict)
        self._lock = threading.Lock()

    def has(self, shelf: str, key: object) -> bool:
        return repr(key) in self._shelves[shelf]

    def recall(self, shelf: str, key: object, make: Callable[[], Value]) -> Value:
        kept, name = self._shelves[shelf], repr(key)
        value: Value | None = kept.get(name)
        if value is None:
            value = make()
        with self._lock:
            kept.pop(name, None)
            kept[name] = value
            if len(kept) > SHELF_SIZE:
                del kept[next(iter(kept))]
        return value
