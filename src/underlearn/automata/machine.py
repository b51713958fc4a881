"""An automaton as the search holds it, and the edits that the search makes."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from underlearn.automata.probabilities import Floats, Indices

# Values closer than this, as a share of the payoffs' range, are one value.
SAME_VALUE = 1e-13


class Machine(NamedTuple):
    """Each state's arm, and `moves` by [state, payoff, next]. State 0 is the start."""

    arms: Indices
    moves: Floats
    value: float = -np.inf

    def select(self, states: Indices) -> "Machine":
        """These states in this order. Moves to any other state are dropped."""
        return Machine(self.arms[states], np.ascontiguousarray(self.moves[states][:, :, states]), self.value)


def reachable(moves: Floats, possible: NDArray[np.bool_], start: Floats) -> Indices:
    """The states that can be visited, nearest first. `possible` says by [state, payoff] what can occur."""
    order = np.flatnonzero(start).tolist()
    seen = set(order)
    for state in order:
        for target in np.nonzero(moves[state, possible[state]])[1].tolist():
            if target not in seen:
                seen.add(target)
                order.append(target)
    return np.array(order)


class Breeder:
    """Makes starting points for the local search: random machines, and edits of good ones."""

    def __init__(self, random: Generator, arm_count: int, payoffs: int, deterministic: bool) -> None:
        self.random, self.arm_count, self.payoffs = random, arm_count, payoffs
        self.deterministic = deterministic

    def pick(self, count: int) -> int:
        """A whole number below `count`."""
        return int(self.random.random() * count)

    def fresh(self, states: int) -> Machine:
        """Random arms and random moves."""
        arms = (self.random.random(states) * self.arm_count).astype(np.int64)
        return self._settle(Machine(arms, self._rows(states, self.payoffs, states)))

    def ladder(self, states: int) -> Machine:
        """States in a line, with runs of one arm, that count evidence by stepping to a neighbour.

        Good automata often have this shape, and random moves seldom lead to it.
        """
        line = np.arange(states)
        run = np.cumsum(self.random.random(states) < 1.5 / states)
        arms = (self.pick(self.arm_count) + run) % self.arm_count
        # Each run of states reads a payoff in the same way: down, stay or up.
        steps = self.random.integers(-1, 2, (states + 1, self.payoffs))[run]
        targets = np.clip(line[:, None] + steps, 0, states - 1)
        moves = np.eye(states)[targets] + 0.3 * self._rows(states, self.payoffs, states) / states
        moves[line, :, line] += self._rows(states, 1)
        return self._settle(self._restarted(Machine(arms, moves), self.pick(states)))

    def grown(self, parent: Machine) -> Machine:
        """`parent` with one more state, which takes over some of the moves into an old one."""
        last = len(parent.arms)
        old = self.pick(last)
        arms, moves = parent.select(np.append(np.arange(last), old))[:2]
        shape = last + 1, self.payoffs
        taken = self.random.random(shape) if self.pick(2) else self.random.random(shape) < 0.5
        moves[:, :, last] *= taken
        moves[:, :, old] -= moves[:, :, last]
        kind = self.pick(4)
        if kind == 0:  # a step on the way to the old state, perhaps to try another arm
            arms[last] = self.pick(self.arm_count)
            moves[last] = self._rows(self.payoffs, last + 1)
            moves[last, :, old] += 1
        elif kind == 1:  # the copy of another state, on another arm
            arms[last] = self.pick(self.arm_count)
            moves[last] = moves[self.pick(last)]
            moves[last, self.pick(self.payoffs), last] += 2
        child = Machine(arms, moves)
        return self._settle(self._restarted(child, last) if self.pick(4) == 0 else child)

    def varied(self, parent: Machine) -> Machine:
        """`parent` with one state replaced, redrawn or made the start, or with its moves blurred."""
        states = len(parent.arms)
        state, kind = self.pick(states), self.pick(8)
        arms, moves = parent.arms.copy(), parent.moves.copy()
        if kind < 4:
            gone = 1 + self.pick(states - 1)
            kept = np.flatnonzero(np.arange(states) != gone)
            alike = kept[arms[kept] == arms[gone]]
            heirs = alike if len(alike) else kept
            moves[:, :, heirs[self.pick(len(heirs))]] += moves[:, :, gone]
            return self.grown(Machine(arms, moves).select(kept))
        if kind == 4:
            return self._settle(self._restarted(parent, state))
        if kind == 5:
            arms[state], moves[state] = self.pick(self.arm_count), self._rows(self.payoffs, states)
        elif kind == 6:
            one, other = arms[state], self.pick(self.arm_count)
            arms[parent.arms == one], arms[parent.arms == other] = other, one
        else:
            moves += self._rows(*moves.shape) * self.random.random()
        return self._settle(Machine(arms, moves))

    def _rows(self, *shape: int) -> Floats:
        """Weights that favour a few next states."""
        return self.random.random(shape) ** 4 + 1e-9

    def _restarted(self, machine: Machine, state: int) -> Machine:
        order = np.arange(len(machine.arms))
        order[0], order[state] = state, 0
        return machine.select(order)

    def _settle(self, machine: Machine) -> Machine:
        """Turn each row's weights into a distribution, or into one draw from it."""
        moves = machine.moves
        if self.deterministic:
            drawn = (moves / self.random.standard_exponential(moves.shape)).argmax(axis=2)
            return Machine(machine.arms, np.eye(len(moves))[drawn])
        return Machine(machine.arms, moves / moves.sum(axis=2, keepdims=True))
