"""Time the automaton solver: `python benchmarks/automata.py [--no-scip] [--seeds N]`.

Times are CPU seconds on one thread, once compiled. SCIP adds about five minutes.
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from automata_problems import reference

from underlearn import example
from underlearn.automata import Problem, evaluate, frontier, solve

CASES = reference("reference")
CERTIFY_SECONDS = 30

solve, frontier = partial(solve, threads=1), partial(frontier, threads=1)


def timed(function, *arguments, **options):
    began = time.process_time()
    return function(*arguments, **options), time.process_time() - began


def table(title, headers, rows):
    print(f"\n{title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def reference_rows(seeds):
    for case in CASES:
        problem = Problem(**case["problem"])
        solved = [timed(solve, problem, states) for states in (2, 3, 4)]
        curves = [timed(frontier, problem, 8, seed=seed) for seed in range(seeds)]
        known = case["best_known"].items()
        shortfall = max(value - curve[int(size)].value for curve, _ in curves for size, value in known)
        cells = [f"{seconds:.3f}{'*' * solution.optimal}" for solution, seconds in solved]
        yield case["name"], *cells, f"{max(seconds for _, seconds in curves):.2f}", f"{shortfall:.0e}"


def scip_rows():
    from automata_scip import scip_bound

    for case in CASES:
        problem = Problem(**case["problem"])
        solution, seconds = timed(solve, problem, 3, certify=CERTIFY_SECONDS)
        bound, scip_seconds = timed(scip_bound, problem, 3, CERTIFY_SECONDS, solution.value)
        gaps = f"{solution.gap:.1e}", f"{bound - solution.value:.1e}"
        yield case["name"], gaps[0], f"{seconds:.2f}", gaps[1], f"{scip_seconds:.1f}"


def random_problem(worlds, arms, payoffs, discount):
    chances = np.random.default_rng(1).dirichlet(np.ones(payoffs), (worlds, arms))
    listed = [{"arms": dict(zip("ABCDE", world, strict=False))} for world in chances]
    return Problem(discount=discount, payoffs=np.linspace(0, 1, payoffs), worlds=listed)


def beta_problem(arms, discount):
    return Problem(
        discount=discount, payoffs=[0, 1], arms={name: {"beta": [1, 1]} for name in "ABCDE"[:arms]}
    )


def large_rows():
    for name, problem, states in [
        ("400 random worlds, 5 arms, δ = 0.9999", random_problem(400, 5, 2, 0.9999), 16),
        ("400 random worlds, 5 arms, δ = 0.9999", random_problem(400, 5, 2, 0.9999), 4),
        ("2 Beta arms (400 worlds), δ = 0.99", beta_problem(2, 0.99), 8),
        ("5 Beta arms (1,024 worlds), δ = 0.9", beta_problem(5, 0.9), 8),
        ("20,000 random worlds, 3 arms, 4 payoffs, δ = 0.95", random_problem(20_000, 3, 4, 0.95), 4),
    ]:
        solution, seconds = timed(solve, problem, states)
        bayes, evaluating = solution.yardsticks.bayes, timed(evaluate, problem, solution.automaton)[1]
        cells = f"{solution.value:.6f}", f"{solution.gap:.1e}", f"{bayes.high - bayes.low:.1e}"
        yield name, states, f"{seconds:.1f}", f"{evaluating:.4f}", *cells


def command_rows():
    for arguments in ("solve coins --states 2", "solve coins --states 4", "frontier coins --max-states 8"):
        name, problem, *options = arguments.split()
        command = [sys.executable, "-m", "underlearn", "automaton", name, example(problem), *options]
        before = os.times()
        subprocess.run([*command, "--threads", "1"], check=True, capture_output=True)
        yield f"`automaton {arguments}`", f"{sum(os.times()[2:4]) - sum(before[2:4]):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-scip", action="store_true", help="leave out the comparison with SCIP")
    parser.add_argument("--seeds", type=int, default=3, help="seeds for each frontier")
    options = parser.parse_args()
    print(f"First call: {timed(frontier, Problem.load(example('coins')), 2)[1]:.1f} s")
    headers = ["Problem", "2 states", "3 states", "4 states", "Frontier to 8", "Worst shortfall"]
    table("Reference problems (* shown optimal to 1e-6)", headers, reference_rows(options.seeds))
    headers = ["Problem", "States", "Solve", "Evaluate", "Value", "Gap", "Bayes bracket"]
    table("Larger problems", headers, large_rows())
    table("Whole commands", ["Command", "Seconds"], command_rows())
    if not options.no_scip:
        headers = ["Problem", "Gap", "Seconds", "SCIP's gap", "SCIP's seconds"]
        table(f"Three states, at most {CERTIFY_SECONDS} s", headers, scip_rows())


if __name__ == "__main__":
    main()
