"""Börgers and Morales, "Complexity Constraints in Two-Armed Bandit Problems: An Example" (2004)."""

from functools import partial

from underlearn.papers.borgers_morales import example
from underlearn.papers.borgers_morales.example import X_VALUES, PointSolver
from underlearn.papers.borgers_morales.figures import AutomatonFigures, diagram
from underlearn.papers.borgers_morales.findings import AutomatonFindings
from underlearn.papers.lab import Lab
from underlearn.papers.plan import Plan, Step

METHOD = (
    "Nothing here is sampled: values are exact up to rounding, and are discounted payoffs times 1 − δ. The "
    "solver's bounds are numerical, and a grid of points supports a claim without proving it."
)

GIVEN_AUTOMATA = (
    (2, "no-experiments", "Two states that never experiment after payoff x.", example.never_experimenting),
    (3, "four-states", "Four states that experiment once, and favour neither arm.", example.symmetric),
    (4, "three-states", "Three states do the same by always starting with arm A.", example.minimal),
)
"""The figures that draw one of the paper's own automata."""


def working_paper(lab: Lab) -> Plan:
    solver = PointSolver(lab.seed, lab.check_stopped)
    figures, findings = AutomatonFigures(solver), AutomatonFindings(solver)
    steps: list[Step] = [
        partial(figures.threshold, 1),
        *(partial(diagram, *given) for given in GIVEN_AUTOMATA),
        partial(figures.two_state_diagram, 5),
        partial(figures.regions, 6),
        partial(figures.experimentation, 7, [0.4]),
        partial(figures.experimentation, 8, X_VALUES[:5]),
        partial(figures.experimentation, 9, [0.52]),
        partial(figures.experimentation, 10, [0.51, 0.52, 0.53, 0.54, 0.55, *X_VALUES[5:]]),
        partial(figures.loss, 11, X_VALUES[:5]),
        partial(figures.loss, 12, X_VALUES[4:]),
        findings.initial_bias,
        findings.randomising,
        findings.patience,
        findings.patient_loss,
        findings.threshold,
        findings.three_states,
        findings.three_states_need_a_bias,
        findings.best_two_states,
        findings.chosen_size,
        findings.vanishing_experiments,
    ]
    return Plan("Börgers and Morales (2004)", (METHOD,), steps)
