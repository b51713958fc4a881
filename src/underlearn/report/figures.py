"""The one figure style: sized for a paper's text width, and readable without colour."""

import io
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from underlearn.base.text import printable

FORMATS = ("svg", "pdf", "png")
WIDTH = 6.4
INK, GREY, LIGHT_GREY = "#1a1a1a", "#6b6b6b", "#e3e3e3"

# Okabe and Ito's palette, without the yellow that vanishes on white.
_COLOURS = (INK, "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", GREY)
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.4)), (0, (6, 1.5, 1, 1.5)), (0, (3, 1, 1, 1, 1, 1)))
_MARKERS = "os^Dv<>PX"

_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    # A fixed position spares Matplotlib a search for a free one at every draw.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": LIGHT_GREY,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "savefig.dpi": 200,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "underlearn",
}


# Matplotlib has one set of settings for all threads, so only one may borrow it at a time.
_drawing = threading.RLock()


@contextmanager
def paper_style() -> Iterator[None]:
    """Use the style, and none of the user's, within a block. It belongs on every function that draws."""
    with _drawing, matplotlib.style.context(["default", _STYLE]):
        yield


class PaperFigure(Figure):
    """A figure that keeps the style when it is shown or saved later, and shows itself in a notebook."""

    def draw(self, renderer: RendererBase) -> None:
        with paper_style():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with paper_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=110)
        return stream.getvalue()


def new_figure(height: float = 3.4, width: float = WIDTH) -> Figure:
    """An empty figure, in inches, that pyplot knows nothing of."""
    return PaperFigure(figsize=(width, height), layout="constrained")


def series_style(index: int) -> dict[str, Any]:
    """Colour, dashes and marker of the `index`th series. Any of the three tells neighbours apart."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
    }


def label(text: object, width: int = 28) -> str:
    """A user's name as a label of at most three lines."""
    return textwrap.fill(printable(text), width, max_lines=3, placeholder="…")


def add_legend(figure: Figure, handles: Sequence[Artist], names: Sequence[object]) -> None:
    """A legend above the axes. The figure grows by the room that it takes."""
    labels = [label(name) for name in names]
    inches = sorted((0.82 + 0.07 * max(map(len, text.split("\n"))) for text in labels), reverse=True)
    columns = max(1, sum(total <= figure.get_figwidth() for total in accumulate(inches)))
    lines = -(-len(labels) // columns) * max(text.count("\n") + 1 for text in labels)
    figure.set_figheight(figure.get_figheight() + 0.19 * lines)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns)


def figure_files(figure: Figure, formats: Sequence[str] = FORMATS) -> dict[str, bytes]:
    """A finished figure in each format. No date is recorded, so the same result gives the same bytes."""
    metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with paper_style():
        # Laying out is most of the cost of drawing, and one layout serves every format.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        files = {}
        for suffix in formats:
            stream = io.BytesIO()
            figure.savefig(stream, format=suffix, metadata=metadata.get(suffix))
            files[suffix] = stream.getvalue()
    return files
