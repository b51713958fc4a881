"""The loop of advice, record and audit on a real table, after a history chosen with a hidden column."""

import numpy as np
import pandas as pd

import underlearn as ul
from underlearn.auditing.findings.rejected import the_rejected
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.question import Question


def one_trial(table, columns, seed, drawn=60):
    """The audit's estimate for those turned down, and their real mean outcome."""
    random, outcome = np.random.default_rng(seed), columns["outcome"]
    table = table.dropna(subset=outcome).sample(frac=1, random_state=seed).reset_index(drop=True)
    real = (table[outcome] == columns["good"] if "good" in columns else table[outcome]).astype(float)
    columns = columns | {"selected": "selected", "as_is": [*columns["features"], outcome, columns["group"]]}
    past, today = table[: len(table) // 3], table[len(table) // 3 :]
    interview = real[past.index] / real.std() + 1.5 * random.normal(size=len(past))
    past = past.assign(selected=interview > interview.median())
    openings = max(len(today) // 4, 2 * drawn)
    advice = ul.advise(
        past, today, **columns, openings=openings, explore=drawn / openings, seed=seed
    ).candidates
    today = today.assign(selected=advice["hire"].to_numpy(), chance=advice["probability"].to_numpy())
    process = Process.fit(pd.concat([past, today]), None, Question(**columns, probability="chance"))
    return the_rejected(process, []), real[today.index[today["chance"] < 1]].mean()
