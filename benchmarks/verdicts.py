"""The verdicts that 20 seeds give on each real table, under each model. Usage:

python benchmarks/verdicts.py [FOLDER OF PUBLIC TABLES] [EFFORT]
"""

import sys
from collections import Counter
from pathlib import Path

import underlearn as ul

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.auditing.spoiling import TABLES, read


def main(folder=None, effort=1.0):
    for name, columns in TABLES.items():
        for model in (None, "separate") if (table := read(name, folder)) is not None else ():
            audits = [
                ul.audit(table, **columns, model=model, seed=seed, effort=float(effort)) for seed in range(20)
            ]
            verdicts, trials = (
                Counter(each.verdict for each in audits),
                sum(bool(each.trial) for each in audits),
            )
            print(f"{name}, {model or 'by default'}: {dict(verdicts)}; {trials} ask for a trial", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
