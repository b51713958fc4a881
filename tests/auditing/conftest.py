"""Small tables with a known truth. Most have two groups and two features, to share compiled kernels."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def history():
    """`history(a=200, b=4)` is a table in which y = 50 + 3·x1 + 2·x2 + noise of sd 5, for every group."""

    def history(seed=0, **rows):
        random = np.random.default_rng(seed)
        group = np.repeat(list(rows), list(rows.values()))
        x1, x2, noise = random.normal(size=(3, len(group)))
        return pd.DataFrame({"g": group, "x1": x1, "x2": x2, "y": 50 + 3 * x1 + 2 * x2 + 5 * noise})

    return history


@pytest.fixture(scope="session")
def rewritings():
    """Other ways to write the features `x1` and `x2`: a change, and the new feature list."""
    return {
        "shifted": (lambda table: table.assign(x1=table["x1"] + 1e6), ["x1", "x2"]),
        "rescaled": (lambda table: table.assign(x1=-1e-4 * table["x1"], x2=37 * table["x2"]), ["x1", "x2"]),
        "duplicated": (lambda table: table.assign(x3=1.8 * table["x2"] + 32), ["x3", "x1", "x2"]),
        "summed": (lambda table: table.assign(x3=table["x1"] + table["x2"], x4=7), ["x2", "x4", "x3", "x1"]),
    }
