"""Scenarios that several tests share."""

from pathlib import Path

import numpy as np

from underlearn.market.scenario import Scenario

REFERENCE = Path(__file__).parent / "reference"
THREE = {"baseline": {"rule": "laissez-faire"}, "ucb": {"rule": "ucb"}, "hybrid": {"rule": "hybrid"}}


def paper_market(changes=None, mechanisms=THREE, **top_level):
    """The market of the 2020 paper, with changes by dotted key."""
    group = {"mean": [3.0], "sd": 2.0, "coefficients": [1.0]}
    scenario = Scenario(
        market={"noise_sd": 2.0},
        groups={"majority": group | {"candidates": 10}, "minority": group | {"candidates": 2}},
        mechanisms=mechanisms,
    )
    return scenario.with_changes(changes, **top_level)


def same_runs(first, second):
    """Whether two mechanisms' per-run values are equal to the last bit."""
    return np.array_equal(first, second, equal_nan=True)
