"""Spoil one cell of a real table at random, and count what becomes of the advice and of the verdict. Usage:

    python benchmarks/bad_cells.py [FOLDER OF PUBLIC TABLES] [TRIALS] [ROWS OF HISTORY]

Without a folder, it uses the bundled `acs12.csv`. `docs/performance.md` names the other tables.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.auditing.spoiling import TABLES, Trials, read


def main(folder=None, trials=200, rows=0):
    for name in TABLES:
        if (table := read(name, folder)) is None:
            continue
        counts = {}
        for job, count in (("advise", int(trials)), ("audit", int(trials) // 8)):
            runner = Trials(table, TABLES[name], job, int(rows) or None, draws=10 if job == "advise" else 1)
            counts[job] = Counter(runner.spoil_one(np.random.default_rng(seed)) for seed in range(count))
            counts[job]["notes on the clean table"] = runner.false_notes
        print(name, pd.DataFrame(counts).fillna(0).astype(int).sort_index(), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
