"""How far an audit's stored scenario is from the audit itself, if nothing changes. Usage:

python benchmarks/stand_in.py [FOLDER OF PUBLIC TABLES]
"""

import sys
from pathlib import Path

import numpy as np

import underlearn as ul
from underlearn.auditing.findings.forecast import forecast_table
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.fitting.stand_in import stand_in
from underlearn.auditing.question import Question

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.auditing.spoiling import TABLES, read

LOCKED_OUT = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}


def distances(table, columns, seed):
    process = Process.fit(table, None, Question(**columns, seed=seed))
    results = [ul.simulate(each.scenario(), curves=False) for each in (stand_in(process), process)]
    stored, audited = (forecast_table(result)[["risk", "hires"]] for result in results)
    losses = [result.values("baseline", "regret").mean() for result in results]
    return *((stored - audited).abs().max() * [100, 1]), 100 * abs(losses[0] / losses[1] - 1)


if __name__ == "__main__":
    cases = {"locked-out.csv": (ul.example("locked-out"), LOCKED_OUT | {"shares": {"bootcamp": 0.25}})}
    cases |= {name: (read(name, (sys.argv[1:] or [None])[0]), columns) for name, columns in TABLES.items()}
    print("| Table | Risk, points | Hires in 1,000 | Loss, % |\n|---|---|---|---|")
    for name, (table, columns) in cases.items():
        if table is not None:
            found = np.array([distances(table, columns, seed) for seed in range(1, 6)]).T
            print(
                f"| `{name}` |",
                *(f"{np.median(each):.0f} ({each.max():.0f}) |" for each in found),
                flush=True,
            )
