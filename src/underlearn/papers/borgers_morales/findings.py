"""The paper's claims, tested with the general solver."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from underlearn.automata import Automaton, evaluate
from underlearn.papers.borgers_morales import closed_forms, example
from underlearn.papers.borgers_morales.example import (
    DISCOUNTS,
    SAME_P,
    SAME_VALUE,
    X_VALUES,
    Point,
    PointSolver,
)
from underlearn.papers.evidence import exact, never, over, under
from underlearn.papers.record import Check, Claim

X_GRID = f"{len(X_VALUES)} values of x from {X_VALUES[0]} to {X_VALUES[-1]}"
GRID = f"{X_GRID}, and {len(DISCOUNTS)} of δ from {DISCOUNTS[0]} to {DISCOUNTS[-1]}"
ENUMERATED_AT = ((0.4, 0.9), (0.7, 0.8))
VERY_PATIENT = (1 - 1e-4, 1 - 1e-6)
STATE_COST = 0.005
EDGES = (0.001, 0.9999)
"""Close to 0 and close to 1."""


def _least(quantity: str, values: Iterable[float], limit: float = SAME_VALUE) -> Check:
    """With no case at all, nothing gains or loses."""
    return over(quantity, exact(min(values, default=0.0)), limit)


def _most(quantity: str, values: Iterable[float], limit: float = SAME_VALUE) -> Check:
    return under(quantity, exact(max(values, default=np.nan)), limit)


def _shortfalls(points: Iterable[Point], *automata: Automaton) -> Iterator[float]:
    """What each automaton loses against perfect memory, at each point."""
    for point, automaton in product(points, automata):
        yield abs(point.solution.bayes_value - evaluate(point.solution.problem, automaton).value)


@dataclass(frozen=True)
class AutomatonFindings:
    solver: PointSolver

    @cached_property
    def _patient(self) -> list[Point]:
        return [point for point in self.solver.points() if point.patient]

    @property
    def _where_patient(self) -> str:
        return f"the {len(self._patient)} points where experimenting pays, among {GRID}"

    def initial_bias(self) -> Claim:
        worth = (point.solution.evaluation.first_arm_worth or 0.0 for point in self._patient)
        check = _least("Least loss from starting the best two-state automaton on its other arm", worth)
        statement = "An initial bias towards one of two identical arms can be optimal."
        return Claim("Introduction, finding 1", statement, self._where_patient, (check,))

    def randomising(self) -> Claim:
        mixed = [point for point in self._patient if SAME_P < point.p < 1 - SAME_P]
        plain = (self.solver.solve(point.x, point.discount, 2, deterministic=True) for point in mixed)
        gains = [
            point.solution.value - (best.value + best.gap) for point, best in zip(mixed, plain, strict=True)
        ]
        check = _least("Least gain over the bound on all deterministic two-state automata", gains)
        statement = "Experimenting at random can be strictly better than any deterministic rule."
        return Claim(
            "Finding 2", statement, f"the {len(mixed)} points with 0 < p < 1, among {GRID}", (check,)
        )

    def patience(self) -> Claim:
        curves = np.array([point.p for point in self.solver.points()]).reshape(len(X_VALUES), -1)
        falls = (np.maximum.accumulate(curves, axis=1) - curves).max(axis=1)
        check = _least("Fall of p as δ rises, for the x where it is least", falls, SAME_P)
        return Claim("Introduction, finding 3", "More patience can mean less experimenting.", GRID, (check,))

    def patient_loss(self) -> Claim:
        near, nearer = ([self.solver.point(x, discount).loss for x in X_VALUES] for discount in VERY_PATIENT)
        checks = (
            _most("Largest loss at δ = 1 − 1e-6", nearer, 0.001),
            _most("Largest ratio of that to the loss at 1 − 1e-4", np.divide(nearer, near), 0.2),
        )
        statement = "A very patient learner loses almost nothing by having only two states."
        conditions = f"payoffs times 1 − δ, as in the paper's Section 7; {X_GRID}"
        return Claim("Introduction, finding 4", statement, conditions, checks)

    def threshold(self) -> Claim:
        wrong = [
            point.patient != (point.discount > closed_forms.threshold(point.x))
            for point in self.solver.points()
        ]
        check = never("Points where the solver disagrees", np.array(wrong))
        statement = "With perfect memory, experimenting after payoff x pays exactly when δ > 2 − 1/x."
        return Claim("Section 3", statement, GRID, (check,))

    def three_states(self) -> Claim:
        found = (self.solver.solve(point.x, point.discount, 3) for point in self._patient)
        losses = (point.solution.bayes_value - point.solution.upper_bound for point in self._patient)
        checks = (
            _most("Most that Figure 4's automaton loses", _shortfalls(self._patient, example.minimal())),
            _most("Most that the solver's three states lose", (abs(s.bayes_value - s.value) for s in found)),
            _least("Least that any two states lose, by the solver's bound", losses),
        )
        statement = "Where experimenting pays, three states do as well as perfect memory, and two do not."
        return Claim("Section 4", statement, self._where_patient, checks)

    def three_states_need_a_bias(self) -> Claim:
        # With no bias, the arm that has only one state must be as good a start as the other.
        rivals = example.three_states_from_the_lone_one()
        points = [self.solver.point(*where) for where in ENUMERATED_AT]
        losses = _shortfalls(points, *rivals)
        checks = (
            _least(f"Least loss of {len(rivals)} automata that start on the arm with one state", losses),
            _most("Most that Figure 3's four unbiased states lose", _shortfalls(points, example.symmetric())),
        )
        statement = "Three states do so only with an initial bias. Four states need none."
        places = " and ".join(f"x = {x}, δ = {discount}" for x, discount in ENUMERATED_AT)
        conditions = f"{places}; deterministic automata, since chance never helps one to match perfect memory"
        return Claim("Section 4", statement, conditions, checks)

    def best_two_states(self) -> Claim:
        points = self.solver.points()
        errors = (abs(p.p - closed_forms.best_p(p.x, p.discount)) for p in points)
        gains = (p.solution.upper_bound - closed_forms.best_value(p.x, p.discount) for p in points)
        checks = (
            _most("Largest error in p", errors, SAME_P),
            _most("Most that any two-state automaton could gain, by the solver's bound", gains, 2e-6),
        )
        statement = (
            "Figure 5's automaton is the best with two states, at the p of equation (19) or at p = 0 or 1."
        )
        return Claim(
            "Section 5",
            statement,
            f"equation (19) where inequality (16) holds, as in the paper; {GRID}",
            checks,
        )

    def chosen_size(self) -> Claim:
        x, discount = 0.5, 0.9

        def gain(x: float, discount: float) -> float:
            return self.solver.solve(x, discount, 3).value - self.solver.point(x, discount).solution.value

        at_extreme_discounts = (gain(x, edge) for x in X_VALUES for edge in EDGES)
        at_extreme_payoffs = (gain(edge, d) for d in DISCOUNTS for edge in EDGES)
        checks = (
            _most("Most that a third state gains at δ near 0 or 1", at_extreme_discounts, STATE_COST),
            _most("Most that it gains at x near 0 or 1", at_extreme_payoffs, STATE_COST),
            _least(f"Its gain at x = {x}, δ = {discount}", [gain(x, discount)], STATE_COST),
        )
        statement = "If a third state has a cost, two are chosen when δ or x is close to 0 or to 1."
        conditions = f"a state costs {STATE_COST}; close means {EDGES[0]} and {EDGES[1]}"
        return Claim("Section 7", statement, conditions, checks)

    def vanishing_experiments(self) -> Claim:
        near, nearer = (
            np.array([self.solver.point(x, discount).p for x in X_VALUES]) for discount in VERY_PATIENT
        )
        powers = np.log(nearer / near) / np.log((1 - VERY_PATIENT[1]) / (1 - VERY_PATIENT[0]))
        checks = _least("Least power b in p ∝ (1 − δ)^b", powers, 0.1), _most("Greatest power", powers, 0.9)
        statement = "As δ nears 1, p goes to zero, but more slowly than 1 − δ."
        conditions = f"δ from 1 − 1e-4 to 1 − 1e-6; {X_GRID}"
        return Claim("Section 7", statement, conditions, checks)
