"""The paper's problem and automata, and what the general solver makes of them. It knows no closed form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from underlearn import automata
from underlearn.automata import Arm, Automaton, Problem, Solution
from underlearn.base.progress import Progress

PAYOFF_NAMES = ("0", "x", "1")
X_VALUES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
DISCOUNTS = (0.05, 0.15, 0.22, 0.3, 0.38, 0.45, 0.55, 0.65, 0.72, 0.8, 0.85, 0.9, 0.95, 0.99)
"""None is on the threshold of an x that is drawn, where several automata tie."""
SAME_VALUE = 1e-7
SAME_P = 1e-3
"""The value is flat at its peak, so p is known less finely than the value."""


def problem(x: float, discount: float) -> Problem:
    payoffs = (0, x, 1)
    return Problem(discount=discount, payoffs=payoffs, arms=dict.fromkeys("AB", Arm(pays=payoffs)))


def automaton(moves: Mapping[str, Sequence[str]], *starts: str) -> Automaton:
    """A deterministic automaton from each state's next states after 0, x and 1. Names begin with the arm."""
    rows = (tuple(tuple(float(state == to) for state in moves) for to in row) for row in moves.values())
    return Automaton(
        arms=tuple(state[0] for state in moves),
        start=tuple((state in starts) / len(starts) for state in moves),
        transitions=tuple(rows),
    )


def never_experimenting() -> Automaton:
    """Figure 2."""
    return automaton({"A": ("B", "A", "A"), "B": ("A", "B", "B")}, "A", "B")


def symmetric() -> Automaton:
    """Figure 3."""
    first = {"A1": ("B2", "B2", "A1"), "B1": ("A2", "A2", "B1")}
    return automaton(first | {"A2": ("B2", "A2", "A2"), "B2": ("A2", "B2", "B2")}, "A1", "B1")


def minimal() -> Automaton:
    """Figure 4."""
    return automaton({"A1": ("B", "B", "A1"), "B": ("A2", "B", "B"), "A2": ("A2", "A2", "A2")}, "A1")


def three_states_from_the_lone_one() -> list[Automaton]:
    """Every deterministic automaton with two states for A, and one for B in which it starts.

    Each stays put after payoff 1, which no other move can beat.
    """
    states = ("A1", "A2", "B")
    rows = ([(*moves, state) for moves in product(states, repeat=2)] for state in states)
    return [automaton(dict(zip(states, choice, strict=True)), "B") for choice in product(*rows)]


@dataclass(frozen=True)
class Point:
    """The best automaton of at most two states for one x and δ."""

    x: float
    discount: float
    solution: Solution

    @property
    def p(self) -> float:
        """The chance that payoff x in the first state is followed by the other arm."""
        best = self.solution.automaton
        first = int(np.argmax(best.start))
        after_x = zip(best.arms, best.transitions[first][1], strict=True)
        return sum(chance for arm, chance in after_x if arm != best.arms[first])

    @property
    def loss(self) -> float:
        return self.solution.bayes_value - self.solution.value

    @cached_property
    def patient(self) -> bool:
        """Whether perfect memory gains by experimenting after payoff x."""
        staying = automata.evaluate(self.solution.problem, never_experimenting())
        return self.solution.bayes_value > staying.value + SAME_VALUE


class PointSolver:
    """Solves each point once."""

    def __init__(self, seed: int, progress: Progress | None = None) -> None:
        self.seed, self.progress, self.point = seed, progress, cache(self._point)

    def solve(self, x: float, discount: float, states: int, deterministic: bool = False) -> Solution:
        # These problems take milliseconds, which is less than threads would cost.
        return automata.solve(
            problem(x, discount),
            states,
            deterministic=deterministic,
            seed=self.seed,
            threads=1,
            progress=self.progress,
        )

    def points(self, x_values: Sequence[float] = X_VALUES) -> list[Point]:
        return [self.point(x, discount) for x in x_values for discount in DISCOUNTS]

    def _point(self, x: float, discount: float) -> Point:
        return Point(x, discount, self.solve(x, discount, 2))
