"""One folder has one writer at a time, and a claim leaves nothing behind."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import underlearn as ul
from tests.store.folders import everything_in, store, texts
from underlearn.store.claim import claimed
from underlearn.store.contents import Folder

STORED = Path(__file__).parent / "format-1"
HOLDER = """
import ctypes, os, pathlib, signal, sys
from underlearn.store.claim import claimed
for name in {"SIGINT", "SIGHUP"} & set(dir(signal)):  # a background job starts with these ignored
    signal.signal(signal.Signals[name], signal.SIG_DFL)
with claimed(pathlib.Path(sys.argv[1])):
    if "in compiled code" in sys.argv:
        wait, mutex = ctypes.CDLL(None).pthread_mutex_lock, ctypes.create_string_buffer(64)
        wait(mutex), print(flush=True), wait(mutex)
    if "forking" in sys.argv:
        if not os.fork():
            signal.raise_signal(signal.SIGTERM)
        os.wait()
    print(flush=True)
    sys.stdin.read()
"""


@contextmanager
def held_by_another_process(folder, *how):
    command = [sys.executable, "-c", HOLDER, folder, *how]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        try:
            yield process
        finally:
            if how:
                process.kill()


@pytest.mark.parametrize("force", [False, True])
def test_another_process_is_refused(tmp_path, force):
    with (
        held_by_another_process(tmp_path / "new/deep"),
        pytest.raises(ul.InputError, match="another command"),
    ):
        store(tmp_path / "new/../new/deep", {"a": "1"}, force)
    assert everything_in(tmp_path) == {}


def test_a_killed_holder_blocks_nobody(tmp_path):
    with held_by_another_process(tmp_path) as process:
        process.kill()
        process.wait()
    store(tmp_path, {"a": "1"})
    assert set(everything_in(tmp_path)) == {"a", "manifest.json"}


@pytest.mark.skipif(sys.platform != "linux", reason="The holder blocks in the C library")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_compiled_code_and_the_claim(tmp_path, name):
    with held_by_another_process(tmp_path / "new/deep", "in compiled code") as process:
        time.sleep(0.1)
        process.send_signal(signal.Signals[name])
        assert process.wait(60) == -signal.Signals[name]
    assert everything_in(tmp_path) == {}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows does not fork")
def test_a_forked_workers_end_leaves_the_claim_alone(tmp_path):
    with held_by_another_process(tmp_path, "forking"), pytest.raises(ul.InputError, match="another command"):
        store(tmp_path, {"a": "1"})


def test_a_result_that_is_replaced_while_it_loads_is_refused(tmp_path, monkeypatch):
    folder, table = shutil.copytree(STORED / "advice", tmp_path / "advice"), Folder.table

    def read_then_replace(*arguments):
        found = table(*arguments)
        store(folder, {"a": "1"}, force=True)
        return found

    monkeypatch.setattr(Folder, "table", read_then_replace)
    with pytest.raises(ul.InputError, match="replaced while"):
        ul.load(folder)


def test_a_claim_gives_back_the_signal_handlers(tmp_path):
    before = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    store(tmp_path, {"a": "1"})
    assert (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)) == before
    assert signal.set_wakeup_fd(-1) == -1


def test_threads_never_hold_a_folder_together(tmp_path):
    inside, crowds = [], []

    def contend(_):
        for _ in range(100):
            with suppress(ul.InputError), claimed(tmp_path):
                inside.append(1)
                time.sleep(0.0005)
                crowds.append(len(inside))
                inside.pop()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(contend, range(4)))
    assert set(crowds) == {1}


@pytest.mark.parametrize("force", [False, True])
def test_two_saves_give_one_result_and_one_refusal(tmp_path, monkeypatch, force):
    result, refused = ul.load(STORED / "advice"), threading.Event()
    to_json = type(result).to_json
    monkeypatch.setattr(type(result), "to_json", lambda self: refused.wait(60) and to_json(self))

    def save(_):
        try:
            return ul.save(result, tmp_path, force=force)
        except ul.InputError as error:
            refused.set()
            return error.cause

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(save, range(2))) == {tmp_path, "another command is working in this folder"}
    assert ul.load(tmp_path).candidates.equals(result.candidates)
    assert not list(tmp_path.rglob(".*"))


def test_a_folder_that_denies_writing_is_refused_without_retries(tmp_path, monkeypatch):
    store(tmp_path, {"a": "old"})
    attempts = []

    def deny(path, *_, **__):
        attempts.append(path)
        assert len(attempts) < 10
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", deny)
        patch.setattr(os, "mkdir", deny)
        with pytest.raises(ul.InputError, match="Access is denied"):
            store(tmp_path, {"a": "new"}, force=True)
    assert texts(tmp_path) == {"a": "old"}
