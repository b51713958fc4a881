"""Automata and their values as tables, for the terminal and the report alike."""

import numpy as np

from underlearn.automata import Evaluation, Frontier, Solution
from underlearn.automata.diagram import with_chance
from underlearn.base.numbers import counted, percent
from underlearn.report.automata.terms import Answer, describe, loss_text, value_text, yardstick_text
from underlearn.report.terminal import TextTable

MAX_WORLD_ROWS = 30
MAX_RULE_ARROWS = 1024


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
        if result.deterministic_bound is not None:
            rows.append(["Bound, deterministic", value_text(problem, result.deterministic_bound), ""])
        rows.append(
            [f"Bound on any {counted(result.states, 'state')}", value_text(problem, result.upper_bound), ""]
        )
    myopia = loss_text(problem, bayes, myopic.value, myopic.exact)
    rows.append(["Bayes: perfect memory", yardstick_text(problem, bayes), ""])
    rows.append(["Myopic: never experiments", yardstick_text(problem, myopic), myopia])
    return TextTable(describe(problem), ["Learner", "Value", "Loss"], rows, note)


def _frontier_table(frontier: Frontier) -> TextTable:
    problem, (bayes, myopic) = frontier.problem, frontier.yardsticks
    headers = ["States", "Status", "Value", "Bound", "Loss", "Less cost"]
    rows = [
        [
            str(solution.states),
            "optimal" if solution.optimal else "best found",
            value_text(problem, solution.value),
            value_text(problem, solution.value + solution.gap),
            loss_text(problem, bayes, solution.value),
            value_text(problem, frontier.net_value(solution)),
        ]
        for solution in frontier.solutions
    ]
    shown = len(headers) - (frontier.state_cost is None)
    note = f"Bayes value {yardstick_text(problem, bayes)}. Myopic value {yardstick_text(problem, myopic)}."
    if frontier.chosen.deterministic:
        note += " Values and bounds are for deterministic automata."
    return TextTable(describe(problem), headers[:shown], [row[:shown] for row in rows], note, text_columns=2)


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
    note = (
        "A state plays the arm that it is named for. A percentage is the chance of a move after that payoff."
    )
    if unreached := automaton.states - len(rows):
        note += f" {counted(unreached, 'state')} cannot be reached."
    shown = int(np.searchsorted(np.cumsum(list(map(len, moves))), MAX_RULE_ARROWS, side="right"))
    if shown < len(rows):
        note += f" These are the first {shown} of {len(rows)} states. --json and --out give them all."
    title = f"The rule with {counted(automaton.states, 'state')}"
    return TextTable(title, ["State", "", "Payoff → next state"], rows[:shown], note, text_columns=3)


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
