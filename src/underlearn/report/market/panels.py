"""What the market's figures share: the choice of what to show, a panel per group, and beliefs as a number."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from underlearn.base.errors import InputError
from underlearn.market.scenario import Scenario
from underlearn.report.figures import Sheet, line_label
from underlearn.report.market.terms import Names, chosen_names
from underlearn.report.style import grid, label, series_style

MAX_SHOWN = 8
TRUTH_STYLE: dict[str, Any] = {"color": "0.55", "linewidth": 4, "alpha": 0.45, "zorder": 1}


class Selection:
    """The mechanisms and groups in a figure: those asked for, or else the first and the smallest eight."""

    def __init__(self, scenario: Scenario, mechanisms: Names = None, groups: Names = None) -> None:
        self.scenario = scenario
        smallest = sorted(scenario.groups, key=lambda name: scenario.groups[name].candidates)[:MAX_SHOWN]
        self.mechanisms = (
            chosen_names(mechanisms, scenario.mechanisms, "mechanism") or [*scenario.mechanisms][:MAX_SHOWN]
        )
        self.groups = chosen_names(groups, scenario.groups, "group") or [
            name for name in scenario.groups if name in smallest
        ]

    def style(self, mechanism: str) -> dict[str, Any]:
        """A mechanism's line, the same in every figure. Markers are staggered, so equal lines both show."""
        index = list(self.scenario.mechanisms).index(mechanism)
        return series_style(index) | {
            "label": line_label(mechanism),
            "markevery": (0.04 + 0.07 * (index % 4), 0.28),
        }

    def oracles(self) -> list[str]:
        """The mechanisms whose oracles to draw. They differ only where groups respond."""
        return self.mechanisms if self.scenario.responds else self.mechanisms[:1]

    def oracle_style(self, mechanism: str) -> dict[str, Any]:
        own = {"color": self.style(mechanism)["color"], "alpha": 0.25}
        return TRUTH_STYLE | (own if self.scenario.responds else {})

    def omissions(self) -> str:
        """A sentence for a report whose figures leave something out."""
        scenario = self.scenario
        parts = [f"the first {MAX_SHOWN} mechanisms"] * (len(self.mechanisms) < len(scenario.mechanisms))
        parts += [f"the {MAX_SHOWN} smallest groups"] * (len(self.groups) < len(scenario.groups))
        return f"The figures show {' and '.join(parts)}; the tables hold all." if parts else ""


def group_panels(groups: Sequence[str], height: float | None = None, is_list: bool = False) -> Sheet:
    """A titled panel for each group."""
    return Sheet([label(group, 54 // min(len(groups), 3)) for group in groups], height, is_list)


def by_round(axes: Axes) -> None:
    """Make the horizontal axis one of rounds."""
    if axes.get_xscale() == "linear":
        most = 4 if axes.bbox.width > 1.6 * axes.figure.dpi else 3
        axes.xaxis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 2.5, 5, 10]))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_xlim(left=0)
    grid(axes, "y")


class BeliefScale:
    """A belief as one number: the skill predicted for a group's mean candidate, or one coefficient.

    The first coefficient stands in where a group's mean is zero, since every belief then predicts zero.
    """

    def __init__(self, scenario: Scenario, feature: int | None = None) -> None:
        count, weights = scenario.feature_count, scenario.population.means
        if feature is None and np.isclose(weights, 0, atol=1e-9).all(axis=1).any():
            feature = 1
        if feature is not None:
            if not isinstance(feature, Integral) or feature not in range(1, count + 1):
                raise InputError(f"there is no feature {feature!r}", f"Give a number from 1 to {count}.")
            weights = np.broadcast_to(np.eye(count)[feature - 1], weights.shape)
        logistic = {scenario.learning_of(one).model == "logistic" for one in scenario.mechanisms.values()}
        scale = "skill or log-odds" if len(logistic) > 1 else "log-odds" if True in logistic else "skill"
        self.title = (
            f"Estimate of coefficient {feature}" if feature else f"Predicted {scale} of a mean candidate"
        )
        self._weights = dict(zip(scenario.groups, weights, strict=True))
        self._coefficients = dict(zip(scenario.groups, scenario.population.coefficients, strict=True))
        for name, group in scenario.groups.items():
            if group.change and group.change.round <= scenario.rounds:
                self._coefficients[name] = np.array(group.change.coefficients)
        # With 0/1 outcomes the truth is in log-odds, and a straight line is not.
        self.has_truth = not scenario.has_real_outcomes and logistic == {scenario.binary}

    def values(self, beliefs: pd.DataFrame, mechanism: str, group: str, column: str = "estimate") -> Any:
        """The number for each run or round of a table of beliefs."""
        rows = beliefs.loc[(beliefs["mechanism"] == mechanism) & (beliefs["group"] == group), column]
        return rows.to_numpy().reshape(-1, len(self._weights[group])) @ self._weights[group]

    def truth(self, group: str) -> float:
        """The number under the true coefficients of the last round, for a group that has not lost hope."""
        return float(self._coefficients[group] @ self._weights[group])
