"""Storing evaluations, solutions and frontiers. Each is restored from `problem.toml` and its summary."""

from collections.abc import Callable
from typing import Any

import numpy as np

from underlearn.automata import Automaton, Evaluation, Frontier, Problem, Solution, Yardstick
from underlearn.automata.frontiers import SIZES, Size
from underlearn.automata.yardsticks import Yardsticks
from underlearn.base.writing import json_text
from underlearn.report.automata.terms import Answer, shown_evaluation
from underlearn.store.contents import Codec, Contents

PROBLEM = "problem.toml"


def contents(result: Answer) -> Contents:
    """The files and tables. Those of one automaton are, for a frontier, of its chosen size."""
    shown = shown_evaluation(result)
    files = {
        PROBLEM: result.problem.to_toml(),
        "automaton.json": json_text(shown.automaton.to_json()),
        "automaton.dot": shown.diagram().dot(),
    }
    tables = {"worlds": shown.worlds(), "transitions": shown.transitions()}
    if isinstance(result, Frontier):
        return Contents(result.to_json(), files, {**tables, "frontier": result.summary()}, result.chosen.seed)
    return Contents(result.to_json(), files, tables, result.seed if isinstance(result, Solution) else None)


def _frontier(problem: Problem, summary: Any) -> Frontier:
    solutions = tuple(_solution(problem, point) for point in summary["points"])
    sizes = {name: Size(summary[name], summary[f"{name}_proved"]) for name in SIZES}
    return Frontier(solutions, summary["epsilon"], summary["state_cost"], **sizes)


def _yardsticks(summary: Any) -> Yardsticks:
    def yardstick(name: str) -> Yardstick:
        low, high = summary[f"{name}_bracket"]
        return Yardstick(summary[f"{name}_value"], low, high, summary[f"{name}_exact"])

    return Yardsticks(yardstick("bayes"), yardstick("myopic"))


def _evaluation(problem: Problem, summary: Any) -> Evaluation:
    arrays = "world_values", "world_best_arm_shares", "start_values", "state_shares"
    return Evaluation(
        problem,
        Automaton.from_document(summary["automaton"]),
        value=summary["value"],
        best_arm_share=summary["best_arm_share"],
        yardsticks=_yardsticks(summary) if "bayes_value" in summary else None,
        **{name: np.array(summary[name]) for name in arrays},
    )


def _solution(problem: Problem, summary: Any) -> Solution:
    plain = {
        key: summary[key] for key in ("states", "upper_bound", "deterministic_bound", "tolerance", "seed")
    }
    plain |= {key: summary.get(key) for key in ("random_arms_value", "arrow_cost")}
    net_gap = summary["gap"] if plain["arrow_cost"] else None
    return Solution(_evaluation(problem, summary), _yardsticks(summary), **plain, net_gap=net_gap)


def _codec(restore: Callable[[Problem, Any], Answer]) -> Codec[Answer]:
    return Codec(contents, lambda folder: restore(Problem.load(folder.path / PROBLEM), folder.summary()))


EVALUATION, SOLUTION, FRONTIER = _codec(_evaluation), _codec(_solution), _codec(_frontier)
