"""The result of sweeping a bandit problem: the best automaton at each point, and the regions of one rule."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from underlearn.automata import Automaton, Problem
from underlearn.automata.options import Options
from underlearn.base.results import Displayed, check_level, measure_columns
from underlearn.market.measures import check_name
from underlearn.studies.sweep.grid import Grid

VARIED_SEARCH_KEYS = ("states", "state_cost", "arrow_cost")
SEARCH_KEYS = (*VARIED_SEARCH_KEYS, "deterministic", "random_arms", "certify", "tolerance", "effort", "seed")
MEASURES = (
    *("rule", "value", "upper_bound", "net_value", "gap", "optimal", "loss", "bayes_value", "myopic_value"),
    *("random_arms_value", "states_used", "arrows", "best_arm_share"),
)


def setting(
    base: Problem, search: Mapping[str, Any], values: Mapping[str, Any]
) -> tuple[Problem, dict[str, Any]]:
    """The problem and the options of the search at a point with these values."""
    options = {key: value for key, value in values.items() if key in VARIED_SEARCH_KEYS}
    changes = {key: value for key, value in values.items() if key not in options}
    return base.with_changes(changes), {**search, **options}


@dataclass(frozen=True, eq=False, repr=False)
class ProblemSweep(Displayed):
    """The best automaton found at every point of a grid over a problem's numbers.

    Points count from 0, with the last key changing fastest. Points share a *rule* if their automata make the
    same moves, whatever the probabilities of the random ones. Rules count from 1.

    Attributes
    ----------
    problem : Problem
        The problem before any key is varied.
    grid : Grid
        Its `vary` holds the keys with their values, and `values(point)` gives those of one point.
    search : dict
        The options of the search that were given, such as `states`.
    points : list of dict
        For each point, the columns of `summary` and the automaton's JSON.
    identity : str
        A digest of all that decides the numbers, by which a stopped sweep is resumed.

    Examples
    --------
    >>> import underlearn as ul
    >>> problem = ul.automata.Problem.load(ul.example("borgers-morales"))
    >>> swept = ul.sweep(problem, {"discount": [0.2, 0.5, 0.9]}, states=2)
    >>> [point["rule"] for point in swept.to_json()["points"]]
    [1, 2, 2]
    """

    problem: Problem
    grid: Grid
    search: Mapping[str, Any]
    points: list[dict[str, Any]]
    identity: str

    @property
    def automaton_class(self) -> str:
        """The automata that were searched: "deterministic", "fixed arms" or "random arms"."""
        return Options.from_document(self.search).kind.value

    def problem_at(self, point: int) -> Problem:
        """The problem at one point.

        Parameters
        ----------
        point : int
            Its number, from 0.

        Examples
        --------
        >>> import underlearn as ul
        >>> problem = ul.automata.Problem.load(ul.example("coins"))
        >>> ul.sweep(problem, {"discount": [0.5, 0.8]}, states=1).problem_at(1).discount
        0.8
        """
        return setting(self.problem, {}, self.grid.values(self.grid.checked(point)))[0]

    def automaton_at(self, point: int) -> Automaton:
        """The best automaton found at one point.

        Parameters
        ----------
        point : int
            Its number, from 0.

        Examples
        --------
        >>> import underlearn as ul
        >>> problem = ul.automata.Problem.load(ul.example("coins"))
        >>> ul.sweep(problem, {"states": [1, 2]}).automaton_at(1).arms
        ('A', 'B')
        """
        return Automaton(**self.points[self.grid.checked(point)]["automaton"])

    def array(self, measure: str) -> NDArray[Any]:
        """One measure, with an axis for each varied key.

        Parameters
        ----------
        measure : str
            A column of `summary`, such as "value", "loss" or "rule".

        Examples
        --------
        >>> import underlearn as ul
        >>> problem = ul.automata.Problem.load(ul.example("coins"))
        >>> ul.sweep(problem, {"states": [1, 2]}).array("value").round(3).tolist()
        [0.5, 0.572]
        """
        check_name(measure, MEASURES, "measure")
        numbers = [np.nan if point[measure] is None else point[measure] for point in self.points]
        return np.reshape(numbers, self.grid.shape)

    def summary(self, measure: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """A row for each point, with its values and every measure.

        Parameters
        ----------
        measure : str, default=None
            Keep only this measure, such as "value". None keeps all.
        level : float, default=0.95
            Every result's summary takes it. These values are exact, so it changes nothing.

        Examples
        --------
        >>> import underlearn as ul
        >>> problem = ul.automata.Problem.load(ul.example("coins"))
        >>> list(ul.sweep(problem, {"states": [1, 2]}).summary("loss").columns)
        ['point', 'states', 'loss']
        """
        check_level(level)
        table = pd.DataFrame([{"point": at, **self.grid.values(at)} for at in range(len(self.points))])
        keys = ["point", *self.grid.vary]
        return measure_columns(
            table.assign(**{name: self.array(name).ravel() for name in MEASURES}), keys, measure
        )

    def to_json(self) -> dict[str, Any]:
        """What `sweep --json` prints."""
        points = [{"values": self.grid.values(at), **point} for at, point in enumerate(self.points)]
        return {"automaton_class": self.automaton_class, "search": dict(self.search), "points": points}

    def __repr__(self) -> str:
        return f"<ProblemSweep of {len(self.points)} points: {self.array('rule').max()} rules>"
