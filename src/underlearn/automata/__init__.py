"""Bandits under a memory limit: the best finite automaton, and how far it falls short of perfect memory."""

from underlearn.automata.automaton import Automaton
from underlearn.automata.diagram import Diagram
from underlearn.automata.evaluation import Evaluation, evaluate
from underlearn.automata.frontiers import Frontier, frontier
from underlearn.automata.problem import Arm, Problem, World
from underlearn.automata.solution import Solution
from underlearn.automata.solver import solve
from underlearn.automata.yardsticks import Yardstick, bayes_value, myopic_value

__all__ = [
    "Arm",
    "Automaton",
    "Diagram",
    "Evaluation",
    "Frontier",
    "Problem",
    "Solution",
    "World",
    "Yardstick",
    "bayes_value",
    "evaluate",
    "frontier",
    "myopic_value",
    "solve",
]
