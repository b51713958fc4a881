"""Wider classes, and four states: `python benchmarks/automata_classes.py [PART ...] [--full]`.

Times are CPU seconds on one thread, once compiled. `--full` gives the bounds 30 s in place of 5, sets SCIP
beside them, and tries 30 problems with 20 seeds in place of 8 with 5. That takes about ten minutes.
"""

import argparse
import time
from itertools import count, islice

from automata import table, timed
from automata_problems import close_call, drawn_problem, reference

import underlearn as ul
from underlearn.automata import Problem, frontier, solve
from underlearn.automata.bandit import Bandit
from underlearn.automata.climbing import Climbs
from underlearn.automata.contest import Contest
from underlearn.automata.machine import Kind
from underlearn.automata.search import Search
from underlearn.automata.workers import serially
from underlearn.automata.yardsticks import bayes_bracket

FIRST_UNSEEN = 100_000  # the search was tuned on problems drawn with seeds below 10,000


def random_arms(full):
    def rows():
        for case in reference("random-arms"):
            for size, known in case["best_known"].items():
                problem = Problem(**case["problem"])
                found, seconds = timed(solve, problem, int(size), random_arms=True, threads=1)
                fixed = solve(problem, int(size), threads=1)
                cells = (
                    f"{found.value:.6f}",
                    f"{found.value - known:+z.1e}",
                    f"{found.gap:.1e}",
                    f"{seconds:.1f}",
                )
                yield case["name"], size, f"{fixed.value:.6f}", fixed.random_arms_value is not None, *cells

    headers = [
        "Problem",
        "States",
        "Fixed arms",
        "Told of more",
        "Random arms",
        "Over best known",
        "Gap",
        "Seconds",
    ]
    table("Random arms", headers, rows())


def limits(full):
    coins, test = (Problem.load(ul.example(name)) for name in ("unequal-coins", "hellman-cover"))

    def rows():
        for states in (2, 3, 4):
            odds = 4 ** (states - 1)
            for name, problem, limit in [
                ("unequal-coins", coins, 0.1 + 0.3 * odds / (1 + odds)),
                ("hellman-cover", test, 1 / (1 + 6 ** ((1 - states) / 2))),
            ]:
                patient = (problem.with_changes({"discount": 1 - 10.0**-power}) for power in (2, 4, 6, 8))
                found = (
                    solve(p, states, random_arms=problem is coins, effort=0.3, threads=1) for p in patient
                )
                yield name, states, f"{limit:.6f}", *(f"{limit - best.value:.1e}" for best in found)

    headers = ["Problem", "States", "Limit", "1 − δ = 1e-2", "1e-4", "1e-6", "1e-8"]
    table("How far the value is below its limit", headers, rows())


def arrows(full):
    def rows():
        for name, cost in [("borgers-morales", 0.017), ("coins", 0.005), ("safe-or-risky", 0.002)]:
            curve, seconds = timed(frontier, Problem.load(ul.example(name)), 4, arrow_cost=cost, threads=1)
            closed = sum(solution.optimal for solution in curve.solutions)
            yield name, cost, curve.chosen.states, curve.chosen.arrows, closed, f"{seconds:.1f}"

    headers = ["Problem", "Cost", "Best states", "Arrows", "Sizes shown optimal", "Seconds"]
    table("A frontier to four states with a cost on arrows", headers, rows())


def bounds(full):
    allowed = 30 if full else 5

    def rows():
        for case in reference("reference")[5:]:
            problem = Problem(**case["problem"])
            found, seconds = timed(solve, problem, 4, certify=allowed, threads=1)
            cells = [f"{found.bayes_value - found.value:.1e}", f"{found.gap:.1e}", f"{seconds:.1f}", ""]
            if full:
                from automata_scip import scip_bound

                cells[-1] = f"{scip_bound(problem, 4, allowed, found.value) - found.value:.1e}"
            yield case["name"], *cells

    table(
        f"Four states, at most {allowed} s",
        ["Problem", "Gap to Bayes", "Gap", "Seconds", "SCIP's gap"],
        rows(),
    )


def worth_learning():
    """Problems that the search never saw, in which perfect memory gains. Some are close calls."""
    for seed in count(FIRST_UNSEEN):
        bandit = Bandit.of((drawn_problem if seed % 5 else close_call)(seed)).distinct()
        bayes = bayes_bracket(bandit, 0.1)
        if bayes.low > (bandit.prior @ bandit.means).max() + 1e-4:
            yield bandit, bayes


def seeds(full):
    """This is `solve` without the yardsticks, which would take most of the time."""
    problems, tries = (30, 20) if full else (8, 5)
    misses, began = [], time.process_time()
    for bandit, bayes in islice(worth_learning(), problems):
        values = []
        for seed in range(tries):
            contest = Contest(
                Search(Climbs(bandit, Kind.FIXED_ARMS, 0, serially), seed, 1), 4, bayes, 1e-6, []
            )
            contest.run([4], 0, lambda share: None)
            values.append(contest.best[4].value)
        misses += [max(values) - value for value in values if value < max(values) - 1e-6]
    solves, seconds = problems * tries, time.process_time() - began
    row = (
        problems,
        tries,
        f"{solves - len(misses)} of {solves}",
        f"{max(misses, default=0):.0e}",
        f"{seconds / solves:.2f}",
    )
    table(
        "Seeds at four states",
        ["Problems", "Seeds", "Within 1e-6 of the best", "Worst miss", "Seconds"],
        [row],
    )


def main():
    parts = {part.__name__: part for part in (random_arms, limits, arrows, bounds, seeds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; default: all")
    parser.add_argument("--full", action="store_true")
    options = parser.parse_args()
    frontier(Problem.load(ul.example("coins")), 3, threads=1)  # compiles
    for name in options.parts or parts:
        parts[name](options.full)


if __name__ == "__main__":
    main()
