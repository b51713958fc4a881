"""The round loop: get candidates, consult the oracles, decide, pay, reveal, learn, count."""

from functools import cache
from math import inf
from typing import Any

from underlearn.market.kernel.beliefs import restart
from underlearn.market.kernel.bills import pay_for_cohort, pay_for_hire
from underlearn.market.kernel.cohorts import choose_only
from underlearn.market.kernel.oracles import consult_cohort_oracles, consult_oracles
from underlearn.market.kernel.outcomes import reveal, reveal_cohort
from underlearn.market.kernel.recording import copy_probes, keep_measures
from underlearn.market.kernel.simd.calling import call, fetch_add, known, viewer
from underlearn.market.kernel.simd.compiler import compile_kernel, step
from underlearn.market.kernel.simd.lanes import WIDTH, any_lane, long_words, words
from underlearn.market.kernel.state import FORCED, POOL_COUNTS, SLOT, UNAIDED, Policy, Pool, Worker
from underlearn.market.kernel.tallies import count_cohort, count_cohort_pool, count_hire, count_pool

as_worker = viewer(Worker)

PROGRESS_ROUNDS = 256


@step
def start_block(worker: Worker, block: int) -> None:
    pool = worker.pool
    pool.run[0] = words(
        long_words(worker.schedule.lane_numbers[0]) + (worker.schedule.first_run + block * WIDTH)
    )
    call(worker.source, worker.source_state, 0)
    if worker.evolve:
        call(worker.evolve, worker.world, 0)
    for group in range(pool.group_count):
        for kind in range(POOL_COUNTS):
            pool.counts[kind, group] = 0.0
    for index in range(worker.policy_count):
        policy = worker.policies[index]
        restart(policy.belief)
        policy.record.last_public[0] = 0
        if policy.remember:
            call(policy.remember, policy.memory, 0)
        for column in range(policy.tally.column_count):
            policy.tally.columns[column] = 0.0
        for group in range(pool.group_count):
            policy.tally.true_positives[group] = 0.0


@step
def is_active(pool: Pool, policy: Policy, round_: int) -> bool:
    """Whether the rule applies in any lane. Scoring drops the bonuses of lanes whose budget is spent."""
    if not policy.start <= round_ <= policy.until or pool.initial[0]:
        return False
    return policy.budget == inf or any_lane(policy.bill[0] < policy.budget)


@step
def learn(policy: Policy, round_: int) -> None:
    call(policy.learn, policy.record, round_)
    if policy.remember:
        call(policy.remember, policy.memory, round_)


@step
def decide(worker: Worker, policy: Policy, round_: int, active: bool) -> None:
    """Settle who is hired: by score, then by interview, unless a mandate or an initial round says who."""
    pool, hire = worker.pool, policy.hire
    call(policy.score if active else policy.score_freely, policy, round_)
    if pool.initial[0]:
        hire[SLOT] = pool.facts[FORCED]
    elif pool.finalists:
        call(worker.choose, policy.shortlist, round_)
        hire[SLOT] = policy.shortlist.choice[SLOT]
    if policy.enforce and active:
        hire[UNAIDED] = hire[SLOT]
        call(policy.enforce, policy, round_)


@step
def hire_one(worker: Worker, round_: int) -> None:
    """A round in which each mechanism makes one hire."""
    pool = worker.pool
    call(worker.source, worker.source_state, round_)
    consult_oracles(worker, round_)
    count_pool(pool, worker.oracles[0].choice[SLOT])
    for index in range(worker.policy_count):
        policy = worker.policies[index]
        active = is_active(pool, policy, round_)
        decide(worker, policy, round_, active)
        pay_for_hire(pool, policy, active and policy.pays)
    # In a loop of their own, the mechanisms' updates overlap in the processor.
    for index in range(worker.policy_count):
        policy = worker.policies[index]
        count_hire(pool, policy, worker.oracles[0], round_, reveal(pool, policy))
        if policy.debrief:
            call(policy.debrief, policy.debriefing, round_)
        learn(policy, round_)


@step
def decide_cohort(worker: Worker, policy: Policy, round_: int, active: bool) -> None:
    """Mark a round's hires in `chosen`."""
    call(policy.score if active else policy.score_freely, policy, round_)
    if worker.pool.initial[0]:
        policy.hire[SLOT] = worker.pool.facts[FORCED]
        choose_only(policy.shortlist, policy.hire[SLOT])
    elif policy.waves and active:
        call(policy.waves, policy, round_)
    else:
        call(worker.choose, policy.shortlist, round_)
        if policy.enforce and active:
            call(policy.enforce, policy, round_)


@step
def hire_cohorts(worker: Worker, round_: int) -> None:
    """A round with any number of hires.

    With a holdout it is played twice from the same beliefs: on rows that teach, and on rows that count.
    """
    pool = worker.pool
    for held_out in range(2):
        pool.held_out[0] = held_out
        call(worker.source, worker.source_state, round_)
        counts = held_out == 1 or not pool.holdout or pool.initial[0] != 0
        if counts:
            consult_cohort_oracles(worker, round_)
            count_cohort_pool(worker)
        for index in range(worker.policy_count):
            policy = worker.policies[index]
            active = is_active(pool, policy, round_)
            decide_cohort(worker, policy, round_, active)
            if policy.fault[0]:
                return
            if not held_out:
                reveal_cohort(pool, policy, round_)
                if policy.debrief:
                    call(policy.debrief, policy.debriefing, round_)
            if not counts:
                continue
            if pool.initial[0]:
                pay_for_hire(pool, policy, False)
            elif active and policy.pays:
                pay_for_cohort(pool, policy, policy.enforce != 0)
            learn(policy, round_)
            count_cohort(worker, policy, round_)
        if counts:
            return


@cache
def round_loop(groups: int, in_cohorts: bool) -> Any:
    """The kernel that one thread runs. It takes stripes of blocks until none are left or it is halted."""

    def run_blocks(address: Any, unused: int) -> None:
        worker = as_worker(address)
        known(worker.pool.group_count, groups)
        schedule, rounds = worker.schedule, worker.schedule.last_round
        while True:
            stripe = fetch_add(schedule.next_stripe, 1)
            if stripe >= schedule.stripe_count:
                return
            for block in range(schedule.first_block[stripe], schedule.first_block[stripe + 1]):
                start_block(worker, block)
                checkpoint = 0
                for round_ in range(1, rounds + 1):
                    if worker.evolve:
                        call(worker.evolve, worker.world, round_)
                    if in_cohorts:
                        hire_cohorts(worker, round_)
                    else:
                        hire_one(worker, round_)
                    due = round_ == schedule.checkpoints[checkpoint]
                    for index in range(worker.policy_count):
                        policy = worker.policies[index]
                        if due:
                            keep_measures(worker, policy, stripe, block, checkpoint, round_)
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

    return compile_kernel(run_blocks, groups, in_cohorts)
