"""The explorer in Chromium: its first page, a slider's redraw, and memory over many moves. Usage:

python benchmarks/explore.py [MOVES]

MOVES is 1,000 by default. With 40 it takes about a minute.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

TIMED_MOVES = 40
STARTS = 3
SLIDERS = ("groups.majority.candidates", "market.noise_sd", "groups.minority.mean")
# The milliseconds from a slider's event to the frame that shows each answer.
MOVE = """([name, share, toTheEnd]) => new Promise((resolve) => {
    const panel = document.querySelector("[data-view=compare]"), times = [];
    const slider = document.querySelector(`[type=range][name="${name}"]`);
    const watcher = new MutationObserver(() => {
        const isLast = !toTheEnd || panel.dataset.state === "done";
        if (isLast) watcher.disconnect();
        requestAnimationFrame(() => setTimeout(() => {
            times.push(performance.now() - start);
            if (isLast) resolve(times);
        }));
    });
    watcher.observe(panel.querySelector(".result"), {childList: true});
    const before = slider.value;
    slider.value = +slider.min + share * (slider.max - slider.min);
    if (slider.value === before) slider.stepUp();
    const start = performance.now();
    slider.dispatchEvent(new Event("input", {bubbles: true}));
})"""


@contextmanager
def started(browser, environment=None):
    """A page on a new explorer, its process, and the seconds until the page said what it was doing."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(300_000)
    command, start = [sys.executable, "-m", "underlearn", "explore", "--no-browser"], time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    ) as server:
        try:
            page.goto(server.stdout.readline().decode().strip())
            page.get_by_text("The first use compiles").wait_for()
            first_page = time.perf_counter() - start
            page.wait_for_selector("[data-state=done]")
            yield page, psutil.Process(server.pid), (first_page, time.perf_counter() - start)
        finally:
            page.close()
            server.terminate()


def moves(page, count, draws, every):
    """Move sliders to random places, and let one move in `every` finish."""
    for move in range(1, count + 1):
        yield page.evaluate(MOVE, [SLIDERS[move % len(SLIDERS)], draws.uniform(0.1, 0.9), move % every == 0])


def main(count):
    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as cache:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        environment, draws = os.environ | {"NUMBA_CACHE_DIR": cache}, np.random.default_rng(0)
        for start in range(STARTS):
            with started(browser, environment) as (_, _, (first_page, result)):
                state = "compiled" if start else "nothing compiled"
                print(f"Start, {state}: first page {first_page:.2f} s, first result {result:.1f} s")
        with started(browser, environment) as (page, server, _):
            times = list(moves(page, TIMED_MOVES, draws, every=1))
            for label, at in (("first estimate", 0), ("all 2,000 runs", -1)):
                middle, most, worst = np.percentile([one[at] for one in times], [50, 90, 100])
                print(f"Slider, {label}: median {middle:.0f} ms, 90% within {most:.0f}, worst {worst:.0f}")
            tools, dragged = page.context.new_cdp_session(page), []
            for done in range(0, count + 1, count // 4):
                dragged += [one[0] for one in moves(page, count // 4 if done else 0, draws, every=25)]
                tools.send("HeapProfiler.collectGarbage")
                heap, nodes = (
                    tools.send("Runtime.getHeapUsage")["usedSize"],
                    tools.send("Memory.getDOMCounters")["nodes"],
                )
                print(
                    f"After {done:,} more moves: server {server.memory_info().rss / 1e6:.0f} MB, "
                    f"page {heap / 1e6:.1f} MB and {nodes:,} nodes"
                )
            print(f"Slider, moved without a pause: median {np.median(dragged):.0f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
