"""The discrete part of an automaton: its states' arms and the moves that it may make.

The bound works on one layout at a time, as a chain of nodes that each play one arm. With random arms, a state
becomes a node that plays nothing and leads to one node for each arm.
"""

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from underlearn.automata.bandit import Bandit
from underlearn.automata.kernel.line import favour
from underlearn.automata.machine import Kind, Machine
from underlearn.automata.probabilities import Floats, Indices

NO_ARM = -1


class Layout(NamedTuple):
    """The automata of one size with given arms, or random ones, and with no move but those `allowed`."""

    states: int
    arms: Indices  # [node]
    allowed: NDArray[np.bool_]  # [node, next]
    entered_from: Indices  # [node]: the state that it is part of
    arrows: int = 0  # how many are paid for
    order: tuple[int, ...] = ()  # with two worlds that matter, the states along their line

    @classmethod
    def fixed(cls, arms: Indices, allowed: NDArray[np.bool_], arrows: int = 0) -> "Layout":
        return cls(len(arms), arms, allowed, np.arange(len(arms)), arrows)

    @classmethod
    def random(cls, arm_count: int, allowed: NDArray[np.bool_], arrows: int = 0) -> "Layout":
        states = len(allowed)
        owner = np.repeat(np.arange(states), arm_count)
        nodes = np.zeros((states + len(owner),) * 2, np.bool_)
        nodes[owner, np.arange(states, len(nodes))], nodes[states:, :states] = True, allowed[owner]
        arms = np.append(np.full(states, NO_ARM), np.tile(np.arange(arm_count), states))
        return cls(states, arms, nodes, np.append(np.arange(states), owner), arrows)

    @property
    def random_arms(self) -> bool:
        return len(self.arms) > self.states

    def sorts(self, twins: Indices) -> Indices:
        """Equal for nodes that may swap names: those with one arm, or alone with interchangeable arms."""
        alone = np.count_nonzero(self.arms[:, None] == self.arms, axis=1) == 1
        return np.where(alone & (not self.random_arms), len(twins) + twins[self.arms], self.arms)

    def whole_box(self, bandit: Bandit, chances: Floats) -> NDArray[np.float32]:
        """Its edges by [low or high, node, payoff, next]. `chances` is by [node, payoff, world]."""
        possible = np.vstack([bandit.possible, np.arange(bandit.payoff_count) == 0])[self.arms][:, :, None]
        # The row of a payoff that cannot occur is fixed, so that it is never split.
        fixed = ~possible & (np.arange(len(self.arms)) == self.allowed.argmax(axis=1)[:, None, None])
        edges = np.array([fixed, fixed | (possible & self.allowed[:, None])], np.float32)
        if self.order:  # a payoff that favours one world never leads toward the other
            place = np.argsort(self.order)
            ahead = place[self.entered_from][:, None, None] - place
            sign = favour(chances, np.ones(2))[:, :, None]
            edges[1, :, :, : self.states] *= fixed[:, :, : self.states] | (sign * ahead >= 0)
        if self.random_arms:  # of interchangeable arms, let the start favour the first
            later = np.flatnonzero(bandit.twins != np.arange(bandit.arm_count))
            edges[1, 0, 0, self.states + later] = 0.5
        return edges

    def machine(self, moves: Floats, value: float) -> Machine:
        """The automaton whose nodes move by `moves`."""
        states = self.states
        if not self.random_arms:
            return Machine(self.arms, moves, value=value)
        plays = moves[self.entered_from[states:], 0, np.arange(states, len(moves))].reshape(states, -1)
        after = moves[states:, :, :states].reshape(states, -1, states)
        return Machine(np.zeros(states, np.int64), after, plays, value)


def free_layouts(bandit: Bandit, kind: Kind, states: int) -> Iterator[Layout]:
    """Layouts that between them hold a best automaton of at most `states` states."""
    every_move = np.ones((states, states), np.bool_)
    if kind is Kind.RANDOM_ARMS:
        return iter([Layout.random(bandit.arm_count, every_move)])
    return (Layout.fixed(arms, every_move) for arms in labellings(bandit.twins, states))


def lined_layouts(bandit: Bandit, kind: Kind, states: int) -> Iterator[Layout]:
    """The same with two worlds that matter: each size, place for the start, and order of arms on the line."""
    for size in range(1, states + 1):
        every_move = np.ones((size, size), np.bool_)
        for place in range(size):
            order = (*range(1, place + 1), 0, *range(place + 1, size))
            if kind is Kind.RANDOM_ARMS:
                yield Layout.random(bandit.arm_count, every_move)._replace(order=order)
                continue
            for arms in _words(bandit.twins, size, ()):
                yield Layout.fixed(np.array(arms), every_move)._replace(order=order)


def priced_layouts(bandit: Bandit, kind: Kind, states: int) -> Iterator[Layout]:
    """The same where arrows have a price: every set of arrows, the fewest first.

    One state is left out, and so is all that plays a single arm, which one state does for less.
    """
    for arrows in range(2, states**2 + 1):
        for rows in _graphs(states, arrows, 1, ()):
            allowed = np.array([[t in row for t in range(len(rows))] for row in rows])
            if kind is Kind.RANDOM_ARMS:
                yield Layout.random(bandit.arm_count, allowed, arrows)
                continue
            for arms in _words(bandit.twins, len(rows), ()):
                if len(set(arms)) > 1:
                    yield Layout.fixed(np.array(arms), allowed, arrows)


Rows = tuple[tuple[int, ...], ...]


def _graphs(most: int, arrows: int, met: int, rows: Rows) -> Iterator[Rows]:
    """Each way to go on from `rows` with this many more arrows. States are numbered as they are first met."""
    if len(rows) == met:
        yield from [rows] * (arrows == 0)
    elif met - len(rows) <= arrows <= (most - len(rows)) * most:
        for new, old in product(range(most - met + 1), range(met + 1)):
            for known in combinations(range(met), old) if 0 < new + old <= arrows else ():
                row = (*known, *range(met, met + new))
                yield from _graphs(most, arrows - len(row), met + new, (*rows, row))


def _words(twins: Indices, length: int, arms: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """Each way to go on giving states arms, with interchangeable arms first used in their order."""
    if len(arms) == length:
        yield arms
        return
    for arm, twin in enumerate(twins):
        if all(earlier in arms for earlier in np.flatnonzero(twins[:arm] == twin)):
            yield from _words(twins, length, (*arms, arm))


def labellings(twins: Indices, states: int) -> Iterator[Indices]:
    """Each way to give the states arms, up to the names of later states and of interchangeable arms."""
    previous_twin = {
        arm: np.flatnonzero(twins[:arm] == twin)[-1] for arm, twin in enumerate(twins) if twin != arm
    }

    def counts(first: int, so_far: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        left = states - 1 - sum(so_far)
        if left == 0:
            yield so_far
        elif len(so_far) < len(twins):
            twin = previous_twin.get(len(so_far), first)
            for count in range(left if twin == first else min(left, so_far[twin]), -1, -1):
                yield from counts(first, (*so_far, count))

    for first in np.unique(twins):
        for later in counts(first, ()):
            yield np.append(first, np.repeat(np.arange(len(later)), later)).astype(np.int64)
