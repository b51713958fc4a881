"""The engine's speed beside the yardstick's, measured in the same run. Usage:

    python benchmarks/market.py [FEATURES,MAJORITY,MINORITY ...]

Times are CPU nanoseconds per run and round on one thread, the best of several repeats. They cover the whole
`simulate` call, with every measure and curve recorded.
"""

import sys
import time

from yardstick import nanoseconds_per_round

from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate

SHAPES = [(d, majority, 2) for d in (1, 5, 20) for majority in (2, 10, 30, 100)]
THREE = ["laissez-faire", "ucb", "hybrid"]
ROUNDS = 1000


def market(features, majority, minority, rules, runs):
    """The yardstick's market."""
    group = {"mean": 3.0, "sd": 2.0, "coefficients": [1.0] * features}
    return Scenario(
        rounds=ROUNDS,
        runs=runs,
        market={"noise_sd": 2.0},
        groups={"majority": group | {"candidates": majority}, "minority": group | {"candidates": minority}},
        mechanisms={rule: {"rule": rule} for rule in rules},
    )


def best_time(job, clock=time.process_time, repeats=4):
    seconds = []
    for _ in range(repeats):
        start = clock()
        job()
        seconds.append(clock() - start)
    return min(seconds)


def engine_nanoseconds(scenario):
    return best_time(lambda: simulate(scenario, threads=1)) / (scenario.runs * scenario.rounds) * 1e9


def compare(shape):
    features, majority, minority = shape
    runs = max(320, 160_000 // (features * (majority + minority + 4)) // 16 * 16)
    free, paid = (nanoseconds_per_round(*shape, ucb) for ucb in (False, True))
    cells = []
    for rules, baseline in [
        (THREE[:1], free),
        (THREE[1:2], paid),
        (THREE[2:], paid),
        (THREE, free + 2 * paid),
    ]:
        ours = engine_nanoseconds(market(*shape, rules, runs))
        cells.append(f"{ours:.1f} ({baseline / ours:.1f}×)")
    print(
        f"| {features} | {majority + minority} | {free:.0f} / {paid:.0f} | {' | '.join(cells)} |", flush=True
    )


def threads():
    for shape, runs in [((1, 10, 2), 40_000), ((5, 10, 2), 10_000), ((20, 100, 2), 640)]:
        scenario = market(*shape, THREE, runs)
        one, two = (
            best_time(lambda n=n, s=scenario: simulate(s, threads=n), time.perf_counter) for n in (1, 2)
        )
        print(f"{shape[0]} features, {sum(shape[1:])} candidates: two threads give {one / two:.2f} times one")


if __name__ == "__main__":
    chosen = [tuple(map(int, word.split(","))) for word in sys.argv[1:]]
    print("| Features | Candidates | Yardstick: free / UCB | Laissez-faire | UCB | Hybrid | All three |")
    print("|---|---|---|---|---|---|---|")
    for shape in chosen or SHAPES:
        compare(shape)
    if not chosen:
        threads()
