"""Value against memory: the best automaton of each size, and which size is enough."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from underlearn.automata.machine import Kind
from underlearn.automata.options import Options
from underlearn.automata.problem import Problem
from underlearn.automata.solution import Solution
from underlearn.automata.solver import Solver
from underlearn.automata.workers import workers
from underlearn.automata.yardsticks import Yardstick, Yardsticks
from underlearn.base.errors import InputError
from underlearn.base.progress import Progress
from underlearn.base.progress_line import shows_progress
from underlearn.base.results import Displayed, check_level, measure_columns

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_EPSILON = 1e-3
SIZES = "fewest_states", "fewest_states_within_epsilon", "best_size"


class Size(NamedTuple):
    """A number of states, or None if no size searched will do. `proved` says that bounds confirm it."""

    states: int | None
    proved: bool


@dataclass(frozen=True, eq=False, repr=False)
class Frontier(Displayed):
    """The best automaton found for each size from 1. `frontier[3]` is that of at most three states.

    Attributes
    ----------
    solutions : tuple[Solution, ...]
        One for each size, from 1.
    epsilon : float
        How near the Bayes value is near enough.
    state_cost : float | None
        The cost of one state, if one was given.
    fewest_states : Size
        The smallest size that reaches the Bayes value. This and the next two have `states`, which is None if
        no size will do, and `proved`, which says whether the bounds confirm it.
    fewest_states_within_epsilon : Size
        The smallest size that surely comes within `epsilon` of the Bayes value.
    best_size : Size
        The size of highest value less `state_cost` for each state, and any cost of its arrows.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("borgers-morales"))
    >>> found = ul.automata.frontier(problem, 3)
    >>> found.summary()["value"].round(3).tolist()
    [0.533, 0.712, 0.727]
    >>> found.to_json()["fewest_states"]
    3
    """

    solutions: tuple[Solution, ...]
    epsilon: float
    state_cost: float | None
    fewest_states: Size
    fewest_states_within_epsilon: Size
    best_size: Size

    def __getitem__(self, states: int) -> Solution:
        if not isinstance(states, Integral) or not 1 <= states <= len(self.solutions):
            remedy = f"Give a number of states from 1 to {len(self.solutions)}."
            raise InputError(f"this frontier has no size {states!r}", remedy)
        return self.solutions[states - 1]

    # Sizes count from 1, so Python's way of iterating by index from 0 must not apply.
    __iter__ = None

    @property
    def problem(self) -> Problem:
        """The problem that was solved."""
        return self.solutions[0].problem

    @property
    def yardsticks(self) -> Yardsticks:
        """The `bayes` and `myopic` values."""
        return self.solutions[0].yardsticks

    @property
    def chosen(self) -> Solution:
        """The best size at the cost, else the first at or near the Bayes value, else the largest."""
        sizes = self.best_size, self.fewest_states, self.fewest_states_within_epsilon
        return self[next((size.states for size in sizes if size.states), len(self.solutions))]

    def net_value(self, solution: Solution) -> float:
        """The value of one size less the cost of its states and arrows.

        Parameters
        ----------
        solution : Solution
            One of this frontier's sizes.

        Examples
        --------
        >>> import underlearn as ul
        >>> problem = ul.automata.Problem.load(ul.example("coins"))
        >>> found = ul.automata.frontier(problem, 2, state_cost=0.01)
        >>> round(found.net_value(found[1]), 3)
        0.49
        """
        return solution.value_less_arrows - (self.state_cost or 0) * solution.states

    def summary(self, measure: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """A row for each size.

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
        >>> ul.automata.frontier(problem, 2).summary("value")["value"].round(3).tolist()
        [0.5, 0.572]
        """
        check_level(level)
        import pandas as pd

        rows = [solution.row() | {"net_value": self.net_value(solution)} for solution in self.solutions]
        return measure_columns(pd.DataFrame(rows), ["states"], measure)

    def to_json(self) -> dict[str, Any]:
        """What `automaton frontier --json` prints."""
        document = self.yardsticks.to_json() | {"epsilon": self.epsilon, "state_cost": self.state_cost}
        document |= {key: getattr(self.chosen, key) for key in ("arrow_cost", "automaton_class")}
        for name in SIZES:
            document[name], document[f"{name}_proved"] = getattr(self, name)
        points = [solution.to_json() | {"net_value": self.net_value(solution)} for solution in self.solutions]
        return document | {"points": points}

    def __repr__(self) -> str:
        values = ", ".join(f"{solution.value:.6g}" for solution in self.solutions)
        return f"<Frontier: {values}; Bayes {self.yardsticks.bayes.value:.6g}>"


@shows_progress("Solving")
def frontier(
    problem: Problem,
    max_states: int,
    *,
    state_cost: float | None = None,
    arrow_cost: float | None = None,
    epsilon: float | None = None,
    deterministic: bool = False,
    random_arms: bool = False,
    certify: float = 0.0,
    tolerance: float | None = None,
    effort: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Frontier:
    """The best automaton of each size, and which size is enough.

    Parameters
    ----------
    problem : Problem
        The problem to solve.
    max_states : int
        The largest size to search.
    state_cost : float, default=None
        The cost of one state, on the scale of the values. If given, the answer names the best size.
    arrow_cost : float, default=None
        The cost of each arrow, from a state to one that can follow it. If given, each size gets the automaton
        of highest value less these costs, and the answer names the best size.
    epsilon : float, default=None
        How near the Bayes value is near enough. None means 0.001 of the payoffs' range.
    deterministic : bool, default=False
        Search only automata that make no random moves.
    random_arms : bool, default=False
        Let each state pick its arm at random. By default, each state plays one fixed arm.
    certify : float, default=0.0
        The most seconds to spend on tightening the bounds, for all sizes together.
    tolerance : float, default=None
        The gap to the bound that counts as optimal, in payoff units. None means 1e-6 of the payoffs' range.
    effort : float, default=1.0
        A multiple of the work spent on the search, on the yardsticks, and on the bound before `certify` adds
        to it.
    seed : int, default=0
        Seeds the search.
    threads : int, default=None
        How many threads to use. None means all cores. Only a bound that `certify` cuts short depends on it.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1. None shows a line of progress.

    Returns
    -------
    Frontier
        A solution for each size.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("borgers-morales"))
    >>> found = ul.automata.frontier(problem, 3, state_cost=0.02)
    >>> found.fewest_states.states, found.best_size.states
    (3, 2)
    """
    search = {"deterministic": deterministic, "random_arms": random_arms, "effort": effort, "seed": seed}
    limits = {"certify": certify, "tolerance": tolerance, "epsilon": epsilon}
    costs = {"state_cost": state_cost, "arrow_cost": arrow_cost}
    options = Options.from_document({"max_states": max_states, **search, **limits, **costs})
    sizes = range(1, options.max_states + 1)
    with workers(threads) as spread:
        solver = Solver(problem, options, spread)
        solver.run(sizes, progress)
        fewest = _fewest_that_reach_bayes(solver)
        solutions = tuple(solver.solutions(sizes))
    near = DEFAULT_EPSILON * solver.bandit.unit if options.epsilon is None else options.epsilon
    within = _fewest_within(solver, solutions[0].yardsticks.bayes, near, fewest)
    return Frontier(solutions, near, options.state_cost, fewest, within, _best_size(solutions, options))


def _fewest_that_reach_bayes(solver: Solver) -> Size:
    """If a random automaton reaches the Bayes value, so does a deterministic one of the same size.

    So the bound on deterministic automata, which is much the easier, can show that a size falls short.
    """
    short, free = solver.bayes.low - 1e-11, solver.free
    while True:
        states = next(
            (states for states, best in free.best.items() if best.value >= free.bayes_reached), None
        )
        smaller = states - 1 if states else solver.largest
        if smaller == 0:
            return Size(states, True)
        free.bound(Kind.DETERMINISTIC, smaller, target=short)
        if free.best[smaller].value < free.bayes_reached:
            return Size(states, bool(free.bounds[Kind.DETERMINISTIC][smaller] <= short))


def _fewest_within(solver: Solver, bayes: Yardstick, epsilon: float, fewest: Size) -> Size:
    free = solver.free
    values = {states: solver.bandit.in_payoffs(best.value) for states, best in free.best.items()}
    states = next(
        (m for m, value in values.items() if value >= bayes.high - epsilon or m == fewest.states), None
    )
    smaller = range(1, states or solver.largest + 1)
    proved = all(values[m] + solver.bandit.unit * free.gap(m) < bayes.low - epsilon for m in smaller)
    return Size(states, proved or (epsilon == 0 and fewest.proved))


def _best_size(solutions: tuple[Solution, ...], options: Options) -> Size:
    if options.state_cost is None and options.arrow_cost is None:
        return Size(None, False)
    cost, first = options.state_cost or 0.0, solutions[0]
    nets = [solution.value_less_arrows - cost * solution.states for solution in solutions]
    best = int(np.argmax(nets))
    rivals = [net + other.gap for net, other in zip(nets, solutions, strict=True) if other.states != best + 1]
    # A larger automaton earns at most the Bayes value, and has an arrow from each state.
    beyond = first.yardsticks.bayes.high - (cost + (options.arrow_cost or 0.0)) * (len(solutions) + 1)
    return Size(best + 1, max([beyond, *rivals]) <= nets[best] + first.tolerance)
