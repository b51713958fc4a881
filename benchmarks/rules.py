"""Users' rules and richer models beside the built-in UCB, and `information` beside the hybrid. Usage:

python benchmarks/rules.py
"""

import math

import numpy as np
from market import engine_nanoseconds, market
from varied_markets import varied_market

from underlearn.market.rules.rule import rule
from underlearn.market.simulate import simulate

HELD_OUT_SEEDS = range(1000, 1024)
"""The constant of `information` was chosen on seeds 0 to 13."""
PAIR = {name: {"rule": name} for name in ("laissez-faire", "hybrid", "information")}


@rule
def my_ucb(candidate, delta=0.1, features=1):
    return math.sqrt((candidate.log_det + 2 * math.log(1 / delta)) / features) * candidate.se


@rule
def near_miss(candidate):
    return 2 * candidate.se if candidate.best - candidate.predicted <= candidate.se else 0.0


def after_outcome(hire):
    return hire.memory / 2 + max(0, hire.predicted - hire.outcome) / 2


@rule(memory=4.0, update=after_outcome)
def second_chance(candidate):
    return candidate.memory * candidate.se


@rule
def runner_up(candidate):
    return 2 * candidate.se if candidate.rank <= 3 else 0.0


def richer_models(features):
    minority, other = "groups.minority", [0.9] * features
    return {
        "near miss": {"mechanisms": {"mine": near_miss}},
        "second chance": {"mechanisms": {"mine": second_chance}},
        "a rule that reads the rank": {"mechanisms": {"mine": runner_up}},
        "start": {"mechanisms.ucb.start": 20},
        "a budget that lasts": {"mechanisms.ucb.budget": 1e6},
        "prior_mean": {f"{minority}.prior_mean": -1.0},
        "taste": {f"{minority}.taste": -0.1},
        "rating_bias": {f"{minority}.rating_bias": -0.1},
        "noise_sd": {f"{minority}.noise_sd": 4.0},
        "interview_sd": {f"{minority}.interview_sd": 1.0},
        "change": {f"{minority}.change": {"round": 500, "coefficients": other}},
        "response": {f"{minority}.response": {"rate": 0.02, "mean": 2.4, "coefficients": other}},
        "5 firms": {"learning.firms": 5},
        "5 firms that share a tenth": {"learning.firms": 5, "learning.sharing": 0.1},
    }


def speeds():
    for shape in [(1, 10, 2), (5, 10, 2)]:
        scenario = market(*shape, ["ucb"], 8000 // shape[0])
        variants = {
            "a user's UCB": {"mechanisms": {"mine": my_ucb(features=shape[0])}},
            "frictions stated but off": {"learning.window": 1000, "learning.delay": 0},
            "a window of 100": {"learning.window": 100},
            "a delay of 10": {"learning.delay": 10},
            "Poisson arrivals": {"market.arrivals": "poisson"},
            "pooling": {"learning.pooling": True},
            "two stages": {"market.finalists": 2, "market.interview_sd": 1.0},
            **richer_models(shape[0]),
        }
        print(f"{shape[0]} features")
        for name, changes in variants.items():
            # In turns, since the machine's speed drifts.
            pair = scenario, scenario.with_changes(changes)
            built_in, own = np.min([list(map(engine_nanoseconds, pair)) for _ in range(2)], axis=0)
            print(f"  {name}: {built_in / own:.0%} of the speed of UCB, which takes {built_in:.1f} ns")


def comparison():
    print("| Features | Candidates | Rounds | Noise/signal | Regret | Cost-saving bill | Lock-out, % |")
    print("|---|---|---|---|---|---|---|")
    ratios = []
    for seed in HELD_OUT_SEEDS:
        scenario = varied_market(seed, PAIR, runs=2000)
        result = simulate(scenario, curves=False)
        population = scenario.population
        signal = np.sqrt(population.coefficients[0] @ population.covariances[0] @ population.coefficients[0])
        regret, bill = (
            [result.estimate(name, measure).mean for name in PAIR]
            for measure in ("regret", "cost_saving_subsidy")
        )
        risk = [max(result.estimate(name, "never_hired", g).mean for g in scenario.groups) for name in PAIR]
        ratios.append([regret[2] / regret[1], bill[2] / bill[1]])
        cells = [
            scenario.feature_count,
            "+".join(f"{size:.0f}" for size in population.candidates),
            scenario.rounds,
            f"{scenario.market.noise_sd / signal:.1f}",
            " / ".join(f"{value:.1f}" for value in regret),
            " / ".join(f"{value:.1f}" for value in bill[1:]),
            " / ".join(f"{100 * value:.1f}" for value in risk),
        ]
        print("|", " | ".join(map(str, cells)), "|")
    for name, column in zip(("regret", "bill"), np.transpose(ratios), strict=True):
        print(f"{name}: lower in {(column < 1).sum()} of {len(column)}, median ratio {np.median(column):.2f}")


if __name__ == "__main__":
    speeds()
    comparison()
