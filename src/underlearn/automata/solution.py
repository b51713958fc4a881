"""The best automaton found, with what is known of how good it is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from underlearn.automata.automaton import Automaton
from underlearn.automata.evaluation import Evaluation
from underlearn.automata.machine import Kind
from underlearn.automata.problem import Problem
from underlearn.automata.yardsticks import Yardsticks
from underlearn.base.results import Displayed, check_level, measure_columns

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Displayed):
    """The best automaton found with at most `states` states.

    Attributes
    ----------
    evaluation : Evaluation
        What the automaton earns, in detail.
    yardsticks : Yardsticks
        The `bayes` and `myopic` values.
    states : int
        The most states that were allowed.
    upper_bound : float
        No automaton of that size in the `bound_class` is worth more, whether its moves are random or not.
    deterministic_bound : float | None
        The same for deterministic automata, if only those were searched.
    tolerance : float
        How near its bound a value must be to count as optimal.
    seed : int
        The seed of the search.
    random_arms_value : float | None
        For the default class, a higher value that states with random arms reach, if a short search found one.
    arrow_cost : float | None
        The cost of one arrow, if one was given.
    net_gap : float | None
        If arrows cost something, the `gap` in value less their cost.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("borgers-morales"))
    >>> best = ul.automata.solve(problem, 2)
    >>> round(best.bayes_value - best.value, 4)  # the cost of forgetting
    0.0155
    >>> best.to_json()["optimal"]
    True
    """

    evaluation: Evaluation
    yardsticks: Yardsticks
    states: int
    upper_bound: float
    deterministic_bound: float | None
    tolerance: float
    seed: int
    random_arms_value: float | None = None
    arrow_cost: float | None = None
    net_gap: float | None = None

    @property
    def problem(self) -> Problem:
        """The problem that was solved."""
        return self.evaluation.problem

    @property
    def automaton(self) -> Automaton:
        """The best automaton found."""
        return self.evaluation.automaton

    @property
    def value(self) -> float:
        """Its expected discounted payoff times 1 − δ."""
        return self.evaluation.value

    @property
    def bayes_value(self) -> float:
        """The value of the best rule with perfect memory."""
        return self.yardsticks.bayes.value

    @property
    def myopic_value(self) -> float:
        """The value of perfect memory without experiments."""
        return self.yardsticks.myopic.value

    @property
    def deterministic(self) -> bool:
        """Whether only deterministic automata were searched."""
        return self.deterministic_bound is not None

    @property
    def random_arms(self) -> bool:
        """Whether states were allowed to pick their arm at random."""
        return self.automaton.plays is not None

    @property
    def bound_class(self) -> str:
        """The automata that `upper_bound` holds for: "fixed arms" or "random arms"."""
        return (Kind.RANDOM_ARMS if self.random_arms else Kind.FIXED_ARMS).value

    @property
    def automaton_class(self) -> str:
        """The automata that were searched, and that `gap` and `optimal` hold for.

        It is "deterministic", "fixed arms" or "random arms".
        """
        return Kind.DETERMINISTIC.value if self.deterministic else self.bound_class

    @property
    def arrows(self) -> int:
        """The automaton's arrows: over the states that it can reach, the states that can follow."""
        return self.evaluation.arrows

    @property
    def value_less_arrows(self) -> float:
        """The value less `arrow_cost` for each arrow, which is what was maximised."""
        return self.value - (self.arrow_cost * self.arrows if self.arrow_cost else 0.0)

    @property
    def gap(self) -> float:
        """The most by which another automaton of its class could do better, after any cost of arrows."""
        if self.net_gap is not None:
            return self.net_gap
        bound = self.upper_bound if self.deterministic_bound is None else self.deterministic_bound
        return bound - self.value

    @property
    def optimal(self) -> bool:
        """Whether the gap is within the tolerance. If not, this is only the best found."""
        return self.gap <= self.tolerance

    def summary(self, measure: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """One row, with the value, the bound and the loss against the Bayes value.

        Parameters
        ----------
        measure : str, default=None
            Keep only this column, such as "value". None keeps all.
        level : float, default=0.95
            Every result's summary takes it. These values are exact, so it changes nothing.

        Examples
        --------
        >>> import underlearn as ul
        >>> problem = ul.automata.Problem.load(ul.example("coins"))
        >>> ul.automata.solve(problem, 2).summary("value")["value"].round(3).tolist()
        [0.572]
        """
        check_level(level)
        import pandas as pd

        return measure_columns(pd.DataFrame([self.row()]), ["states"], measure)

    def row(self) -> dict[str, Any]:
        """Internal. The row of `summary`."""
        return {key: getattr(self, key) for key in ("states", "value", "upper_bound", "gap", "optimal")} | {
            "loss": self.bayes_value - self.value,
            "net_value": self.value_less_arrows,
            "best_arm_share": self.evaluation.best_arm_share,
            "arrows": self.arrows,
            "automaton_class": self.automaton_class,
        }

    def to_json(self) -> dict[str, Any]:
        """What `automaton solve --json` prints."""
        keys = "value upper_bound deterministic_bound gap optimal tolerance states deterministic seed "
        keys += "random_arms automaton_class bound_class random_arms_value arrow_cost value_less_arrows"
        return {key: getattr(self, key) for key in keys.split()} | self.evaluation.to_json()

    def __repr__(self) -> str:
        status = "optimal" if self.optimal else f"best found, gap {self.gap:.2g}"
        size = f"{self.automaton.states} of {self.states} states ({self.automaton_class})"
        return f"<Solution with {size}: value {self.value:.9g}, {status}>"
