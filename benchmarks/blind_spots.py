"""How often a planted knock-out rule is found on real tables, and how often one is seen where there is none.

python benchmarks/blind_spots.py [FOLDER OF PUBLIC TABLES] [SEEDS]
"""

import sys
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.auditing.planting import KNOCK_OUTS, first_spot
from tests.auditing.spoiling import TABLES, read


def main(folder=None, seeds=50):
    found, unplanted = {}, []
    for name, columns in TABLES.items():
        if (table := read(name, folder)) is None:
            continue
        for rule in (None, *KNOCK_OUTS[name]):
            shares = found[name, rule or "none"] = {}
            for way in ("random", "noisy score", "score", "given score", "one feature"):
                spots = [first_spot(table, columns, way, rule, seed) for seed in range(int(seeds))]
                hits = [
                    spot is not None and (rule is None or rule.split()[0] in spot.columns) for spot in spots
                ]
                shares[way] = round(100 * sum(hits) / len(hits))
                unplanted += [(name, spot.description, spot.outcomes) for spot in spots if spot and not rule]
    print("Percent of seeds with the rule as the first blind spot, or with any where there is no rule")
    print(pd.DataFrame(found).T.to_string())
    print("Those where there is no rule, and the most outcomes that they had")
    print(pd.DataFrame(unplanted).groupby([0, 1])[2].agg(["size", "max"]).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
