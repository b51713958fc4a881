"""One explorer for all these tests, and tabs of the shared browser on it."""

import contextlib
from functools import partial

import pytest

import underlearn as ul
from tests.explorer.driving import Tab
from underlearn.report import folder_files


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """The folder in which the explorer was started."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def explorer(home):
    with contextlib.chdir(home):
        running = ul.explore(browser=False)
    with running:
        yield running


@pytest.fixture(autouse=True)
def _only_the_figures_of_pages(monkeypatch):
    """These tests read pages. PDF and PNG take two thirds of the time of saving."""
    monkeypatch.setattr(folder_files, "figure_files", partial(folder_files.figure_files, formats=["svg"]))


@pytest.fixture
def open_tab(browser, explorer):
    """`open_tab("table")` opens a page. A script's error, or a request to elsewhere, fails the test."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 720}), []
    # A first use compiles.
    context.set_default_timeout(300_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda message: faults.append(message.text))
    context.on("request", lambda asked: asked.url.startswith("http://127.0.0.1:") or faults.append(asked.url))

    def open_tab(place="", address=explorer.address):
        tab = Tab(context.new_page())
        tab.page.goto(f"{address}#{place}")
        tab.settle()
        return tab

    yield open_tab
    context.close()
    assert faults == []
