"""The stored form of an automaton's `Evaluation`."""

from underlearn.automata import Evaluation
from underlearn.store.automata import contents, restore_evaluation
from underlearn.store.kind import Kind

KIND = Kind(Evaluation, contents, restore_evaluation)
