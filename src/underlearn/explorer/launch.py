"""Starting and stopping the explorer."""

import os
import secrets
import socket
import threading
import webbrowser
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Self

from underlearn.base.arguments import as_path, check_type
from underlearn.base.errors import InputError
from underlearn.explorer.workspace import Workspace

if TYPE_CHECKING:
    from underlearn.explorer.server import Server

LOOPBACK = "127.0.0.1"


class Explorer:
    """A running explorer. Stop it with `close`, or use it in a `with` block.

    Parameters
    ----------
    path : str or Path, default=None
        What to open first, as for `explore`.
    port : int, default=0
        The port to listen on. 0 takes any free one.

    Attributes
    ----------
    address : str
        The address of its first page, with the token that every request needs.

    Examples
    --------
    >>> import underlearn as ul
    >>> running = ul.Explorer(ul.example("coins"))
    >>> running.close()
    >>> running.wait()
    """

    address: str
    _server: "Server"
    _thread: threading.Thread
    _workspace: Workspace

    def __init__(self, path: str | Path | None = None, port: int = 0) -> None:
        try:
            from underlearn.explorer.server import Server
        except ModuleNotFoundError as error:
            remedy = "Install it with: pip install 'underlearn[explore]', or '.[explore]' in a clone."
            raise InputError(f"the explorer needs {error.name}, which is not installed", remedy) from None
        if not isinstance(port, Integral) or not 0 <= port < 2**16:
            raise InputError(f"{port!r} is not a port", "Give a whole number up to 65535.", "port")
        self._workspace = Workspace(None if path is None else as_path(path))
        try:
            listener = socket.create_server((LOOPBACK, int(port)))
        except OSError as error:
            self._workspace.close()
            cause = f"cannot listen on port {port} ({os.strerror(error.errno or 0)})"
            raise InputError(cause, "Choose another, or leave it out.", "port") from None
        # Without this, each small piece of an answer would wait for the last to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{LOOPBACK}:{port}/?token={token}"
        self._server = Server(self._workspace, token, port)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Return only when the explorer has been closed."""
        self._thread.join()

    def close(self) -> None:
        """Stop serving, and delete every upload."""
        self._server.should_exit = True
        self._thread.join()
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Explorer at {self.address}"


def explore(path: str | Path | None = None, port: int = 0, browser: bool = True) -> Explorer:
    """Serve markets, audits and automata as pages for a browser on this machine.

    It returns at once, and serves until it is closed or Python exits. It needs `underlearn[explore]`.

    Parameters
    ----------
    path : str or Path, default=None
        What to open first: a scenario, a problem, a table or a result folder. None opens the demo market.
    port : int, default=0
        The port to listen on. 0 takes any free one.
    browser : bool, default=True
        Open the first page in the default browser.

    Returns
    -------
    Explorer
        It has the `address`, and `close()`.

    Examples
    --------
    >>> import underlearn as ul
    >>> with ul.explore(browser=False) as running:
    ...     running.address.startswith("http://127.0.0.1:")
    True
    """
    check_type(browser, bool, "True or False", "browser")
    running = Explorer(path, port)
    if browser:
        # A browser in the terminal would not return until it is closed.
        threading.Thread(target=webbrowser.open, args=(running.address,), daemon=True).start()
    return running
