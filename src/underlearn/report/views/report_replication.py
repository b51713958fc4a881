"""The view of a replication. Its figures are saved paper by paper, so it gives none for `figures/`."""

from matplotlib.figure import Figure

from underlearn.report.replication.charts import draw
from underlearn.report.replication.pages import overview_page
from underlearn.report.replication.record import Replication
from underlearn.report.view import View


def plot(result: Replication, paper: str | None = None, figure: int = 1, caption: bool = True) -> Figure:
    """A figure by its number in a paper, by default the first paper."""
    return draw((result.papers[0] if paper is None else result.paper(paper)).chart(figure), caption)


VIEW = View(Replication, plot, lambda result: {}, lambda result, svgs: overview_page(result))
