"""Problems for the automaton benchmarks: the reference ones, and random ones of several shapes."""

import json
from pathlib import Path

import numpy as np

from underlearn.automata import Problem


def reference(name):
    lines = (Path(__file__).parent.parent / "tests" / "automata" / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def close_call(seed):
    """Coins with similar rates, perhaps beside a sure payoff. Learning barely pays, which is hardest."""
    random = np.random.default_rng(seed)
    arms = {name: {"success": random.uniform(0.15, 0.65, random.integers(2, 4))} for name in "AB"}
    sure = random.uniform(0.3, 0.5)
    if random.random() < 0.5:
        arms["C"] = {"pays": sure}
    return Problem(discount=random.choice([0.9, 0.95, 0.99]), payoffs=[0, sure, 1], arms=arms)


def drawn_problem(seed):
    """Listed or mirrored worlds, or independent arms, with 2 or 3 arms and payoffs."""
    random = np.random.default_rng(seed)
    names, payoffs = "ABC"[: random.choice([2, 2, 3])], random.choice([2, 3])
    common = {"discount": random.choice([0.8, 0.9, 0.95, 0.99, 0.999]), "payoffs": np.linspace(0, 1, payoffs)}
    if seed % 3 == 0:
        types = {name: random.dirichlet(np.ones(payoffs), random.integers(2, 4)) for name in names}
        return Problem(**common, arms={name: {"types": drawn} for name, drawn in types.items()})
    chances = random.dirichlet(np.ones(payoffs), (random.integers(2, 9), len(names)))
    prior = random.dirichlet(np.full(len(chances), 2))
    if seed % 6 == 1:
        chances, prior = np.concatenate([chances, chances[:, ::-1]]), np.tile(prior, 2) / 2
    worlds = [
        {"prior": p, "arms": dict(zip(names, c, strict=True))} for p, c in zip(prior, chances, strict=True)
    ]
    return Problem(**common, worlds=worlds)
