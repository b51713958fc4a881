"""Policies on real tables, and the time and memory of the command. Usage:

    python benchmarks/backtest.py [FOLDER OF PUBLIC TABLES]

Without a folder, only the bundled `acs12.csv` is compared. `docs/performance.md` names the other tables.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import underlearn as ul

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.auditing.spoiling import TABLES, read

POLICIES = ["epsilon-greedy:0.1", "ucb", "ucb:2", "thompson", "information"]


def compare(folder):
    """Each policy's loss, as a percentage of what full knowledge gains over random selection."""
    losses = {}
    for name, columns in TABLES.items():
        if (table := read(name, folder)) is None:
            continue
        for rounds in (30, 300):
            options = {"drop_unknown": True, "policies": POLICIES, "rounds": rounds, "runs": 60_000 // rounds}
            found = ul.backtest(table, **columns, **options)
            knowing, random = (found.estimate(each, "gain").mean for each in ("full knowledge", "random"))
            gains = {each: found.estimate(each, "gain") for each in ("do nothing", *POLICIES)}
            row = {each: 100 * (knowing - gain.mean) / (knowing - random) for each, gain in gains.items()}
            losses[rounds, name] = row | {"se": 100 * gains["information"].se / (knowing - random)}
    print(pd.DataFrame(losses).T.sort_index().round(1).to_string())


def write(path, rows, features, binary):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, features)).round(3)
    y = x @ random.normal(size=features) / features**0.5 + random.normal(size=rows)
    table = pd.DataFrame(x).add_prefix("x")
    groups = random.choice(["a", "b", "c"], rows, p=[0.7, 0.2, 0.1])
    table.assign(g=groups, y=(y > 0) * 1 if binary else y.round(3)).to_csv(path, index=False)


def time_the_command():
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "table.csv"
        for rows, features, binary in [
            (10**4, 10, 0),
            (10**4, 10, 1),
            (10**4, 25, 0),
            (10**6, 10, 1),
            (10**6, 25, 0),
        ]:
            # In a process of its own, since a child's peak memory starts from its parent's.
            subprocess.run(
                [sys.executable, __file__, "--write", path, *map(str, (rows, features, binary))], check=True
            )
            names = ",".join(f"x{at}" for at in range(features))
            command = [sys.executable, "-m", "underlearn", "backtest", path, "--outcome", "y", "--group", "g"]
            # The first run may compile.
            for _ in range(1 + (rows < 10**6)):
                began = time.perf_counter()
                child = subprocess.Popen([*command, "--features", names], stdout=subprocess.DEVNULL)
                _, status, usage = os.wait4(child.pid, 0)
                assert status == 0
            kind = "0/1" if binary else "a number"
            seconds, megabytes = time.perf_counter() - began, usage.ru_maxrss / 1024
            print(
                f"{rows:,} rows, {features} features, {kind}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        write(sys.argv[2], *map(int, sys.argv[3:]))
    else:
        time_the_command()
        compare(sys.argv[1] if len(sys.argv) > 1 else None)
