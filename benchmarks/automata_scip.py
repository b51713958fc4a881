"""The same question put to SCIP, a general global solver. Needs `pip install pyscipopt`."""

import time

from pyscipopt import Model, quicksum

from underlearn.automata import Problem
from underlearn.automata.bandit import Bandit
from underlearn.automata.layouts import labellings


def scip_bound(problem: Problem, states: int, seconds: float, known_value: float) -> float:
    """SCIP's upper bound: one bilinear program for each labelling, which share the time.

    SCIP is given the symmetry reduction, the merged worlds and the best value that underlearn has.
    """
    bandit = Bandit.of(problem)
    cutoff = (known_value - bandit.origin) / bandit.unit
    # Labellings with one arm close at once, and so leave their time to the rest.
    todo = sorted(
        (arms.tolist() for arms in labellings(bandit.twins, states)), key=lambda arms: len(set(arms))
    )
    deadline, bound = time.process_time() + seconds, cutoff
    for done, arms in enumerate(todo):
        model = _program(bandit.restricted(arms))
        model.setObjlimit(cutoff)
        model.setParam("timing/clocktype", 1)  # CPU time
        model.setParam("limits/time", max(0.1, (deadline - time.process_time()) / (len(todo) - done)))
        model.setParam("limits/absgap", 1e-6)
        model.optimize()
        if model.getStatus() != "infeasible":
            bound = max(bound, model.getDualbound())
    return bandit.in_payoffs(bound)


def _program(bandit: Bandit) -> Model:
    """Maximise Σ prior·V[0] subject to V = (1−δ)r + δP(T)V, where state s plays arm s of `bandit`."""
    _, states, payoffs = bandit.chances.shape
    model, discount = Model(), bandit.discount
    model.hideOutput()
    moves = [[[model.addVar(ub=1) for _ in range(states)] for _ in range(payoffs)] for _ in range(states)]
    for rows in moves:
        for row in rows:
            model.addCons(quicksum(row) == 1)
    objective = 0
    for prior, chances, means in zip(bandit.prior, bandit.chances, bandit.means, strict=True):
        values = [model.addVar(lb=means.min(), ub=means.max()) for _ in range(states)]
        for s, value in enumerate(values):
            later = quicksum(
                float(chance) * move * target
                for chance, row in zip(chances[s], moves[s], strict=True)
                for move, target in zip(row, values, strict=True)
                if chance > 0
            )
            model.addCons(value == (1 - discount) * float(means[s]) + discount * later)
        objective += float(prior) * values[0]
    model.setObjective(objective, "maximize")
    return model
