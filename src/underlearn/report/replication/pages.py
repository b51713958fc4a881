"""A report for each paper, and one page of verdicts over them all."""

from collections.abc import Mapping

from underlearn.report.pages import render_page
from underlearn.report.replication.record import Paper, Replication
from underlearn.report.replication.tables import run_note, tally_table


def paper_page(result: Replication, paper: Paper, svgs: Mapping[int, bytes]) -> str:
    """One paper's claims, and its figures, which are given by number."""
    return render_page("replication_paper.html", paper=paper, svgs=svgs, run_note=run_note(result))


def overview_page(result: Replication) -> str:
    return render_page("replication.html", papers=result.papers, tally=tally_table(result))
