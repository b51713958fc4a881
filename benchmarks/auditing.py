"""The time and memory of `audit` and `advise` from the command line, once compiled. Usage:

    python benchmarks/auditing.py [NAME ...]

Every table has a group of four average candidates who did badly, so that each audit has to search.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

# Rows, features and groups, and whether the outcome is 0/1.
TABLES = {
    "small": (2_000, 5, 3, False),
    "groups": (2_000, 12, 8, False),
    "binary": (100_000, 12, 3, True),
    "large": (1_000_000, 30, 4, False),
}


def write_table(path, rows, features, groups, binary):
    """Numbers, of which the first has gaps, and one category."""
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, features)).round(4)
    score = x @ random.normal(size=features) * 0.6 / features**0.5 + random.normal(size=rows)
    group = random.integers(groups - 1, size=rows)
    group[:4], x[:4], score[:4] = groups - 1, 0, -1.0
    columns = {f"x{j}": x[:, j] for j in range(features)}
    columns["x0"] = pa.array(x[:, 0], mask=random.random(rows) < 0.05)
    columns["x1"] = np.array(["low", "middle", "high"])[np.digitize(x[:, 1], [-0.5, 0.5])]
    outcome = (score > 0) * 1 if binary else score.round(4)
    pyarrow.csv.write_csv(
        pa.table({"group": np.char.add("g", group.astype(str)), "y": outcome, **columns}), path
    )
    return ["--group", "group", "--outcome", "y", "--features", ",".join(columns)]


def measure(*arguments):
    """The command's JSON, and a line of what it used."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "underlearn", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        document = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return document, f"{wall:6.1f} s  {cpu:6.1f} CPU s  {usage.ru_maxrss / 1024:5.0f} MB"


def main(names):
    with tempfile.TemporaryDirectory() as folder:
        table, candidates = Path(folder, "table.csv"), Path(folder, "candidates.csv")
        for name in names:
            rows, *shape = TABLES[name]
            write_table(candidates, 50, *shape)
            options = write_table(table, 200, *shape)
            measure("audit", table, *options, "--rounds", 200, "--effort", 0.01)
            measure("advise", table, "--candidates", candidates, *options)
            # In a process of its own, because a child's peak memory starts from its parent's.
            subprocess.run([sys.executable, __file__, "--write", name, table], check=True)
            audit, used = measure(
                "audit", table, *options, "--share", f"g{shape[1] - 1}=0.1", "--out", Path(folder, name)
            )
            print(f"{name:7} {rows:>9,} rows  audit  {used}  {audit['verdict']}")
            used = measure("advise", table, "--candidates", candidates, *options)[1]
            print(f"{name:7} {rows:>9,} rows  advise {used}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write_table(sys.argv[3], *TABLES[sys.argv[2]])
    else:
        main(sys.argv[1:] or TABLES)
