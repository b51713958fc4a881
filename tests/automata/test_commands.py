"""The automaton commands, with their diagrams, reports and result folders."""

import json

import pytest
from matplotlib.figure import Figure

import underlearn as ul
from tests.automata.cases import figure_5, paper, paper_truth
from underlearn.automata import Automaton, Diagram, Problem, evaluate
from underlearn.automata.diagram import name_payoffs
from underlearn.report.automata.tables import rule_table

PAPER = ul.example("borgers-morales")


def test_evaluate_reads_what_solve_prints(cli, tmp_path):
    printed = cli("automaton", "solve", PAPER, "--states", 2, "--json", "--dot", "rule.dot").stdout
    answer, (_, myopic, bayes, value) = json.loads(printed), paper_truth(0.6, 0.9)
    keys = "value", "upper_bound", "bayes_value", "myopic_value"
    assert [answer[key] for key in keys] == pytest.approx([value, value, bayes, myopic], abs=1e-6)
    assert 's0 -> s1 [label="0, 0.6 (23.7%)"]' in (tmp_path / "rule.dot").read_text()
    for document in (answer, answer["automaton"]):
        (tmp_path / "rule.json").write_text(json.dumps(document))
        evaluated = json.loads(cli("automaton", "evaluate", PAPER, "rule.json", "--json").stdout)
        assert evaluated["value"] == pytest.approx(value)
    misfit = cli("automaton", "evaluate", ul.example("coins"), "rule.json")
    assert misfit.exit_code == 2
    assert "rule.json: transitions[0]: 3 rows for the problem's 2 payoffs" in misfit.stderr


def test_the_verdict_is_plain(cli):
    assert "Optimal:" in cli("automaton", "solve", ul.example("coins"), "--states", 2).stdout
    assert "Best found, not shown" in cli("automaton", "solve", ul.example("coins"), "--states", 5).stdout


@pytest.mark.parametrize(
    "arguments",
    [("solve", "--states", 2, "--deterministic"), ("frontier", "--max-states", 3, "--state-cost", 0.02)],
)
def test_results_reload(cli, tmp_path, arguments):
    printed = json.loads(
        cli("automaton", arguments[0], PAPER, *arguments[1:], "--json", "--out", "out").stdout
    )
    loaded = ul.load(tmp_path / "out")
    assert loaded.to_json() == printed
    assert loaded.problem == Problem.load(PAPER)


def test_arm_names_stay_text(tmp_path, open_report):
    name = '<script>"$\\x$" &lt; [red]'
    problem = Problem(discount=0.9, payoffs=[0, 1], arms={name: {"success": [0.2, 0.8]}})
    result = evaluate(problem, Automaton(arms=[name], start=[1], transitions=[[[1], [1]]]))
    assert r'label="<script>\"$\\x$\" &amp;lt; [red]"' in result.diagram().dot()
    folder = ul.save(result, tmp_path / "out")
    assert name in open_report(folder / "report.html", width=390).inner_text("main")
    assert ul.load(folder).to_json() == result.to_json()


def test_a_diagram_drops_what_cannot_be_reached():
    stay = [[1, 0, 0], [0, 0, 1], [0, 0, 1]]
    problem = Problem(discount=0.9, payoffs=[0, 0.5, 1], arms={"A": {"pays": 0}, "B": {"pays": 1}})
    diagram = Diagram.of(
        problem, Automaton(arms=["B", "A", "B"], start=[0, 1, 0], transitions=[[[1, 0, 0]] * 3, stay, stay])
    )
    assert [state.name for state in diagram.states] == ["B1", "A"]
    assert [arrow[:3] for arrow in diagram.arrows] == [(0, 0, "1"), (1, 0, "0")]


def test_a_diagram_on_given_axes():
    axes = Figure().add_subplot()
    assert ul.plot(evaluate(paper(0.5, 0.9), figure_5(0.25)), axes=axes) is axes.figure
    assert {"A", "B", "start", "0, 0.5 (25%)", "0.5 (75%), 1"} <= {text.get_text() for text in axes.texts}


def test_dot_replaces_a_file_only_by_force(cli, tmp_path):
    kept = tmp_path / "notes.txt"
    kept.write_text("mine")
    arguments = "automaton", "frontier", PAPER, "--max-states", 2, "--dot", kept
    assert (cli(*arguments).exit_code, kept.read_text()) == (2, "mine")
    printed = cli(*arguments, "--force", "--json").stdout
    assert kept.read_text().startswith("digraph")
    kept.write_text(printed)
    assert "this is a frontier" in cli("automaton", "evaluate", PAPER, kept).stderr


def uniform_rule(arms):
    """A problem with these arms, and an automaton that moves among them all at random."""
    problem = Problem(discount=0.9, payoffs=[1], arms={arm: {"pays": 1} for arm in arms})
    row = [1 / len(arms)] * len(arms)
    return evaluate(problem, Automaton(arms=arms, start=row, transitions=[[row]] * len(arms)))


def test_states_stay_apart_whatever_their_arms_are_called():
    assert len(set(uniform_rule(["A", "A", "A#1", "A1", "A #2"]).automaton.state_names)) == 5
    long = "the new experimental treatment"
    texts = {text.get_text() for text in ul.plot(uniform_rule([long, long, "old"])).axes[0].texts}
    assert {"A1", "A2", "B", f"A: {long}\nB: old"} <= texts


def test_payoffs_are_named_as_typed():
    assert name_payoffs([19.99, 13.25, -5, 1e6, 1 / 3]) == ["19.99", "13.25", "-5", "1000000", "0.333"]
    assert name_payoffs([0.333, 1 / 3]) == ["0.333", "0.3333"]


def test_a_huge_rule_does_not_flood_the_terminal():
    table = rule_table(uniform_rule(["A"] * 64))
    assert len(table.rows) == 16
    assert "first 16 of 64 states" in table.note


def test_the_printed_losses_are_the_papers(cli):
    _, myopic, bayes, value = paper_truth(0.6, 0.9)
    printed = " ".join(cli("automaton", "solve", PAPER, "--states", 2).stdout.split())
    assert f"Forgetting costs {bayes - value:.6f} " in printed
    assert f"no experiments, costs {bayes - myopic:.6f}." in printed
