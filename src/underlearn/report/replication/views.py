"""A replication's pages. Its figures are saved paper by paper, so it gives none for `figures/`."""

from functools import partial

from matplotlib.figure import Figure

from underlearn.papers.record import Replication
from underlearn.report.pages import render_page
from underlearn.report.replication.charts import chart_files, draw
from underlearn.report.replication.tables import run_note, tally_table, verdicts_table
from underlearn.report.view import DrawAll, View
from underlearn.store.layout import REPORT


def _papers_files(result: Replication, draw_all: DrawAll) -> dict[str, str | bytes]:
    """Each paper's figures, and the page of its claims."""
    all_drawn = iter(
        draw_all([partial(chart_files, chart) for paper in result.papers for chart in paper.charts])
    )
    files: dict[str, str | bytes] = {}
    for paper in result.papers:
        svgs = {}
        for chart, drawn in zip(paper.charts, all_drawn, strict=False):
            svgs[chart.number] = drawn.pop("svg")
            files |= {f"{paper.name}/{chart.name}.{suffix}": content for suffix, content in drawn.items()}
        page = render_page("replication/paper.html", paper=paper, svgs=svgs, run_note=run_note(result))
        files[f"{paper.name}/{REPORT}"] = page
    return files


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
    more_files=_papers_files,
)
