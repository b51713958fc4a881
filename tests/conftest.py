"""The process that tests run in, and fixtures for the command line and for pages in a real browser."""

import gc
import os
import shutil
import signal

import pytest
from typer.testing import CliRunner

from underlearn.cli.app import build_app

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")

# As in the command itself: idle threads of linear algebra spin, and compiling makes many objects that last.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(100_000)


def pytest_collection_finish():
    """What is imported by now lasts, so no search for garbage need look at it."""
    gc.freeze()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run `cli("simulate", path, "--json")` in `tmp_path`, at 80 columns.

    The answer has `exit_code`, `stdout` and `stderr`.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    return lambda *arguments: CliRunner().invoke(
        build_app(), list(map(str, arguments)), catch_exceptions=False
    )


@pytest.fixture(scope="session")
def browser():
    """The system's Chromium, driven by Playwright."""
    executable = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if executable is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def open_report(browser):
    """Open `open_report(path, width=1100)` as a Playwright page.

    The test fails if the page logs an error, asks for any other file, has a script or a broken image,
    or is wider than the window.
    """
    context = browser.new_context(offline=True)

    def open_report(path, width=1100):
        page, faults = context.new_page(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        assert faults == []
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_report
    context.close()


@pytest.fixture(autouse=True)
def _hear_ctrl_c():
    """A shell starts a background job with Ctrl-C ignored, and tests must not depend on that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
