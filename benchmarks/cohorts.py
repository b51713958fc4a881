"""The engine's speed on cohorts from a table, beside the yardstick's, measured in turns. Usage:

    python benchmarks/cohorts.py [FEATURES,POOL,OPENINGS ...]

For AVX2 alone, put NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma in the environment.

Times are CPU nanoseconds per run and round on one thread, the best of several repeats. They cover the whole
`simulate` call, with every measure and curve. Like the yardstick, firms learn from the rows that they are
measured on: a holdout plays each round twice. `information` is set beside the yardstick's UCB.
"""

import math
import sys
import time
from functools import partial

import numpy as np
from yardstick_cohorts import mean_outcomes

import underlearn as ul

SHAPES = [(d, *cohort) for cohort in ((100, 10), (1000, 100)) for d in (5, 10, 25)]
FREE, UCB, HYBRID = ul.LaissezFaire(), ul.UCB(radius=1.0), ul.Hybrid(radius=1.0)
COLUMNS = {
    "Laissez-faire": [FREE],
    "UCB": [UCB],
    "Both, and hybrid": [FREE, UCB, HYBRID],
    "Information": [ul.Information()],
}
ROUNDS, REPEATS = 100, 5


def table(features):
    """The yardstick's table."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((5000, features))
    x[:, 0] = 1.0
    return x, x[:, 1:].sum(axis=1) / math.sqrt(features) + rng.standard_normal(len(x))


def market(x, y, pool, openings, mechanisms, runs):
    return ul.Scenario(
        rounds=ROUNDS,
        runs=runs,
        market={"noise_sd": 1.0, "openings": openings, "initial_hires": 0},
        groups={"all": {"candidates": pool}},
        learning={"group_blind": True},
        mechanisms={mechanism.rule: mechanism for mechanism in mechanisms},
        data=ul.MarketData(applicants={"all": x}, outcomes={"all": y}, holdout=False),
    )


def nanoseconds(job, runs):
    start = time.process_time()
    job()
    return (time.process_time() - start) / (runs * ROUNDS) * 1e9


def compare(features, pool, openings):
    (x, y), rng = table(features), np.random.default_rng(0)
    few = max(4, 100_000 // (pool * features))
    many = max(32, 6 * few // 16 * 16)
    jobs = [
        (partial(mean_outcomes, rng, x, y, few, ROUNDS, pool, openings, bonus), few) for bonus in (0.0, 1.0)
    ]
    for mechanisms in COLUMNS.values():
        jobs.append((partial(ul.simulate, market(x, y, pool, openings, mechanisms, many), threads=1), many))
    free, paid, *ours = np.min([[nanoseconds(*job) for job in jobs] for _ in range(REPEATS)], axis=0)
    baselines = [sum(paid if mechanism.pays else free for mechanism in column) for column in COLUMNS.values()]
    cells = [f"{own:,.0f} ({baseline / own:.1f}×)" for own, baseline in zip(ours, baselines, strict=True)]
    print(
        f"| {features} | {openings} of {pool:,} | {free:,.0f} / {paid:,.0f} | {' | '.join(cells)} |",
        flush=True,
    )


if __name__ == "__main__":
    print(f"| Features | Hires | Yardstick: free / UCB | {' | '.join(COLUMNS)} |")
    print("|---" * (3 + len(COLUMNS)) + "|")
    for shape in [tuple(map(int, word.split(","))) for word in sys.argv[1:]] or SHAPES:
        compare(*shape)
