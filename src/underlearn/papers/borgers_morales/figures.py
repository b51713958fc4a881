"""The twelve figures. Lines are closed forms, and dots are what the general solver found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from underlearn.automata import Automaton, Diagram
from underlearn.base.numbers import listed
from underlearn.papers.borgers_morales import closed_forms
from underlearn.papers.borgers_morales.example import PAYOFF_NAMES, SAME_P, Point, PointSolver, problem
from underlearn.papers.diagrams import diagram_table
from underlearn.papers.record import CLOSED_FORM, SOLVER, Chart, Panel

SETTING = "Each of two arms pays 0, x or 1 for ever, with equal chances."
KEY = "Lines are closed forms; dots come from a general solver that does not know them."
X_LABEL, DISCOUNT_LABEL = "Middle payoff x", "Discount factor δ"
P_MEANING = "p is the best two-state automaton's chance of trying the other arm after payoff x"
DRAWN_AT = (0.4, 0.9)
"""The x and δ of Figure 5."""

# The curves fall as √(1 − δ), so the grid is finest near 1.
_DISCOUNTS = 1 - np.linspace(0.999, 0.001, 500) ** 2


def diagram(number: int, slug: str, caption: str, automaton: Callable[[], Automaton]) -> Chart:
    drawn = Diagram.of(problem(*DRAWN_AT), automaton(), PAYOFF_NAMES)
    key = "Circles are states, named for the arm that they play. Arrows show the move after each payoff."
    return Chart(number, slug, f"{caption} {SETTING} {key}", (Panel("diagram", ""),), diagram_table(drawn))


@dataclass(frozen=True)
class AutomatonFigures:
    solver: PointSolver

    def threshold(self, number: int) -> Chart:
        dots = self._map(lambda point: "Experiments" if point.patient else "Stays")
        caption = "Where a learner with perfect memory tries the other arm after payoff x."
        return _formula(number, "threshold", caption, X_LABEL, DISCOUNT_LABEL, _threshold_line(), dots)

    def two_state_diagram(self, number: int) -> Chart:
        x, discount = DRAWN_AT
        caption = f"The solver's best two states at x = {x} and δ = {discount}. They experiment at random."
        return diagram(
            number, "best-two-states", caption, lambda: self.solver.point(x, discount).solution.automaton
        )

    def regions(self, number: int) -> Chart:
        dots = self._map(
            lambda point: "p = 0" if point.p < SAME_P else "p = 1" if point.p > 1 - SAME_P else "0 < p < 1"
        )
        edge = _rows("Edge of p = 1", CLOSED_FORM, closed_forms.sure_boundary(_DISCOUNTS), _DISCOUNTS)
        x = np.linspace(0.001, 0.5, 200)
        printed = _rows("Inequality (16)", CLOSED_FORM, x, (1 - 2 * x) / (1 - x))
        caption = f"Where experiments are sure, random or never made: {P_MEANING}. "
        caption += "The paper draws its inequality (16). Past that line, its equation (19) still caps p at 1."
        return _formula(
            number, "regions", caption, X_LABEL, DISCOUNT_LABEL, _threshold_line(), edge, printed, dots
        )

    def experimentation(self, number: int, x_values: Sequence[float]) -> Chart:
        caption = f"Experimenting against patience, for x = {_listed(x_values)}: {P_MEANING}."
        rows = self._by_discount(x_values, closed_forms.best_p, lambda point: point.p)
        return _formula(
            number, "experimentation", caption, DISCOUNT_LABEL, "Chance of experimenting, p", *rows
        )

    def loss(self, number: int, x_values: Sequence[float]) -> Chart:
        caption = (
            f"What the best two-state automaton loses against perfect memory, for x = {_listed(x_values)}. "
            "The loss is in discounted payoff times 1 − δ."
        )
        rows = self._by_discount(x_values, closed_forms.loss, lambda point: point.loss)
        return _formula(number, "loss", caption, DISCOUNT_LABEL, "Payoff lost per period", *rows)

    def _map(self, classify: Callable[[Point], str]) -> pd.DataFrame:
        points = self.solver.points()
        return _rows(list(map(classify, points)), SOLVER, [p.x for p in points], [p.discount for p in points])

    def _by_discount(
        self, x_values: Sequence[float], formula: Callable[[float, Any], Any], found: Callable[[Point], float]
    ) -> list[pd.DataFrame]:
        rows = []
        for x in x_values:
            points, series = self.solver.points([x]), f"x = {x:g}"
            rows.append(_rows(series, CLOSED_FORM, _DISCOUNTS, formula(x, _DISCOUNTS)))
            rows.append(_rows(series, SOLVER, [point.discount for point in points], list(map(found, points))))
        return rows


def _listed(x_values: Sequence[float]) -> str:
    return listed([f"{x:g}" for x in x_values])


def _threshold_line() -> pd.DataFrame:
    x = np.linspace(0.5, 1, 200)
    return _rows("Threshold δ = 2 − 1/x", CLOSED_FORM, x, closed_forms.threshold(x))


def _rows(series: str | list[str], source: str, x: Any, y: Any) -> pd.DataFrame:
    return pd.DataFrame({"panel": "", "series": series, "source": source, "x": x, "y": y})


def _formula(number: int, slug: str, caption: str, x_label: str, y_label: str, *rows: pd.DataFrame) -> Chart:
    panel = Panel("formula", "", x_label, y_label)
    data = pd.concat(rows, ignore_index=True)
    data.insert(1, "quantity", y_label)
    return Chart(number, slug, f"{caption} {SETTING} {KEY}", (panel,), data)
