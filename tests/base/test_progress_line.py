import io
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from underlearn.base import progress_line
from underlearn.base.progress_line import shows_progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.changed = threading.Condition()

    def isatty(self):
        return True

    def write(self, text):
        with self.changed:
            super().write(text)
            self.changed.notify_all()

    def wait_for(self, text):
        with self.changed:
            assert self.changed.wait_for(lambda: text in self.getvalue(), 30)


@pytest.fixture
def terminal(monkeypatch):
    stream = Terminal()
    monkeypatch.setattr(progress_line, "sys", SimpleNamespace(stderr=stream, modules={}))
    monkeypatch.setattr(progress_line, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress_line, "REDRAW_SECONDS", 0.001)
    return stream


@shows_progress("Working")
def work(step, progress=None):
    return step(progress)


def its_progress(progress):
    return progress


@pytest.mark.parametrize("rest", [(), (None,)])
def test_the_line_shows_before_any_report_then_has_a_bar_and_is_wiped(terminal, rest):
    def step(progress):
        terminal.wait_for("Working: ")
        progress(0.5)
        terminal.wait_for("Working [############------------]  50%")
        raise KeyError

    with pytest.raises(KeyError):
        work(step, *rest)
    assert terminal.getvalue().split("\r")[-2].isspace()
    assert terminal.getvalue().endswith("\r")


def test_a_function_without_progress_shows_its_seconds(terminal):
    shows_progress("Waiting")(lambda: terminal.wait_for("s so far"))()
    assert terminal.getvalue().startswith("\rWaiting: ")


def test_short_work_shows_nothing(terminal, monkeypatch):
    monkeypatch.setattr(progress_line, "QUIET_SECONDS", 600)
    work(lambda progress: progress(1.0))
    assert terminal.getvalue() == ""


def test_a_function_of_the_users_replaces_the_line(terminal):
    assert work(its_progress, print) is work(its_progress, progress=print) is print
    assert work(lambda _: work(its_progress), print) is None
    assert terminal.getvalue() == ""


def test_inner_work_other_threads_and_pipes_have_no_line(terminal):
    assert work(its_progress) is not None
    assert work(lambda _: work(its_progress)) is None
    with ThreadPoolExecutor() as pool:
        assert pool.submit(work, its_progress).result() is None
    terminal.isatty = lambda: False
    assert work(its_progress) is None


def test_a_notebook_gets_one_output_that_is_updated(terminal):
    handle = SimpleNamespace(
        display=lambda data, raw: terminal.write(f"<new {data['text/plain']}>"),
        update=lambda data, raw: terminal.write(f"<update {data['text/plain']}>"),
    )
    progress_line.sys.modules["IPython"] = SimpleNamespace(
        get_ipython=lambda: SimpleNamespace(kernel=None),
        display=SimpleNamespace(DisplayHandle=lambda: handle),
    )
    work(lambda progress: (progress(0.25), terminal.wait_for("25%")))
    assert terminal.getvalue().count("<new") == 1
    assert terminal.getvalue().endswith("<update >")
