"""A replay, stored."""

from underlearn.market.decisions import Replay
from underlearn.store.kind import Kind
from underlearn.store.market import history_contents, history_tables, stored_scenario

KIND = Kind(Replay, history_contents, lambda folder: Replay(stored_scenario(folder), *history_tables(folder)))
