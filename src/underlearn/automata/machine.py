"""An automaton as the search holds it, and the classes of automata."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from underlearn.automata.probabilities import Floats, Indices

# Values closer than this, as a share of the payoffs' range, are one value.
SAME_VALUE = 1e-13


class Kind(StrEnum):
    """A class of automata. Each holds all of those before it."""

    DETERMINISTIC = "deterministic"
    FIXED_ARMS = "fixed arms"
    RANDOM_ARMS = "random arms"

    def slots(self, arm_count: int) -> int:
        """How many arms one state may play."""
        return arm_count if self is Kind.RANDOM_ARMS else 1

    def and_narrower(self) -> list["Kind"]:
        return list(Kind)[: list(Kind).index(self) + 1]


class Machine(NamedTuple):
    """An automaton as arrays. State 0 is the start.

    A state's slots hold the arms in a ring, from its own in `arms`, so that an edit can change a state's arm
    in the same way in every class. With fixed arms there is one slot, and `plays` is None.
    """

    arms: Indices  # [state]
    moves: Floats  # [state, slot and payoff, next]
    plays: Floats | None = None  # [state, slot]
    value: float = -np.inf  # less the cost of its arrows, in a search that charges for them

    def select(self, states: Indices) -> "Machine":
        """These states in this order. Moves to any other state are dropped."""
        moves = self.moves.take(states, axis=0).take(states, axis=2)
        return Machine(
            self.arms[states], moves, None if self.plays is None else self.plays[states], self.value
        )

    def point(self) -> Floats:
        """A copy of its probabilities as the kernels list them."""
        if self.plays is None or self.plays.shape[1] == 1:
            return self.moves.flatten()
        return np.concatenate([self.moves.ravel(), self.plays.ravel()])

    def at(self, point: Floats, value: float) -> "Machine":
        """The same states with the probabilities of `point`."""
        size = self.moves.size
        plays = self.plays if len(point) == size else point[size:].reshape(len(self.arms), -1)
        return Machine(self.arms, point[:size].reshape(self.moves.shape), plays, value)

    def with_slots(self, arm_count: int) -> "Machine":
        """The same behaviour, with a slot for every arm."""
        if self.plays is not None:
            return self
        plays = np.eye(arm_count)[[0] * len(self.arms)]
        return self._replace(moves=np.tile(self.moves, (1, arm_count, 1)), plays=plays)

    def turned(self, arms: Indices) -> "Machine":
        """The same behaviour, with each ring of slots turned to begin at these arms."""
        assert self.plays is not None
        states, slots = self.plays.shape
        order = np.arange(states)[:, None], ((arms - self.arms)[:, None] + np.arange(slots)) % slots
        moves = self.moves.reshape(states, slots, -1)[order].reshape(self.moves.shape)
        return Machine(arms, moves, self.plays[order], self.value)

    def usable(self, possible: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """By [state, slot and payoff], whether that row can be used. `possible` is by [arm, payoff]."""
        if self.plays is None:
            return possible[self.arms]
        held = (self.arms[:, None] + np.arange(len(possible))) % len(possible)
        return np.asarray(possible[held] & (self.plays > 0)[:, :, None]).reshape(len(self.arms), -1)

    def arrows(self, possible: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """By [state, next], whether that move can follow a play."""
        return np.asarray((self.moves * self.usable(possible)[:, :, None]).any(axis=1))

    def arrow_count(self, possible: NDArray[np.bool_], start: Floats) -> int:
        """How many `arrows` leave the states that can be reached."""
        arrows, reached = self.arrows(possible), start > 0
        while np.count_nonzero(more := reached | (reached @ arrows)) > np.count_nonzero(reached):
            reached = more
        return int(np.count_nonzero(arrows[reached]))


def reachable(moves: Floats, usable: NDArray[np.bool_], start: Floats) -> Indices:
    """The states that can be visited, nearest first. `usable` says by [state, row] what can occur."""
    order = np.flatnonzero(start).tolist()
    seen = set(order)
    for state in order:
        for target in np.nonzero(moves[state, usable[state]])[1].tolist():
            if target not in seen:
                seen.add(target)
                order.append(target)
    return np.array(order)
