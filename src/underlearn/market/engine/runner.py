"""Running the round loop over a range of runs, on threads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from underlearn.base.progress import Progress as Progress
from underlearn.base.progress import part_of
from underlearn.market.engine.assembly import new_policy, new_shortlist, seats_by_group
from underlearn.market.engine.dynamics import evolves, new_world
from underlearn.market.kernel.cohorts import cohort_chooser
from underlearn.market.kernel.loop import round_loop
from underlearn.market.kernel.selection import two_stages
from underlearn.market.kernel.simd.compiler import ANY, Shape
from underlearn.market.kernel.simd.lanes import WIDTH
from underlearn.market.kernel.simd.memory import lane_array
from underlearn.market.kernel.state import DrawnSource, GivenSource, Recording, Schedule, Worker
from underlearn.market.kernel.world import evolver
from underlearn.market.measures import RISKS, columns
from underlearn.market.rules.compiling import CompiledRule
from underlearn.market.scenario import Scenario

MAX_STRIPES = 256
KEPT_RUNS = 2048
"""Bands and final beliefs come from this many runs. Any other can be worked out again from its number."""
KEPT_CELLS = 2**23
"""With very many groups or features, fewer runs and stripes are kept, to stay within this many numbers."""
POLL_SECONDS = 0.1


class Source(NamedTuple):
    kernel: Any
    state: DrawnSource | GivenSource


class Study:
    """The runs to do and the arrays that take their results.

    How runs are split depends only on the market, so sums are the same for any threads and mechanisms.
    """

    def __init__(self, scenario: Scenario, runs: range, checkpoints: NDArray[np.int64], keep: bool) -> None:
        self.scenario, self.runs = scenario, runs
        self.rules = {
            name: CompiledRule(mechanism.formula) for name, mechanism in scenario.mechanisms.items()
        }
        groups, d = scenario.population.coefficients.shape
        first_run = runs.start // WIDTH * WIDTH
        blocks = -((first_run - runs.stop) // WIDTH)
        risks = [name in RISKS for name, _ in columns(scenario)]
        measures, banded = len(risks), np.flatnonzero(np.logical_not(risks))
        stripes = max(1, min(blocks, MAX_STRIPES, KEPT_CELLS // (len(checkpoints) * (measures + groups))))
        affordable = KEPT_CELLS // max(len(checkpoints) * len(banded), groups * d)
        kept = min(blocks, min(KEPT_RUNS, affordable) // WIDTH) if keep else 0
        self.schedule = Schedule(
            first_run=first_run,
            stop_run=runs.stop,
            kept_blocks=kept,
            stripe_count=stripes,
            first_block=np.arange(stripes + 1) * blocks // stripes,
            last_round=int(checkpoints[-1]),
            checkpoints=checkpoints,
            lane_numbers=np.arange(WIDTH, dtype=np.uint32)[None],
            next_stripe=_counter(),
            rounds_done=_counter(),
            halt=_counter(),
        )
        self.recordings = {
            name: Recording(
                finals=lane_array(measures, blocks),
                curve_sums=np.zeros((stripes, len(checkpoints), measures)),
                left_out=np.zeros((stripes, len(checkpoints), measures)),
                banded_count=len(banded),
                banded=banded,
                curve_samples=lane_array(
                    kept, len(checkpoints), len(banded), dtype=np.float32, make=np.empty
                ),
                kept_beliefs=lane_array(kept, groups, d),
            )
            for name in scenario.mechanisms
        }

    def new_worker(self, source: Source, probed: bool = False) -> Worker:
        """Working space for one thread. The first call compiles whatever is not in the cache."""
        scenario, pool = self.scenario, source.state.pool
        wanted = [seats_by_group(scenario, mechanism) for mechanism in (None, *scenario.mechanisms.values())]
        pool.probed[0] = probed
        oracles = {seats: new_shortlist(pool, pool.expected, None, seats) for seats in dict.fromkeys(wanted)}
        policies = [
            new_policy(scenario, mechanism, self.rules[name], oracles[seats], self.recordings[name], probed)
            for (name, mechanism), seats in zip(scenario.mechanisms.items(), wanted[1:], strict=True)
        ]
        world = new_world(scenario, pool, policies[0].tally.hires) if evolves(scenario) else None
        return Worker(
            pool=pool,
            schedule=self.schedule,
            source=source.kernel.address,
            source_state=source.state,
            evolve=evolver(Shape.of(pool.group_count, pool.feature_count)).address if world else 0,
            world=world or pool,
            choose=cohort_chooser().address
            if pool.in_cohorts
            else two_stages().address
            if pool.finalists
            else 0,
            positives=new_shortlist(pool, pool.expected, None, wanted[0])
            if pool.interviewed or pool.finalists
            else oracles[wanted[0]],
            oracle_count=len(oracles),
            oracles=list(oracles.values()),
            policy_count=len(policies),
            policies=policies,
            probe_count=0,
            probes=[],
            probed_lane=self.runs.start % WIDTH,
        )

    def run(self, workers: Sequence[Worker], progress: Progress | None = None) -> None:
        """Do all the runs. The calling thread only waits, so that it hears Ctrl-C at once."""
        progress = part_of(progress)
        pool, schedule = workers[0].pool, self.schedule
        groups = ANY if pool.in_cohorts else Shape.of(pool.group_count, pool.feature_count).groups
        kernel = round_loop(groups, pool.in_cohorts).ctypes
        total = int(schedule.first_block[-1]) * schedule.last_round
        with ThreadPoolExecutor(len(workers)) as threads:
            try:
                jobs = [threads.submit(kernel, worker.address, 0) for worker in workers]
                while wait(jobs, POLL_SECONDS).not_done:
                    progress(int(schedule.rounds_done[0]) / total)
            finally:
                schedule.halt[0] = True
        self._report_faults(workers)
        progress(1.0)

    def _report_faults(self, workers: Sequence[Worker]) -> None:
        for worker in workers:
            for (name, mechanism), policy in zip(
                self.scenario.mechanisms.items(), worker.policies, strict=True
            ):
                round_, run = policy.fault
                if round_ and mechanism.formula:
                    when = f"round {round_}" + ("" if worker.pool.given else f" of run {run}")
                    cause = f"for mechanism '{name}' it gave NaN or infinity, or raised an error, in {when}"
                    remedy = "Look for a division by zero, or a root or logarithm of a negative number."
                    raise mechanism.formula.error(cause, remedy)

    def final_values(self, mechanism: str) -> NDArray[np.float64]:
        """A row per measure and a column per run."""
        finals, skipped = self.recordings[mechanism].finals, self.runs.start - self.schedule.first_run
        return finals.reshape(len(finals), -1)[:, skipped : skipped + len(self.runs)]


def _counter() -> NDArray[np.int64]:
    """A number on a cache line of its own, so that writing it never slows a thread that reads another."""
    return lane_array(1, dtype=np.int64).ravel()
