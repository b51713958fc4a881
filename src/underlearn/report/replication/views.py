"""A replication's pages. Its figures are saved paper by paper, so it gives none for `figures/`."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from underlearn.papers.record import Paper, Replication
from underlearn.report.pages import render_page
from underlearn.report.replication.charts import draw
from underlearn.report.replication.tables import run_note, tally_table, verdicts_table
from underlearn.report.view import View


def paper_page(result: Replication, paper: Paper, svgs: Mapping[int, bytes]) -> str:
    """One paper's claims, and its figures, which are given by number."""
    return render_page("replication/paper.html", paper=paper, svgs=svgs, run_note=run_note(result))


def overview_page(result: Replication) -> str:
    return render_page("replication/overview.html", papers=result.papers, tally=tally_table(result))


def plot(result: Replication, paper: str | None = None, figure: int = 1, caption: bool = True) -> Figure:
    """A figure by its number in a paper, by default the first paper."""
    return draw((result.papers[0] if paper is None else result.paper(paper)).chart(figure), caption)


REPLICATION: View[Replication] = View(
    plot,
    lambda result: {},
    lambda result, svgs: overview_page(result),
    lambda result: [tally_table(result), *map(verdicts_table, result.papers)],
)
