"""Automata and their values as tables, for the terminal and the report alike."""

from collections.abc import Iterable

import numpy as np

from underlearn.automata import Evaluation, Frontier, Solution
from underlearn.automata.diagram import with_chance
from underlearn.base.numbers import counted, percent
from underlearn.report.automata.findings import findings
from underlearn.report.automata.terms import (
    Answer,
    class_text,
    describe,
    loss_text,
    shown_evaluation,
    value_text,
    yardstick_text,
)
from underlearn.report.terminal import TextTable, one_of

MAX_WORLD_ROWS = 30
MAX_RULE_ARROWS = 1024
MAX_MIXES = 64


def blocks(result: Answer) -> list[str | TextTable]:
    """What the command prints."""
    return [value_table(result), rule_table(shown_evaluation(result)), *findings(result)]


def value_table(result: Answer) -> TextTable:
    """Each value beside the two yardsticks."""
    problem, yardsticks = result.problem, result.yardsticks
    if isinstance(result, Frontier):
        return _frontier_table(result)
    rows = [[f"Automaton, {counted(result.automaton.states, 'state')}", value_text(problem, result.value)]]
    note = "A value is the expected discounted payoff times 1 − discount."
    if yardsticks is None:
        return TextTable(describe(problem), ["Learner", "Value"], rows, note)
    bayes, myopic = yardsticks
    rows[0].append(loss_text(problem, bayes, result.value))
    if isinstance(result, Solution):
        rows += [[name, value_text(problem, value), ""] for name, value in _bound_rows(result).items()]
    myopia = loss_text(problem, bayes, myopic.value, myopic.exact)
    rows.append(["Bayes: perfect memory", yardstick_text(problem, bayes), ""])
    rows.append(["Myopic: never experiments", yardstick_text(problem, myopic), myopia])
    return TextTable(describe(problem), ["Learner", "Value", "Loss"], rows, note)


def _bound_rows(solution: Solution) -> dict[str, float]:
    size = counted(solution.states, "state")
    if solution.arrow_cost:
        net = solution.value_less_arrows
        return {
            f"Less the cost of {counted(solution.arrows, 'arrow')}": net,
            f"Its bound, {solution.automaton_class}": net + solution.gap,
        }
    bounds = {"deterministic": solution.deterministic_bound, solution.bound_class: solution.upper_bound}
    return {f"Bound on {size}, {kind}": bound for kind, bound in bounds.items() if bound is not None}


def _frontier_table(frontier: Frontier) -> TextTable:
    problem, (bayes, myopic), solutions = frontier.problem, frontier.yardsticks, frontier.solutions

    def values(numbers: Iterable[float]) -> list[str]:
        return [value_text(problem, number) for number in numbers]

    priced = frontier.chosen.arrow_cost is not None
    columns = {
        "States": [str(s.states) for s in solutions],
        "Status": ["optimal" if s.optimal else "best found" for s in solutions],
        "Arrows": [str(s.arrows) for s in solutions] * priced,
        "Value": values(s.value for s in solutions),
        "Bound": values(s.value + s.gap for s in solutions) * (not priced),
        "Loss": [loss_text(problem, bayes, s.value) for s in solutions],
        "Less cost": values(map(frontier.net_value, solutions)) * (priced or frontier.state_cost is not None),
        "Its bound": values(frontier.net_value(s) + s.gap for s in solutions) * priced,
    }
    shown = {name: cells for name, cells in columns.items() if cells}
    note = f"Bayes value {yardstick_text(problem, bayes)}. Myopic value {yardstick_text(problem, myopic)}."
    note += f" Values and bounds are for {class_text(frontier.chosen.automaton_class, 'automata')}."
    rows = [list(row) for row in zip(*shown.values(), strict=True)]
    return TextTable(describe(problem), list(shown), rows, note, text_columns=2)


def rule_table(evaluation: Evaluation) -> TextTable:
    """Where each state that can be reached goes after each payoff."""
    diagram, automaton = evaluation.diagram(), evaluation.automaton
    moves: list[list[str]] = [[] for _ in diagram.states]
    for source, target, label, _ in diagram.arrows:
        moves[source].append(f"{label} → {'stay' if source == target else diagram.states[target].name}")
    rows = [
        [state.name, with_chance("start", state.start) if state.start else "", ";  ".join(row)]
        for state, row in zip(diagram.states, moves, strict=True)
    ]
    seen = evaluation.problem.observed
    note = "".join(f"{name} plays {mix}. " for name, mix in diagram.mixes[:MAX_MIXES])
    note += f"{'A state with no star' if note else 'A state'} plays the arm that it is named for. "
    note += f"A percentage {'on a move ' * bool(diagram.mixes)}is the chance of the move after that {seen}."
    if unreached := automaton.states - len(rows):
        note += f" {counted(unreached, 'state')} cannot be reached."
    shown = int(np.searchsorted(np.cumsum(list(map(len, moves))), MAX_RULE_ARROWS, side="right"))
    if shown < len(rows):
        note += f" These are the first {shown} of {len(rows)} states. --json and --out give them all."
    title = f"The rule with {counted(automaton.states, 'state')}"
    headers, arm = ["State", "", f"{seen.capitalize()} → next state"], one_of(evaluation.problem.arm_names)
    states = rf"(?<=→ ){arm}|^{arm}(?=[ *#\d]*$)"
    return TextTable(title, headers, rows[:shown], note, text_columns=3, names=states)


def world_table(evaluation: Evaluation) -> TextTable:
    """The worlds that add most to the loss against always playing the best arm."""
    worlds, problem = evaluation.worlds(), evaluation.problem
    loss = worlds["prior"] * (worlds["best_mean"] - worlds["value"])
    shown = worlds.iloc[np.sort(np.argsort(-loss.to_numpy(), kind="stable")[:MAX_WORLD_ROWS])]
    rows = [
        [
            str(row["world"]),
            row["best_arm"],
            percent(row["prior"]),
            value_text(problem, row["best_mean"]),
            value_text(problem, row["value"]),
            percent(row["best_arm_share"]),
        ]
        for row in shown.to_dict("records")
    ]
    note = "Worlds count from 0. Of tied best arms, the first is named."
    if len(shown) < len(worlds):
        note += f" These {len(shown)} of {len(worlds):,} worlds add most to the loss."
    headers = ["World", "Best arm", "Prior", "Its mean", "Automaton's value", "Ends on a best arm"]
    return TextTable("World by world", headers, rows, note, text_columns=2)
