"""The view of an automaton's `Solution`."""

from underlearn.automata import Solution
from underlearn.report.automata_pages import figures, page, plot
from underlearn.report.view import View

VIEW = View(Solution, plot, figures, page)
