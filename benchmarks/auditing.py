"""The time and memory of `audit` and `advise` from the command line, once compiled. Usage:

    python benchmarks/auditing.py [NAME ...]

Every table has a row per applicant, in 20 periods. A knock-out rule shuts out all but four unlucky members of
one group, so that each audit finds a blind spot and has to look for a fix.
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
    "small": (10_000, 5, 3, False),
    "groups": (10_000, 12, 8, True),
    "binary": (100_000, 12, 3, True),
    "large": (1_000_000, 30, 4, False),
    "large 0/1": (1_000_000, 30, 4, True),
}
CANDIDATES = 10_000


def write_table(path, rows, features, groups, binary):
    """Numbers, of which the first has gaps and the last has a curved effect, and one category."""
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, features)).round(4)
    slopes = np.random.default_rng(0).normal(size=features) * 0.6 / features**0.5
    score = x @ slopes - 0.1 * x[:, -1] ** 2 + random.normal(size=rows)
    group = random.integers(groups, size=rows)
    selected = (x @ slopes + 0.5 * random.normal(size=rows) > 0.3) & (group < groups - 1) & (x[:, 2] < 1.2)
    group[:4], x[:4], score[:4], selected[:4] = groups - 1, 0, -1.0, True
    columns = {f"x{j}": x[:, j] for j in range(features)}
    columns["x0"] = pa.array(x[:, 0], mask=random.random(rows) < 0.05)
    columns["x1"] = np.array(["low", "middle", "high"])[np.digitize(x[:, 1], [-0.5, 0.5])]
    process = {
        "group": np.char.add("g", group.astype(str)),
        "y": pa.array((score > 0) * 1 if binary else score.round(4), mask=~selected),
        "selected": selected,
        "period": random.integers(20, size=rows),
    }
    pyarrow.csv.write_csv(pa.table(process | columns), path)
    named = [part for name in ("group", "selected", "period") for part in (f"--{name}", name)]
    return [*named, "--outcome", "y", "--features", ",".join(columns)]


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
        table, candidates, saved = (Path(folder, name) for name in ("table.csv", "candidates.csv", "audit"))
        for name in names:
            rows, *shape = TABLES[name]
            options = write_table(candidates, CANDIDATES, *shape)
            # In a process of its own, because a child's peak memory starts from its parent's.
            subprocess.run([sys.executable, __file__, "--write", name, table], check=True)
            today = ["advise", table, "--candidates", candidates, "--explore", 0.1]
            jobs = {
                "audit": ["audit", table, *options, "--out", saved, "--force"],
                "advise": [*today, *options],
                "advise --follow": [*today, "--follow", saved],
            }
            for job, arguments in jobs.items():
                # The first run may compile.
                document, used = [measure(*arguments) for _ in range(2)][-1]
                print(f"{name:9} {rows:>9,} rows  {job:15} {used}  {document.get('verdict', '')}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write_table(sys.argv[3], *TABLES[sys.argv[2]])
    else:
        main(sys.argv[1:] or TABLES)
