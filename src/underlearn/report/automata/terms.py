"""How problems and values are written, and which automaton a result puts forward."""

import math

from underlearn.automata import Evaluation, Frontier, Problem, Solution, Yardstick
from underlearn.base.numbers import counted

Answer = Evaluation | Solution | Frontier

MAX_SOURCE_SHOWN = 20_000
VALUE_LABEL = "Value (mean discounted payoff)"


def shown_evaluation(result: Answer) -> Evaluation:
    """The automaton that a result puts forward."""
    result = result.chosen if isinstance(result, Frontier) else result
    return result.evaluation if isinstance(result, Solution) else result


def describe(problem: Problem) -> str:
    """A problem in one line."""
    sizes = zip(
        (len(problem.arm_names), len(problem.observations), problem.world_count),
        ("arm", problem.observed, "world"),
        strict=True,
    )
    return f"{', '.join(counted(*size) for size in sizes)}, discount {problem.discount:.12g}"


def source_text(problem: Problem) -> str:
    """A problem's file, for a page."""
    source = problem.to_toml()
    return source if len(source) <= MAX_SOURCE_SHOWN else "Too long to show. See problem.toml."


def class_text(name: str, noun: str = "automaton") -> str:
    """A class of automata as a noun: "deterministic automaton", "fixed-arm automaton"."""
    return f"{name.replace(' arms', '-arm')} {noun}"


def value_text(problem: Problem, value: float) -> str:
    """A value to about a millionth of the payoffs' range."""
    unit = problem.pay_range[1] - problem.pay_range[0] or 1
    decimals = 6 - round(math.log10(unit))
    return f"{value:z,.{max(0, decimals)}f}" if -9 < decimals < 13 and abs(value) < 1e18 else f"{value:.7g}"


def yardstick_text(problem: Problem, yardstick: Yardstick) -> str:
    low, high = value_text(problem, yardstick.low), value_text(problem, yardstick.high)
    return value_text(problem, yardstick.value) if yardstick.exact or low == high else f"{low} to {high}"


def loss_text(problem: Problem, bayes: Yardstick, value: float, exact: bool = True) -> str:
    return ("" if bayes.exact and exact else "about ") + value_text(problem, max(0, bayes.value - value))
