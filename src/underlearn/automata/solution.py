"""The best automaton found, with what is known of how good it is."""

from dataclasses import dataclass
from typing import Any

from underlearn.automata.automaton import Automaton
from underlearn.automata.evaluation import Evaluation
from underlearn.automata.problem import Problem
from underlearn.automata.yardsticks import Yardsticks


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The best automaton found with at most `states` states.

    Attributes:
        upper_bound: No automaton of that size is worth more, whether random or deterministic.
        deterministic_bound: The same for deterministic automata, if only those were searched.
        tolerance: How near its bound a value must be to count as optimal.
    """

    evaluation: Evaluation
    yardsticks: Yardsticks
    states: int
    upper_bound: float
    deterministic_bound: float | None
    tolerance: float
    seed: int

    @property
    def problem(self) -> Problem:
        return self.evaluation.problem

    @property
    def automaton(self) -> Automaton:
        return self.evaluation.automaton

    @property
    def value(self) -> float:
        return self.evaluation.value

    @property
    def bayes_value(self) -> float:
        return self.yardsticks.bayes.value

    @property
    def myopic_value(self) -> float:
        return self.yardsticks.myopic.value

    @property
    def deterministic(self) -> bool:
        """Whether only deterministic automata were searched."""
        return self.deterministic_bound is not None

    @property
    def gap(self) -> float:
        """The most by which another automaton of the kind searched could do better."""
        return (
            self.upper_bound if self.deterministic_bound is None else self.deterministic_bound
        ) - self.value

    @property
    def optimal(self) -> bool:
        """Whether the gap is within the tolerance. If not, this is only the best found."""
        return self.gap <= self.tolerance

    def to_json(self) -> dict[str, Any]:
        """What `automaton solve --json` prints."""
        keys = "value upper_bound deterministic_bound gap optimal tolerance states deterministic seed"
        return {key: getattr(self, key) for key in keys.split()} | self.evaluation.to_json()

    def __repr__(self) -> str:
        status = "optimal" if self.optimal else f"best found, gap {self.gap:.2g}"
        size = f"{self.automaton.states} of {self.states} states"
        return f"<Solution with {size}: value {self.value:.9g}, {status}>"
