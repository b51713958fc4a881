"""Keeping what happened: measures at the checkpoints, and one run's cells after every round."""

from math import inf

from underlearn.market.kernel.simd.compiler import step
from underlearn.market.kernel.simd.lanes import (
    any_lane,
    doubles,
    in_lane,
    lane_sum,
    long_words,
    singles,
    where,
)
from underlearn.market.kernel.state import Policy, Probe, Worker
from underlearn.market.kernel.tallies import measure


@step
def keep_measures(
    worker: Worker, policy: Policy, stripe: int, block: int, checkpoint: int, round_: int
) -> None:
    """Add the block's measures to the curves, and at the last round keep them run by run."""
    pool, recording, measures = worker.pool, policy.recording, policy.tally.columns
    measure(pool, policy.tally, round_)
    last = round_ == worker.schedule.last_round
    sums, left_out = recording.curve_sums[stripe, checkpoint], recording.left_out[stripe, checkpoint]
    wanted = doubles(long_words(pool.run[0])) < worker.schedule.stop_run
    padded = any_lane(~wanted)
    for column in range(policy.tally.column_count):
        total = lane_sum(measures[column])
        if padded or not total > -inf:
            defined = measures[column] > -inf
            total = lane_sum(where(wanted & defined, measures[column], 0.0))
            if any_lane(~defined):
                left_out[column] += lane_sum(where(wanted & ~defined, 1.0, 0.0))
        sums[column] += total
        if last:
            recording.finals[column, block] = measures[column]
    if block < worker.schedule.kept_blocks:
        for index in range(recording.banded_count):
            recording.curve_samples[block, checkpoint, index] = singles(measures[recording.banded[index]])
        if last:
            for group in range(pool.group_count):
                for j in range(pool.feature_count):
                    recording.kept_beliefs[block, group, j] = policy.belief.estimate[group, j]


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
