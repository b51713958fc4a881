"""The addresses that the explorer serves."""

import shutil
import socket
import threading
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from underlearn.base.errors import InputError
from underlearn.explorer.catalogue import PAGES
from underlearn.explorer.guard import Guard
from underlearn.explorer.jobs import Job, JobResponse
from underlearn.explorer.markup import render
from underlearn.explorer.memory import Memory
from underlearn.explorer.workspace import MAX_UPLOAD_BYTES, TOO_LARGE, Workspace, key_of

_STATIC = Path(__file__).parent / "static"
# Types are stated, since those that Windows has on record can be wrong.
_FILES = {
    "report.css": (_STATIC.parents[1] / "report" / "templates" / "style.css", "text/css"),
    "explorer.css": (_STATIC / "explorer.css", "text/css"),
    **{path.name: (path, "text/javascript") for path in _STATIC.glob("*.js")},
}
_importing = threading.Lock()


class Server(uvicorn.Server):
    def __init__(self, workspace: Workspace, token: str, port: int) -> None:
        app = Guard(_routes(workspace, token), token, port)
        # The access log would hold the token.
        super().__init__(uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none"))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hanging up cancels the work that Uvicorn would wait for."""
        for connection in [*self.server_state.connections]:
            connection.transport.abort()
        await super().shutdown(sockets)


def _routes(workspace: Workspace, token: str) -> Starlette:
    memory = Memory()

    async def first_page(_: Request) -> Response:
        sources = {
            name: page.first_example and f"example/{page.first_example}" for name, page in PAGES.items()
        }
        start = next(iter(PAGES))
        if given := workspace.given:
            start = next(name for name, page in PAGES.items() if page.opens == given.kind)
            sources[start] = key_of(given)
        setup = {"start": start, "sources": sources, "limit": MAX_UPLOAD_BYTES, "tooLarge": TOO_LARGE}
        return HTMLResponse(render("shell.html", pages=PAGES, token=token, setup=setup))

    async def static(request: Request) -> Response:
        path, kind = _FILES.get(request.path_params["name"], (None, None))
        return FileResponse(path, media_type=kind) if path else PlainTextResponse("Not Found", 404)

    def work(page: str, asked: Any, job: Job) -> None:
        # Libraries whose modules import each other can fail if two threads load them at once.
        with _importing:
            module, _, name = PAGES[page].page_class.partition(":")
            answers = import_module("underlearn.explorer.answers")
            page_class = getattr(import_module(f"underlearn.explorer.pages.{module}"), name)
        answers.answer(page_class, asked, workspace, memory, job)

    async def answer(request: Request) -> Response:
        page, view = request.path_params["page"], request.path_params["view"]
        if page not in PAGES or view not in PAGES[page].views:
            return PlainTextResponse("Not Found", 404)
        try:
            asked = await request.json() | {"page": page, "view": view}
        except (ValueError, TypeError, ClientDisconnect):
            return PlainTextResponse("The request is not a JSON object.", 400)
        return JobResponse(partial(work, page, asked))

    async def upload(request: Request) -> Response:
        if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return PlainTextResponse(TOO_LARGE, 413)
        kind, batch, name = (request.query_params.get(key, "") for key in ("kind", "batch", "name"))
        try:
            return PlainTextResponse(await workspace.upload(kind, batch, name, request.stream()))
        except InputError:
            return PlainTextResponse(TOO_LARGE, 413)
        except (OSError, ClientDisconnect) as error:
            return PlainTextResponse(f"The file cannot be kept ({error}). Check the free space.", 507)

    async def download(request: Request) -> Response:
        if (path := workspace.downloads.pop(request.path_params["key"], None)) is None:
            return PlainTextResponse("Not Found", 404)
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent))

    routes = [
        Route("/", first_page),
        Route("/static/{name}", static),
        Route("/answer/{page}/{view}", answer, methods=["POST"]),
        Route("/upload", upload, methods=["POST"]),
        Route("/download/{key}", download),
    ]
    return Starlette(routes=routes)
