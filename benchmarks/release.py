"""What users wait for, as a share of the time that an earlier release takes. Usage:

    python benchmarks/release.py CHECKOUT [JOB ...] [--audit "TABLE --group g --outcome y ..."]

CHECKOUT holds the release's `src`. The jobs are engine, demo, solve, audit and replicate; without names, all
but the audit run, and that too if `--audit` gives its arguments. The two versions take turns, each with a
cache of compiled code of its own, and the best time of each counts. Commands are timed whole, by the wall
clock and in CPU seconds. The engine is timed as whole `simulate` calls on one thread, in CPU nanoseconds per
run and round.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ENGINE_CASES = [(d, rule) for d in (1, 2, 3) for rule in ("laissez-faire", "ucb", "hybrid")]
ENGINE = """
import json, sys, time
import underlearn as ul

for line in sys.stdin:
    d, rule = json.loads(line)
    group = {"mean": 3.0, "sd": 2.0, "coefficients": [1.0] * d}
    groups = {"majority": group | {"candidates": 10}, "minority": group | {"candidates": 2}}
    scenario = ul.Scenario(
        rounds=1000, runs=2000, market={"noise_sd": 2.0}, groups=groups, mechanisms={rule: {"rule": rule}}
    )
    start = time.process_time()
    ul.simulate(scenario, threads=1)
    print((time.process_time() - start) / (scenario.runs * scenario.rounds) * 1e9, flush=True)
"""
TARGETS = {"engine": 0.77, "demo": 0.6, "solve": 0.5, "audit": 0.25, "replicate": 0.67}


class Version:
    def __init__(self, checkout, folder):
        self.source, self.folder = checkout.resolve() / "src", folder
        folder.mkdir(parents=True, exist_ok=True)

    def environment(self, cache=None):
        return os.environ | {
            "PYTHONPATH": str(self.source),
            "NUMBA_CACHE_DIR": cache or str(self.folder / "cache"),
        }

    def example(self, name):
        return str(self.source / "underlearn" / "examples" / name)

    def seconds(self, *arguments, cache=None):
        """Wall and CPU seconds of one command."""
        wall, cpu = time.perf_counter(), sum(os.times()[2:4])
        command = [sys.executable, "-m", "underlearn", *arguments]
        done = subprocess.run(command, env=self.environment(cache), capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{shlex.join(command)} failed with {self.source}:\n{done.stderr}")
        return time.perf_counter() - wall, sum(os.times()[2:4]) - cpu

    def saving(self, *arguments):
        with tempfile.TemporaryDirectory() as scratch:
            return self.seconds(*arguments, "--out", f"{scratch}/result")

    def first_use(self, *arguments):
        with tempfile.TemporaryDirectory() as empty:
            return self.seconds(*arguments, cache=empty)


def show(job, what, old, new):
    print(f"| {what} | {old:.2f} | {new:.2f} | {new / old:.2f} | {TARGETS[job]} |", flush=True)


def time_engine(versions, repeats):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    players = [
        subprocess.Popen([sys.executable, "-c", ENGINE], env=v.environment(), **pipes) for v in versions
    ]

    def nanoseconds(player, case):
        print(json.dumps(case), file=player.stdin, flush=True)
        return float(player.stdout.readline())

    for case in ENGINE_CASES:
        turns = [[nanoseconds(player, case) for player in players] for _ in range(1 + 3 * repeats)]
        show("engine", "engine, d = {}, {}: ns".format(*case), *np.min(turns, axis=0))
    for player in players:
        player.communicate()


def time_command(job, versions, repeats, audit):
    warm_up, timed = {
        "demo": [lambda v: v.saving("simulate", v.example("scenarios/hiring.toml"))] * 2,
        "solve": [
            lambda v: v.seconds("--help"),
            lambda v: v.first_use("automaton", "solve", v.example("problems/coins.toml"), "--states", "2"),
        ],
        "audit": [lambda v: v.seconds("audit", *shlex.split(audit))] * 2,
        "replicate": [lambda v: v.saving("replicate", "--scale", "0.01"), lambda v: v.saving("replicate")],
    }[job]
    for version in versions:
        warm_up(version)
    turns = [[timed(version) for version in versions] for _ in range(repeats if job == "demo" else 1)]
    for clock, (old, new) in zip(("wall", "CPU"), np.min(turns, axis=0).T, strict=True):
        show(job, f"{job}: {clock} s", old, new)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--audit", help="the arguments of `underlearn audit`, in quotes")
    parser.add_argument(
        "--repeats", type=int, default=3, help="of the demo; the engine has three times as many"
    )
    parser.add_argument("--caches", type=Path, help="a folder that keeps compiled code for the next time")
    given = parser.parse_args()
    jobs = given.jobs or [job for job in TARGETS if job != "audit" or given.audit]
    if set(jobs) - set(TARGETS) or ("audit" in jobs and not given.audit):
        parser.error(f"the jobs are {', '.join(TARGETS)}, and audit needs --audit")
    if not (given.checkout / "src" / "underlearn").is_dir():
        parser.error(f"{given.checkout} has no src/underlearn")
    print("| Job | Release | Now | Share | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        caches = given.caches or Path(scratch)
        versions = [Version(given.checkout, caches / "release"), Version(HERE.parent, caches / "now")]
        for job in jobs:
            if job == "engine":
                time_engine(versions, given.repeats)
            else:
                time_command(job, versions, given.repeats, given.audit)


if __name__ == "__main__":
    main()
