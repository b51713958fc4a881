"""From a scenario to the arrays and kernels of one worker."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.market.engine.priors import new_record, record_length
from underlearn.market.kernel import state
from underlearn.market.kernel.mandates import cohort_enforcer, enforcer
from underlearn.market.kernel.ranking import ranker
from underlearn.market.kernel.records import record_keeper
from underlearn.market.kernel.simd.compiler import Shape
from underlearn.market.kernel.simd.memory import lane_array
from underlearn.market.kernel.state import Policy, Pool, Recording, Shortlist, Tally
from underlearn.market.kernel.waves import wave_chooser
from underlearn.market.measures import FEWEST_ORACLE_HIRES, MEASURES, columns
from underlearn.market.rules.compiling import scoring_kernel
from underlearn.market.rules.mechanisms import Mechanism, Rooney
from underlearn.market.scenario import Scenario
from underlearn.market.spec.groups import triangular_root
from underlearn.market.spec.limits import MAX_SHORTLISTING, MAX_STATE_CELLS, check_limit

FOREVER = 2**62
NO_ROWS = np.zeros(0)


def new_pool(
    scenario: Scenario,
    slots: NDArray[np.int64],
    rounds: int,
    given: bool,
    interviewed: bool,
    rows: NDArray[Any] = NO_ROWS,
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
        in_cohorts=scenario.in_cohorts,
        openings=int(scenario.most_hires(total)),
        usual_openings=scenario.most_hires(population.candidates.sum()),
        cutoff=-np.inf if market.cutoff is None else market.cutoff,
        break_even=market.cutoff or 0.0,
        count_initial=market.count_initial,
        interviewed=interviewed,
        given=given,
        varying=market.arrivals != "fixed" and not given,
        binary=scenario.binary,
        real=scenario.has_real_outcomes,
        holdout=scenario.has_holdout and not given,
        held_out=np.zeros(1, np.int64),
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
        waiting=lane_array(total + 1),
        rough=lane_array(total * scenario.in_cohorts + 1, dtype=np.float32),
        tiebreaks=lane_array(total * scenario.in_cohorts),
        probed=np.zeros(1, np.int64),
        from_table=len(rows) > 0 and scenario.in_cohorts,
        rows=rows.ravel(),
        row_starts=lane_array(total + 1, dtype=np.uint32),
        facts=lane_array(state.FACTS),
        counts=lane_array(state.POOL_COUNTS, groups),
    )


def new_shortlist(
    pool: Pool,
    predicted: NDArray[Any],
    bonus: NDArray[Any] | None,
    reserved: tuple[bool, ...],
    until: int = FOREVER,
) -> Shortlist:
    marks = len(predicted) * pool.in_cohorts
    return Shortlist(
        pool=pool,
        predicted=predicted,
        bonus=lane_array(len(predicted)) if bonus is None else bonus,
        has_bonus=bonus is not None,
        manner=np.zeros(1, np.int64),
        reserved=np.array(reserved, np.int64),
        until=until,
        seats=lane_array(0 if pool.in_cohorts else pool.group_count + pool.finalists),
        choice=lane_array(2),
        rank=ranker().address if pool.in_cohorts else 0,
        ranked_groups=np.zeros(2, np.int64),
        terms=lane_array(state.TERMS),
        finalist=lane_array(marks),
        chosen=lane_array(marks),
        listed=lane_array(max(pool.openings, pool.finalists) + 1),
    )


def check_state_size(scenario: Scenario, slots: int, rounds: int) -> None:
    """Refuse a market whose single run is too large, in a simulation or a replay."""
    passes = 0 if scenario.in_cohorts else slots * min(slots, scenario.market.finalists or 0)
    check_limit(passes, MAX_SHORTLISTING, "candidates × finalists", "Use fewer.", scenario.file)
    groups, d = scenario.population.coefficients.shape
    cells = 3 * slots * d
    for mechanism in scenario.mechanisms.values():
        lessons = record_length(scenario.learning_of(mechanism), rounds)[1] * int(scenario.most_hires(slots))
        cells += (
            2 * groups * d * d
            + (10 if scenario.in_cohorts else 3) * slots
            + lessons * (state.LESSON_HEAD + d)
        )
    remedy = "Use fewer features, groups, openings or mechanisms, or a shorter window or delay."
    check_limit(cells, MAX_STATE_CELLS, "the count of numbers that a run must hold", remedy, scenario.file)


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
        **{name: cells[names.index(name) :] if name in names else cells[:0] for name in MEASURES},
    )


def _enforcer(pool: Pool, mechanism: Mechanism) -> Any:
    if not pool.in_cohorts:
        return enforcer()
    return cohort_enforcer(mechanism.seating == "by group", mechanism.seating == "for outsiders")


def new_policy(
    scenario: Scenario, mechanism: Mechanism, benchmark: Shortlist, recording: Recording, probed: bool
) -> Policy:
    pool, rule = benchmark.pool, mechanism.formula
    record = new_record(scenario, scenario.learning_of(mechanism), pool)
    belief, until = record.belief, mechanism.until or FOREVER
    shape = (
        Shape.of(pool.group_count, pool.feature_count),
        bool(belief.own_variance.size),
        bool(belief.shared.size),
        pool.varying,
        record.logistic,
        pool.from_table,
    )
    predicted, bonus = lane_array(len(pool.expected)), lane_array(len(pool.expected))
    reserved = seats_by_group(scenario, mechanism if isinstance(mechanism, Rooney) else None)
    mandates = rule is not None and rule.mandate
    in_waves = pool.in_cohorts and mechanism.seating == "in waves"
    is_plain = not (record.window or record.delay or record.logistic or pool.in_cohorts)
    return Policy(
        pool=pool,
        belief=belief,
        shortlist=new_shortlist(pool, predicted, bonus if rule and not mandates else None, reserved, until),
        benchmark=benchmark,
        record=record,
        recording=recording,
        score=scoring_kernel(rule, *shape).address,
        score_freely=scoring_kernel(None, *shape).address,
        learn=record.update if is_plain else record_keeper().address,
        enforce=_enforcer(pool, mechanism).address if mandates else 0,
        waves=wave_chooser().address if in_waves else 0,
        pays=rule is not None,
        until=until,
        keeps_scores=probed or mandates or pool.finalists > 0 or pool.in_cohorts,
        parameters=_parameters(scenario, mechanism),
        predicted=predicted,
        bonus=bonus,
        scratch=lane_array(3, pool.feature_count + 3),
        hire=lane_array(state.HIRE_CELLS),
        skill=lane_array(len(bonus) * probed + 1),
        seated=lane_array(len(bonus) * in_waves),
        offered=lane_array(len(bonus) * in_waves),
        saved_belief=lane_array(belief.cell_count * in_waves),
        tally=_new_tally(scenario),
        fault=np.zeros(2, np.int64),
    )
