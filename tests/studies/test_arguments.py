"""Odd arguments and odd markets get the right answer, or one message."""

import json
import sys

import numpy as np
import pytest

import underlearn as ul
from tests.market.test_arguments import ODD, count_refusals
from tests.studies.markets import market

TINY = {"families": ["ucb"], "effort": 0.01, "threads": 1}


def test_an_odd_argument_is_taken_or_refused_in_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenario, vary = market(runs=2, rounds=20), {"seed": [1, 2], "market.noise_sd": [1]}
    swept = ul.sweep(scenario, vary)
    shared = {"scenario": scenario, "threads": 1, "checkpoints": None, "force": False, "progress": None}
    goal = {"max_risk": 0.5, "risk": "under_hired", "max_regret": None, "bill": None, "aim": "bill"}
    calls = [
        (ul.sweep, shared | {"vary": vary, "precision": {"regret": 99}, "max_runs": 10, "keep_runs": False}),
        (lambda values: ul.sweep(scenario, {"market.noise_sd": values}), {"values": [1]}),
        (lambda value: ul.sweep(scenario, {"groups.minority.mean": [value]}), {"value": 1}),
        (lambda width: ul.sweep(scenario, vary, precision={"regret": width}, max_runs=16), {"width": 1}),
        (ul.design, shared | goal | TINY | {"consider_pooling": False, "checkpoints": None}),
        (swept.scenario_at, {"point": 0}),
        (swept.array, {"mechanism": "ucb", "measure": "hires", "group": "minority", "number": "se"}),
        (swept.summary, {"measure": None, "level": 0.9}),
        (ul.sweep(scenario, vary, keep_runs=True).result_at, {"point": 0}),
        (swept.to_json, {"lazy": False}),
        (ul.plot, {"result": swept, "x": None, "y": None, "at": None}),
        (lambda value: ul.plot(swept, at={"seed": value}), {"value": 1}),
    ]
    assert count_refusals(calls, [*ODD, np.array(1.0), {(1, 2): 3}]) > 300


def test_an_odd_argument_to_a_problems_sweep_is_taken_or_refused_in_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    problem, vary = ul.automata.Problem.load(ul.example("borgers-morales")), {"discount": [0.5]}
    swept = ul.sweep(problem, vary, states=1)
    search = {"states": 1, "state_cost": 0, "arrow_cost": 0, "deterministic": False, "random_arms": False}
    search |= {"certify": 0, "tolerance": None, "effort": 0.01, "seed": 0}
    shared = {"precision": None, "max_runs": 200_000, "keep_runs": False, "force": False, "progress": None}
    calls = [
        (ul.sweep, {"scenario": problem, "vary": vary, "threads": 1} | search | shared),
        *(
            (lambda value, key=key: ul.sweep(problem, {key: [value]}, states=1), {"value": 1})
            for key in ("payoffs[2]", "arms.A.prior[0]", "state_cost", "arrow_cost")
        ),
        (swept.problem_at, {"point": 0}),
        (swept.automaton_at, {"point": 0}),
        (swept.array, {"measure": "loss"}),
        (swept.summary, {"measure": None, "level": 0.9}),
    ]
    assert count_refusals(calls, ODD) > 400


def test_a_word_is_not_taken_for_permission_to_drop_saved_work(tmp_path):
    ul.sweep(market(runs=2), {"seed": [1]}, checkpoints=tmp_path)
    with pytest.raises(ul.InputError, match="True or False"):
        ul.sweep(market(runs=2), {"seed": [2]}, checkpoints=tmp_path, force="no")


def test_values_that_would_be_lost_on_the_way_are_refused():
    def scaled(size):
        return ul.rule(lambda candidate: size * candidate.se)()

    scenario = market(mechanisms={"own": scaled(1.0)})
    for vary, message in [
        ({"mechanisms.own": [scaled(2.0)]}, "not the scenario's own"),
        ({"market.noise_sd": [1, 2], "market": [{"noise_sd": 3}]}, "would overwrite"),
        ({"seed": range(10**30)}, "count of points"),
        ({"data": ["a.npz", "b.npz"]}, "cannot be varied"),
    ]:
        with pytest.raises(ul.InputError, match=message):
            ul.sweep(scenario, vary)


def test_json_keeps_each_values_type(cli, tmp_path):
    market(runs=1).save(tmp_path / "market.toml")
    keys = ("groups.minority.mean=[2.5]", "mechanisms.ucb.radius=theorem", "market.count_initial=true")
    options = [f"--vary={key}" for key in (*keys, "rounds=40")]
    (point,) = json.loads(cli("sweep", "market.toml", "--json", *options).stdout)["points"]
    assert repr(list(point["values"].values())) == "[[2.5], 'theorem', True, 40]"
    alone = cli("simulate", "market.toml", "--json", *(option.replace("vary", "set") for option in options))
    assert point["mechanisms"] == json.loads(alone.stdout)["mechanisms"]


def test_without_dask_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "underlearn.studies.execution.cluster", raising=False)
    with pytest.raises(ul.InputError, match=r"pip install 'underlearn\[dask\]'"):
        ul.sweep(market(), {"seed": [1]}, scheduler="")


def test_a_rule_called_best_never_passes_for_the_answer():
    @ul.rule
    def best(candidate):
        return 0.0 * candidate.se

    scenario = market(mechanisms={"own": best()})
    found = ul.design(scenario, 0.05, max_regret=0.1, **TINY | {"families": ["best", "ucb"]})
    assert list(found.scenario.mechanisms) == ["baseline", "closest", "best rule"]


def test_a_rule_that_changes_no_hire_does_not_beat_laissez_faire():
    for seed in range(4):
        idle = market(seed=seed, mechanisms={"idle": {"rule": "quota", "fraction": 0.01, "until": 13}})
        frontier = ul.design(idle, 0.9, **TINY | {"families": ["quota"]}).frontier
        assert all(option.excess_regret.se or option.family == "laissez-faire" for option in frontier)


def test_the_search_stays_within_the_largest_subsidy():
    found = ul.design(market({"market.noise_sd": 1e12}), 0.05, **TINY | {"families": ["flat"]})
    assert found.families["flat"].mechanism.amount <= 1e12


def test_a_scenario_file_without_an_answer_says_so(tmp_path):
    ul.save(ul.design(market(), 0.05, max_regret=0.1, **TINY), tmp_path / "result")
    written = tmp_path / "result/scenario.toml"
    assert written.read_text().startswith("# Verdict: nothing meets the target.")
    assert list(ul.Scenario.load(written).mechanisms)[:2] == ["baseline", "closest"]


def test_equal_options_stand_once_on_the_frontier():
    lone = market(groups={"all": market().groups["minority"]}, rounds=60)
    frontier = ul.design(lone, 0.1, **TINY).frontier_table()
    assert not frontier.duplicated(["risk", "regret", "bill"]).any()
