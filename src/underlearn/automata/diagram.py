"""An automaton as circles and labelled arrows, and as DOT text for Graphviz."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple, Self

import numpy as np

from underlearn.automata.automaton import Automaton
from underlearn.automata.bandit import Bandit
from underlearn.automata.machine import reachable
from underlearn.automata.problem import Problem
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError
from underlearn.base.text import printable


class State(NamedTuple):
    name: str
    arm: str
    start: float  # the probability of starting here


class Arrow(NamedTuple):
    """All the moves from one state to another. `label` lists the payoffs, with any probability below 1."""

    source: int
    target: int
    label: str
    sure: bool  # whether some payoff makes this move for certain


@dataclass(frozen=True)
class Diagram:
    """The states that an automaton can reach, and the moves after payoffs that can occur.

    Attributes
    ----------
    states : tuple[State, ...]
        Each has a `name`, an `arm`, and its probability of being the `start`.
    arrows : tuple[Arrow, ...]
        Each leads from a `source` state to a `target`, by position. Its `label` lists the payoffs that cause
        the move, and it is `sure` if one of them always does.
    mixes : tuple[tuple[str, str], ...]
        For each state that picks its arm at random, its name and what it plays: ("A*", "A (90%), B (10%)").
        Its `arm` is the likeliest, and its arrows name the arm before the payoffs.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("coins"))
    >>> diagram = ul.automata.solve(problem, 2).evaluation.diagram()
    >>> diagram.dot().splitlines()[0]
    'digraph automaton {'
    """

    states: tuple[State, ...]
    arrows: tuple[Arrow, ...]
    mixes: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, problem: Problem, automaton: Automaton, payoff_names: Sequence[str] | None = None) -> Self:
        """The diagram of an automaton.

        Parameters
        ----------
        problem : Problem
            It says which payoffs each arm can give.
        automaton : Automaton
            The rule to draw.
        payoff_names : list of str, default=None
            What to call each payoff on the arrows. None shows the numbers, or the signals' names.

        Examples
        --------
        >>> import underlearn as ul
        >>> problem = ul.automata.Problem.load(ul.example("coins"))
        >>> win_stay = ul.automata.Automaton(
        ...     arms=["A", "B"], start=[1, 0], transitions=[[[0, 1], [1, 0]], [[1, 0], [0, 1]]]
        ... )
        >>> [arrow.label for arrow in ul.automata.Diagram.of(problem, win_stay, ["loss", "win"]).arrows]
        ['win', 'loss', 'loss', 'win']
        """
        bandit = Bandit.of(problem)
        Automaton.expect(automaton)
        check_type(payoff_names, Sequence | None, "a list with a name for each payoff", "payoff_names")
        usual = problem.signals or name_payoffs(problem.payoffs)
        names = usual if payoff_names is None else list(map(str, payoff_names))
        if len(names) != len(usual):
            cause = f"{len(names)} names for {len(usual)} {problem.observed}s"
            raise InputError(cause, "Give one for each.", "payoff_names")
        machine, start = automaton.machine(problem)
        usable = machine.usable(bandit.possible)
        kept = np.sort(reachable(machine.moves, usable, start))
        moves = (machine.moves * usable[:, :, None])[kept][:, :, kept]
        state_names, arms, mixes = automaton.state_names, automaton.main_arms, automaton.mixes
        arrows = []
        for source, target in np.argwhere(moves.any(axis=1)).tolist():
            chances = moves[source, :, target].reshape(-1, len(names))
            parts = {
                slot: ", ".join(with_chance(names[y], row[y]) for y in np.flatnonzero(row).tolist())
                for slot, row in enumerate(chances)
                if row.any()
            }
            mixed = len(mixes[kept[source]]) > 1
            label = " or ".join(f"{problem.arm_names[slot]}: " * mixed + text for slot, text in parts.items())
            arrows.append(Arrow(source, target, label, bool(chances.max() == 1)))
        return cls(
            tuple(State(state_names[s], arms[s], float(start[s])) for s in kept),
            tuple(arrows),
            tuple(
                (state_names[s], ", ".join(starmap(with_chance, mixes[s].items())))
                for s in kept
                if len(mixes[s]) > 1
            ),
        )

    def dot(self) -> str:
        """The diagram in Graphviz's DOT language."""
        lines = ["digraph automaton {", "  rankdir=LR;", "  node [shape=circle];"]
        mixes = dict(self.mixes)
        for index, state in enumerate(self.states):
            plays = f", xlabel={_quoted(mixes[state.name])}" if state.name in mixes else ""
            lines.append(f"  s{index} [label={_quoted(state.name)}{plays}];")
            if state.start > 0:
                lines.append(f"  start{index} [shape=point, style=invis];")
                label = _quoted(with_chance("start", state.start))
                lines.append(f"  start{index} -> s{index} [label={label}];")
        for source, target, label, sure in self.arrows:
            style = "" if sure else ", style=dashed"
            lines.append(f"  s{source} -> s{target} [label={_quoted(label)}{style}];")
        return "\n".join([*lines, "}\n"])


def name_payoffs(payoffs: Sequence[float]) -> list[str]:
    """Each payoff as it was typed, if that is short, and otherwise with enough digits to tell them apart."""
    typed = [f"{payoff:z.15g}" for payoff in payoffs]
    for digits in range(3, 18):
        names = [
            text if len(text) <= 10 and float(text) == payoff else f"{payoff:z.{digits}g}"
            for payoff, text in zip(payoffs, typed, strict=True)
        ]
        if len(set(map(float, names))) == len(names):
            break
    return names


def with_chance(text: str, chance: float) -> str:
    """`text`, and its probability unless that is 1: `A (31.4%)`. It never rounds to 0% or 100%."""
    if chance >= 1:
        return text
    digits = max(3, int(2 - np.log10(1 - chance)))
    return f"{text} ({100 * chance:.{digits}g}%)"


def _quoted(text: str) -> str:
    """Graphviz reads backslashes and HTML entities even inside quotes."""
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
