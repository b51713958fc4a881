"""The time of a full replication, once compiled. Usage:

    python benchmarks/replicate.py

Each paper is timed in Python, computing and saving apart. Then the whole command is timed in a new process.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from underlearn.papers.replicate import PLANS, replicate
from underlearn.report.saving import save


@contextmanager
def timed(cells):
    wall, cpu = time.perf_counter(), cpu_seconds()
    yield
    cells.append(f"{time.perf_counter() - wall:.1f} s ({cpu_seconds() - cpu:.1f} s)")


def cpu_seconds():
    return sum(os.times()[:4])


if __name__ == "__main__":
    replicate(scale=0.01)
    print("| | Experiments and claims: wall (CPU) | Drawing and saving |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for paper in PLANS:
            cells = [paper]
            with timed(cells):
                result = replicate(paper)
            with timed(cells):
                save(result, Path(folder, paper))
            print(f"| {' | '.join(cells)} |", flush=True)
        command, cells = [sys.executable, "-m", "underlearn", "replicate", "--out", Path(folder, "all")], []
        with timed(cells):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(f"\n`underlearn replicate --out DIR`: {cells[0]}")
