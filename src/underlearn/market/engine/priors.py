"""What firms believe before round 1, and the record on which they build."""

import math
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from underlearn.base.newton import NEWTON_STEPS, safe_pace
from underlearn.market.kernel import state
from underlearn.market.kernel.beliefs import learner, learns_once
from underlearn.market.kernel.pairs import pair_learner
from underlearn.market.kernel.records import LEAST_WEIGHT
from underlearn.market.kernel.simd.compiler import UNROLLED_FEATURES, Shape
from underlearn.market.kernel.simd.lanes import WIDTH
from underlearn.market.kernel.simd.memory import lane_array
from underlearn.market.kernel.state import Belief, Pool, Record
from underlearn.market.rules.mechanisms import Mechanism
from underlearn.market.scenario import Scenario
from underlearn.market.spec.learning import Learning

PAIRED_FEATURES = 9
"""From this many features on, learning two hires at once is quicker."""


def waiting_rounds(delay: int, rounds: int, besides: int = 0) -> int:
    """How many rounds' hires wait for their outcomes at once, and `besides` more if any ever comes."""
    return delay + 1 + besides if delay < rounds else 1


def record_length(learning: Learning, rounds: int) -> tuple[int, int]:
    """The window that matters within this many rounds, and how many rounds' lessons must be held for it."""
    window = learning.window if learning.window and learning.window + learning.delay < rounds else 0
    return window, waiting_rounds(learning.delay, rounds, window + firm_count(learning, rounds) - 1)


def firm_count(learning: Learning, rounds: int) -> int:
    """The firms that get a turn. One more holds the belief that is shown after the last round."""
    return min(learning.firms or 1, rounds + 1)


def new_record(scenario: Scenario, mechanism: Mechanism, pool: Pool, with_log_det: bool) -> Record:
    """A belief that has absorbed the scenario's history, and room for the hires that it lags behind."""
    groups, d = scenario.population.coefficients.shape
    learning = scenario.learning_of(mechanism)
    own, shared = learning.prior_variances(scenario.population.mean_squares)
    # One triangular factor is quicker than a square one per group. It rounds differently, so small markets
    # with one hire a round, which gain little, keep the form that gives their seeds' last digits.
    if alike := learning.group_blind and (pool.in_cohorts or d > UNROLLED_FEATURES):
        own, shared = shared, None
    owners, sharers = (0 if part is None else 1 if alike else groups for part in (own, shared))
    shapes = {
        "estimate": (groups, d),
        "own": (owners, d * (d - 1) // 2),
        "own_variance": (owners, d),
        "shared": (sharers, d, d),
        "shared_variance": (d if sharers else 0,),
        "log_det": (groups,),
        "unit_width": (groups,),
    }
    bounds = [0, *accumulate(map(math.prod, shapes.values()))]
    cells, lesson = lane_array(bounds[-1]), lane_array(state.LESSON_HEAD + d)
    pieces = zip(shapes.items(), pairwise(bounds), strict=True)
    parts: dict[str, Any] = {
        name: cells[slice(*span)].reshape(*shape, WIDTH) for (name, shape), span in pieces
    }
    parts["estimate"][:] = scenario.prior_means(mechanism)[..., None]
    if own is not None:
        parts["own_variance"][:], parts["unit_width"][:] = own[:, None], math.sqrt(own[0])
    if shared is not None:
        parts["shared"][:], parts["shared_variance"][:] = np.eye(d)[..., None], shared[:, None]
    logistic = learning.model == "logistic"
    belief = Belief(
        group_count=groups,
        feature_count=d,
        alike=alike,
        noise_sd=1.0 if logistic else pool.noise_sd,
        log_prior_volume=sum(np.log(part).sum() for part in (own, shared) if part is not None),
        summarises=with_log_det and not pool.in_cohorts and learns_once(d, shared is not None, alike),
        cell_count=len(cells),
        cells=cells,
        start=np.zeros(len(cells)),
        lesson=lesson,
        hired_features=lesson[state.LESSON_HEAD :],
        gain=lane_array(groups, d),
        pair=lane_array(4, d),
        **parts,
    )
    update = learner(Shape.of(groups, d), own is not None, shared is not None, alike)
    window, length = record_length(learning, pool.rounds)
    firms = firm_count(learning, pool.rounds)
    # A logistic firm's second lesson depends on what it made of the first.
    in_pairs = pool.in_cohorts and d >= PAIRED_FEATURES and shared is None and not logistic and firms == 1
    record = Record(
        belief=belief,
        update=update.address,
        update_pairs=pair_learner().address if in_pairs else 0,
        delay=learning.delay,
        window=window,
        length=length,
        logistic=logistic,
        in_cohorts=pool.in_cohorts,
        lesson_counts=np.ones(length, np.int64),
        lessons=lane_array(length, pool.openings, len(lesson)),
        firms=firms,
        firm_cells=lane_array(firms * (firms > 1), len(cells)),
        last_public=np.zeros(1, np.int64),
    )
    past = scenario.data.history if scenario.data else {}
    history = {
        group: past[name] / pool.noise_ratio[group]
        for group, name in enumerate(scenario.groups)
        if len(past.get(name, ()))
    }
    linearised = scenario.data is not None and scenario.data.log_odds
    (_fit_log_odds if logistic and not linearised else _fit_line)(record, update, history)
    belief.start[:] = cells[:, 0]
    return record


def _fit_line(record: Record, update: Any, history: Mapping[int, NDArray[Any]]) -> None:
    lesson = record.belief.lesson
    for group, rows in history.items():
        # The triangular factor teaches exactly what all the rows do, in at most d + 1 lessons.
        for row in np.linalg.qr(rows, mode="r"):
            lesson[state.GROUP], lesson[state.OUTCOME], lesson[state.SIGN] = group, row[-1], 1
            record.belief.hired_features[:] = row[:-1, None]
            update.ctypes(record.address, 0)


def _fit_log_odds(record: Record, update: Any, history: Mapping[int, NDArray[Any]]) -> None:
    """Newton's method: fit a line to the rows, weighted at the last fit, until that fit stands still."""
    belief, prior = record.belief, record.belief.cells.copy()
    estimate = np.zeros(belief.estimate.shape[:2])

    def log_odds(coefficients: NDArray[Any]) -> NDArray[Any]:
        return np.concatenate([[], *(rows[:, :-1] @ coefficients[group] for group, rows in history.items())])

    for _ in range(NEWTON_STEPS):
        belief.cells[:] = prior
        _fit_line(
            record, update, {group: _linearised(rows, estimate[group]) for group, rows in history.items()}
        )
        change = belief.estimate[..., 0] - estimate
        index, move = log_odds(estimate), log_odds(change)
        if np.abs(move).max(initial=0) < 1e-9:
            return
        estimate += change * safe_pace(special.expit, index, move, _curvature(index) @ move**2)


def _curvature(log_odds: NDArray[Any]) -> Any:
    return np.maximum(special.expit(log_odds) * special.expit(-log_odds), LEAST_WEIGHT)


def _linearised(rows: NDArray[Any], estimate: NDArray[Any]) -> NDArray[Any]:
    log_odds = rows[:, :-1] @ estimate
    chance, root = special.expit(log_odds), np.sqrt(_curvature(log_odds))
    return np.column_stack([rows[:, :-1] * root[:, None], root * log_odds + (rows[:, -1] - chance) / root])
