"""What automata of nearby problems have in common: which moves they make, whatever the probabilities."""

import numpy as np

from underlearn.automata.automaton import Automaton
from underlearn.automata.bandit import Bandit
from underlearn.automata.climbing import Climbs
from underlearn.automata.machine import Kind
from underlearn.automata.problem import Problem
from underlearn.automata.search import POLISHING_STEPS
from underlearn.automata.workers import serially

Rule = tuple[tuple[int, ...], ...]


def rule_of(problem: Problem, automaton: Automaton) -> Rule:
    """Each move that can be made, as (state, arm, payoff, next state)."""
    machine, _ = automaton.machine(problem)
    usable = machine.usable(Bandit.of(problem).possible)
    state, row, target = np.nonzero(machine.moves * usable[:, :, None])
    slot, payoff = np.divmod(row, len(problem.observations))
    return tuple(map(tuple, np.column_stack([state, machine.arms[state] + slot, payoff, target]).tolist()))


def transplanted(automaton: Automaton, problem: Problem, kind: Kind) -> Automaton:
    """The local peak of `problem` above an automaton that starts in its first state."""
    climbs = Climbs(Bandit.of(problem).distinct(), kind, 0.0, serially)
    return Automaton.of(problem, climbs.polished(automaton.machine(problem)[0], POLISHING_STEPS))
