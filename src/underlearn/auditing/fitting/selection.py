"""What decided past selections: the features, the group, or something that the table lacks.

Applicants are sorted into strata by how far their features resemble those of the selected. Comparing within
strata needs no model of the rule's shape, which is often a sharp threshold.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underlearn.auditing.fitting.links import LOGIT, ridge_fit
from underlearn.auditing.fitting.records import Records
from underlearn.auditing.fitting.sampling import even_sample
from underlearn.auditing.fitting.whitening import chunks
from underlearn.auditing.reading.groups import NO_GROUP
from underlearn.base.arrays import Array

MOST_ROWS = 10_000
STRATUM_ROWS, MOST_STRATA = 15, 20
PLAIN_ERRORS, PLAIN_ODDS, PLAIN_RATIO = 4.0, 2.5, 4 / 3
"""Selection plainly depended on a group if its count is off by all three of these."""
VERY_MANY = 1e9
MOST_TERMS, ROWS_PER_TERM = 100, 20
"""A curved rule with fewer selections for each term would fit their luck, and hide the group's part."""


class Dependence(NamedTuple):
    group: str
    selected: float
    expected: float
    """Had its applicants been selected as often as others with the same features."""


@dataclass(frozen=True, eq=False)
class Selection:
    chosen: Array
    others: Array
    """Counts by group, for each stratum in each run of periods."""
    chances: Array
    """For each row whose outcome is used, the selection rate in its stratum."""

    @classmethod
    def of(cls, records: Records, shares: Array, rate: float, curved: bool = False) -> Self:
        """`shares` and `rate` serve where the tables do not show who was turned down."""
        people, used, groups = records.people, len(records.people.scores), len(records.groups)
        others = people.unmarked

        def counts(rows: NDArray[np.bool_], strata: NDArray[np.intp]) -> Array:
            cells = np.bincount(
                strata * groups + people.group, people.weight * rows, (strata.max() + 1) * groups
            )
            return np.asarray(cells.reshape(-1, groups) / people.weight.mean())

        if not (records.knows_applicants and others.any()):
            chosen = counts(people.selected, np.zeros(len(others), np.intp))
            return cls(chosen, VERY_MANY * shares[None], np.full(used, rate))
        strata = _strata(records, others, curved)
        chosen, rest = counts(people.selected, strata), counts(others, strata)
        picks, pool = chosen.sum(axis=1), (chosen + rest).sum(axis=1)
        if len(records.tables) > 1:
            pool = rest.sum(axis=1) * picks.sum() / rest.sum() / rate
        elif (periods := records.decisions.periods) is not None:
            # The bar and the mix of groups may both change over time, so each era is compared apart.
            eras = max(1, len(strata) // (len(picks) * STRATUM_ROWS))
            era = periods.codes[people.position].astype(np.intp) * eras // len(periods.categories)
            rivals = strata * eras + era
            chosen, rest = counts(people.selected, rivals), counts(others, rivals)
        return cls(chosen, rest, (picks / np.maximum(pool, picks + 1e-12))[strata[:used]])

    def dependence(self, groups: list[str]) -> Dependence | None:
        """The group whose selections are most plainly out of line, by Mantel and Haenszel's test."""
        a, b = self.chosen, self.others
        picks, rest = a.sum(axis=1, keepdims=True), b.sum(axis=1, keepdims=True)
        total = np.maximum(picks + rest, 1e-12)
        members, observed, expected = (
            (a + b).sum(axis=0),
            a.sum(axis=0),
            ((a + b) * picks / total).sum(axis=0),
        )
        variance = ((a + b) * (total - a - b) * picks * rest / (total**2 * np.maximum(total - 1, 1))).sum(
            axis=0
        )
        errors = (np.abs(observed - expected) - 0.5) / np.sqrt(np.maximum(variance, 1.0))

        def apart(first: Any, second: Any) -> Any:
            return np.maximum(first, second) / np.maximum(np.minimum(first, second), 1e-12)

        odds = apart((a * (rest - b) / total).sum(axis=0), (b * (picks - a) / total).sum(axis=0))
        ratio = np.maximum(apart(observed, expected), apart(members - observed, members - expected))
        plain = (errors > PLAIN_ERRORS) & (odds > PLAIN_ODDS) & (ratio > PLAIN_RATIO)
        plain &= np.not_equal(groups, NO_GROUP)
        if not plain.any():
            return None
        worst = int(np.where(plain, np.minimum(ratio, 1e6), 0).argmax())
        return Dependence(groups[worst], float(observed[worst]), float(expected[worst]))

    def hidden_merit(self) -> Array:
        """For each row whose outcome is used, its mean on a hidden standard normal that decided the rest."""
        chances = np.clip(self.chances, 1e-3, 1 - 1e-9)
        return np.asarray(np.exp(-(special.ndtri(chances) ** 2) / 2) / np.sqrt(2 * np.pi) / chances)


def can_curve(records: Records) -> bool:
    people, terms = records.people, records.width * (records.width + 1) // 2
    fewest = min(people.selected.sum(), people.unmarked.sum())
    return bool(terms <= min(MOST_TERMS, fewest / ROWS_PER_TERM))


def _with_products(points: NDArray[Any]) -> NDArray[Any]:
    """Each pair's product. The first column is 1, so the columns themselves are among them."""
    first, second = np.triu_indices(points.shape[1])
    return np.asarray(points[:, first] * points[:, second])


def _strata(records: Records, others: NDArray[np.bool_], curved: bool) -> NDArray[np.intp]:
    people, terms = records.people, _with_products if curved else np.asarray
    sides = [even_sample(people.points[rows], MOST_ROWS) for rows in (people.selected, others)]
    chosen = np.repeat([1.0, 0.0], list(map(len, sides)))
    rule = ridge_fit(terms(np.concatenate(sides)), chosen, np.ones(len(chosen)), LOGIT)
    index = np.concatenate([terms(people.points[rows]) @ rule for rows in chunks(len(others))])
    count = int(np.clip(min(map(len, sides)) // STRATUM_ROWS, 2, MOST_STRATA))
    places = np.arange(1, count) / count
    edges = np.unique(
        [np.quantile(index[rows], places, method="lower") for rows in (people.selected, others)]
    )
    # Equal rows differ in their last digits, and must stay together.
    return np.searchsorted(edges + 1e-9, index)
