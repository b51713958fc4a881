"""Problems with known answers, and plain implementations to check the compiled ones against.

`reference.jsonl` holds nine problems with their Bayes values (error under 1e-7), the best values that
thousands of runs of a separate local search found, and deterministic optima proved by a separate program.
`random-arms.jsonl` holds three, with the best that 50 to 100 runs of a separate search found for random arms.
"""

import json
import math
from itertools import product
from pathlib import Path

import numpy as np

from underlearn.automata import Automaton, Problem


def _cases(name):
    lines = (Path(__file__).parent / name).read_text().splitlines()
    return {case["name"]: case for case in map(json.loads, lines)}


REFERENCE, RANDOM_ARMS = _cases("reference.jsonl"), _cases("random-arms.jsonl")


def paper(x, discount):
    """Börgers and Morales (2004): two independent arms that each pay 0, x or 1 for ever."""
    return Problem(discount=discount, payoffs=[0, x, 1], arms={arm: {"pays": [0, x, 1]} for arm in "AB"})


def paper_truth(x, d):
    """The best p, and three values: of settling for x, unconstrained, and of the best two states."""
    k, settled = math.sqrt((1 - d) * (1 - x) / x), (1 + x) * (3 + d) / 9
    bayes = settled + d * max(0, 1 - 2 * x + d * x) / 9
    if d <= 2 - 1 / x:
        return 0, settled, bayes, bayes
    if k * (1 + d) >= 1:
        return 1, settled, bayes, bayes - x * d**3 / (9 * (1 + d))
    loss = x * (d + k - 1) * (d**2 - d * k - k + 1) / (9 * d)
    return (k - 1 + d) / (d * (1 - k)), settled, bayes, bayes - loss


def figure_5(p, start=(1, 0)):
    moves = [[[0, 1], [1 - p, p], [1, 0]], [[1, 0], [0, 1], [0, 1]]]
    return Automaton(arms=["A", "B"], start=start, transitions=moves)


def coins(q, discount):
    good, bad = [1 - q, q], [q, 1 - q]
    worlds = [{"arms": {"A": good, "B": bad}}, {"arms": {"A": bad, "B": good}}]
    return Problem(discount=discount, payoffs=[0, 1], worlds=worlds)


def random_problem(seed, discount=0.8, worlds=4, arms=2, payoffs=2, sure=False, mirrored=False):
    random = np.random.default_rng(seed)
    chances, prior = random.dirichlet(np.ones(payoffs), (worlds, arms)), random.dirichlet(np.ones(worlds))
    if sure:
        chances = np.eye(payoffs)[chances.argmax(axis=2)]
    if mirrored:
        chances, prior = np.concatenate([chances, chances[:, ::-1]]), np.tile(prior, 2) / 2
    listed = [
        {"prior": p, "arms": dict(zip("ABCDE", c, strict=False))} for p, c in zip(prior, chances, strict=True)
    ]
    return Problem(discount=discount, payoffs=random.uniform(-2, 3, payoffs), worlds=listed)


def plain_value(problem, arms, start, moves):
    """The value by a direct linear solve in each world. Leading axes of `moves` give several values."""
    prior, chances = problem.tabulate()
    chain = np.einsum("wsy,...syt->...wst", chances[:, arms], moves)
    rewards = (1 - problem.discount) * chances[:, arms] @ problem.payoffs
    rewards = np.broadcast_to(rewards, chain.shape[:-1])[..., None]
    return np.linalg.solve(np.eye(len(arms)) - problem.discount * chain, rewards)[..., 0] @ start @ prior


def every_three_state_rule(problem):
    """Of each deterministic rule with two arms and payoffs, the first state on A: its value and arrows."""
    targets = np.reshape(list(product(range(3), repeat=6)), (-1, 3, 2))
    arrows = []
    for rows in targets.tolist():
        reached = {0, *rows[0], *rows[rows[0][0]], *rows[rows[0][1]]}
        arrows.append(sum(len(set(rows[state])) for state in reached))
    values = [plain_value(problem, [0, arm, 1], [1, 0, 0], np.eye(3)[targets]) for arm in (0, 1)]
    return np.array(values), np.array(arrows)


def plain_means(problem):
    """The mean pay by [world, arm]."""
    if problem.signals:
        return np.array([[world.mean_pay[arm] for arm in problem.arm_names] for world in problem.worlds])
    return problem.tabulate()[1] @ problem.payoffs


def plain_worth(problem, rule):
    """The value of any automaton, from its JSON, by a direct linear solve in each world."""
    prior, chances = problem.tabulate()
    moves, names = np.array(rule["transitions"]), problem.arm_names
    if "arms" in rule:
        rule, moves = rule | {"plays": [{arm: 1} for arm in rule["arms"]]}, np.stack([moves] * len(names), 1)
    plays = np.array([[play.get(arm, 0) for arm in names] for play in rule["plays"]])
    chain = np.einsum("sa,way,sayt->wst", plays, chances, moves)
    rewards = (1 - problem.discount) * plain_means(problem) @ plays.T
    values = np.linalg.solve(np.eye(len(plays)) - problem.discount * chain, rewards[..., None])[..., 0]
    return prior @ values @ rule["start"]


def plain_learner(problem, rounds, myopic):
    """The value of the first `rounds` rounds, by recursion over counts of what was seen."""
    prior, chances = problem.tabulate()
    means, known = plain_means(problem), {}

    def value(seen, weights):
        if len(seen) == rounds or weights.sum() == 0:
            return 0
        if seen not in known:
            now = weights @ means
            known[seen] = max(
                (1 - problem.discount) * now[arm]
                + problem.discount
                * sum(
                    value(tuple(sorted((*seen, (arm, y)))), weights * chance)
                    for y, chance in enumerate(chances[:, arm].T)
                )
                for arm in ([int(now.argmax())] if myopic else range(len(now)))
            )
        return known[seen]

    return value((), prior)
