"""The view of an automaton's `Frontier`."""

from underlearn.automata import Frontier
from underlearn.report.automata_pages import figures, page, plot
from underlearn.report.view import View

VIEW = View(Frontier, plot, figures, page)
