"""Search and bounds together: the best automaton of a given size."""

import time
from collections.abc import Sequence
from functools import cache

import numpy as np

from underlearn.automata.automaton import Automaton
from underlearn.automata.bandit import Bandit
from underlearn.automata.bounds import Allowance, Prover
from underlearn.automata.evaluation import evaluate_on
from underlearn.automata.machine import SAME_VALUE, Machine
from underlearn.automata.options import Options
from underlearn.automata.problem import Problem
from underlearn.automata.search import Search
from underlearn.automata.solution import Solution
from underlearn.automata.workers import Spread, workers
from underlearn.automata.yardsticks import TOLERANCE, bayes_bracket, measure_yardsticks
from underlearn.base.errors import InputError
from underlearn.base.progress import Progress, part_of

DEFAULT_TOLERANCE = 1e-6

# The work spent on a bound without `certify`, in rough nanoseconds. Above the easy sizes, that much work
# seldom gives a bound below the Bayes value, so only the smaller amount is spent.
BOUND_WORK, GLANCE_WORK = 5e8, 2e7
EASY_STATES, EASY_DETERMINISTIC_STATES = 3, 6


def solve(
    problem: Problem,
    states: int,
    *,
    deterministic: bool = False,
    certify: float = 0.0,
    tolerance: float | None = None,
    effort: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Solution:
    """The best automaton with at most `states` states, and a bound on how good any can be.

    Parameters
    ----------
    problem : Problem
        The problem to solve.
    states : int
        The most states allowed.
    deterministic : bool, default=False
        Search only automata that make no random moves.
    certify : float, default=0.0
        The most seconds to spend on tightening the bound.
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
        Called now and then with the share of the work done, from 0 to 1.

    Returns
    -------
    Solution
        The automaton, its value and the bound.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("borgers-morales"))
    >>> best = ul.automata.solve(problem, 2)
    >>> round(best.value, 4), best.optimal
    (0.7119, True)
    """
    options = Options(
        states=states,
        deterministic=deterministic,
        certify=certify,
        tolerance=tolerance,
        effort=effort,
        seed=seed,
    )
    with workers(threads) as spread:
        solver = Solver(problem, options, spread)
        solver.run([options.states], progress)
        return solver.solutions([options.states])[0]


class Solver:
    """The best machine and the best bounds known for each size, with payoffs scaled to [0, 1]."""

    def __init__(self, problem: Problem, options: Options, spread: Spread) -> None:
        self.problem, self.options, self.spread = problem, options, spread
        self.all_worlds = Bandit.of(problem)
        self.bandit = self.all_worlds.distinct()
        self.tolerance = options.tolerance or DEFAULT_TOLERANCE * self.bandit.unit
        self.searches = {
            kind: Search(self.bandit, kind, options.seed, options.effort, spread) for kind in (False, True)
        }
        self.largest = max(options.states, options.max_states)
        self._refuse_if_too_large()
        self.bayes = bayes_bracket(self.bandit, options.effort)
        self.bayes_reached = max(self.bayes.low, self.bayes.high - TOLERANCE) - SAME_VALUE
        self.best = dict.fromkeys(range(1, self.largest + 1), self.searches[False].best_single_state())
        # Bounds by size, on all automata and on deterministic ones.
        self.bounds = {kind: np.full(self.largest + 1, self.bayes.high) for kind in (False, True)}
        self._record_bound(False, 1, self.best[1].value)

    def run(self, sizes: Sequence[int], progress: Progress | None) -> None:
        """Search every size up to the largest, then bound these sizes."""
        options = self.options
        searching = self.largest / (self.largest + 2 + options.certify)
        searched = part_of(progress, 0, searching)
        for states in range(2, self.largest + 1):
            if self.best[states].value < self.bayes_reached:
                self._record_machine(self.searches[options.deterministic].grow(self.bayes_reached))
            searched(states / self.largest)
        deadline = time.monotonic() + options.certify
        for done, states in enumerate(sizes):
            # Small sizes close soonest, and leave their time to the rest.
            seconds = max(0, deadline - time.monotonic()) / (len(sizes) - done)
            share = (1 - searching) / len(sizes)
            self.bound(
                options.deterministic, states, seconds, part_of(progress, searching + done * share, share)
            )
        for states in sizes if options.deterministic else ():
            self.bound(False, states)

    def bound(
        self,
        deterministic: bool,
        states: int,
        seconds: float = 0,
        progress: Progress | None = None,
        target: float = -np.inf,
    ) -> None:
        """Tighten one bound, but not below `target`. A better machine met on the way is kept."""
        easy = states <= (EASY_DETERMINISTIC_STATES if deterministic else EASY_STATES)
        allowance = Allowance(self.options.effort * (BOUND_WORK if easy else GLANCE_WORK), seconds, progress)
        # Aiming just inside the tolerance keeps rounding from deciding the verdict.
        aim = 0.99 * self.tolerance / self.bandit.unit if np.isinf(target) else 0.0
        polish = self.searches[deterministic].polished
        prover = Prover(self.bandit, states, deterministic, self.best[states], polish, aim, self.spread)
        self._record_bound(
            deterministic, states, prover.bound(self.bounds[deterministic][states], allowance, target)
        )
        if deterministic or not self.options.deterministic:
            self._record_machine(prover.best)

    def solutions(self, sizes: Sequence[int]) -> list[Solution]:
        """What is known of these sizes, in the user's terms."""
        attained = self.best[self.largest].value
        yardsticks = measure_yardsticks(self.bandit, self.options.effort, self.bayes, attained)
        evaluate = cache(lambda automaton: evaluate_on(self.all_worlds, self.problem, automaton, yardsticks))
        solutions = []
        for states in sizes:
            evaluation = evaluate(self._automaton(self.best[states]))
            upper, deterministic = (
                max(evaluation.value, self.bandit.in_payoffs(float(bounds[states])))
                for bounds in self.bounds.values()
            )
            limits = upper, deterministic if self.options.deterministic else None
            solutions.append(
                Solution(evaluation, yardsticks, states, *limits, self.tolerance, self.options.seed)
            )
        return solutions

    def _record_machine(self, machine: Machine) -> None:
        for states in range(len(machine.arms), self.largest + 1):
            known = self.best[states]
            lead = machine.value - known.value
            if lead > SAME_VALUE or (lead > -SAME_VALUE and len(machine.arms) < len(known.arms)):
                self.best[states] = machine

    def _record_bound(self, deterministic: bool, states: int, bound: float) -> None:
        """A bound holds for smaller automata too, and a bound on all holds for deterministic ones."""
        for kind in {True, deterministic}:
            self.bounds[kind][: states + 1] = np.minimum(self.bounds[kind][: states + 1], bound)

    def _automaton(self, machine: Machine) -> Automaton:
        arms = tuple(self.problem.arm_names[arm] for arm in machine.arms)
        return Automaton(arms=arms, start=np.eye(len(arms))[0], transitions=machine.moves.tolist())

    def _refuse_if_too_large(self) -> None:
        most = self.searches[False].most_states()
        if self.largest > most:
            cause = f"{self.largest} states are too many to search with {len(self.bandit.prior):,} worlds"
            raise InputError(cause, f"Ask for at most {most}, or use fewer worlds or payoffs.")
