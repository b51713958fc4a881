"""An automaton as a user states it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter, ValidationInfo, field_validator, model_validator

from underlearn.automata.machine import Machine
from underlearn.automata.probabilities import (
    Distribution,
    Floats,
    Indices,
    Probability,
    check_sum,
    count_of,
    normalised,
)
from underlearn.automata.problem import Problem
from underlearn.base.arguments import check_type
from underlearn.base.errors import InputError, suggest
from underlearn.base.frozen import frozen
from underlearn.base.models import Model, read_json

MAX_STATES = 512


class Automaton(Model):
    """A rule with finitely many states. Each plays an arm, and moves on at random after each payoff.

    Give `arms` if each state has one fixed arm, or `plays` if states pick their arm at random.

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

    arms: tuple[str, ...] = ()
    """The name of each state's arm."""
    plays: tuple[dict[str, Probability], ...] | None = None
    """For each state, its probability of playing each arm, by name. One left out is never played."""
    start: Distribution
    """The probability of starting in each state."""
    transitions: tuple[tuple[Any, ...], ...]
    """Probabilities by [state][payoff][next state], or with `plays` by [state][arm][payoff][next state].
    Arms, and payoffs or signals, are in the problem's order."""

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
    def of(cls, problem: Problem, machine: Machine) -> Self:
        """Internal. What the search found, in the user's terms."""
        names, states = problem.arm_names, len(machine.arms)
        start = np.eye(states)[0]
        if machine.plays is None:
            return cls(
                arms=tuple(names[arm] for arm in machine.arms),
                start=start,
                transitions=machine.moves.tolist(),
            )
        _, moves, plays, _ = machine.turned(0 * machine.arms)
        return cls(
            plays=tuple(dict(zip(names, row, strict=True)) for row in np.asarray(plays).tolist()),
            start=start,
            transitions=moves.reshape(states, len(names), -1, states).tolist(),
        )

    @classmethod
    def expect(cls, automaton: object) -> None:
        """Internal. Raise `InputError` unless this argument is an automaton."""
        wanted = "an Automaton, such as Automaton.load(path) or a solution's .automaton"
        check_type(automaton, cls, wanted, "automaton")

    @property
    def states(self) -> int:
        """The number of states."""
        return len(self.plays or self.arms)

    @property
    def deterministic(self) -> bool:
        """Whether neither its start, nor any arm or move, is left to chance."""
        plays = [play.values() for play in self.plays or ()]
        return all(max(row) == 1 for row in (self.start, *plays, *dict(self._rows()).values()))

    @property
    def main_arms(self) -> tuple[str, ...]:
        """The arm that each state plays most."""
        return self.arms or tuple(max(play, key=play.__getitem__) for play in self.plays or ())

    @property
    def mixes(self) -> tuple[dict[str, float], ...]:
        """For each state, the arms that it does play, with their probabilities."""
        plays = self.plays or [{arm: 1.0} for arm in self.arms]
        return tuple({arm: p / sum(play.values()) for arm, p in play.items() if p > 0} for play in plays)

    @property
    def state_names(self) -> tuple[str, ...]:
        """Each state named for its arm, and numbered if the arm has several: A1, B, A2.

        A state that picks its arm at random is named for its likeliest, with a star: A*.
        """
        stems = [arm + "*" * (len(mix) > 1) for arm, mix in zip(self.main_arms, self.mixes, strict=True)]
        total, so_far = Counter(stems), Counter[str]()
        # A number glued to a name is clear only if no name has a digit of its own.
        gap = " #" if any(letter.isdigit() for arm in total for letter in arm) else " "
        while "#" in gap and any(gap.strip() in arm for arm in total):
            gap += "#"
        names = []
        for arm in stems:
            so_far[arm] += 1
            apart = gap if len(arm.removesuffix("*")) > 1 else gap.strip()
            names.append(arm if total[arm] == 1 else f"{arm}{apart}{so_far[arm]}")
        return tuple(names)

    def to_json(self) -> dict[str, Any]:
        """The object that `load` reads from a file."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def check_fits(self, problem: Problem, file: object = "") -> None:
        """Internal. Raise `InputError` unless the arms and the number of payoffs are those of `problem`."""
        Problem.expect(problem)
        names, seen = problem.arm_names, len(problem.observations)
        for state, play in enumerate(self.plays or [[arm] for arm in self.arms]):
            for arm in play:
                if arm not in names:
                    place = f"{self._states_key}[{state}]"
                    raise InputError(f"the problem has no arm '{arm}'", suggest(arm, names), place, file)
        for state, tables in enumerate(self.transitions if self.plays else ()):
            if len(tables) != len(names):
                cause = f"{len(tables)} tables for the problem's {len(names)} arms"
                remedy = "Give one table for each arm, in the problem's order."
                raise InputError(cause, remedy, f"transitions[{state}]", file)
        for place, rows in self._tables():
            if len(rows) != seen:
                cause = f"{len(rows)} rows for the problem's {seen} {problem.observed}s"
                remedy = f"Give one row for each {problem.observed}, in the problem's order."
                raise InputError(cause, remedy, place, file)

    def tabulate(self, problem: Problem) -> tuple[Indices, Floats, Floats]:
        """Internal. As arrays: the arm in each state's first slot, the start, and the moves."""
        self.check_fits(problem)
        arms = np.array([problem.arm_names.index(arm) for arm in self.arms] or [0] * self.states, np.int64)
        return (
            arms,
            normalised(self.start),
            normalised(self.transitions).reshape(self.states, -1, self.states),
        )

    def machine(self, problem: Problem) -> tuple[Machine, Floats]:
        """Internal. The arrays that kernels read, and the start."""
        arms, start, moves = self.tabulate(problem)
        plays = [[play.get(arm, 0.0) for arm in problem.arm_names] for play in self.plays or ()]
        return Machine(arms, moves, normalised(plays) if plays else None), start

    @property
    def _states_key(self) -> str:
        return "arms" if self.plays is None else "plays"

    def _tables(self) -> Iterator[tuple[str, tuple[Any, ...]]]:
        """Each table by [payoff][next state], with its place."""
        for state, entry in enumerate(self.transitions):
            if self.plays:
                yield from ((f"transitions[{state}][{arm}]", rows) for arm, rows in enumerate(entry))
            else:
                yield f"transitions[{state}]", entry

    def _rows(self) -> Iterator[tuple[str, tuple[float, ...]]]:
        return ((f"{place}[{y}]", row) for place, rows in self._tables() for y, row in enumerate(rows))

    @model_validator(mode="before")
    @classmethod
    def _not_vast(cls, keys: Any) -> Any:
        """Count first, since the transitions grow with the square of the states."""
        for key in ("arms", "plays") if isinstance(keys, Mapping) else ():
            _check_states(max(1, count_of(keys.get(key))), key)
        return keys

    @field_validator("plays")
    @classmethod
    def _frozen(cls, plays: Any) -> Any:
        return plays and frozen(list(plays))

    @field_validator("transitions")
    @classmethod
    def _of_distributions(cls, transitions: Any, info: ValidationInfo) -> Any:
        return _transitions_reader(info.data.get("plays") is not None).validate_python(transitions)

    @model_validator(mode="after")
    def _one_entry_for_each_state(self) -> Self:
        if self.arms and self.plays is not None:
            raise InputError("the automaton has both arms and plays", "Give one of the two.", "plays")
        _check_states(self.states, self._states_key)
        for state, play in enumerate(self.plays or ()):
            check_sum(list(play.values()), f"plays[{state}]")
        for place, entries in (("start", self.start), ("transitions", self.transitions), *self._rows()):
            if len(entries) != self.states:
                cause = f"{len(entries)} entries for {self.states} states"
                raise InputError(cause, f"Give one for each entry of {self._states_key}.", place)
        return self


def _check_states(states: int, place: str) -> None:
    if not 1 <= states <= MAX_STATES:
        remedy = f"Give from 1 to {MAX_STATES}, in arms or in plays."
        raise InputError(f"there are {states:,} states", remedy, place)


@cache
def _transitions_reader(by_arm: bool) -> TypeAdapter[Any]:
    """A union of the two depths would report each fault twice, and under a type's name."""
    if by_arm:
        return TypeAdapter(tuple[tuple[tuple[Distribution, ...], ...], ...])
    return TypeAdapter(tuple[tuple[Distribution, ...], ...])
