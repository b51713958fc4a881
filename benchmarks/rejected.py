"""How often the 90% interval for the rejected holds their real mean outcome. Usage:

python benchmarks/rejected.py [FOLDER OF PUBLIC TABLES] [SEEDS]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.auditing.spoiling import TABLES, read
from tests.auditing.trials import one_trial


def main(folder=None, seeds=200):
    for name, columns in TABLES.items():
        if (table := read(name, folder)) is None:
            continue
        trials = [one_trial(table, columns, seed) for seed in range(int(seeds))]
        covered = np.mean([each["low"] <= truth <= each["high"] for each, truth in trials])
        errors = np.mean([[each[key] - truth for key in ("mean", "predicted")] for each, truth in trials], 0)
        print(
            f"{name}: covers {covered:.1%}, mean error {errors[0]:.3g}, the fit's {errors[1]:.3g}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
