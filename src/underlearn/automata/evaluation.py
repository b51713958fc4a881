"""The exact worth of a given automaton."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from underlearn.automata.automaton import Automaton
from underlearn.automata.bandit import TIED_MEANS, Bandit
from underlearn.automata.diagram import Diagram
from underlearn.automata.kernel.blocks import BLOCK_LANES
from underlearn.automata.kernel.chain import follow_once, new_chain
from underlearn.automata.probabilities import Floats
from underlearn.automata.problem import Problem
from underlearn.automata.yardsticks import Yardsticks, measure_yardsticks
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.base.progress_line import shows_progress
from underlearn.base.results import Displayed, check_level, measure_columns

if TYPE_CHECKING:
    import pandas as pd

# The long run is the limit as 1 − δ → 0. The elimination never subtracts, so a tiny 1 − δ loses no digits.
LONG_RUN_LEAK = 1e-200
MAX_WORK = 10**12  # worlds × states³


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Displayed):
    """What an automaton earns. Values are expected discounted payoffs times 1 − δ.

    Attributes
    ----------
    problem : Problem
        The problem that was played.
    automaton : Automaton
        The rule that played it.
    value : float
        Its value over the prior.
    world_values : ndarray
        The value in each world.
    best_arm_share : float
        The long-run share of plays on an arm of highest mean, over the prior.
    world_best_arm_shares : ndarray
        The same in each world.
    start_values : ndarray
        The value if it started in each state.
    state_shares : ndarray
        The discounted share of plays made in each state.
    yardsticks : Yardsticks | None
        The `bayes` and `myopic` values, if they were asked for.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("coins"))
    >>> win_stay = ul.automata.Automaton(
    ...     arms=["A", "B"], start=[1, 0], transitions=[[[0, 1], [1, 0]], [[1, 0], [0, 1]]]
    ... )
    >>> found = ul.automata.evaluate(problem, win_stay)
    >>> found.worlds()["best_arm"].tolist()
    ['A', 'B']
    >>> len(found.transitions()), len(found.diagram().arrows)
    (4, 4)
    >>> round(found.to_json()["best_arm_share"], 3)
    0.7
    """

    problem: Problem
    automaton: Automaton
    value: float
    world_values: Floats
    best_arm_share: float
    world_best_arm_shares: Floats
    start_values: Floats
    state_shares: Floats
    yardsticks: Yardsticks | None = None

    @property
    def first_arm_worth(self) -> float | None:
        """What is lost by starting in the best state of another arm. None if there is no such state."""
        arms = np.array(self.automaton.main_arms, object)
        others = self.start_values[arms != arms[np.argmax(self.automaton.start)]]
        return float(self.value - others.max()) if len(others) else None

    @cached_property
    def arrows(self) -> int:
        """Over the states that can be reached, how many states can follow."""
        machine, start = self.automaton.machine(self.problem)
        return machine.arrow_count(Bandit.of(self.problem).possible, start)

    def diagram(self) -> Diagram:
        """The states that can be reached, and the arrows between them."""
        return Diagram.of(self.problem, self.automaton)

    def summary(self, measure: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """A row for each world, as `worlds` gives it.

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
        >>> ul.automata.solve(problem, 2).evaluation.summary("value")["value"].round(3).tolist()
        [0.592, 0.552]
        """
        check_level(level)
        return measure_columns(self.worlds(), ["world"], measure)

    def worlds(self) -> pd.DataFrame:
        """A row for each world: its prior, best arm and that arm's mean, and how the automaton fares."""
        import pandas as pd

        bandit = Bandit.of(self.problem)
        columns = {
            "world": np.arange(len(bandit.prior)),
            "prior": bandit.prior,
            "best_arm": np.array(self.problem.arm_names, object)[bandit.means.argmax(axis=1)],
            "best_mean": bandit.in_payoffs(bandit.means.max(axis=1)),
            "value": self.world_values,
            "best_arm_share": self.world_best_arm_shares,
        }
        return pd.DataFrame(columns)

    def transitions(self) -> pd.DataFrame:
        """A row for each move that has a positive probability. With random arms, also the arm's own."""
        import pandas as pd

        machine, _ = self.automaton.machine(self.problem)
        names, seen = np.array(self.automaton.state_names, object), self.problem.observations
        moves = machine.moves.reshape(len(names), -1, len(seen), len(names))
        played = 1.0 if machine.plays is None else machine.plays[:, :, None, None]
        state, slot, payoff, target = np.nonzero(moves * played)
        columns = {
            "state": names[state],
            "arm": np.array(self.problem.arm_names, object)[machine.arms[state] + slot],
            **({} if machine.plays is None else {"arm_probability": machine.plays[state, slot]}),
            self.problem.observed: np.array(seen, object if self.problem.signals else float)[payoff],
            "next_state": names[target],
            "probability": moves[state, slot, payoff, target],
        }
        return pd.DataFrame(columns)

    def to_json(self) -> dict[str, Any]:
        """What `automaton evaluate --json` prints."""
        return {
            "value": self.value,
            **(self.yardsticks.to_json() if self.yardsticks else {}),
            "best_arm_share": self.best_arm_share,
            "first_arm_worth": self.first_arm_worth,
            "arrows": self.arrows,
            "automaton": self.automaton.to_json(),
            "start_values": self.start_values.tolist(),
            "state_shares": self.state_shares.tolist(),
            "world_values": self.world_values.tolist(),
            "world_best_arm_shares": self.world_best_arm_shares.tolist(),
        }

    def __repr__(self) -> str:
        return f"<Evaluation of {self.automaton.states} states: value {self.value:.9g}>"


@shows_progress("Evaluating")
def evaluate(problem: Problem, automaton: Automaton, *, yardsticks: bool = False) -> Evaluation:
    """The exact value of an automaton.

    Parameters
    ----------
    problem : Problem
        The problem to play.
    automaton : Automaton
        The rule that plays it.
    yardsticks : bool, default=False
        Also work out the Bayes and myopic values, to compare with.

    Returns
    -------
    Evaluation
        The value over the prior, in each world and from each state.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("coins"))
    >>> win_stay = ul.automata.Automaton(
    ...     arms=["A", "B"], start=[1, 0], transitions=[[[0, 1], [1, 0]], [[1, 0], [0, 1]]]
    ... )
    >>> round(ul.automata.evaluate(problem, win_stay).value, 3)
    0.572
    """
    bandit = Bandit.of(problem)
    Automaton.expect(automaton)
    check_type(yardsticks, bool | np.bool_, "True or False", "yardsticks")
    automaton.check_fits(problem)
    if len(bandit.prior) * automaton.states**3 > MAX_WORK:
        cause = f"{automaton.states} states are too many to evaluate in {len(bandit.prior):,} worlds"
        raise InputError(cause, f"Use at most {MAX_WORK // automaton.states**3:,} worlds, or fewer states.")
    measured = measure_yardsticks(bandit.distinct()) if yardsticks else None
    return evaluate_on(bandit, problem, automaton, measured)


def evaluate_on(
    bandit: Bandit, problem: Problem, automaton: Automaton, yardsticks: Yardsticks | None
) -> Evaluation:
    """As `evaluate`, given `bandit`, the arrays of `problem`."""
    (arms, moves, mixed, _), start = automaton.machine(problem)
    plays = np.ones((len(arms), 1)) if mixed is None else mixed
    # Fewer lanes for a large automaton keep each compiled call short enough to interrupt.
    blocks = bandit.blocks(int(np.clip(2**27 // automaton.states**3, 4, BLOCK_LANES)))
    chain, leak = new_chain(automaton.states, blocks.prior.shape[1]), 1 - bandit.discount
    start_values, state_shares = np.zeros((2, automaton.states))
    world_values, on_best = np.zeros((2, *blocks.prior.shape))
    for block, (prior, chances, means) in enumerate(
        zip(blocks.prior, blocks.chances, blocks.means, strict=True)
    ):
        follow_once(chain, chances, means, arms, plays, moves, start, leak)
        world_values[block] = start @ chain.values
        start_values += chain.values @ prior
        state_shares += leak * chain.visits @ prior
        is_best = (means >= means.max(axis=0) - TIED_MEANS).astype(np.float64)
        follow_once(chain, chances, is_best, arms, plays, moves, start, LONG_RUN_LEAK)
        on_best[block] = np.minimum(start @ chain.values, 1).round(15)
    worlds = len(bandit.prior)
    return Evaluation(
        problem,
        automaton,
        value=bandit.in_payoffs(float(start @ start_values)),
        world_values=bandit.in_payoffs(world_values.ravel()[:worlds]),
        best_arm_share=min(1.0, float(np.vdot(blocks.prior, on_best))),
        world_best_arm_shares=on_best.ravel()[:worlds],
        start_values=bandit.in_payoffs(start_values),
        state_shares=state_shares,
        yardsticks=yardsticks,
    )
