"""The view of an automaton's `Solution`."""

from underlearn.automata import Solution
from underlearn.report.automata.charts import figures, plot
from underlearn.report.automata.page import page
from underlearn.report.view import View

VIEW = View(Solution, plot, figures, page)
