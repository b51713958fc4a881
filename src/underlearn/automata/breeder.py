"""Starting points for the local search: random machines, and edits of good ones."""

from functools import cache

import numpy as np
from numpy.random import Generator

from underlearn.automata.bandit import Bandit
from underlearn.automata.machine import Kind, Machine
from underlearn.automata.probabilities import Floats, normalised

# A search breeds thousands of tiny machines, so NumPy's cost for each call outweighs the arithmetic.
_identity = cache(np.eye)


class Breeder:
    """Makes machines of one kind. If arrows have a price, it makes them with few."""

    def __init__(self, random: Generator, bandit: Bandit, kind: Kind, sparse: bool) -> None:
        self.random, self.arm_count, self.kind, self.sparse = random, bandit.arm_count, kind, sparse
        self.rows = kind.slots(bandit.arm_count) * bandit.payoff_count

    def pick(self, count: int) -> int:
        """A whole number below `count`."""
        return int(self.random.random() * count)

    def fresh(self, states: int) -> Machine:
        """Random arms and random moves."""
        arms = (self.random.random(states) * self.arm_count).astype(np.int64)
        return self._settle(Machine(arms, self._weights(states, self.rows, states)))

    def ladder(self, states: int) -> Machine:
        """States in a line, with runs of one arm, that count evidence by stepping to a neighbour.

        Good automata often have this shape, and random moves seldom lead to it.
        """
        line = np.arange(states)
        run = (self.random.random(states) < 1.5 / states).cumsum()
        arms = (self.pick(self.arm_count) + run) % self.arm_count
        # Each run of states reads a payoff in the same way: down, stay or up.
        steps = self.random.integers(-1, 2, (states + 1, self.rows)).take(run, axis=0)
        moves = _identity(states).take(line[:, None] + steps, axis=0, mode="clip")
        moves += 0.3 * self._weights(states, self.rows, states) / states
        moves[line, :, line] += self._weights(states, 1)
        return self._settle(self._restarted(Machine(arms, moves), self.pick(states)))

    def grown(self, parent: Machine) -> Machine:
        """`parent` with one more state, which takes over some of the moves into an old one."""
        last = len(parent.arms)
        old = self.pick(last)
        child = parent.select(np.array([*range(last), old]))
        arms, moves = child.arms, child.moves
        shape = last + 1, self.rows
        taken = self.random.random(shape) if self.pick(2) else self.random.random(shape) < 0.5
        moves[:, :, last] *= taken
        moves[:, :, old] -= moves[:, :, last]
        kind = self.pick(4)
        if kind == 0:  # a step on the way to the old state, perhaps to try another arm
            arms[last] = self.pick(self.arm_count)
            moves[last] = self._weights(self.rows, last + 1)
            moves[last, :, old] += 1
        elif kind == 1:  # the copy of another state, on another arm
            arms[last] = self.pick(self.arm_count)
            moves[last] = moves[self.pick(last)]
            moves[last, self.pick(self.rows), last] += 2
        return self._settle(self._restarted(child, last) if self.pick(4) == 0 else child)

    def varied(self, parent: Machine) -> Machine:
        """`parent` with one state replaced, redrawn or made the start, or with its moves blurred."""
        states = len(parent.arms)
        state, kind = self.pick(states), self.pick(8)
        arms, moves = parent.arms.copy(), parent.moves.copy()
        child = Machine(arms, moves, parent.plays)
        if kind < 4:
            gone = 1 + self.pick(states - 1)
            kept = np.flatnonzero(np.arange(states) != gone)
            alike = kept[arms[kept] == arms[gone]]
            heirs = alike if len(alike) else kept
            moves[:, :, heirs[self.pick(len(heirs))]] += moves[:, :, gone]
            return self.grown(child.select(kept))
        if kind == 4:
            return self._settle(self._restarted(parent, state))
        if kind == 5:
            arms[state], moves[state] = self.pick(self.arm_count), self._weights(self.rows, states)
        elif kind == 6:
            one, other = arms[state], self.pick(self.arm_count)
            arms[parent.arms == one], arms[parent.arms == other] = other, one
        else:
            is_mixing = self.kind is Kind.RANDOM_ARMS and not self.sparse
            return self.sampling(parent) if is_mixing and self.pick(2) else self.blurred(parent)
        return self._settle(child)

    def blurred(self, parent: Machine) -> Machine:
        """`parent` with some chance of every move."""
        noise = self._weights(*parent.moves.shape) * self.random.random()
        return self._settle(Machine(parent.arms, parent.moves + noise, parent.plays))

    def mixed(self, parent: Machine) -> Machine:
        """`parent`, which has a slot for every arm, with some chance of each."""
        return self._settle(parent)

    def sampling(self, parent: Machine) -> Machine:
        """`parent` blurred, but staying put after each state's own arm, so that it learns from the others.

        Where random arms pay, the best automaton is often of this sort, and far from any with fixed arms.
        """
        child = self.blurred(parent)
        own = child.moves[:, : self.rows // self.arm_count]
        own[:] = 0.05 * own + 0.95 * _identity(len(own))[:, None]
        return child

    def _weights(self, *shape: int) -> Floats:
        """Weights that favour a few next states."""
        return self.random.random(shape) ** 4 + 1e-9

    def _restarted(self, machine: Machine, state: int) -> Machine:
        if state == 0:
            return machine
        order = np.arange(len(machine.arms))
        order[0], order[state] = state, 0
        return machine.select(order)

    def _settle(self, machine: Machine) -> Machine:
        """Turn each row's weights into a distribution, or into one draw from it."""
        moves = self._thinned(machine.moves) if self.sparse else machine.moves
        if self.kind is Kind.DETERMINISTIC:
            drawn = (moves / self.random.standard_exponential(moves.shape)).argmax(axis=2)
            return Machine(machine.arms, _identity(len(moves)).take(drawn, axis=0))
        plays = self._mixed(machine) if self.kind is Kind.RANDOM_ARMS else None
        return Machine(machine.arms, moves / np.add.reduce(moves, 2, keepdims=True), plays)

    def _mixed(self, machine: Machine) -> Floats:
        """The plays, with some states made to try the arms in their other slots."""
        states = len(machine.arms)
        plays = _identity(self.arm_count)[[0] * states] if machine.plays is None else machine.plays
        return normalised(plays + self._weights(states, self.arm_count) * self._weights(states, 1) ** 0.25)

    def _thinned(self, moves: Floats) -> Floats:
        """`moves` without some arrows, the lightest first, and perhaps with a new one."""
        states = len(moves)
        drawn = moves.sum(axis=1) * self.random.random((states, states))
        kept = drawn >= drawn.max(axis=1, keepdims=True) * self.random.random((states, 1)) ** 4
        if self.pick(2):
            kept[self.pick(states), self.pick(states)] = True
        return np.asarray((moves + 0.01) * kept[:, None])
