"""Search and bounds together: the best automaton of a given size."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from underlearn.automata.automaton import Automaton
from underlearn.automata.bandit import Bandit
from underlearn.automata.climbing import Climbs, most_states
from underlearn.automata.contest import Contest
from underlearn.automata.evaluation import evaluate_on
from underlearn.automata.machine import Kind
from underlearn.automata.options import Options
from underlearn.automata.problem import Problem
from underlearn.automata.search import Search
from underlearn.automata.solution import Solution
from underlearn.automata.workers import Spread, workers
from underlearn.automata.yardsticks import bayes_bracket, measure_yardsticks
from underlearn.base.errors import InputError
from underlearn.base.progress import Progress, part_of
from underlearn.base.progress_line import shows_progress

DEFAULT_TOLERANCE = 1e-6


@shows_progress("Solving")
def solve(
    problem: Problem,
    states: int,
    *,
    deterministic: bool = False,
    random_arms: bool = False,
    arrow_cost: float | None = None,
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
    random_arms : bool, default=False
        Let each state pick its arm at random. By default, each state plays one fixed arm.
    arrow_cost : float, default=None
        The cost of each arrow, from a state to one that can follow it, on the scale of the values. The best
        automaton is then that of highest value less these costs.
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
        Called now and then with the share of the work done, from 0 to 1. None shows a line of progress.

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
        random_arms=random_arms,
        arrow_cost=arrow_cost,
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
    """The contests that some options call for.

    A wider class sets out from the winners of the narrower one, so it never does worse. Likewise a contest
    with a price on arrows sets out from the free one, whose bounds it uses.
    """

    def __init__(self, problem: Problem, options: Options, spread: Spread) -> None:
        self.problem, self.options, self.spread = problem, options, spread
        self.all_worlds = Bandit.of(problem)
        check_search_size(problem, options)
        self.bandit = bandit = self.all_worlds.distinct()
        self.tolerance = options.tolerance or DEFAULT_TOLERANCE * bandit.unit
        self.largest = options.largest
        kinds = [Kind.FIXED_ARMS] * options.random_arms + [options.kind]
        # An arrow that costs more than the payoffs' whole range is never worth it, whatever it costs.
        prices = dict.fromkeys([0.0, min((options.arrow_cost or 0.0) / bandit.unit, 2.0)])
        searches = [self._search(kind, price) for kind in kinds for price in prices]
        self.bayes = bayes_bracket(bandit, options.effort)
        self.contests: list[Contest] = []
        for search in searches:
            tolerance = self.tolerance / bandit.unit
            self.contests.append(Contest(search, self.largest, self.bayes, tolerance, self.contests[:]))
        self.asked, self.free = self.contests[-1], self.contests[-len(prices)]

    def run(self, sizes: Sequence[int], progress: Progress | None) -> None:
        """Search every size up to the largest, then bound these sizes. Only the last contest is certified."""
        share = (self.largest + 2) / ((self.largest + 2) * len(self.contests) + self.options.certify)
        for done, contest in enumerate(self.contests[:-1]):
            contest.run(sizes, 0.0, part_of(progress, done * share, share))
        before = share * (len(self.contests) - 1)
        self.asked.run(sizes, self.options.certify, part_of(progress, before, 1 - before))

    def solutions(self, sizes: Sequence[int]) -> list[Solution]:
        """What is known of these sizes, in the user's terms."""
        options, free, in_payoffs = self.options, self.free, self.bandit.in_payoffs
        yardsticks = measure_yardsticks(
            self.bandit, options.effort, self.bayes, free.best[self.largest].value
        )
        wider = self._random_arm_values(sizes)
        solutions: list[Solution] = []
        for states in sizes:
            automaton = Automaton.of(self.problem, self.asked.best[states])
            if not solutions or automaton != solutions[-1].automaton:
                evaluation = evaluate_on(self.all_worlds, self.problem, automaton, yardsticks)
            bounds = {
                kind: max(evaluation.value, in_payoffs(float(by_size[states])))
                for kind, by_size in free.bounds.items()
            }
            solutions.append(
                Solution(
                    evaluation,
                    yardsticks,
                    states,
                    upper_bound=bounds[Kind.RANDOM_ARMS if options.random_arms else Kind.FIXED_ARMS],
                    deterministic_bound=bounds[Kind.DETERMINISTIC] if options.deterministic else None,
                    tolerance=self.tolerance,
                    seed=options.seed,
                    random_arms_value=wider.get(states),
                    arrow_cost=options.arrow_cost,
                    net_gap=self.bandit.unit * self.asked.gap(states) if self.asked is not free else None,
                )
            )
        return solutions

    def _search(self, kind: Kind, price: float) -> Search:
        return Search(Climbs(self.bandit, kind, price, self.spread), self.options.seed, self.options.effort)

    def _random_arm_values(self, sizes: Sequence[int]) -> dict[int, float]:
        """For the default class, by size, a higher value that a glance at random arms finds."""
        if self.options.kind is not Kind.FIXED_ARMS or self.asked is not self.free:
            return {}
        found, reached, search = {}, -np.inf, cache(lambda: self._search(Kind.RANDOM_ARMS, 0.0))
        for states in sizes:
            best = self.free.best[states]
            enough = best.value + self.free.tolerance
            if states > 1 and enough < self.bayes.high:
                reached = max(reached, search().glance(best, states))
            if reached > enough:
                found[states] = self.bandit.in_payoffs(reached)
        return found


def check_search_size(problem: Problem, options: Options) -> None:
    """Refuse a size at which one evaluation would be slow."""
    rows = options.kind.slots(len(problem.arm_names)) * len(problem.observations)
    if options.largest <= most_states(problem.world_count, rows):
        return
    worlds = len(Bandit.of(problem).distinct().prior)
    if options.largest > (most := most_states(worlds, rows)):
        cause = f"{options.largest} states are too many to search with {worlds:,} worlds"
        raise InputError(cause, f"Ask for at most {most}, or use fewer worlds or payoffs.")
