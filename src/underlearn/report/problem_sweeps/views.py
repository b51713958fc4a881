"""The figures and page of a sweep of a problem."""

from collections.abc import Mapping
from functools import partial

from underlearn.base.numbers import listed
from underlearn.report.automata.terms import source_text
from underlearn.report.pages import render_page
from underlearn.report.problem_sweeps.charts import FIGURES, plot
from underlearn.report.problem_sweeps.text import blocks, findings, outline, points_table, rules_table
from underlearn.report.studies.section import Section
from underlearn.report.view import Figures, View
from underlearn.studies.sweep.regions import ProblemSweep

MAX_POINTS_SHOWN = 2500


def _figures(swept: ProblemSweep) -> Figures:
    return {what: partial(plot, swept, what) for what in FIGURES}


def _page(swept: ProblemSweep, svgs: Mapping[str, bytes]) -> str:
    return render_page(
        "problem_sweeps/page.html",
        outline=outline(swept),
        keys=listed(list(swept.grid.vary)),
        findings=findings(swept),
        is_slice=any(len(swept.grid.vary[key]) > 1 for key in Section(swept.grid).fixed),
        rules=rules_table(swept),
        points=points_table(swept, MAX_POINTS_SHOWN),
        svgs=svgs,
        problem=source_text(swept.problem),
    )


SWEEP = View(plot, _figures, _page, blocks)
