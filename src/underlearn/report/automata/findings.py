"""An evaluation, a solution or a frontier in plain sentences."""

from underlearn.automata import Frontier, Solution
from underlearn.automata.frontiers import Size
from underlearn.base.numbers import counted, number, percent
from underlearn.report.automata.terms import Answer, loss_text, shown_evaluation, value_text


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
    if result.yardsticks:
        bayes, myopic = result.yardsticks
        costs = "Forgetting costs" if isinstance(result, Solution) else "It loses"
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
        best = counted(frontier.best_size.states, "state")
        found = "" if frontier.best_size.proved else " found"
        sentences.append(f"At a cost of {frontier.state_cost:.6g} a state, the best size{found} is {best}.")
    return sentences
