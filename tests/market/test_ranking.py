"""Choosing k of n against a sort, on scores that make the search for the bar hard."""

import numpy as np
import pandas as pd
import pytest

import underlearn as ul

SCORES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(3, size=n),
    "all equal": lambda rng, n: np.ones(n),
    "every size": lambda rng, n: rng.choice([-1, 1], n) * 10.0 ** rng.uniform(-300, 12, n),
    "too close for single precision": lambda rng, n: 1 + rng.integers(10**6, size=n) * 2.0**-52,
}


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize(("openings", "cutoff"), [(2, None), (150, None), (40, 1.0), (None, 0.0)])
def test_the_cohort_is_the_top_of_a_stable_sort(kind, openings, cutoff):
    rng = np.random.default_rng(0)
    rounds = [SCORES[kind](rng, size) for size in (1, 2, 3, 41, 150, 151, 300, 299, 7)]
    group = {"candidates": 1, "mean": 0.0, "sd": 1.0, "coefficients": [1.0]}
    scenario = ul.Scenario(
        market={"noise_sd": 1.0, "openings": openings, "cutoff": cutoff},
        groups={"a": group, "b": group},
        learning={"prior_mean": 1.0, "delay": 99},
    )
    table = pd.concat(
        pd.DataFrame({"round": number, "group": rng.choice(["a", "b"], len(x)), "skill": 0, "x": x})
        for number, x in enumerate(rounds)
    )
    hired = ul.replay(scenario, table).to_json()["mechanisms"]["baseline"]["hired"]
    for found, x in zip(hired, rounds, strict=True):
        best = np.argsort(-x, kind="stable")[:openings]
        assert found == sorted(k for k in best if cutoff is None or x[k] > cutoff)
