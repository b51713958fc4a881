"""Work on a thread of its own, which tells the page what happens and stops when the page hangs up."""

import asyncio
import json
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from underlearn.explorer.memory import release_free_memory

_PROGRESS_SECONDS = 0.1


class Cancelled(BaseException):
    """Like Ctrl-C, it passes every handler of errors."""


class Job:
    """The work's line to the page. Each method raises `Cancelled` once nobody is listening."""

    def __init__(self, put: Callable[[str], object]) -> None:
        self._put, self._next_progress = put, 0.0
        self.cancelled = threading.Event()

    def pause(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise Cancelled

    def tell(self, **event: Any) -> None:
        self.pause(0)
        self._put(json.dumps(event) + "\n")

    def progress(self, share: float) -> None:
        self.pause(0)
        if share > 0 and time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            self.tell(progress=float(share))


class JobResponse(Response):
    """A line of JSON for each event of the work."""

    def __init__(self, work: Callable[[Job], None]) -> None:
        super().__init__()
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[str]()

        def put(line: str) -> None:
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(lines.put_nowait, line)

        job = Job(put)
        # The request has been read, so the next message is that the page has hung up.
        hang_up = asyncio.ensure_future(receive())
        hang_up.add_done_callback(lambda _: lines.put_nowait(""))
        threading.Thread(target=self._run, args=(job, put), daemon=True).start()
        try:
            headers = [(b"content-type", b"application/x-ndjson")]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            while line := await lines.get():
                await send({"type": "http.response.body", "body": line.encode(), "more_body": True})
            await send({"type": "http.response.body"})
        finally:
            job.cancelled.set()
            hang_up.cancel()

    def _run(self, job: Job, put: Callable[[str], None]) -> None:
        with suppress(Cancelled):
            try:
                self._work(job)
            except MemoryError:
                job.tell(fault={"message": "Out of memory. Use a smaller input, or fewer runs."})
            except Exception as error:
                logging.getLogger(__name__).exception("A request of the explorer failed.")
                job.tell(fault={"message": f"underlearn failed ({error!r}). The terminal has the details."})
        put("")
        release_free_memory()
