"""Automata and their values in words and tables, for the terminal and the report alike."""

import math

import numpy as np

from underlearn.automata import Evaluation, Frontier, Problem, Solution, Yardstick
from underlearn.automata.diagram import with_chance
from underlearn.automata.frontiers import Size
from underlearn.report.numbers import counted, number, percent
from underlearn.report.terminal import TextTable

Result = Evaluation | Solution | Frontier

MAX_WORLD_ROWS = 30


def shown_evaluation(result: Result) -> Evaluation:
    """The automaton that a result puts forward."""
    result = result.chosen if isinstance(result, Frontier) else result
    return result.evaluation if isinstance(result, Solution) else result


def terminal_blocks(result: Result) -> list[TextTable | str]:
    """All that a command prints."""
    return [value_table(result), rule_table(shown_evaluation(result)), *findings(result)]


def describe(problem: Problem) -> str:
    """A problem in one line."""
    sizes = zip(
        (len(problem.arm_names), len(problem.payoffs), problem.world_count),
        ("arm", "payoff", "world"),
        strict=True,
    )
    return f"{', '.join(counted(*size) for size in sizes)}, discount {problem.discount:.12g}"


def _value(problem: Problem, value: float) -> str:
    """A value to about a millionth of the payoffs' range."""
    unit = max(problem.payoffs) - min(problem.payoffs) or 1
    decimals = 6 - round(math.log10(unit))
    return f"{value:z,.{max(0, decimals)}f}" if -9 < decimals < 13 else f"{value:.7g}"


def _yardstick(problem: Problem, yardstick: Yardstick) -> str:
    low, high = _value(problem, yardstick.low), _value(problem, yardstick.high)
    return _value(problem, yardstick.value) if yardstick.exact or low == high else f"{low} to {high}"


def _loss(problem: Problem, bayes: Yardstick, value: float, exact: bool = True) -> str:
    return ("" if bayes.exact and exact else "about ") + _value(problem, max(0, bayes.value - value))


def value_table(result: Result) -> TextTable:
    """Each value beside the two yardsticks."""
    problem, yardsticks = result.problem, result.yardsticks
    if isinstance(result, Frontier):
        return _frontier_table(result)
    rows = [[f"Automaton, {counted(result.automaton.states, 'state')}", _value(problem, result.value)]]
    note = "A value is the expected discounted payoff times 1 − discount."
    if yardsticks is None:
        return TextTable(describe(problem), ["Learner", "Value"], rows, note)
    bayes, myopic = yardsticks
    rows[0].append(_loss(problem, bayes, result.value))
    if isinstance(result, Solution):
        if result.deterministic_bound is not None:
            rows.append(["Bound, deterministic", _value(problem, result.deterministic_bound), ""])
        rows.append(
            [f"Bound on any {counted(result.states, 'state')}", _value(problem, result.upper_bound), ""]
        )
    rows.append(["Bayes: perfect memory", _yardstick(problem, bayes), ""])
    rows.append(
        [
            "Myopic: never experiments",
            _yardstick(problem, myopic),
            _loss(problem, bayes, myopic.value, myopic.exact),
        ]
    )
    return TextTable(describe(problem), ["Learner", "Value", "Loss"], rows, note)


def _frontier_table(frontier: Frontier) -> TextTable:
    problem, (bayes, myopic) = frontier.problem, frontier.yardsticks
    headers = ["States", "Status", "Value", "Bound", "Loss", "Less cost"]
    rows = [
        [
            str(solution.states),
            "optimal" if solution.optimal else "best found",
            _value(problem, solution.value),
            _value(problem, solution.value + solution.gap),
            _loss(problem, bayes, solution.value),
            _value(problem, frontier.net_value(solution)),
        ]
        for solution in frontier.solutions
    ]
    shown = len(headers) - (frontier.state_cost is None)
    note = f"Bayes value {_yardstick(problem, bayes)}. Myopic value {_yardstick(problem, myopic)}."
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
    title = f"The rule with {counted(automaton.states, 'state')}"
    return TextTable(title, ["State", "", "Payoff → next state"], rows, note, text_columns=3)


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
            _value(problem, row["best_mean"]),
            _value(problem, row["value"]),
            percent(row["best_arm_share"]),
        ]
        for row in shown.to_dict("records")
    ]
    note = "Worlds count from 0. Of tied best arms, the first is named."
    if len(shown) < len(worlds):
        note += f" These {len(shown)} of {len(worlds):,} worlds add most to the loss."
    headers = ["World", "Best arm", "Prior", "Its mean", "Automaton's value", "Ends on a best arm"]
    return TextTable("World by world", headers, rows, note, text_columns=2)


def findings(result: Result) -> list[str]:
    """The result in plain sentences."""
    if isinstance(result, Frontier):
        return _frontier_findings(result)
    evaluation, problem = shown_evaluation(result), result.problem
    sentences = [
        _verdict(result)
        if isinstance(result, Solution)
        else f"This automaton is worth {_value(problem, result.value)}."
    ]
    if result.yardsticks:
        bayes, myopic = result.yardsticks
        costs = "Forgetting costs" if isinstance(result, Solution) else "It loses"
        sentences.append(
            f"{costs} {_loss(problem, bayes, result.value)} against the Bayes learner. Myopia, with perfect "
            f"memory and no experiments, costs {_loss(problem, bayes, myopic.value, myopic.exact)}."
        )
        if not bayes.exact:
            sentences[-1] += " The Bayes value is known only to lie in its bracket."
    sentences.append(f"In the long run, {percent(evaluation.best_arm_share)} of its plays are on a best arm.")
    if evaluation.first_arm_worth is not None:
        sentences[-1] += f" Its choice of first arm is worth {_value(problem, evaluation.first_arm_worth)}."
    return sentences


def _verdict(solution: Solution) -> str:
    noun = "deterministic automaton" if solution.deterministic else "automaton"
    kind = f"{noun} with at most {counted(solution.states, 'state')}"
    if solution.optimal:
        return f"Optimal: by a numerical bound, no {kind} does better by more than {solution.tolerance:.3g}."
    return (
        f"Best found, not shown to be optimal: another {kind} might do better by up to "
        f"{number(solution.gap, 2)}. --certify SECONDS works on the bound, and --effort widens the search."
    )


def _frontier_findings(frontier: Frontier) -> list[str]:
    def fewest(size: Size, goal: str) -> str:
        if size.states is None:
            found = "" if size.proved else " found"
            return f"No automaton{found} with up to {counted(len(frontier.solutions), 'state')} {goal}."
        fewer = "No smaller one does." if size.proved else "No smaller one was found, but one may exist."
        return f"An automaton with {counted(size.states, 'state')} {goal}. {fewer}"

    bayes, myopic = frontier.yardsticks
    sentences = [
        fewest(
            frontier.fewest_states,
            "reaches the Bayes value" if bayes.exact else "surely reaches the Bayes value",
        )
    ]
    if frontier.fewest_states_within_epsilon != frontier.fewest_states:
        goal = f"{'' if bayes.exact else 'surely '}comes within {frontier.epsilon:.3g} of it"
        sentences.append(fewest(frontier.fewest_states_within_epsilon, goal))
    margin = frontier.chosen.tolerance
    ahead = next((s.states for s in frontier.solutions if s.value > myopic.high + margin), None)
    if ahead:
        sentences.append(f"{counted(ahead, 'state')} can beat the myopic learner, which forgets nothing.")
    if frontier.best_size.states:
        best = counted(frontier.best_size.states, "state")
        found = "" if frontier.best_size.proved else " found"
        sentences.append(f"At a cost of {frontier.state_cost:.6g} a state, the best size{found} is {best}.")
    return sentences
