"""Random markets that differ in every way that a scenario can, for comparing rules."""

import numpy as np

from underlearn.market.scenario import Scenario


def varied_market(seed, mechanisms, runs):
    """Features, groups, sizes, horizon, signal-to-noise ratio and gaps between groups all follow the seed."""
    rng = np.random.default_rng(seed)
    features = int(rng.choice([1, 1, 2, 3, 5, 8]))
    sizes = [int(rng.choice([4, 10, 30])), *rng.choice([1, 2, 3], rng.choice([1, 1, 3])).tolist()]
    mean, coefficients = rng.uniform(0.5, 3), rng.uniform(0.5, 1.5, features)
    sd, difference = rng.uniform(0.7, 2), rng.choice([0, 0.15])
    noise_to_signal = np.exp(rng.uniform(np.log(0.2), np.log(2)))
    groups = {
        f"group {index}": {
            "candidates": size,
            "mean": mean * (1 + difference * rng.uniform(-1, 1)),
            "sd": sd,
            "coefficients": coefficients * (1 + difference * rng.uniform(-1, 1, features)),
        }
        for index, size in enumerate(sizes)
    }
    return Scenario(
        rounds=int(rng.choice([300, 1000, 3000])),
        runs=runs,
        seed=seed,
        market={"noise_sd": noise_to_signal * sd * np.linalg.norm(coefficients)},
        groups=groups,
        mechanisms=mechanisms,
    )
