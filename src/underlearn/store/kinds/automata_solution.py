"""The stored form of an automaton's `Solution`."""

from underlearn.automata import Solution
from underlearn.store.automata import contents, restore_solution
from underlearn.store.kind import Kind

KIND = Kind(Solution, contents, restore_solution)
