"""The program of `illustrator.py`. It reads a pickled result, and writes its progress and then the files."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import Any

from underlearn.base.progress import Progress
from underlearn.base.start_up import load_libraries_quickly, put_off_numpys_tools, with_deep_stack

_drawings: Sequence[Callable[[], Any]] = ()


def _draw(index: int) -> Any:
    return _drawings[index]()


def _end_with_parent() -> None:
    """An orphan would wait for work for ever, and keep the command waiting for its output to close."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_forks(
    workers: int, pools: ExitStack, drawings: Sequence[Callable[[], Any]], progress: Progress
) -> Iterable[Any]:
    """A fork has the libraries and the drawings already. It is safe, since this process does nothing else."""
    from underlearn.report.folder_files import in_turn, reported

    global _drawings
    if len(drawings) < 2:
        return in_turn(drawings, progress)
    _drawings = drawings
    gc.freeze()
    pool = ProcessPoolExecutor(
        min(workers, len(drawings)), multiprocessing.get_context("fork"), _end_with_parent
    )
    pools.callback(pool.shutdown, cancel_futures=True)
    return reported(pool.map(_draw, range(len(drawings))), len(drawings), progress)


def _load_matplotlib() -> None:
    from matplotlib.artist import ArtistInspector

    # A third of the import goes into listing each class's properties, for help that nobody reads here.
    ArtistInspector.get_setters = lambda self: []  # type: ignore[method-assign]
    ArtistInspector.get_aliases = lambda self: {}  # type: ignore[method-assign]
    for backend in "agg", "pdf", "svg":
        import_module(f"matplotlib.backends.backend_{backend}")


@with_deep_stack
def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Nothing that a library prints may get among the pickles.
    answers, sys.stdout = sys.stdout.buffer, sys.stderr

    def tell(message: object) -> None:
        pickle.dump(message, answers)
        answers.flush()

    load_libraries_quickly()
    put_off_numpys_tools()
    _load_matplotlib()
    from underlearn.report.folder_files import folder_files, in_turn
    from underlearn.report.pages import compile_templates

    area, workers = pickle.load(sys.stdin.buffer)
    import_module(f"underlearn.report.{area}.views")
    compile_templates(area)
    with ExitStack() as pools:
        # Windows cannot fork, and the system libraries of macOS may crash in a fork.
        draw = partial(_on_forks, workers, pools) if sys.platform == "linux" else in_turn
        tell(folder_files(pickle.load(sys.stdin.buffer), tell, draw))
    os._exit(0)
