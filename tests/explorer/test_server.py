"""Who may use the server, what it keeps, and how it starts and stops."""

import json
import os
import platform
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

import underlearn as ul
from tests.explorer.driving import ask, connect, request, target, upload
from underlearn.explorer import workspace
from underlearn.explorer.memory import SHELF_SIZE, Memory, release_free_memory
from underlearn.explorer.pages import markets

ROUTES = [
    ("GET", "/"),
    ("GET", "/static/explorer.js"),
    ("GET", "/download/any"),
    ("GET", "/nothing"),
    ("POST", "/upload"),
    ("POST", "/answer/markets/compare"),
]


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_a_request_needs_the_token_and_its_own_host_and_origin(explorer, method, path):
    address, own = explorer.address, urlsplit(explorer.address)
    allowed = target(address, path)
    assert request(address, method, allowed, headers={"Origin": f"http://{own.netloc}"})[0] != 403
    for query in ("", "?token=", "?token=%C3%A9", f"?{own.query[:-1]}"):
        assert request(address, method, path + query)[0] == 403
    assert request(address, method, path, headers={"Connection": "Upgrade", "Upgrade": "websocket"})[0] == 403
    for header in (
        {"Host": f"example.invalid:{own.port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
    ):
        assert request(address, method, allowed, headers=header)[0] == 403


def test_an_upload_past_the_limit_is_refused_and_leaves_nothing(explorer, monkeypatch):
    address = explorer.address
    claimed = {"Content-Length": str(workspace.MAX_UPLOAD_BYTES + 1)}
    status, message = request(address, "POST", target(address, "/upload"), headers=claimed)
    assert (status, "limit of 200 MB" in message) == (413, True)
    # One that does not state its size is counted as it comes.
    monkeypatch.setattr(workspace, "MAX_UPLOAD_BYTES", 10)
    assert upload(address, "over.csv", iter([b"x" * 11]))[0] == 413
    assert upload(address, "within.csv", iter([b"x" * 10]))[0] == 200
    kept = {path.name for path in explorer._workspace._scratch.path.rglob("*")}
    assert kept & {"over.csv", "within.csv"} == {"within.csv"}


def test_a_request_cannot_name_a_path(explorer):
    scratch = explorer._workspace._scratch.path
    for name in ("../../out.csv", "..\\..\\out.csv", "..", "", "a\0b"):
        _, key = upload(explorer.address, name, b"a,b\n1,2\n", batch="../..")
        assert explorer._workspace.sources("table")[key].path.resolve().parent.parent == scratch.resolve()
    for source in (str(ul.example("loans")), f"disk/{ul.example('loans')}"):
        assert ask(explorer.address, "table/columns", source)[-1]["state"] == "empty"


def test_an_upload_never_runs(explorer, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    scenario = ul.example("hiring").read_bytes().replace(b'"ucb"', b'"mine"')
    for name, content, cause in (("mine.py", code, "not valid TOML"), ("a.toml", scenario, "no rule 'mine'")):
        _, key = upload(explorer.address, name, content, "scenario")
        fault = ask(explorer.address, "markets/compare", key)[-1]["fault"]
        assert (fault["field"], fault["message"].startswith(f"{name}: ")) == ("source", True)
        assert cause in fault["message"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("who", ["page", "server"])
def test_work_stops_when_either_end_hangs_up(who, monkeypatch, caplog):
    started, stopped = threading.Event(), threading.Event()

    def watched(*arguments, **options):
        started.set()
        try:
            return ul.simulate(*arguments, **options)
        finally:
            stopped.set()

    monkeypatch.setattr(markets, "simulate", watched)
    body = json.dumps({"source": "example/hiring", "edits": {"rounds": "1000000000"}})
    with ul.explore(browser=False) as explorer, connect(explorer.address) as connection:
        connection.request("POST", target(explorer.address, "/answer/markets/compare"), body)
        response = connection.getresponse()
        assert "form" in json.loads(response.readline())
        assert "progress" in json.loads(response.readline())
        assert (started.is_set(), stopped.is_set()) == (True, False)
        for end in [response, connection] if who == "page" else [explorer]:
            end.close()
        assert stopped.wait(60)
    assert caplog.text == ""


def test_a_scenario_is_uploaded_with_its_data(explorer):
    folder = Path(__file__).parents[1] / "store" / "format-1" / "audit"
    scenario, data = (folder / name for name in ("scenario.toml", "scenario-data.npz"))
    _, key = upload(explorer.address, scenario.name, scenario.read_bytes(), "scenario", "pair")
    assert ask(explorer.address, "markets/design", key, action="look")[-1]["fault"]["message"].startswith(
        data.name
    )
    upload(explorer.address, data.name, data.read_bytes(), "scenario", "pair")
    assert ask(explorer.address, "markets/design", key, action="look")[-1] == {"state": "ready"}


def test_memory_keeps_only_the_latest_of_each_kind():
    memory = Memory()
    memory.recall("audit", 0, lambda: "kept")
    for move in range(1000):
        memory.recall("simulation", move, object)
    assert sum(memory.has("simulation", move) for move in range(1000)) == SHELF_SIZE
    assert memory.recall("audit", 0, lambda: "made again") == "kept"


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_the_command_listens_on_loopback_and_deletes_uploads_when_it_stops(tmp_path, ending):
    command = [sys.executable, "-m", "underlearn", "explore", "--no-browser"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as server:
        try:
            address = server.stdout.readline().strip()
            sockets = psutil.Process(server.pid).net_connections()
            assert [tuple(one.laddr) for one in sockets] == [("127.0.0.1", urlsplit(address).port)]
            assert upload(address, "private.csv", b"a,b\n1,2\n")[0] == 200
            assert len(list(tmp_path.rglob("private.csv"))) == 1
            (sweeper,) = psutil.Process(server.pid).children()
        finally:
            server.send_signal(getattr(signal, ending))
        assert "Traceback" not in server.communicate(timeout=60)[1]
    # Nobody may be there to reap it.
    with suppress(psutil.NoSuchProcess):
        while sweeper.status() != psutil.STATUS_ZOMBIE:
            psutil.wait_procs([sweeper], 0.02)
    assert list(tmp_path.iterdir()) == []


def test_what_cannot_start_is_one_message(cli, explorer, tmp_path, monkeypatch):
    refusals = {
        "no such file": cli("explore", "missing.csv"),
        "not a result folder": cli("explore", tmp_path),
        "is not a port": cli("explore", "--port", 70000),
        "cannot listen on port": cli("explore", "--port", urlsplit(explorer.address).port),
    }
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "underlearn.explorer.server")
    refusals["pip install 'underlearn[explore]'"] = cli("explore")
    for words, answer in refusals.items():
        assert (answer.exit_code, answer.stdout, words in answer.stderr) == (2, "", True)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc holds on to freed memory")
def test_freed_memory_goes_back_to_the_system():
    # Blocks this small come from the heap, and those that stay keep it from shrinking by itself.
    blocks = [bytearray(b"x") * 50_000 for _ in range(2000)]
    blocks = blocks[::50]
    before = psutil.Process().memory_info().rss
    release_free_memory()
    assert psutil.Process().memory_info().rss < before - 50e6
