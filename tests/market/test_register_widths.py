"""Kernels take all lanes at once with AVX-512, and otherwise a piece at a time. Both give the same runs."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd

import underlearn as ul
from underlearn.market.kernel.simd import lanes

WITH_OTHER_WIDTHS = """
import pickle, sys
from underlearn.market.kernel.simd import lanes
assert "underlearn.market.kernel.beliefs" not in sys.modules
lanes.HALF, lanes.QUARTER, scenarios = pickle.load(sys.stdin.buffer)
import underlearn as ul
pickle.dump([ul.simulate(each, curves=False).runs("ucb") for each in scenarios], sys.stdout.buffer)
"""


def market(features, openings=None, applicants=None):
    drawn = {} if applicants else {"mean": 1.0, "sd": 1.0}
    return ul.Scenario(
        rounds=40,
        runs=32,
        market={"noise_sd": 1.0, "openings": openings},
        groups={name: {"candidates": 6, "coefficients": [1.0] * features, **drawn} for name in "ab"},
        mechanisms={"ucb": ul.UCB()},
        data=applicants and ul.MarketData(applicants=applicants),
    )


def test_the_other_processors_widths_give_the_same_runs(tmp_path):
    rows = dict(zip("ab", np.random.default_rng(1).normal(size=(2, 50, 11)), strict=True))
    scenarios = [market(2), market(11, 3, rows)]
    widths = (8, 4) if lanes.QUARTER == lanes.WIDTH else (16, 16)
    done = subprocess.run(
        [sys.executable, "-c", WITH_OTHER_WIDTHS],
        input=pickle.dumps((*widths, scenarios)),
        stdout=subprocess.PIPE,
        check=True,
        # The names of cached kernels do not tell these widths apart.
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    )
    for scenario, other in zip(scenarios, pickle.loads(done.stdout), strict=True):
        own = ul.simulate(scenario, curves=False).runs("ucb")
        pd.testing.assert_frame_equal(other, own, rtol=1e-12, atol=1e-12)
