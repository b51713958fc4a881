"""Finished figures as the bytes of files."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from underlearn.report.figures import PaperFigure
from underlearn.report.small_font import use_small_font
from underlearn.report.style import paper_style

# No date is recorded, so the same result gives the same bytes.
FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},
}


def fix_layout(figure: Figure) -> None:
    """Lay a figure out for the last time. One layout serves every format."""
    use_small_font(figure)
    if engine := figure.get_layout_engine():
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            if not axis.get_label_text():
                # Placing a label, even an empty one, measures every tick again at each drawing.
                axis.set_label_coords(0.5, 0.5)
        engine.execute(figure)
    figure.set_layout_engine(None)


def figure_files(figure: Figure, formats: Sequence[str] = tuple(FORMATS)) -> dict[str, bytes]:
    """The figure in each format. It is not to be changed afterwards."""
    files = {}
    with paper_style(figure.look if isinstance(figure, PaperFigure) else None):
        fix_layout(figure)
        for suffix in formats:
            stream = io.BytesIO()
            figure.savefig(stream, format=suffix, **FORMATS[suffix])
            files[suffix] = stream.getvalue()
    return files
