"""A second process draws what this one would, and losing it loses nothing."""

import pickle
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest

import underlearn as ul
from underlearn.report import illustrator
from underlearn.report.folder_files import folder_files
from underlearn.report.illustrator import Illustrator

STORED = Path(__file__).parents[1] / "store/format-1"


@pytest.fixture
def started(monkeypatch):
    """An illustrator, and its process."""
    monkeypatch.setattr(illustrator, "thread_count", lambda threads: threads or 2)
    with closing(Illustrator()) as one:
        one.start()
        process = psutil.Process(one._process.pid)
        yield one, process
    assert not process.is_running()


def test_its_files_are_those_of_this_process_to_the_byte(started):
    one, _ = started
    result, shares = ul.load(STORED / "trace"), []
    one.prepare("market", None)
    one.begin(result)
    assert one.files(shares.append) == folder_files(result, lambda share: None)
    assert shares == [0.5, 1.0]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux has workers")
def test_its_workers_end_if_it_is_killed(started):
    one, process = started
    one.prepare("market", None)
    one.begin(ul.load(STORED / "simulation"))
    workers = []

    def kill(share):
        workers.extend(process.children())
        process.kill()

    # This returns only when no worker holds the output open any longer.
    assert one.files(kill) is None
    assert workers


def test_a_folder_is_whole_though_it_dies(started, tmp_path, monkeypatch):
    one, process = started
    monkeypatch.setattr("underlearn.report.saving.ILLUSTRATOR", one)
    result = ul.load(STORED / "evaluation")
    process.kill()
    one.prepare("automata", None)
    one.begin(result)
    assert (ul.save(result, tmp_path / "saved") / "figures/diagram.pdf").read_bytes().startswith(b"%PDF")


def test_a_python_that_prints_as_it_starts_loses_nothing(request, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Initialised', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    one, _ = request.getfixturevalue("started")
    one.prepare("market", None)
    one.begin(ul.load(STORED / "trace"))
    assert one.files(print) is None


def test_it_runs_nothing_from_a_folder_that_was_added_to_the_path(request, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    one, _ = request.getfixturevalue("started")
    one.prepare("market", None)
    one.begin(ul.load(STORED / "trace"))
    assert one.files(print)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("threads", "result"),
    [(1, "anything"), (2, lambda: "no pickle"), (2, [np.empty(2**22 + 1), np.empty(2**22)])],
)
def test_it_is_dismissed_for_one_thread_and_for_what_cannot_be_sent(started, threads, result):
    one, process = started
    one.prepare("market", threads)
    one.begin(result)
    assert not process.is_running()
    assert one.files(print) is None


@pytest.mark.parametrize("kind", sorted(path.name for path in STORED.iterdir()))
def test_every_kind_of_result_can_be_sent(kind):
    result = ul.load(STORED / kind)
    assert pickle.loads(pickle.dumps(result)).summary().equals(result.summary())


def test_a_simulation_is_sent_with_its_curves_and_without_their_samples():
    result = ul.simulate(ul.Scenario.load(ul.example("hiring"), {"runs": 512, "rounds": 100}))
    sent = pickle.dumps(result)
    assert len(sent) < 2**21
    assert pickle.loads(sent).curves().equals(result.curves())
    assert pickle.loads(sent).beliefs().equals(result.beliefs())
