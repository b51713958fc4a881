"""The round loop: get candidates, score, shortlist, hire, learn, tally."""

from functools import cache
from math import inf
from typing import Any

from underlearn.market.kernel.beliefs import restart
from underlearn.market.kernel.selection import best, of_chosen
from underlearn.market.kernel.simd.compiler import Shape, compile_kernel, step
from underlearn.market.kernel.simd.lanes import (
    WIDTH,
    doubles,
    in_lane,
    lane_sum,
    long_words,
    singles,
    where,
    words,
)
from underlearn.market.kernel.simd.memory import call, fetch_add, known, pick, viewer
from underlearn.market.kernel.state import (
    ABLEST_SLOT,
    APPLICANTS,
    BEST_EXPECTED,
    BONUS,
    CONSTRAINED_REGRET,
    COST_SAVING_SUBSIDY,
    EXPECTED,
    FORCED,
    GAP,
    GROUP,
    HIRES,
    INDEX_SUBSIDY,
    INITIAL_HIRES,
    LOWEST_BONUS,
    NOBODY,
    NOISE,
    ORACLE_HIRES,
    ORACLE_SLOT,
    OUTCOME,
    POLICY_COUNTS,
    POOL_COUNTS,
    POSITIVE_SLOT,
    POSITIVES,
    REGRET,
    SIGN,
    SKILL,
    SLOT,
    TOTALS,
    TRUE_POSITIVES,
    VALUE,
    Policy,
    Probe,
    Worker,
)
from underlearn.market.kernel.tallies import (
    GROUP_MEASURES,
    MARKET_COLUMNS,
    NEVER_COLUMNS,
    UNDER_COLUMNS,
    belongs,
    count,
    measure,
)

as_worker = viewer(Worker)

PROGRESS_ROUNDS = 256


@step
def start_block(worker: Worker, block: int) -> None:
    pool = worker.pool
    pool.run[0] = words(
        long_words(worker.schedule.lane_numbers[0]) + (worker.schedule.first_run + block * WIDTH)
    )
    call(worker.source, worker.source_state, 0)
    for group in range(pool.group_count):
        for kind in range(POOL_COUNTS):
            pool.counts[kind, group] = 0.0
    for index in range(worker.policy_count):
        policy = worker.policies[index]
        restart(policy.belief)
        for column in range(TOTALS):
            policy.totals[column] = 0.0
        for group in range(pool.group_count):
            for kind in range(POLICY_COUNTS):
                policy.counts[kind, group] = 0.0


@step
def consult_oracles(worker: Worker, round_: int) -> None:
    """Find whom a firm that knew the truth would hire, and the round's positive: its largest q + η."""
    pool = worker.pool
    oracle = positive = pool.facts[ABLEST_SLOT]
    if pool.interviewed:
        ability = worker.oracles[0].waiting
        for group in range(pool.group_count):
            for slot in range(pool.first[group], pool.stop[group]):
                ability[slot] = pool.expected[slot] + pool.interview[slot]
        positive = best(pool, round_, ability, ability).slot
    if pool.blind[0]:
        oracle = pool.facts[FORCED]
    elif pool.finalists:
        for index in range(worker.oracle_count):
            call(worker.interview, worker.oracles[index], round_)
        oracle = worker.oracles[0].choice[SLOT]
    pool.facts[ORACLE_SLOT], pool.facts[POSITIVE_SLOT] = oracle, positive

    for group in range(pool.group_count):
        pool.counts[APPLICANTS, group] += pool.arrived[group]
        count(pool.counts[POSITIVES], group, belongs(pool, positive, group))
        count(pool.counts[ORACLE_HIRES], group, belongs(pool, oracle, group))
        if pool.blind[0]:
            count(pool.counts[INITIAL_HIRES], group, belongs(pool, oracle, group))


@step
def decide(worker: Worker, policy: Policy, round_: int) -> None:
    """Settle who is hired, with what bonus, and how far below the firm's best prediction."""
    pool, hire = worker.pool, policy.hire
    active = round_ <= policy.until and not pool.blind[0]
    call(policy.score if active else policy.score_freely, policy, round_)
    if pool.blind[0]:
        shortfall = pick(policy.predicted, hire[SLOT], 0) - pick(policy.predicted, pool.facts[FORCED], 0)
        hire[SLOT], hire[GAP] = pool.facts[FORCED], shortfall if pool.count_initial else doubles(0.0)
        return
    if pool.finalists:
        call(worker.interview, policy.shortlist, round_)
        hire[SLOT], hire[GAP] = policy.shortlist.choice[SLOT], 0.0
        bonus = pick(policy.shortlist.bonus, hire[SLOT], 0) - hire[LOWEST_BONUS]
        hire[BONUS] = where(hire[SLOT] >= 0.0, bonus, 0.0)
    if policy.enforce and active:
        call(policy.enforce, policy, round_)


@step
def settle(worker: Worker, policy: Policy, round_: int) -> None:
    """See the hire's outcome, tally it and learn from it."""
    pool, hire, totals, lesson = worker.pool, policy.hire, policy.totals, policy.belief.lesson
    slot = hire[SLOT]
    hired = slot >= 0.0
    for j in range(pool.feature_count):
        policy.belief.hired_features[j] = of_chosen(pool, slot, pool.features[0], pool.feature_count, j)
    expected = ability = where(hired, of_chosen(pool, slot, pool.expected, 1, 0), 0.0)
    if pool.interviewed:
        ability += of_chosen(pool, slot, pool.interview, 1, 0)
    if pool.given:
        skill = pick(pool.skill, slot, 0)
    elif pool.binary:
        skill = where(pool.facts[NOISE] < ability, 1.0, 0.0)
    else:
        skill = ability + pool.facts[NOISE]
    hire[EXPECTED], hire[SKILL] = expected, skill

    hired_group, was_positive = doubles(NOBODY), slot == pool.facts[POSITIVE_SLOT]
    for group in range(pool.group_count):
        mine = belongs(pool, slot, group)
        hired_group = where(mine, group, hired_group)
        count(policy.counts[HIRES], group, mine)
        count(policy.counts[TRUE_POSITIVES], group, mine & was_positive)
    lesson[GROUP], lesson[OUTCOME], lesson[SIGN] = hired_group, skill, 1.0
    call(policy.learn, policy.record, round_)

    if pool.finalists and not pool.blind[0]:
        totals[REGRET] += where(hired, worker.oracles[0].choice[VALUE] - ability, 0.0)
        totals[CONSTRAINED_REGRET] += where(hired, policy.benchmark.choice[VALUE] - ability, 0.0)
    elif pool.count_initial or not pool.blind[0]:
        totals[REGRET] += where(hired, pool.facts[BEST_EXPECTED] - expected, 0.0)
    totals[INDEX_SUBSIDY] += hire[BONUS]
    totals[COST_SAVING_SUBSIDY] += hire[GAP]


@step
def keep_measures(
    worker: Worker, policy: Policy, stripe: int, block: int, checkpoint: int, last: bool
) -> None:
    """Add the block's measures to the curves, and at the last round keep them run by run."""
    measure(policy)
    pool, measures, sums = worker.pool, policy.measures, policy.recording.curve_sums[stripe, checkpoint]
    groups = pool.group_count
    columns = MARKET_COLUMNS + GROUP_MEASURES * groups
    wanted = doubles(long_words(pool.run[0])) < worker.schedule.stop_run
    for column in range(columns):
        counted = wanted & (measures[column] > -inf)
        sums[column] += lane_sum(where(counted, measures[column], 0.0))
        if column >= MARKET_COLUMNS + UNDER_COLUMNS * groups:
            sums[column + groups] += lane_sum(where(counted, 1.0, 0.0))
        if last:
            policy.recording.finals[column, block] = measures[column]
    if block < worker.schedule.kept_blocks:
        for column in range(MARKET_COLUMNS + NEVER_COLUMNS * groups):
            policy.recording.curve_samples[block, checkpoint, column] = singles(measures[column])
        if last:
            for group in range(groups):
                for j in range(pool.feature_count):
                    policy.recording.kept_beliefs[block, group, j] = policy.belief.estimate[group, j]


@step
def copy_rows(probe: Probe, lane: int, start: int, stop: int) -> None:
    for row in range(start, stop):
        for cell in range(probe.width):
            probe.log[probe.filled[0], cell] = in_lane(probe.cells[row * probe.width + cell], lane)
        probe.filled[0] += 1


@step
def copy_probes(worker: Worker) -> None:
    pool, lane = worker.pool, worker.probed_lane
    for index in range(worker.probe_count):
        probe = worker.probes[index]
        if not probe.by_candidate:
            copy_rows(probe, lane, 0, 1)
            continue
        for group in range(pool.group_count):
            copy_rows(
                probe, lane, pool.first[group], pool.first[group] + int(in_lane(pool.arrived[group], lane))
            )


@cache
def round_loop(shape: Shape) -> Any:
    """The kernel that one thread runs. It takes stripes of blocks until none are left or it is halted."""

    groups, features = shape

    def run_blocks(address: Any, unused: int) -> None:
        worker = as_worker(address)
        known(worker.pool.group_count, groups)
        known(worker.pool.feature_count, features)
        schedule, rounds = worker.schedule, worker.schedule.last_round
        while True:
            stripe = fetch_add(schedule.next_stripe, 1)
            if stripe >= schedule.stripe_count:
                return
            for block in range(schedule.first_block[stripe], schedule.first_block[stripe + 1]):
                start_block(worker, block)
                checkpoint = 0
                for round_ in range(1, rounds + 1):
                    call(worker.source, worker.source_state, round_)
                    consult_oracles(worker, round_)
                    due = round_ == schedule.checkpoints[checkpoint]
                    for index in range(worker.policy_count):
                        decide(worker, worker.policies[index], round_)
                    for index in range(worker.policy_count):
                        policy = worker.policies[index]
                        settle(worker, policy, round_)
                        if due:
                            keep_measures(worker, policy, stripe, block, checkpoint, round_ == rounds)
                        if policy.fault[0]:
                            schedule.halt[0] = True
                    checkpoint += due
                    if worker.probe_count:
                        copy_probes(worker)
                    if round_ % PROGRESS_ROUNDS == 0:
                        fetch_add(schedule.rounds_done, PROGRESS_ROUNDS)
                    if schedule.halt[0]:
                        return
                fetch_add(schedule.rounds_done, rounds % PROGRESS_ROUNDS)

    return compile_kernel(run_blocks, shape)
