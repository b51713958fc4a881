"""The figures and page of an evaluation, a solution or a frontier."""

from collections.abc import Mapping
from functools import partial

from underlearn.automata import Frontier, Solution
from underlearn.base.numbers import counted
from underlearn.report.automata.charts import figure_names, plot
from underlearn.report.automata.findings import findings
from underlearn.report.automata.tables import blocks, rule_table, value_table, world_table
from underlearn.report.automata.terms import Answer, class_text, describe, shown_evaluation, source_text
from underlearn.report.pages import render_page
from underlearn.report.view import Figures, View


def figures(result: Answer) -> Figures:
    return {what: partial(plot, result, what) for what in figure_names(result)}


def page(result: Answer, svgs: Mapping[str, bytes]) -> str:
    """The HTML report."""
    evaluation = shown_evaluation(result)
    subtitle = describe(result.problem)
    if isinstance(result, Solution):
        title = f"The best rule found with at most {counted(result.states, 'state')}"
        subtitle += f". Among {class_text(result.automaton_class, 'automata')}"
    else:
        title = "Value against memory" if isinstance(result, Frontier) else "The value of an automaton"
    return render_page(
        "automata/page.html",
        title=title,
        subtitle=subtitle,
        findings=findings(result),
        values=value_table(result),
        rule=rule_table(evaluation),
        worlds=world_table(evaluation),
        svgs=svgs,
        dot=evaluation.diagram().dot(),
        problem=source_text(result.problem),
    )


AUTOMATON = View(plot, figures, page, blocks)
