"""An evaluation, a solution or a frontier in plain sentences."""

from collections.abc import Sequence

from underlearn.automata import Frontier, Solution
from underlearn.automata.frontiers import Size
from underlearn.base.numbers import counted, listed, number, percent
from underlearn.report.automata.terms import Answer, class_text, loss_text, shown_evaluation, value_text


def findings(result: Answer) -> list[str]:
    """The result in plain sentences."""
    if isinstance(result, Frontier):
        return _frontier_findings(result)
    evaluation, problem = shown_evaluation(result), result.problem
    sentences = [
        _verdict(result)
        if isinstance(result, Solution)
        else f"This automaton is worth {value_text(problem, result.value)}."
    ]
    if isinstance(result, Solution):
        sentences += _wider_class([result])
    if result.yardsticks:
        bayes, myopic = result.yardsticks
        costs = "Forgetting costs" if isinstance(result, Solution) and not result.arrow_cost else "It loses"
        sentences.append(
            f"{costs} {loss_text(problem, bayes, result.value)} against the Bayes learner. Myopia, with "
            "perfect memory and no experiments, costs "
            f"{loss_text(problem, bayes, myopic.value, myopic.exact)}."
        )
        if not bayes.exact:
            sentences[-1] += " The Bayes value is known only to lie in its bracket."
    sentences.append(f"In the long run, {percent(evaluation.best_arm_share)} of its plays are on a best arm.")
    if (worth := evaluation.first_arm_worth) is not None:
        sentences[-1] += f" Its choice of first arm is worth {value_text(problem, worth)}."
    return sentences


def _verdict(solution: Solution) -> str:
    kind = f"{class_text(solution.automaton_class)} with at most {counted(solution.states, 'state')}"
    if solution.arrow_cost:
        kind += f", after a cost of {solution.arrow_cost:.6g} an arrow,"
    if solution.optimal:
        return f"Optimal: by a numerical bound, no {kind} does better by more than {solution.tolerance:.3g}."
    return (
        f"Best found, not shown to be optimal: another {kind} might do better by up to "
        f"{number(solution.gap, 2)}. --certify SECONDS works on the bound, and --effort widens the search."
    )


def _wider_class(solutions: Sequence[Solution]) -> list[str]:
    gains = [
        f"{value_text(s.problem, s.random_arms_value)} with {counted(s.states, 'state')}"
        for s in solutions
        if s.random_arms_value is not None
    ]
    if not gains:
        return []
    return [f"States that pick their arm at random earn more: at least {listed(gains)}. Add --random-arms."]


def _frontier_findings(frontier: Frontier) -> list[str]:
    def fewest(size: Size, goal: str) -> str:
        if size.states is None:
            found = "" if size.proved else " found"
            kind = class_text(frontier.chosen.automaton_class)
            return f"No {kind}{found} with up to {counted(len(frontier.solutions), 'state')} {goal}."
        smaller = f"No smaller {class_text(frontier.chosen.automaton_class)}"
        fewer = f"{smaller} does." if size.proved else f"{smaller} was found, but one may exist."
        return f"An automaton with {counted(size.states, 'state')} {goal}. {fewer}"

    bayes, myopic = frontier.yardsticks
    surely = "" if bayes.exact else "surely "
    sentences = [fewest(frontier.fewest_states, f"{surely}reaches the Bayes value")]
    if frontier.fewest_states_within_epsilon != frontier.fewest_states:
        goal = f"{surely}comes within {frontier.epsilon:.3g} of it"
        sentences.append(fewest(frontier.fewest_states_within_epsilon, goal))
    margin = frontier.chosen.tolerance
    ahead = next((s.states for s in frontier.solutions if s.value > myopic.high + margin), None)
    if ahead:
        sentences.append(f"{counted(ahead, 'state')} can beat the myopic learner, which forgets nothing.")
    if frontier.best_size.states:
        sentences.append(_best_size(frontier))
    return sentences + _wider_class(frontier.solutions)


def _best_size(frontier: Frontier) -> str:
    chosen = frontier.chosen
    prices = {"a state": frontier.state_cost, "an arrow": chosen.arrow_cost}
    costs = listed([f"{cost:.6g} {each}" for each, cost in prices.items() if cost is not None])
    found = "" if frontier.best_size.proved else " found"
    arrows = "" if chosen.arrow_cost is None else f" and {counted(chosen.arrows, 'arrow')}"
    return f"At a cost of {costs}, the best size{found} is {counted(chosen.states, 'state')}{arrows}."
