"""What perfect memory earns: the Bayes learner, and the myopic one that never experiments."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from underlearn.automata.bandit import Bandit
from underlearn.automata.beliefs import Learner, work_back
from underlearn.automata.independent import are_independent, whittle_bracket
from underlearn.automata.options import Options
from underlearn.automata.probabilities import Floats
from underlearn.automata.problem import Problem
from underlearn.base.progress_line import shows_progress

# As shares of the payoffs' range: the width that a bracket aims for, and the most that counts as exact.
TOLERANCE = 2e-8
EXACT = 2e-7

# Work is counted in rough nanoseconds of one core. The budget is for each yardstick.
BUDGET = 1e9
MAX_LAYER_WORK = 1e8
MAX_GRAPH_WORK = 3e9


class Bracket(NamedTuple):
    """Bounds on a value, with payoffs scaled to [0, 1], and perhaps a better guess than their middle."""

    low: float
    high: float
    guess: float | None = None

    def within(self, low: float, high: float) -> "Bracket":
        """This bracket and another together."""
        high = float(min(self.high, high))
        return Bracket(float(min(max(self.low, low), high)), high, self.guess)


@dataclass(frozen=True)
class Yardstick:
    """What a learner with perfect memory earns.

    Attributes
    ----------
    value : float
        The expected discounted payoff times 1 − δ. Unless it is `exact`, this is only an estimate.
    low : float
        The value is surely at least this.
    high : float
        The value is surely at most this.
    exact : bool
        Whether `low` and `high` differ by at most 2e-7 of the payoffs' range.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("borgers-morales"))
    >>> bayes = ul.automata.bayes_value(problem)
    >>> round(bayes.low, 4), round(bayes.high, 4), bayes.exact
    (0.7273, 0.7273, True)
    """

    value: float
    low: float
    high: float
    exact: bool

    @classmethod
    def of(cls, bandit: Bandit, bracket: Bracket) -> "Yardstick":
        """Internal. A bracket on the scale of the user's payoffs."""
        low, high, guess = bracket
        value = (low + high) / 2 if guess is None else min(max(guess, low), high)
        scale = bandit.in_payoffs
        return cls(scale(value), scale(low), scale(high), exact=high - low <= EXACT)


class Yardsticks(NamedTuple):
    bayes: Yardstick
    myopic: Yardstick

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = {}
        for name, yardstick in self._asdict().items():
            document[f"{name}_value"] = yardstick.value
            document[f"{name}_bracket"] = [yardstick.low, yardstick.high]
            document[f"{name}_exact"] = yardstick.exact
        return document


@shows_progress("Evaluating")
def bayes_value(problem: Problem, *, effort: float = 1.0) -> Yardstick:
    """The value of the best rule of all, which has perfect memory.

    Parameters
    ----------
    problem : Problem
        The problem to play.
    effort : float, default=1.0
        A multiple of the work spent. More narrows the bounds on a value that is not exact.

    Returns
    -------
    Yardstick
        The value, with bounds on it.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("borgers-morales"))
    >>> round(ul.automata.bayes_value(problem).value, 4)
    0.7273
    """
    bandit = Bandit.of(problem).distinct()
    return Yardstick.of(bandit, bayes_bracket(bandit, Options(effort=effort).effort))


@shows_progress("Evaluating")
def myopic_value(problem: Problem, *, effort: float = 1.0) -> Yardstick:
    """The value of always playing the arm of highest posterior mean, with ties to the first.

    Parameters
    ----------
    problem : Problem
        The problem to play.
    effort : float, default=1.0
        A multiple of the work spent. More narrows the bounds on a value that is not exact.

    Returns
    -------
    Yardstick
        The value, with bounds on it.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("borgers-morales"))
    >>> round(ul.automata.myopic_value(problem).value, 4)
    0.6933
    """
    bandit = Bandit.of(problem).distinct()
    return Yardstick.of(bandit, _myopic_bracket(bandit, Options(effort=effort).effort))


def measure_yardsticks(
    bandit: Bandit, effort: float = 1.0, bayes: Bracket | None = None, attained: float = 0.0
) -> Yardsticks:
    """Both yardsticks. The Bayes value is at least the myopic one, and at least any value `attained`."""
    bayes = bayes or bayes_bracket(bandit, effort)
    myopic = _myopic_bracket(bandit, effort).within(0, bayes.high)
    low, high, _ = bayes.within(max(attained, myopic.low), 1)
    guess = max((low + high) / 2, myopic.guess or (myopic.low + myopic.high) / 2)
    return Yardsticks(Yardstick.of(bandit, Bracket(low, high, guess)), Yardstick.of(bandit, myopic))


def bayes_bracket(bandit: Bandit, effort: float) -> Bracket:
    """Bounds on the Bayes value, in bounded time and memory."""
    learner, budget = _learner(bandit, myopic=False), effort * BUDGET
    if not are_independent(bandit):
        return _widen(learner, budget, TOLERANCE)
    # Where one play of an arm tells all, the beliefs are few and the answer has no error at all.
    bracket = _widen(learner, budget / 20 if np.isin(bandit.chances, (0, 1)).all() else 0, TOLERANCE)
    if bracket.high - bracket.low <= TOLERANCE:
        return bracket
    return bracket.within(*whittle_bracket(bandit, TOLERANCE, min(budget, MAX_GRAPH_WORK)))


def _myopic_bracket(bandit: Bandit, effort: float) -> Bracket:
    """Bounds on the myopic value and, if they are far apart, an estimate from a sample of beliefs."""
    learner, budget = _learner(bandit, myopic=True), effort * BUDGET / 2
    bracket = _widen(learner, budget, EXACT)
    if bracket.high - bracket.low < 1e-5:
        return bracket
    budget = min(budget, MAX_GRAPH_WORK)
    width = _widest(learner, budget, rounds=min(500, 7 / (1 - bandit.discount)))
    graph = learner.unfold(width, TOLERANCE / 100, budget, sample=True)
    return bracket._replace(guess=float(work_back(graph, _limits)[0]))


def _limits(traits: Floats) -> Floats:
    """Both learners earn at least the best arm's mean, and at most what knowing the world would bring."""
    # NumPy reduces a short last axis slowly.
    return np.column_stack([np.ascontiguousarray(traits[:, :-1].T).max(axis=0), traits[:, -1]])


def _learner(bandit: Bandit, myopic: bool) -> Learner:
    def doubt(traits: Floats) -> Floats:
        limits = _limits(traits)
        return np.maximum(limits[:, 1] - limits[:, 0], 0)

    return Learner(bandit, np.column_stack([bandit.means, bandit.means.max(axis=1)]), doubt, myopic)


def _widest(learner: Learner, budget: float, rounds: float) -> int:
    """The width at which `budget` pays for this many rounds."""
    return max(1, int(min(min(budget, MAX_GRAPH_WORK) / rounds, MAX_LAYER_WORK) / learner.node_cost()))


def _widen(learner: Learner, budget: float, tolerance: float) -> Bracket:
    """Bounds from ever wider graphs, until they are within `tolerance` or the budget is spent."""
    bracket = Bracket(0, np.inf).within(*_limits(learner.bandit.prior[None] @ learner.traits)[0])
    rounds = min(1000, np.log(tolerance) / np.log(learner.bandit.discount) + 1)
    width = _widest(learner, budget / 2, rounds)
    while budget > 0:
        graph = learner.unfold(width, tolerance / 1e4, min(budget, MAX_GRAPH_WORK))
        bracket = bracket.within(*work_back(graph, _limits))
        budget -= graph.work
        wider = _widest(learner, budget, len(graph.layers))
        if bracket.high - bracket.low <= tolerance or not graph.crowded or wider < 1.5 * width:
            break
        width = wider
    return bracket
