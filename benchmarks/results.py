"""CPU seconds to plot, set in LaTeX, save and load results, from small to ten times the usual size. Usage:

    python benchmarks/results.py

All is in one process, with the libraries loaded. A plot is drawn as a PNG.
"""

import io
import tempfile
import time

import numpy as np

import underlearn as ul

HIRING = ul.Scenario.load(ul.example("hiring"), {"runs": 500, "rounds": 100})
GROUP = {"candidates": 2, "mean": 3.0, "sd": 2.0, "coefficients": [1.0]}
GRID = dict.fromkeys(["market.noise_sd", "groups.minority.mean"], np.linspace(1, 3, 40).tolist())


def simulated(**changes):
    return lambda: ul.simulate(HIRING.with_changes(**changes))


CASES = {
    "500 runs": simulated(),
    "200,000 runs": simulated(runs=200_000, rounds=20),
    "20 groups": simulated(groups={f"group {at}": GROUP for at in range(20)}),
    "30 mechanisms": simulated(mechanisms={f"ucb {at}": ul.UCB(radius=at / 10) for at in range(1, 31)}),
    "A trace of 30,000 rounds": lambda: ul.trace(HIRING.with_changes(rounds=30_000), 0),
    "A sweep of 1,600 points": lambda: ul.sweep(HIRING.with_changes(runs=16, rounds=20), GRID),
}


def seconds(result):
    with tempfile.TemporaryDirectory() as folder:
        for job in (
            lambda: ul.plot(result).savefig(io.BytesIO()),
            lambda: ul.latex(result),
            lambda: ul.save(result, folder),
            lambda: ul.load(folder),
        ):
            start = time.process_time()
            job()
            yield f"{time.process_time() - start:.2f}"


if __name__ == "__main__":
    list(seconds(CASES["500 runs"]()))
    print("| Result | `plot` | `latex` | `save` | `load` |\n|---|---|---|---|---|")
    for name, make in CASES.items():
        print(f"| {name} | {' | '.join(seconds(make()))} |", flush=True)
