"""A figure owes nothing to the user's Matplotlib settings, and leaves them as they were."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import underlearn as ul
from underlearn.report.figures import paper_style

STORED = Path(__file__).parents[1] / "store/format-1"
OWN_TASTE = [
    "ggplot",
    "dark_background",
    {"font.weight": "bold", "savefig.transparent": True, "xtick.top": True},
]


def drawn(result):
    figure = ul.plot(result, figure=5) if isinstance(result, ul.Replication) else ul.plot(result)
    figure.savefig(stream := io.BytesIO(), format="png", dpi=40)
    return stream.getvalue()


def pixels(figure):
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.asarray(canvas.buffer_rgba())


@pytest.mark.parametrize("kind", sorted(path.name for path in STORED.iterdir()))
def test_a_users_style_changes_no_figure(kind):
    result = ul.load(STORED / kind)
    with matplotlib.style.context(OWN_TASTE):
        styled = drawn(result)
    assert styled == drawn(result)


def test_nor_does_it_when_a_window_or_notebook_draws_the_figure():
    result = ul.load(STORED / "advice")
    with matplotlib.style.context(OWN_TASTE):
        styled = pixels(ul.plot(result))
    np.testing.assert_array_equal(styled, pixels(ul.plot(result)))


@pytest.mark.parametrize(("style", "is_light"), [("underlearn", True), (None, False)])
def test_a_diagram_on_dark_axes_is_written_in_contrast_to_its_ground(style, is_light):
    with matplotlib.style.context("dark_background"):
        axes = Figure().add_axes((0, 0, 1, 1))
        image = pixels(ul.plot(ul.load(STORED / "evaluation"), axes=axes, style=style))
    ground = np.median(image[image.shape[0] // 2, :, :3]) / 255
    assert (ground > 0.8) == is_light
    assert min(abs(np.mean(to_rgb(text.get_color())) - ground) for text in axes.texts) > 0.4


def test_a_thread_that_ends_last_does_not_restore_anothers_style():
    before = dict(matplotlib.rcParams)
    second_is_in, first_is_out = threading.Event(), threading.Event()

    def second():
        with paper_style():
            second_is_in.set()
            first_is_out.wait()
            return matplotlib.rcParams["svg.hashsalt"]

    with ThreadPoolExecutor(1) as pool:
        with paper_style():
            salt = pool.submit(second)
            second_is_in.wait(0.2)
        first_is_out.set()
    assert salt.result() == "underlearn"
    assert dict(matplotlib.rcParams) == before


def test_threads_draw_what_one_thread_draws():
    results = [ul.load(STORED / kind) for kind in ("advice", "evaluation")]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(drawn, results * 2)) == list(map(drawn, results)) * 2
