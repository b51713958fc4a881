"""Small tables with a known truth. Most have two groups and two features, to share compiled kernels."""

import os

import numpy as np
import pandas as pd
import pytest

from tests.auditing.spoiling import TABLES, read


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


@pytest.fixture(scope="session")
def public():
    """`public(name)` is a real table and its columns. Those that may not ship are read from a folder."""

    def public(name):
        table = read(name, os.environ.get("UNDERLEARN_PUBLIC_TABLES"))
        if table is None:
            pytest.skip(f"{name} is not in the folder that UNDERLEARN_PUBLIC_TABLES names")
        return table, TABLES[name]

    return public


@pytest.fixture(scope="session")
def applied(history):
    """`applied(a=600, b=300)` has a row per applicant. The top 30% by a noisy score were selected."""

    def applied(seed=0, penalty=0.0, **rows):
        table = history(seed, **rows)
        noise = np.random.default_rng([seed, 1]).normal(size=len(table))
        merit = 3 * table["x1"] + 2 * table["x2"] + 2 * noise - penalty * (table["g"] == "b")
        chosen = merit > merit.quantile(0.7)
        return table.assign(s=chosen, y=table["y"].where(chosen))

    return applied
