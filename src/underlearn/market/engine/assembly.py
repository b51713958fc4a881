"""From a scenario to the arrays and kernels of one worker."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.market.kernel import state
from underlearn.market.kernel.beliefs import learner, slow_learner
from underlearn.market.kernel.mandates import enforcer
from underlearn.market.kernel.simd.compiler import Shape
from underlearn.market.kernel.simd.memory import lane_array
from underlearn.market.kernel.state import Belief, Policy, Pool, Record, Recording, Shortlist, Tally
from underlearn.market.measures import FEWEST_ORACLE_HIRES, MEASURES, columns
from underlearn.market.rules.compiling import scoring_kernel
from underlearn.market.rules.mechanisms import Mechanism, Rooney
from underlearn.market.scenario import Scenario
from underlearn.market.spec.groups import triangular_root
from underlearn.market.spec.learning import Learning
from underlearn.market.spec.limits import MAX_SHORTLISTING, MAX_STATE_CELLS, check_limit

FOREVER = 2**62


def new_pool(
    scenario: Scenario, slots: NDArray[np.int64], rounds: int, given: bool, interviewed: bool
) -> Pool:
    """An empty pool with this many slots for each group."""
    population, market = scenario.population, scenario.market
    groups, d = population.coefficients.shape
    first = np.concatenate([[0], slots.cumsum()])
    total = int(first[-1])
    root = np.array([triangular_root(covariance) for covariance in population.covariances])
    truth, arrived = lane_array(groups, d), lane_array(groups)
    truth[:], arrived[:] = population.coefficients[..., None], slots[:, None]
    return Pool(
        seed=scenario.seed,
        rounds=rounds,
        group_count=groups,
        feature_count=d,
        noise_sd=market.noise_sd,
        finalists=min(market.finalists or 0, total),
        count_initial=market.count_initial,
        interviewed=interviewed,
        given=given,
        varying=market.arrivals == "poisson" and not given,
        binary=bool(scenario.data and scenario.data.binary),
        correlated=bool(np.tril(root, -1).any()),
        mean=population.means,
        root=np.ascontiguousarray(root),
        share=population.shares,
        first=first,
        reals=np.arange(total + 1.0),
        stop=first[1:].copy(),
        initial=np.zeros(1, np.int64),
        run=lane_array(1, dtype=np.uint32),
        truth=truth,
        arrived=arrived,
        features=lane_array(total, d),
        expected=lane_array(total),
        interview=lane_array(total),
        skill=lane_array(total),
        position=lane_array(total),
        facts=lane_array(state.FACTS),
        counts=lane_array(state.POOL_COUNTS, groups),
    )


def new_shortlist(
    pool: Pool, predicted: NDArray[Any], bonus: NDArray[Any], reserved: tuple[bool, ...], until: int = FOREVER
) -> Shortlist:
    return Shortlist(
        pool=pool,
        predicted=predicted,
        bonus=bonus,
        reserved=np.array(reserved, np.int64),
        until=until,
        waiting=lane_array(len(predicted) + 1),
        seats=lane_array(pool.group_count + pool.finalists),
        choice=lane_array(2),
    )


def _record_length(learning: Learning, rounds: int) -> tuple[int, int]:
    """The window that matters within this many rounds, and how many lessons must be held for it."""
    window = learning.window if learning.window and learning.window + learning.delay < rounds else 0
    return window, (window + learning.delay + 1 if learning.delay < rounds else 1)


def check_state_size(scenario: Scenario, slots: int, rounds: int) -> None:
    """Refuse a market whose single run is too large, in a simulation or a replay."""
    passes = slots * min(slots, scenario.market.finalists or 0)
    check_limit(passes, MAX_SHORTLISTING, "candidates × finalists", "Use fewer.", scenario.file)
    groups, d = scenario.population.coefficients.shape
    cells = 3 * slots * d
    for mechanism in scenario.mechanisms.values():
        lessons = _record_length(scenario.learning.overridden(mechanism.learning), rounds)[1]
        cells += 2 * groups * d * d + 3 * slots + lessons * (state.LESSON_HEAD + d)
    remedy = "Use fewer features, groups or mechanisms, or a shorter window or delay."
    check_limit(cells, MAX_STATE_CELLS, "the count of numbers that a run must hold", remedy, scenario.file)


def _new_record(scenario: Scenario, learning: Learning, rounds: int) -> Record:
    """A belief that has absorbed the scenario's history, and room for the hires that it lags behind."""
    groups, d = scenario.population.coefficients.shape
    own, shared = learning.prior_variances(scenario.population.mean_squares)
    owners, sharers = (0 if part is None else groups for part in (own, shared))
    shapes = {
        "estimate": (groups, d),
        "own": (owners, d * (d - 1) // 2),
        "own_variance": (owners, d),
        "shared": (sharers, d, d),
        "shared_variance": (d if sharers else 0,),
    }
    ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
    cells, lesson = lane_array(int(ends[-1])), lane_array(state.LESSON_HEAD + d)
    pieces = zip(shapes.items(), np.split(cells, ends[:-1]), strict=True)
    parts = {name: piece.reshape(*shape, cells.shape[-1]) for (name, shape), piece in pieces}
    parts["estimate"][:] = np.broadcast_to(learning.prior_mean, d)[:, None]
    if own is not None:
        parts["own_variance"][:] = own[:, None]
    if shared is not None:
        parts["shared"][:], parts["shared_variance"][:] = np.eye(d)[..., None], shared[:, None]
    belief = Belief(
        group_count=groups,
        feature_count=d,
        log_prior_volume=sum(np.log(part).sum() for part in (own, shared) if part is not None),
        cell_count=len(cells),
        cells=cells,
        start=np.zeros(len(cells)),
        lesson=lesson,
        hired_features=lesson[state.LESSON_HEAD :],
        gain=lane_array(groups, d),
        **parts,
    )
    update = learner(Shape.of(groups, d), own is not None, shared is not None)
    window, length = _record_length(learning, rounds)
    record = Record(
        belief=belief,
        update=update.address,
        delay=learning.delay,
        window=window,
        length=length,
        lessons=lane_array(length, len(lesson)),
    )
    for group, name in enumerate(scenario.groups):
        history = scenario.data.history.get(name, ()) if scenario.data else ()
        # The triangular factor teaches exactly what all the rows do, in at most d + 1 lessons.
        for row in np.linalg.qr(history, mode="r") if len(history) else ():
            lesson[state.GROUP], lesson[state.OUTCOME], lesson[state.SIGN] = group, row[-1], 1
            belief.hired_features[:] = row[:-1, None]
            update.ctypes(record.address, 0)
    belief.start[:] = cells[:, 0]
    return record


def _parameters(scenario: Scenario, mechanism: Mechanism) -> NDArray[np.float64]:
    """The rule's parameters, a row per group."""
    arguments = mechanism.arguments(scenario)
    values = [arguments[name] for name in mechanism.formula.defaults] if mechanism.formula else []
    rows = [[v.get(group, 0.0) if isinstance(v, dict) else v for v in values] for group in scenario.groups]
    return np.array(rows, np.float64)


def seats_by_group(scenario: Scenario, mechanism: Mechanism | None) -> tuple[bool, ...]:
    """Whether the Rooney Rule, with this mechanism's protected list, gives each group a seat."""
    protected = (
        mechanism.protected_groups(scenario) if mechanism and scenario.has_seats_for(mechanism) else ()
    )
    return tuple(name in protected for name in scenario.groups)


def _new_tally(scenario: Scenario) -> Tally:
    names = [name for name, _ in columns(scenario)]
    cells = lane_array(len(names))
    return Tally(
        column_count=len(cells),
        columns=cells,
        fewest_oracle_hires=FEWEST_ORACLE_HIRES,
        true_positives=lane_array(len(scenario.groups)),
        **{name: cells[names.index(name) :] for name in MEASURES},
    )


def new_policy(
    scenario: Scenario, mechanism: Mechanism, benchmark: Shortlist, recording: Recording, probed: bool
) -> Policy:
    pool, rule = benchmark.pool, mechanism.formula
    record = _new_record(scenario, scenario.learning.overridden(mechanism.learning), pool.rounds)
    belief, until = record.belief, mechanism.until or FOREVER
    shape = (
        Shape.of(pool.group_count, pool.feature_count),
        bool(belief.own_variance.size),
        bool(belief.shared.size),
        pool.varying,
    )
    predicted, bonus = lane_array(len(pool.expected)), lane_array(len(pool.expected))
    reserved = seats_by_group(scenario, mechanism if isinstance(mechanism, Rooney) else None)
    mandates = rule is not None and rule.mandate
    return Policy(
        pool=pool,
        belief=belief,
        shortlist=new_shortlist(
            pool, predicted, np.zeros_like(bonus) if mandates else bonus, reserved, until
        ),
        benchmark=benchmark,
        record=record,
        recording=recording,
        score=scoring_kernel(rule, *shape).address,
        score_freely=scoring_kernel(None, *shape).address,
        learn=slow_learner().address if record.window or record.delay else record.update,
        enforce=enforcer().address if mandates else 0,
        until=until,
        keeps_scores=probed or mandates or pool.finalists > 0,
        parameters=_parameters(scenario, mechanism),
        predicted=predicted,
        bonus=bonus,
        scratch=lane_array(2, pool.feature_count),
        hire=lane_array(state.HIRE_CELLS),
        tally=_new_tally(scenario),
        fault=np.zeros(2, np.int64),
    )
