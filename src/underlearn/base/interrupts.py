"""Ctrl-C and similar signals: delaying them while files move, and tidying up before they end the process.

Python lets only the main thread handle signals, so in any other thread these functions do nothing.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]

_holding = threading.RLock()
_held: dict[int, Any] = {}
"""The signals that wait for a hold to end, each with the handler that it would have reached."""
_tidy_ups: list[Callable[[], None]] = []


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _handled_by(handler: Callable[[int, Any], None], numbers: Iterable[int]) -> Iterator[None]:
    with ExitStack() as restore:
        for number in numbers:
            restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Signals take effect after the block. One that may be long calls `stop_if_interrupted` as it goes."""
    if not _in_main_thread():
        yield
        return
    handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    active = [number for number, handler in handlers.items() if handler not in (signal.SIG_IGN, None)]
    try:
        with _holding, _handled_by(lambda number, _: _held.setdefault(number, handlers[number]), active):
            yield
    finally:
        waiting = list(_held)
        _held.clear()
        for number in waiting:
            signal.raise_signal(number)


def stop_if_interrupted() -> None:
    """Stop now if a delayed signal would end the work. One with a program's own handler might not."""
    endings = (signal.SIG_DFL, signal.default_int_handler, _tidy_and_die)
    if _in_main_thread() and any(handler in endings for handler in list(_held.values())):
        raise KeyboardInterrupt


@contextmanager
def before_dying(tidy_up: Callable[[], None]) -> Iterator[None]:
    """Within the block, a signal that would end the process on the spot calls `tidy_up` first."""
    if not _in_main_thread():
        yield
        return
    fatal = [number for number in _SIGNALS if signal.getsignal(number) is signal.SIG_DFL]
    _tidy_ups.append(tidy_up)
    try:
        with _handled_by(_tidy_and_die, fatal), _watched(fatal):
            yield
    finally:
        _tidy_ups.remove(tidy_up)


def _tidy_and_die(number: int, _frame: object = None) -> None:
    import ctypes

    with _holding:
        try:
            for tidy_up in reversed(_tidy_ups):
                tidy_up()
        finally:
            # Dying of the signal tells a shell to stop its script. `signal.signal` serves one thread only.
            ctypes.pythonapi.PyOS_setsig(int(number), None)
            signal.raise_signal(number)


@contextmanager
def _watched(fatal: list[int]) -> Iterator[None]:
    """Watch for signals in a second thread, since handlers wait until compiled code returns."""
    reader, writer = socket.socketpair()

    def watch() -> None:
        with reader:
            while received := reader.recv(1):
                if received[0] in fatal:
                    _tidy_and_die(received[0])

    with writer:
        threading.Thread(target=watch, daemon=True).start()
        writer.setblocking(False)
        earlier = signal.set_wakeup_fd(writer.fileno())
        try:
            if earlier != -1:  # An event loop is listening, and must go on hearing.
                signal.set_wakeup_fd(earlier)
            yield
        finally:
            signal.set_wakeup_fd(earlier)


def _leave_tidying_to_the_parent() -> None:
    """A pool ends its forked workers with SIGTERM, which the parent's watcher must not take for its own."""
    if _tidy_ups:
        _tidy_ups.clear()
        signal.set_wakeup_fd(-1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_tidying_to_the_parent)
