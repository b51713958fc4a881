"""Whether any verdict of a replication depends on the seed. Usage:

    python benchmarks/claims.py [SEEDS]

It tests every claim at full size with the seeds 1 to SEEDS (5 by default), and lists those that ever differ.
"""

import sys
from collections import Counter

import pandas as pd

import underlearn as ul

if __name__ == "__main__":
    by_seed = {}
    for seed in range(1, 1 + int(sys.argv[1] if sys.argv[1:] else 5)):
        by_seed[seed] = ul.replicate(seed=seed).claims().set_index(["paper", "claim"])["verdict"]
        print(f"Seed {seed}: {dict(Counter(by_seed[seed]))}", flush=True)
    table = pd.DataFrame(by_seed)
    moved = table[table.nunique(axis=1) > 1]
    for (paper, claim), verdicts in moved.iterrows():
        print(f"{paper}, {claim}\n    {', '.join(verdicts)}")
    reversed_ = sum({"holds", "does not hold"} <= set(verdicts) for verdicts in moved.to_numpy())
    print(f"Of {len(table)} claims, {len(moved)} move, and {reversed_} between holds and does not hold.")
    sys.exit(bool(reversed_))
