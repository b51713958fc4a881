"""How a replay is drawn."""

from underlearn.market.decisions import Replay
from underlearn.report.market.history_view import history_view

VIEW = history_view(Replay)
