"""The view of an automaton's `Evaluation`."""

from underlearn.automata import Evaluation
from underlearn.report.automata.charts import figures, plot
from underlearn.report.automata.page import page
from underlearn.report.view import View

VIEW = View(Evaluation, plot, figures, page)
