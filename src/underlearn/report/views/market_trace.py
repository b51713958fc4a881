"""How a trace is drawn."""

from underlearn.market.decisions import Trace
from underlearn.report.market.history_view import history_view

VIEW = history_view(Trace)
