"""Sweeps, design and Dask on the 2020 market. Usage:

    python benchmarks/studies.py [grid] [design] [memory] [dask] [scheduler] [seeds]

With no name it runs them all, in about ten minutes. Clusters are started here, on loopback.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import psutil
from distributed import Client

import underlearn as ul

HIRING = str(ul.example("hiring"))
GRID = ["sweep", HIRING, "--vary=groups.majority.candidates=2:21", "--vary=market.noise_sd=0.2:4:0.2"]


def run(*arguments):
    """Wall seconds, CPU seconds and peak megabytes of a command that saves its result, with two threads."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "underlearn", *arguments, "--threads=2", f"--out={folder}"]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, arguments
        return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def show(name, measured):
    print(f"{name}: {measured[0]:.1f} s, {measured[1]:.1f} CPU s, {measured[2]:.0f} MB", flush=True)


@contextmanager
def cluster():
    """A scheduler and two workers, each a process. Gives the address and the processes."""
    with tempfile.TemporaryDirectory() as folder:
        shared = [f"--scheduler-file={folder}/scheduler.json", "--host=127.0.0.1", "--no-dashboard"]
        worker = ["worker", "--nthreads=1", "--no-nanny", f"--local-directory={folder}"]
        processes = [
            psutil.Popen(
                [sys.executable, "-m", "dask", *role, *shared, "--dashboard-address=127.0.0.1:0"],
                stderr=subprocess.DEVNULL,
            )
            for role in (["scheduler", "--port=0"], worker, worker)
        ]
        try:
            with Client(scheduler_file=f"{folder}/scheduler.json") as client:
                client.wait_for_workers(2, timeout=60)
                address = client.scheduler.address
            yield address, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


@contextmanager
def empty_cache():
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        yield Path(cache)


def grid():
    with empty_cache() as cache:
        show("One point, nothing compiled", run("sweep", HIRING, "--vary=seed=1"))
        before = set(cache.rglob("*.nbc"))
        show("20 × 20 grid", run(*GRID))
        print(f"Kernels compiled during the grid: {len(set(cache.rglob('*.nbc')) - before)}")


def design_times():
    with empty_cache():
        show("design at 1%, nothing compiled", run("design", HIRING, "--max-risk=0.01"))
        for risk in (0.05, 0.01, 0.001):
            show(f"design at {risk:.1%}", run("design", HIRING, f"--max-risk={risk}"))


def memory():
    for side in (10, 100):
        keys = [f"--vary=seed=1:{side}", f"--vary=rounds=101:{100 + side}"]
        show(f"{side * side:,} points of 64 runs", run("sweep", HIRING, "--set=runs=64", *keys, "--json"))


def dask():
    study = [*GRID, "--set=runs=10000"]
    run("sweep", HIRING, "--vary=seed=1")
    on_threads = run(*study)
    show("Threads", on_threads)
    with cluster() as (address, processes):
        before = sum(map(cpu_seconds, processes))
        seconds, own, megabytes = run(*study, f"--scheduler={address}")
        cpu = own + sum(map(cpu_seconds, processes)) - before
    show("Dask", (seconds, cpu, megabytes))
    print(f"Dask over threads: {seconds / on_threads[0] - 1:+.1%} time, {cpu / on_threads[1] - 1:+.1%} CPU")


def scheduler():
    """The CPU time that one more task costs the two processes that cannot be multiplied."""
    with cluster() as (address, processes):
        spent = []
        for points in (100, 2100):
            before = cpu_seconds(processes[0])
            small = ["--set=runs=16", "--set=rounds=50", f"--vary=seed=1:{points}"]
            own = run("sweep", HIRING, *small, f"--scheduler={address}", "--json")[1]
            spent.append((cpu_seconds(processes[0]) - before, own))
    for name, few, many in zip(("scheduler", "client"), *spent, strict=True):
        print(f"One task costs the {name} {(many - few) / 2:.2f} ms")


def seeds(max_risk=0.01, runs=200_000):
    scenario, met, risks, bills = ul.Scenario.load(HIRING), 0, [], []
    for seed in range(1, 21):
        best = ul.design(scenario.with_changes(seed=seed), max_risk).best
        fresh = scenario.with_changes(seed=1000 + seed, runs=runs, mechanisms={"best": best.mechanism})
        result = ul.simulate(fresh, curves=False)
        risks.append(max(result.estimate("best", "under_hired", group).mean for group in scenario.groups))
        bills.append(result.estimate("best", "cost_saving_subsidy").mean)
        met += risks[-1] <= max_risk
    print(f"Target of {max_risk:.0%} met on {runs:,} fresh runs for {met} of 20 seeds")
    print(f"Risks {min(risks):.2%} to {max(risks):.2%}; bills {min(bills):.2f} to {max(bills):.2f}")


if __name__ == "__main__":
    jobs = {"grid": grid, "design": design_times} | {
        job.__name__: job for job in (memory, dask, scheduler, seeds)
    }
    for name in sys.argv[1:] or jobs:
        jobs[name]()
