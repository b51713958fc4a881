"""Solving a bandit problem at every point of a grid."""

import hashlib
import json
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from underlearn.automata.evaluation import Evaluation, evaluate
from underlearn.automata.frontiers import frontier
from underlearn.automata.options import Options
from underlearn.automata.problem import Problem
from underlearn.automata.rules import Rule, rule_of, transplanted
from underlearn.automata.solution import Solution
from underlearn.automata.solver import check_search_size, solve
from underlearn.base.errors import InputError, suggest
from underlearn.base.progress import Progress, part_of
from underlearn.studies.execution.checkpoints import SOURCE, Checkpoints, open_checkpoints
from underlearn.studies.execution.placement import open_workers
from underlearn.studies.execution.workers import Workers
from underlearn.studies.sweep.grid import Grid, at_point
from underlearn.studies.sweep.regions import SEARCH_KEYS, VARIED_SEARCH_KEYS, ProblemSweep, setting

Point = dict[str, Any]

# Values closer than this, as a share of the payoffs' range, are tied.
TIED = 1e-11


def sweep_problem(
    problem: Problem,
    vary: Mapping[str, Iterable[Any]],
    search: Mapping[str, Any],
    threads: int | None,
    scheduler: Any,
    checkpoints: str | Path | None,
    force: bool,
    progress: Progress | None,
) -> ProblemSweep:
    """`sweep` for a problem. Every point is checked before any is solved."""
    grid, progress = Grid.of(None, vary), part_of(progress)
    search = _checked_search(search, grid)
    for point in grid.checking_order():
        try:
            there, options = setting(problem, search, grid.values(point))
            check_search_size(there, Options.from_document(options))
        except InputError as error:
            raise at_point(error, grid.values(point)) from None
    study = hashlib.sha256(repr([SOURCE, problem.to_toml(), grid.vary, search]).encode()).hexdigest()
    with (
        open_workers(problem, threads, scheduler) as workers,
        open_checkpoints(checkpoints, study, force) as saved,
    ):
        points = _solve_all(grid, search, workers, saved, progress)
    swept = ProblemSweep(problem, grid, search, points, study)
    rules = _settle_ties(swept)
    numbers = {rule: number for number, rule in enumerate(dict.fromkeys(rules), 1)}
    for found, rule in zip(points, rules, strict=True):
        found["rule"] = numbers[rule]
    progress(1.0)
    return swept


def _checked_search(search: Mapping[str, Any], grid: Grid) -> dict[str, Any]:
    for key in search:
        if key not in SEARCH_KEYS:
            raise InputError(f"there is no option '{key}'", suggest(key, SEARCH_KEYS))
        if key in grid.vary:
            raise InputError("this is both set and varied", "Do one of the two.", key)
    if "states" not in {*search, *grid.vary}:
        remedy = "Give --states (states= in Python), or vary states."
        raise InputError("a problem needs the most states allowed", remedy, "states")
    for key in grid.vary:
        if key in SEARCH_KEYS and key not in VARIED_SEARCH_KEYS:
            raise InputError("this option cannot be varied", "Run one sweep for each value.", key)
        if not grid.is_numeric(key):
            raise InputError(
                "only a problem's numbers can be varied", "Give numbers, one for each point.", key
            )
    return Options.from_document(search).model_dump(include=set(search))


def _solve_all(
    grid: Grid, search: Mapping[str, Any], workers: Workers, saved: Checkpoints, progress: Progress
) -> list[Point]:
    found = {point: kept for point in range(len(grid)) if (kept := saved.get(f"point {point}")) is not None}
    unsolved = deque(point for point in range(len(grid)) if point not in found)
    waiting: deque[tuple[int, Future[Any]]] = deque()
    while unsolved or waiting:
        while unsolved and len(waiting) < workers.backlog():
            point = unsolved.popleft()
            waiting.append((point, workers.submit(partial(_solve, search, grid.values(point)))))
        point, future = waiting.popleft()
        found[point] = future.result()
        saved.put(f"point {point}", found[point])
        progress(0.99 * len(found) / len(grid))
    return [json.loads(found[point].tobytes()) for point in range(len(grid))]


def _solve(
    search: Mapping[str, Any], values: Mapping[str, Any], base: Problem, progress: Progress | None
) -> Any:
    """One point's answer as the bytes of its JSON, since workers and checkpoints carry arrays."""
    problem, options = setting(base, search, values)
    states, state_cost = options.pop("states"), options.pop("state_cost", None)
    solutions: tuple[Solution, ...]
    options |= {"threads": 1, "progress": progress}
    try:
        if state_cost is None:
            solutions = (best := solve(problem, states, **options),)
        else:
            curve = frontier(problem, states, state_cost=state_cost, **options)
            solutions, best = curve.solutions, curve.chosen
    except InputError as error:
        raise at_point(error, values) from None
    net = [solution.value_less_arrows - (state_cost or 0) * solution.states for solution in solutions]
    gap = max(value + solution.gap for value, solution in zip(net, solutions, strict=True)) - max(net)
    answer = {key: getattr(best, key) for key in ("value", "upper_bound", "bayes_value", "myopic_value")}
    answer |= {"loss": max(0, best.bayes_value - best.value), "net_value": max(net), "gap": gap}
    answer |= {"optimal": gap <= best.tolerance, "random_arms_value": best.random_arms_value}
    return np.frombuffer(json.dumps(answer | _described(best.evaluation)).encode(), np.uint8)


def _described(found: Evaluation) -> Point:
    return {
        "states_used": found.automaton.states,
        "arrows": found.arrows,
        "best_arm_share": found.best_arm_share,
        "automaton": found.automaton.to_json(),
    }


def _settle_ties(swept: ProblemSweep) -> list[Rule]:
    """Each point's rule. Where a neighbour's more common rule does just as well, the point takes it.

    The search breaks ties by chance, and each would otherwise look like a change in the best automaton.
    """
    points, kind = swept.points, Options.from_document(swept.search).kind
    rules = [rule_of(swept.problem_at(at), swept.automaton_at(at)) for at in range(len(points))]
    rank = {rule: place for place, (rule, _) in enumerate(Counter(rules).most_common())}
    waiting, tried = deque(range(len(points))), set[tuple[int, Rule]]()
    while waiting:
        source = waiting.popleft()
        for at in _neighbours(swept.grid, source):
            if rank[rules[source]] >= rank[rules[at]] or (at, rules[source]) in tried:
                continue
            tried.add((at, rules[source]))
            problem = swept.problem_at(at)
            rival = evaluate(problem, transplanted(swept.automaton_at(source), problem, kind))
            if _ties(rival, points[at]) and rule_of(problem, rival.automaton) == rules[source]:
                points[at] |= _described(rival)
                rules[at] = rules[source]
                waiting.append(at)
    return rules


def _ties(rival: Evaluation, point: Point) -> bool:
    lowest, highest = rival.problem.pay_range
    is_priced = point["net_value"] != point["value"]
    is_no_larger = rival.automaton.states <= point["states_used"] and not (
        is_priced and rival.arrows > point["arrows"]
    )
    return bool(is_no_larger and abs(rival.value - point["value"]) <= TIED * (highest - lowest))


def _neighbours(grid: Grid, point: int) -> Iterator[int]:
    place = np.unravel_index(point, grid.shape)
    for axis, step in product(range(len(place)), (-1, 1)):
        if 0 <= place[axis] + step < grid.shape[axis]:
            yield point + step * int(np.prod(grid.shape[axis + 1 :]))
