import numpy as np
import pytest

from underlearn import automata
from underlearn.examples import example as bundled
from underlearn.papers.borgers_morales import closed_forms, example
from underlearn.papers.borgers_morales.findings import AutomatonFindings
from underlearn.papers.diagrams import diagram_table, table_diagram


def test_the_problem_is_the_bundled_one():
    assert example.problem(0.6, 0.9) == automata.Problem.load(bundled("borgers-morales"))


def test_the_best_p_beats_a_fine_grid():
    x, discount = np.random.default_rng(0).uniform(0.01, 0.99, (2, 500))
    on_grid = closed_forms.two_state_value(x, discount, np.linspace(0, 1, 2001)[:, None]).max(axis=0)
    best = closed_forms.two_state_value(x, discount, closed_forms.best_p(x, discount))
    assert best == pytest.approx(on_grid, abs=1e-6)
    assert (best >= on_grid - 1e-15).all()


def test_known_extremes():
    assert closed_forms.sure_boundary(np.linspace(0, 1, 301)).max() == pytest.approx(32 / 59)
    assert closed_forms.loss(0.507, 0.8975) == pytest.approx(0.016145, abs=1e-6)


@pytest.mark.parametrize("figure", range(7, 13))
def test_the_solvers_dots_lie_on_the_closed_forms(small, figure):
    dots = small.data("borgers-morales", figure).query("source == 'solver'")
    x = dots["series"].str.removeprefix("x = ").astype(float).to_numpy()
    formula = closed_forms.best_p if figure <= 10 else closed_forms.loss
    assert len(dots) >= 14
    assert dots["y"].to_numpy() == pytest.approx(formula(x, dots["x"].to_numpy()), abs=1e-6)


def test_every_claim_holds(small):
    assert small.paper("borgers-morales").tally() == [10, 0, 0, 0]


class Coarse(example.PointSolver):
    """Two values of x are enough to show a verdict turn."""

    def points(self, x_values=(0.3, 0.6)):
        return super().points(x_values)


def test_findings_fail_if_the_solver_may_not_randomise():
    class Deterministic(Coarse):
        def solve(self, x, discount, states, deterministic=False):
            return super().solve(x, discount, states, deterministic=True)

    assert AutomatonFindings(Coarse(1)).randomising().verdict == "holds"
    findings = AutomatonFindings(Deterministic(1))
    assert findings.randomising().verdict == "does not hold"
    assert findings.patient_loss().verdict == "does not hold"


def test_a_broken_figure_4_is_noticed(monkeypatch):
    findings = AutomatonFindings(Coarse(1))
    assert findings.three_states().verdict == "holds"
    monkeypatch.setattr(example, "minimal", example.never_experimenting)
    assert findings.three_states().verdict == "holds in part"


def test_a_diagram_survives_its_table():
    diagram = automata.Diagram.of(example.problem(0.4, 0.9), example.symmetric(), example.PAYOFF_NAMES)
    assert table_diagram(diagram_table(diagram)) == diagram
