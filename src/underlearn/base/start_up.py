"""Settings for a process that is underlearn's alone. A library has no right to make them for its user."""

import gc
import os
import warnings
from collections.abc import Callable

import lazy_loader  # type: ignore[import-untyped]


def load_libraries_quickly() -> None:
    """Call this before importing NumPy."""
    # --threads says how many cores to use; the linear algebra here is too small to gain from more.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries' objects live as long as the process. Searching them for garbage, again and again
    # while they load, would take a sixth of a short run.
    gc.set_threshold(100_000)


def put_off_numpys_tools() -> None:
    """SciPy imports all of NumPy. Its tools for Fortran and for tests would take half of SciPy's time."""
    import numpy

    with warnings.catch_warnings(action="ignore"):  # that NumPy itself is not put off
        for name in "f2py", "testing":
            setattr(numpy, name, lazy_loader.load(f"numpy.{name}"))


def with_deep_stack(main: Callable[[], None]) -> Callable[[], None]:
    """Keep the frames of all that `main` calls in one piece of memory.

    Python maps them in pieces of 16 kB, and unmaps each when it is left. A loop that happens to call across
    an edge then makes two system calls a turn. A frame that claims much room gets a piece twice as large.
    """
    main.__code__ = main.__code__.replace(co_stacksize=2**16)
    return main
