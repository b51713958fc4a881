"""The stored form of an automaton's `Frontier`."""

from underlearn.automata import Frontier
from underlearn.store.automata import contents, restore_frontier
from underlearn.store.kind import Kind

KIND = Kind(Frontier, contents, restore_frontier)
