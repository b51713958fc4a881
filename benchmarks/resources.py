"""What a user waits for at the command line, and the memory that it takes. Usage:

python benchmarks/resources.py
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from underlearn.examples import example

SIMULATE = ["simulate", str(example("hiring"))]


def run(arguments, interrupt_after=None, **environment):
    """Seconds, counted from the interrupt if there is one, and peak megabytes."""
    start = time.perf_counter()
    command = [str(Path(sys.executable).with_name("underlearn")), *arguments]
    # A background job would pass on its deafness to Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    if interrupt_after:
        time.sleep(interrupt_after)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
    _, status, usage = os.wait4(process.pid, 0)
    assert bool(status) == bool(interrupt_after), arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(scratch):
    out = ["--out", f"{scratch}/result", "--force"]
    demo, cold = SIMULATE + out, {"NUMBA_CACHE_DIR": f"{scratch}/cache"}
    long = [*SIMULATE, "--set", "runs=100", "--set", "rounds=10000000"]
    jobs = {
        "`--help`": lambda: min(run(["--help"]) for _ in range(5)),
        "The demo, with nothing compiled": lambda: run(demo, **cold),
        "The demo, once compiled": lambda: min(run(demo, **cold) for _ in range(3)),
        "The demo without `--out`": lambda: min(run(SIMULATE, **cold) for _ in range(3)),
        "A million runs of three mechanisms, saved": lambda: run([*demo, "--set", "runs=1000000"]),
        "100 runs of ten million rounds, saved": lambda: run(long + out),
        "Ctrl-C while simulating": lambda: run(long, interrupt_after=3),
        "Ctrl-C while compiling": lambda: run(long, interrupt_after=2, NUMBA_CACHE_DIR=f"{scratch}/empty"),
    }
    print("| Job | Seconds | Peak MB |\n|---|---|---|")
    for name, job in jobs.items():
        seconds, megabytes = job()
        print(f"| {name} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
