"""From a scenario to the arrays and kernels of one worker."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from underlearn.base.errors import InputError
from underlearn.market.engine.aftermath import aftermath
from underlearn.market.engine.priors import firm_count, new_record, record_length, waiting_rounds
from underlearn.market.kernel import state
from underlearn.market.kernel.mandates import cohort_enforcer, enforcer
from underlearn.market.kernel.ranking import ranker
from underlearn.market.kernel.records import record_keeper
from underlearn.market.kernel.scoring import ROUND_FIELDS, Variant
from underlearn.market.kernel.selection import queuer
from underlearn.market.kernel.simd.compiler import Shape
from underlearn.market.kernel.simd.memory import lane_array
from underlearn.market.kernel.state import Policy, Pool, Recording, Shortlist, Tally
from underlearn.market.kernel.waves import wave_chooser
from underlearn.market.measures import FEWEST_ORACLE_HIRES, MEASURES, columns
from underlearn.market.rules.compiling import NO_RULE, CompiledRule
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
    noise_ratio = scenario.by_group("noise_sd", market.noise_sd or 1.0) / (market.noise_sd or 1.0)
    return Pool(
        seed=scenario.seed,
        rounds=rounds,
        group_count=groups,
        feature_count=d,
        noise_sd=market.noise_sd,
        unequal_noise=bool((noise_ratio != 1).any()),
        noise_ratio=noise_ratio,
        taste=scenario.by_group("taste"),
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
        present_mean=lane_array(groups * scenario.responds, d),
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
        queue_up=queuer().address,
        tied=lane_array(2),
    )


def new_shortlist(
    pool: Pool,
    predicted: NDArray[Any],
    bonus: NDArray[Any] | None,
    reserved: tuple[bool, ...],
    start: int = 0,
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
        start=start,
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


def check_dates(scenario: Scenario, rounds: int) -> None:
    """Refuse a start or a change that would never come."""
    dates = {f"mechanisms.{name}.start": mechanism.start for name, mechanism in scenario.mechanisms.items()}
    dates |= {
        f"groups.{name}.change.round": g.change.round for name, g in scenario.groups.items() if g.change
    }
    for place, date in dates.items():
        if date and date > rounds:
            cause = f"round {date:,} comes after the last round, {rounds:,}"
            raise InputError(cause, "Lower it, or play more rounds.", place, scenario.file)


def _sees_round(mechanism: Mechanism) -> bool:
    rule = mechanism.formula
    return rule is not None and not rule.sound and bool(CompiledRule(rule).reads & ROUND_FIELDS)


def check_state_size(scenario: Scenario, slots: int, rounds: int) -> None:
    """Refuse a market whose single run is too large, in a simulation or a replay."""
    passes = 0 if scenario.in_cohorts else slots * min(slots, scenario.market.finalists or 0)
    check_limit(passes, MAX_SHORTLISTING, "candidates × finalists", "Use fewer.", scenario.file)
    groups, d = scenario.population.coefficients.shape
    cells = 3 * slots * d
    for mechanism in scenario.mechanisms.values():
        learning, hires = scenario.learning_of(mechanism), int(scenario.most_hires(slots))
        remembers = bool(mechanism.formula and mechanism.formula.update)
        cells += (
            2 * groups * d * d * firm_count(learning, rounds)
            + ((10 if scenario.in_cohorts else 3) + 4 * _sees_round(mechanism)) * slots
            + record_length(learning, rounds)[1] * hires * (state.LESSON_HEAD + d)
            + remembers * waiting_rounds(learning.delay, rounds) * hires * state.NOTE_CELLS
        )
    remedy = "Use fewer features, groups, openings, firms or mechanisms, or a shorter window or delay."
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
    scenario: Scenario,
    mechanism: Mechanism,
    compiled: CompiledRule,
    benchmark: Shortlist,
    recording: Recording,
    probed: bool,
) -> Policy:
    pool, rule = benchmark.pool, mechanism.formula
    record, tally = new_record(scenario, mechanism, pool, "log_det" in compiled.reads), _new_tally(scenario)
    belief, start, until = record.belief, mechanism.start or 0, mechanism.until or FOREVER
    variant = Variant(
        shape=Shape.of(pool.group_count, pool.feature_count),
        own=bool(belief.own_variance.size),
        shared=bool(belief.shared.size),
        varying=pool.varying,
        log_odds=record.logistic,
        from_table=pool.from_table,
        amends=bool(pool.taste.any()),
    )
    budgeted = mechanism.budget is not None
    predicted, bonus = lane_array(len(pool.expected)), lane_array(len(pool.expected))
    reserved = seats_by_group(scenario, mechanism if isinstance(mechanism, Rooney) else None)
    mandates = rule is not None and rule.mandate
    shortlist = new_shortlist(
        pool, predicted, bonus if rule and not mandates else None, reserved, start, until
    )
    in_waves = pool.in_cohorts and mechanism.seating == "in waves"
    is_plain = not (record.window or record.delay or record.logistic or pool.in_cohorts or record.firms > 1)
    parameters, hire, fault = (
        _parameters(scenario, mechanism),
        lane_array(state.HIRE_CELLS),
        np.zeros(2, np.int64),
    )
    hired = shortlist.listed if pool.in_cohorts else hire[state.SLOT :]
    return Policy(
        pool=pool,
        belief=belief,
        shortlist=shortlist,
        benchmark=benchmark,
        record=record,
        recording=recording,
        score=compiled.scorer(variant._replace(amends=variant.amends or budgeted)).address,
        score_freely=NO_RULE.scorer(variant).address,
        learn=record.update if is_plain else record_keeper(record.firms > 1).address,
        **aftermath(scenario, mechanism, compiled, variant, pool, record, hired, parameters, fault),
        enforce=_enforcer(pool, mechanism).address if mandates else 0,
        waves=wave_chooser().address if in_waves else 0,
        pays=rule is not None,
        start=start,
        until=until,
        budget=np.inf if mechanism.budget is None else mechanism.budget,
        bill=getattr(tally, scenario.bill),
        keeps_scores=probed or mandates or pool.finalists > 0 or pool.in_cohorts,
        parameters=parameters,
        predicted=predicted,
        bonus=bonus,
        scratch=lane_array(3, pool.feature_count + 3),
        foreseen=lane_array(len(bonus) * bool(compiled.reads & ROUND_FIELDS)),
        ranks=lane_array(3, len(bonus) * ("rank" in compiled.reads)),
        hire=hire,
        skill=lane_array(len(bonus) * probed + 1),
        seated=lane_array(len(bonus) * in_waves),
        offered=lane_array(len(bonus) * in_waves),
        saved_belief=lane_array(belief.cell_count * in_waves),
        tally=tally,
        fault=fault,
    )
