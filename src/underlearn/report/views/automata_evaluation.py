"""The view of an automaton's `Evaluation`."""

from underlearn.automata import Evaluation
from underlearn.report.automata_pages import figures, page, plot
from underlearn.report.view import View

VIEW = View(Evaluation, plot, figures, page)
