"""The view of an automaton's `Frontier`."""

from underlearn.automata import Frontier
from underlearn.report.automata.charts import figures, plot
from underlearn.report.automata.page import page
from underlearn.report.view import View

VIEW = View(Frontier, plot, figures, page)
