"""An automaton as a user states it."""

from collections import Counter
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from underlearn.automata.probabilities import Distribution, Floats, Indices, normalised
from underlearn.automata.problem import Problem
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.base.models import Model, read_json

MAX_STATES = 512


class Automaton(Model):
    """A rule with finitely many states. Each plays one arm, and moves on at random after each payoff.

    Examples
    --------
    >>> import underlearn as ul
    >>> win_stay = ul.automata.Automaton(
    ...     arms=["A", "B"], start=[1, 0], transitions=[[[0, 1], [1, 0]], [[1, 0], [0, 1]]]
    ... )
    >>> win_stay.states, win_stay.deterministic
    (2, True)
    >>> win_stay.to_json()["arms"]
    ['A', 'B']
    """

    arms: tuple[str, ...]
    """The name of each state's arm."""
    start: Distribution
    """The probability of starting in each state."""
    transitions: tuple[tuple[Distribution, ...], ...]
    """Probabilities by [state][payoff][next state], with payoffs in the problem's order."""

    @classmethod
    def load(cls, path: str | Path, problem: Problem | None = None) -> Self:
        """Read an automaton from a JSON file.

        Parameters
        ----------
        path : str or Path
            A file that holds an automaton, alone or as part of what `automaton solve --json` prints.
        problem : Problem, default=None
            If given, the automaton must have this problem's arms and number of payoffs.

        Examples
        --------
        >>> from pathlib import Path
        >>> import underlearn as ul
        >>> _ = Path("rule.json").write_text('{"arms": ["A"], "start": [1], "transitions": [[[1], [1]]]}')
        >>> ul.automata.Automaton.load("rule.json").arms
        ('A',)
        """
        document = read_json(path)
        if "points" in document:
            remedy = "Save one entry of its points, or use the automaton.json that --out writes."
            raise InputError("this is a frontier, which has an automaton for each size", remedy, file=path)
        inner = document.get("automaton")
        automaton = cls.from_document(inner if isinstance(inner, dict) else document, path)
        if problem is not None:
            automaton.check_fits(problem, path)
        return automaton

    @classmethod
    def expect(cls, automaton: object) -> None:
        """Internal. Raise `InputError` unless this argument is an automaton."""
        wanted = "an Automaton, such as Automaton.load(path) or a solution's .automaton"
        check_type(automaton, cls, wanted, "automaton")

    @property
    def states(self) -> int:
        """The number of states."""
        return len(self.arms)

    @property
    def deterministic(self) -> bool:
        """Whether neither its start nor any move is left to chance."""
        return max(self.start) == 1 and all(max(row) == 1 for rows in self.transitions for row in rows)

    @property
    def state_names(self) -> tuple[str, ...]:
        """Each state named for its arm, and numbered if the arm has several: A1, B, A2."""
        total, so_far = Counter(self.arms), Counter[str]()
        # A number glued to a name is clear only if no name has a digit of its own.
        gap = " #" if any(letter.isdigit() for arm in total for letter in arm) else " "
        while "#" in gap and any(gap.strip() in arm for arm in total):
            gap += "#"
        names = []
        for arm in self.arms:
            so_far[arm] += 1
            names.append(
                arm if total[arm] == 1 else f"{arm}{gap if len(arm) > 1 else gap.strip()}{so_far[arm]}"
            )
        return tuple(names)

    def to_json(self) -> dict[str, Any]:
        """The object that `load` reads from a file."""
        return self.model_dump(mode="json")

    def check_fits(self, problem: Problem, file: object = "") -> None:
        """Internal. Raise `InputError` unless the arms and the number of payoffs are those of `problem`."""
        Problem.expect(problem)
        for state, arm in enumerate(self.arms):
            if arm not in problem.arm_names:
                cause = f"the problem has no arm '{arm}'"
                raise InputError(cause, suggest(arm, problem.arm_names), f"arms[{state}]", file)
        for state, rows in enumerate(self.transitions):
            if len(rows) != len(problem.payoffs):
                cause = f"{len(rows)} rows for the problem's {len(problem.payoffs)} payoffs"
                remedy = "Give one row for each payoff, in the problem's order."
                raise InputError(cause, remedy, f"transitions[{state}]", file)

    def tabulate(self, problem: Problem) -> tuple[Indices, Floats, Floats]:
        """Internal. As arrays: each state's arm by position in `problem`, the start, and the transitions."""
        self.check_fits(problem)
        arms = np.array([problem.arm_names.index(arm) for arm in self.arms], np.int64)
        return arms, normalised(self.start), normalised(self.transitions)

    @model_validator(mode="after")
    def _one_entry_for_each_state(self) -> Self:
        if not 1 <= self.states <= MAX_STATES:
            raise InputError(f"there are {self.states} states", f"Give from 1 to {MAX_STATES}.", "arms")
        sized = {"start": len(self.start), "transitions": len(self.transitions)}
        for state, rows in enumerate(self.transitions):
            sized |= {f"transitions[{state}][{payoff}]": len(row) for payoff, row in enumerate(rows)}
        for place, size in sized.items():
            if size != self.states:
                cause = f"{size} entries for {self.states} states"
                raise InputError(cause, "Give one for each entry of arms.", place)
        return self
