"""A part of DejaVu Sans. A PDF embeds the letters that it uses, and cutting them from the whole font takes
longer than drawing the figure.
"""

import hashlib
import io
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text

from underlearn.base.errors import InputError
from underlearn.base.writing import write_file

LETTERS = frozenset(map(chr, range(32, 127))) | frozenset("\n±×·−–—…’≤≥öαβγδελμσθ")
_WHOLE = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


def use_small_font(figure: Figure) -> None:
    """Set in it all the text that it can show. The figure's words must be final."""
    if (small := _small_font()) is None:
        return
    for axes in figure.axes:
        for axis in axes.xaxis, axes.yaxis:
            axis.get_majorticklabels()  # Ticks get their words only when asked.
    for text in figure.findobj(Text):
        font, words = text.get_fontproperties(), text.get_text()
        if words and "$" not in words and LETTERS.issuperset(words) and _is_the_whole(font):
            font.set_file(small)


def _is_the_whole(font: FontProperties) -> bool:
    # Matplotlib keeps what it is asked about as a key, which must not change afterwards.
    return Path(findfont(font.copy())) == _WHOLE


@cache
def _small_font() -> Path | None:
    """It is kept in Matplotlib's cache, and ends in a checksum. None if it cannot be written."""
    name = hashlib.sha256(repr([sorted(LETTERS), matplotlib.__version__]).encode()).hexdigest()[:16]
    path = Path(matplotlib.get_cachedir(), f"underlearn-{name}.ttf")
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[-32:] == hashlib.sha256(stored[:-32]).digest():
            return path
    font = _cut_font()
    with suppress(InputError):
        write_file(path, font + hashlib.sha256(font).digest())
        return path
    return None


def _cut_font() -> bytes:
    from fontTools import subset  # type: ignore[import-untyped]

    # The tables for shaping are the slowest to cut. These letters need only the plain table of kerning.
    options = subset.Options(legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    cutter, stream = subset.Subsetter(options), io.BytesIO()
    cutter.populate(text="".join(LETTERS))
    with subset.load_font(_WHOLE, options) as font:
        cutter.subset(font)
        font.save(stream)
    return stream.getvalue()
