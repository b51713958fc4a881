import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from underlearn.report import small_font
from underlearn.report.small_font import LETTERS, use_small_font


def pixels(figure):
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.array(canvas.buffer_rgba())


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(matplotlib, "get_cachedir", lambda: str(tmp_path / "cache"))
    monkeypatch.setattr(small_font, "_small_font", small_font._small_font.__wrapped__)
    return tmp_path / "cache"


# Automatic hinting, the default of Matplotlib 3.10, takes its heights from other letters of the font.
@matplotlib.rc_context({"text.hinting": "no_hinting"})
def test_text_looks_the_same_and_only_plain_text_changes_font(cache):
    figure = Figure((12, 2))
    plain = figure.text(0, 0.5, "".join(sorted(LETTERS - {"$"})) + " AVTo")
    others = [figure.text(0, 0, "Київ"), figure.text(0.3, 0, "$x$"), figure.text(0.6, 0, "a", weight="bold")]
    before = pixels(figure)
    use_small_font(figure)
    np.testing.assert_array_equal(pixels(figure), before)
    assert plain.get_fontproperties().get_file() == str(*cache.iterdir())
    assert [text.get_fontproperties().get_file() for text in others] == [None] * 3


def test_a_damaged_font_is_made_again(cache):
    whole = (path := small_font._small_font()).read_bytes()
    path.write_bytes(whole[:-100])
    assert len(small_font._small_font().read_bytes()) == len(whole)


def test_the_whole_font_serves_if_there_is_nowhere_to_write(cache):
    cache.write_text("a file")
    text = (figure := Figure()).text(0, 0, "a")
    use_small_font(figure)
    assert text.get_fontproperties().get_file() is None
