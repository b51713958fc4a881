"""What runs cost, by formula and never by the clock, so that any machine splits a study the same way."""

from underlearn.market.scenario import Scenario
from underlearn.market.sizes import BLOCK_RUNS


def seconds_per_run(scenario: Scenario) -> float:
    """Roughly the CPU time of one mechanism in one run, on a current core."""
    d, groups = scenario.feature_count, len(scenario.groups)
    candidates = float(scenario.population.candidates.sum())
    choosing = 0.3 * (scenario.market.finalists or 0)
    if scenario.in_cohorts:
        choosing = 1.5 * (1 + bool(scenario.market.finalists))
    per_round = 3 + groups * (1 + 0.06 * d * d) + (0.3 + 0.25 * d + 0.03 * d * d + choosing) * candidates
    if scenario.in_cohorts:
        per_round += scenario.most_hires(candidates) * (3 + 0.5 * d + 0.06 * d * d)
    if scenario.learning.sharing:
        per_round += (
            (scenario.learning.firms or 1) * scenario.most_hires(candidates) * (2 + 0.06 * groups * d * d)
        )
    return per_round * (1 + scenario.has_holdout) * scenario.rounds * 1e-9


def whole_blocks(runs: float) -> int:
    """About this many runs, in the engine's blocks."""
    return max(1, round(runs / BLOCK_RUNS)) * BLOCK_RUNS


def split(runs: range, seconds_each: float, task_seconds: float) -> list[range]:
    """Consecutive ranges of nearly equal length that take about `task_seconds` at most."""
    blocks = -(-len(runs) // BLOCK_RUNS)
    parts = -(-blocks * BLOCK_RUNS // whole_blocks(task_seconds / seconds_each))
    size = -(-blocks // parts) * BLOCK_RUNS
    return [runs[start : start + size] for start in range(0, len(runs), size)]
