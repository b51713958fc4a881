"""Sweeps over a problem's numbers."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import underlearn as ul
from tests.automata.cases import coins, paper, paper_truth
from underlearn.automata import Problem, evaluate
from underlearn.base.sources import PACKAGE, source_digest
from underlearn.report.problem_sweeps.text import rule_texts
from underlearn.studies.execution.checkpoints import SOURCE
from underlearn.studies.sweep import problems

PAPER = ul.example("borgers-morales")


def test_the_papers_figure_6_is_one_command(cli, tmp_path):
    """x = 0.5 and x = 0.8 with δ = 0.75 have tied automata, which must not show as rules of their own."""
    vary = "--vary", "payoffs[1]=0.2,0.5,0.6,0.8,0.9", "--vary", "discount=0.1,0.5,0.75,0.85,0.97"
    printed = json.loads(cli("sweep", PAPER, "--states", 2, *vary, "--json", "--out", "six").stdout)
    swept = ul.load(tmp_path / "six")
    assert swept.to_json() == printed
    texts = rule_texts(swept)
    for at, point in enumerate(printed["points"]):
        x, discount = point["values"].values()
        p, _, bayes, value = paper_truth(x, discount)
        assert (point["value"], point["loss"]) == approx((value, bayes - value), abs=1e-9)
        assert evaluate(paper(x, discount), swept.automaton_at(at)).value == approx(value)
        after_x = {0: "", 1: ", x"}.get(p, ", x?")
        assert texts[point["rule"]] == f"A: 0{after_x} → B; B: 0 → A" or discount == 2 - 1 / x
    assert len(texts) == 3
    assert "Where the best automaton changes" in (tmp_path / "six" / "report.html").read_text()


def test_costs_can_be_varied_and_one_key_names_its_changes(cli):
    options = "--states", 3, "--state-cost", 0.001, "--effort", 0.1, "--set", "discount=0.9"
    printed = " ".join(cli("sweep", PAPER, *options, "--vary", "arrow_cost=0.01,0.017,0.03").stdout.split())
    assert "changes between 0.01 and 0.017 and between 0.017 and 0.03" in printed
    assert f"{paper_truth(0.6, 0.9)[3] - 2 * 0.001 - 4 * 0.017:.6f}" in printed


def test_a_stopped_sweep_resumes(tmp_path, monkeypatch):
    def stop(share):
        if 0.4 <= share < 1:
            raise KeyboardInterrupt

    arguments = coins(0.7, 0.9), {"discount": [0.2, 0.4, 0.6, 0.8]}
    options = {"states": 2, "checkpoints": tmp_path, "threads": 1}
    with pytest.raises(KeyboardInterrupt):
        ul.sweep(*arguments, **options, progress=stop)
    solved, solve = [], problems.solve
    monkeypatch.setattr(problems, "solve", lambda *a, **k: solved.append(a[0].discount) or solve(*a, **k))
    assert ul.sweep(*arguments, **options).array("value") == approx([0.516, 0.532, 0.548, 0.564])
    assert solved == [0.6, 0.8]
    with pytest.raises(ul.InputError, match="different"):
        ul.sweep(*arguments, **options | {"states": 1})


def test_a_point_with_too_many_states_is_refused_before_any_is_solved(monkeypatch):
    monkeypatch.setattr(problems, "solve", None)
    arms = {name: {"beta": [1, 1], "nodes": 200} for name in "AB"}
    with pytest.raises(ul.InputError, match=r"too many to search.*at states=64"):
        ul.sweep(Problem(discount=0.9, payoffs=[0, 1], arms=arms), {"states": [2, 64]})


def test_saved_work_is_tied_to_the_solvers_code(monkeypatch):
    read, read_text = set(), Path.read_text
    monkeypatch.setattr(Path, "read_text", lambda path, **how: read.add(path) or read_text(path, **how))
    assert source_digest(PACKAGE / "studies") == SOURCE
    assert read >= set((PACKAGE / "automata").rglob("[a-z]*.py"))


def test_a_cluster_gives_the_same_points():
    distributed = pytest.importorskip("distributed")
    arguments = coins(0.7, 0.9), {"states": [1, 2]}
    with distributed.Client(n_workers=1, processes=False, dashboard_address=None) as client:
        assert ul.sweep(*arguments, scheduler=client).to_json() == ul.sweep(*arguments).to_json()


def test_what_depends_on_a_number_follows_it():
    arms = {"a.1": {"success": [0.2, 0.8]}, "B": {"types": [[0.5, 0.3, 0.2]]}, "C": {"pays": [0.5, 0, 1]}}
    changes = {"payoffs.1": 0.7, "arms.a.1.success[0]": 0.1, "arms.B.types[0][0]": 0, "arms.C.prior[0]": 0.5}
    found = Problem(discount=0.9, payoffs=[0, 0.5, 1], arms=arms).with_changes(changes).arms
    assert found["a.1"].success == (0.1, 0.8)
    assert found["B"].types[0] == approx((0, 0.6, 0.4))
    assert (found["C"].pays, found["C"].prior) == ((0.7, 0, 1), (0.5, 0.25, 0.25))
    prior, chances = (
        coins(0.7, 0.9).with_changes({"worlds[0].prior": 0.8, "worlds[*].arms.A[1]": 0.4}).tabulate()
    )
    assert prior == approx([0.8, 0.2])
    assert chances[:, 0] == approx(np.array([[0.6, 0.4]] * 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--vary discount=0.5", "needs the most states"),
        ("--states 2 --vary discount=0.5,1", "(at discount=1)"),
        ("--states 2 --vary discont=0.5", "Did you mean 'discount'"),
        ("--states 2 --vary payoffs[3]=2", "from 0 to 2"),
        ("--states 2 --vary discount[0]=2", "has no parts"),
        ("--states 2 --vary arms.A.pays[1]=0.3", "Change the payoff itself"),
        ("--states 2 --vary arms=1", "(at arms=1)"),
        ("--states 2 --vary *=1", "(at *=1)"),
        ("--states 2 --vary arms.A.pays=1 --vary arms.A.pays[0]=1", "would overwrite"),
        ("--states 2 --vary discount=high", "only a problem's numbers"),
        ("--states 2 --vary states=1,2", "both set and varied"),
        ("--states 2 --vary seed=1,2", "cannot be varied"),
        ("--vary states=1,1.5", "states"),
        ("--states 2 --vary discount=0.5 --precision regret=1", "has no runs"),
    ],
)
def test_a_bad_sweep_is_refused(cli, arguments, message):
    done = cli("sweep", PAPER, *arguments.split())
    assert done.exit_code == 2
    assert message in " ".join(done.stderr.split())


def test_a_scenario_takes_no_search_options(cli):
    done = cli("sweep", ul.example("hiring"), "--vary", "rounds=10", "--states", 2)
    assert (done.exit_code, "no such option" in done.stderr) == (2, True)


@pytest.mark.parametrize("later", ["payoffs.1", "payoffs[*]"])
def test_a_key_that_another_would_overwrite_is_refused(later):
    with pytest.raises(ul.InputError, match=r"payoffs\[1\]: .* would overwrite this key"):
        ul.sweep(Problem.load(PAPER), {"payoffs[1]": [0.2, 0.8], later: [0.5]}, states=2)
