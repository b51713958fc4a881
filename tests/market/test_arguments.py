"""No way of building, copying or calling gets round the checks."""

import copy
import pickle
import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from tests.market.markets import paper_market, same_runs

TABLE = pd.DataFrame(
    {"round": [1, 1], "group": ["majority", "minority"], "x": [1.0, 2.0], "skill": [1.0, 2.0]}
)
ODD = [
    *(None, True, -1, 1.5, 2.0, 10**30, float("nan"), 1j, "", "what", b"bytes", [], [None], [[1, 2], [3]]),
    *(
        {},
        {1: 2},
        {"majority": "x"},
        {"rule": 3},
        {3},
        object(),
        int,
        np.arange(3),
        np.eye(2),
        TABLE,
        TABLE["x"],
    ),
]


@pytest.fixture(scope="module")
def scenario():
    return paper_market(runs=2, rounds=20)


def calls(scenario):
    """Each public function, with arguments that it accepts."""
    result = ul.simulate(scenario, 1)
    measure = {"mechanism": "ucb", "measure": "hires", "group": "minority"}
    scenario.save("market.toml")
    ul.MarketData().save("data.npz")
    ul.save(result, "earlier")
    models = [
        scenario,
        scenario.market,
        scenario.learning,
        scenario.groups["minority"],
        ul.Hybrid(),
        ul.Rooney(),
    ]
    models += [ul.Quota(), ul.FlatSubsidy(amount=1, groups=["minority"]), ul.Thompson(), ul.EpsilonGreedy()]
    return [
        *((type(model), dict(model)) for model in models),
        (ul.MarketData, {"applicants": {}, "truths": {}, "history": {}, "binary": False}),
        (ul.MarketData.load, {"path": "data.npz"}),
        (ul.Scenario.load, {"path": "market.toml", "changes": None, "rules": ()}),
        (lambda changes: scenario.with_changes(changes), {"changes": None}),
        (lambda value: scenario.with_changes({"mechanisms.new": value}), {"value": {"rule": "ucb"}}),
        (scenario.save, {"path": "copy.toml"}),
        (ul.simulate, {"scenario": scenario, "threads": 1, "progress": None, "curves": False}),
        (ul.trace, {"scenario": scenario, "run": 0, "rounds": 1, "progress": None}),
        (
            ul.replay,
            {"scenario": scenario, "rounds": TABLE, "progress": None, "horizon": None, "encoding": None},
        ),
        (result.estimate, measure | {"level": 0.9}),
        (result.difference, {"mechanism": "ucb", "baseline": None, "level": 0.9}),
        (result.curves, {"measure": None}),
        (result.runs, {"mechanism": None}),
        (
            lambda bonus, **options: ul.rule(**options)(bonus),
            {"bonus": lambda c: 0.0, "prepare": None, "mandate": False},
        ),
        (ul.load, {"folder": "earlier"}),
        (ul.save, {"result": result, "folder": "saved", "force": False}),
        (ul.report_html, {"result": result}),
        (ul.plot, {"result": result, "measure": "regret", "mechanisms": None, "groups": None, "band": None}),
        (lambda feature: ul.plot(result, "beliefs", feature=feature), {"feature": None}),
    ]


def count_refusals(calls, odd):
    """Each call must work as it stands. With an odd value for one argument, it may raise `InputError`."""
    choose, faults, refusals = random.Random(1), [], 0
    for function, arguments in calls:
        function(**arguments)
        for name in arguments:
            for value in choose.sample(odd, 20):
                try:
                    function(**arguments | {name: value})
                except ul.InputError as error:
                    refusals += bool(error.remedy)
                except Exception as error:
                    faults.append(f"{function.__name__}({name}={value!r:.30}): {error!r:.150}")
    assert not faults, "\n".join(faults)
    return refusals


def test_an_odd_argument_is_taken_or_refused_in_words(scenario, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert count_refusals(calls(scenario), ODD) > 700


def test_a_copy_with_other_groups_simulates_those_groups(scenario):
    wanted = scenario.with_changes({"groups.minority.candidates": 5})
    copied = scenario.model_copy(update={"groups": wanted.groups})
    assert same_runs(ul.simulate(copied, 1).per_run["ucb"], ul.simulate(wanted, 1).per_run["ucb"])
    with pytest.raises(ul.InputError, match="rounds: -5 is not allowed"):
        scenario.model_copy(update={"rounds": -5})


def test_nothing_is_changed_in_place(scenario):
    for same in (scenario, copy.deepcopy(scenario), pickle.loads(pickle.dumps(scenario))):
        with pytest.raises(ul.InputError, match="with_changes"):
            same.groups["third"] = same.groups["minority"]
        with pytest.raises(ul.InputError, match="with_changes"):
            same.mechanisms.update(rooney=ul.Rooney())
        with pytest.raises(ul.InputError, match="with_changes"):
            same.runs = 5


def test_a_dump_keeps_each_mechanisms_own_keys(scenario):
    tuned = scenario.with_changes({"mechanisms.hybrid.threshold": 0.25})
    assert ul.Scenario.model_validate(tuned.model_dump()).mechanisms["hybrid"].threshold == 0.25


def test_another_baseline_is_another_scenario(scenario):
    assert scenario != scenario.with_changes(mechanisms=dict(reversed(scenario.mechanisms.items())))


def test_a_mechanism_that_lifts_the_window_can_be_saved(scenario, tmp_path):
    lifted = {"baseline": ul.LaissezFaire(learning=ul.Learning(window=None))}
    scenario.with_changes({"learning.window": 2}, mechanisms=lifted).save(tmp_path / "lifted.toml")
    again = ul.simulate(ul.Scenario.load(tmp_path / "lifted.toml"), 1)
    assert same_runs(again.per_run["baseline"], ul.simulate(scenario, 1).per_run["baseline"])


def test_tables_from_before_a_measure_existed_still_open(scenario):
    result = ul.simulate(scenario, 1)
    older = ul.Result.from_tables(scenario, result.runs().drop(columns="demographic_disparity"), None, None)
    assert older.estimate("ucb", "demographic_disparity") is None
    assert older.estimate("ucb", "hires", "minority") == result.estimate("ucb", "hires", "minority")


def test_numbers_in_a_set_are_refused_since_their_order_is_lost():
    with pytest.raises(ul.InputError, match="is a set, which has no order"):
        ul.Group(candidates=1, coefficients={3.0, 1.0})


def test_a_shortlist_that_would_take_minutes_a_round_is_refused(scenario):
    changes = {"groups.majority.candidates": 50_000, "market.finalists": 50_000, "market.initial_hires": 2}
    with pytest.raises(ul.InputError, match="candidates × finalists comes to 2,500,100,000"):
        ul.simulate(scenario.with_changes(changes))


def test_a_trace_too_long_to_keep_is_refused_before_room_is_made(scenario):
    long = scenario.with_changes(rounds=40_000_000)
    tracemalloc.start()
    with pytest.raises(ul.InputError, match="the count of numbers to keep"):
        ul.trace(long, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000_000
