"""Any argument, however wrong, gives a sound answer or an `InputError`."""

import json
from contextlib import suppress

import numpy as np
import pytest

import underlearn as ul
from tests.automata.cases import figure_5, paper, paper_truth
from underlearn.automata import (
    Automaton,
    Diagram,
    Problem,
    bayes_value,
    evaluate,
    frontier,
    myopic_value,
    solve,
)

PROBLEM, RULE = paper(0.6, 0.9), figure_5(0.25)
SIGNALS = Problem.load(ul.example("hellman-cover"))
EVERY_FORM = {"A": {"beta": [1, 2], "nodes": 3}, "B": {"success": [0.2, 0.7], "prior": [0.5, 0.5]}}
EVERY_FORM |= {"C": {"pays": [0, 1]}, "D": {"types": [[0.2, 0.3, 0.5]]}}
ODD = [
    None,
    True,
    -1,
    0,
    1,
    2.5,
    1e308,
    10**400,
    np.nan,
    np.inf,
    1j,
    "",
    "coins.toml",
    b"A",
    [],
    [[1]],
    [None],
]
ODD += [
    {},
    {1: 2},
    {0.3, 0.7},
    {"A": None},
    np.ones((2, 2)),
    np.int64(2),
    np.array(2),
    object(),
    PROBLEM,
    RULE,
]
SEARCH = {"deterministic": False, "certify": 0, "tolerance": None, "effort": 0.01, "seed": 0, "threads": 1}
SEARCH |= {"problem": PROBLEM, "progress": None, "random_arms": False, "arrow_cost": None}


# One state pulls one arm for ever, and earns that arm's mean payoff.
WITHOUT_MEMORY = (0 + 0.6 + 1) / 3
_, SETTLING, BAYES, TWO_STATES = paper_truth(0.6, 0.9)


def worth(value):
    return lambda found: found.value == pytest.approx(value, abs=1e-5)


def read_size(states):
    return frontier(PROBLEM, 1)[states]


def plot(what, axes):
    return ul.plot(evaluate(PROBLEM, RULE), what, axes=axes)


@pytest.mark.parametrize(
    ("function", "usual", "is_right"),
    [
        (solve, SEARCH | {"states": 2}, worth(TWO_STATES)),
        (
            frontier,
            SEARCH | {"max_states": 1, "state_cost": None, "epsilon": None},
            lambda found: found[1].value == pytest.approx(WITHOUT_MEMORY),
        ),
        (evaluate, {"problem": PROBLEM, "automaton": figure_5(0), "yardsticks": False}, worth(SETTLING)),
        (bayes_value, {"problem": PROBLEM, "effort": 1}, worth(BAYES)),
        (myopic_value, {"problem": PROBLEM, "effort": 1}, worth(SETTLING)),
        (
            Diagram.of,
            {"problem": PROBLEM, "automaton": RULE, "payoff_names": None},
            lambda found: [state.arm for state in found.states] == ["A", "B"],
        ),
        (Problem.load, {"path": "problem.toml"}, lambda found: found == PROBLEM),
        (Automaton.load, {"path": "rule.json", "problem": None}, lambda found: found == RULE),
        (read_size, {"states": 1}, worth(WITHOUT_MEMORY)),
        (plot, {"what": None, "axes": None}, lambda found: found.axes[0].texts),
    ],
)
def test_odd_arguments(function, usual, is_right, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "problem.toml").write_text(PROBLEM.to_toml())
    (tmp_path / "rule.json").write_text(json.dumps(RULE.to_json()))
    assert is_right(function(**usual))
    for name in usual:
        refused = 0
        for value in ODD:
            try:
                answer = function(**usual | {name: value})
            except ul.InputError:
                refused += 1
            else:
                json.dumps(getattr(answer, "to_json", dict)(), allow_nan=False)
        assert refused > len(ODD) / 2


def spoiled(document, random):
    """`document` with one part, at any depth, replaced by something odd."""
    if not isinstance(document, dict | list) or random.random() < 0.15:
        return ODD[random.integers(len(ODD))]
    keys = list(document) if isinstance(document, dict) else range(len(document))
    key, copy = keys[random.integers(len(keys))], document.copy()
    copy[key] = spoiled(document[key], random)
    return copy


def test_spoiled_problems_and_automata():
    random, accepted = np.random.default_rng(0), 0
    worlds = [{"prior": 1, "arms": {"A": [0, 1, 0], "B": [0.5, 0, 0.5]}}]
    for form in [{"arms": EVERY_FORM}, {"worlds": worlds}] * 1000:
        usual = {"problem": {"discount": 0.9, "payoffs": [0, 0.6, 1]} | form, "rule": RULE.to_json()}
        part = "problem" if random.random() < 0.7 else "rule"
        key = random.choice(list(usual[part]))
        usual[part][key] = spoiled(usual[part][key], random)
        with suppress(ul.InputError):
            problem = Problem(**usual["problem"])
            value = evaluate(problem, Automaton(**usual["rule"])).value
            assert min(problem.payoffs) <= value <= max(problem.payoffs)
            accepted += 1
    assert 20 < accepted < 400


def any_key(document, random):
    """A dotted key to some part of `document`, or one close to it."""
    steps = []
    while isinstance(document, dict | list) and (not steps or random.random() < 0.8):
        known = list(document) if isinstance(document, dict) else range(len(document))
        step = known[random.integers(len(known))]
        document = document[step]
        steps.append(random.choice([str(step), "*", "prior", "nodes"], p=[0.78, 0.1, 0.1, 0.02]))
    return ".".join(steps)


def test_odd_changes_to_a_problem():
    random, accepted = np.random.default_rng(0), 0
    problems = [Problem(discount=0.9, payoffs=[0, 0.6, 1], arms=EVERY_FORM), SIGNALS]
    values = ODD + [0, 0.3, 0.5, 1, 2, [0.5, 0.5], [0, 1, 2], {"A": 1}] * 4
    untouched = repr(values)
    for problem in problems * 1500:
        document = problem.model_dump(mode="json", exclude_defaults=True)
        changes = {
            any_key(document, random): values[random.integers(len(values))]
            for _ in range(random.integers(1, 4))
        }
        with suppress(ul.InputError):
            prior, chances = problem.with_changes(changes).tabulate()
            assert prior @ chances.sum(axis=2) == pytest.approx(1)
            accepted += 1
    assert accepted > 60
    assert repr(values) == untouched


def test_spoiled_signals_and_random_arms():
    random, accepted = np.random.default_rng(0), 0
    table = [[0.5, 0.5], [0, 1]]
    rule = {
        "plays": [{"high": 0.5, "low": 0.5}, {"low": 1}],
        "start": [1, 0],
        "transitions": [[table] * 2] * 2,
    }
    arms = {name: {"types": table, "mean_pay": [0, 1]} for name in ("high", "low")}
    listed = SIGNALS.model_dump(mode="json", exclude_defaults=True)
    for problem in [listed, listed | {"worlds": None, "arms": arms}] * 500:
        usual = {"problem": dict(problem), "rule": dict(rule)}
        part = random.choice(list(usual))
        key = random.choice(list(usual[part]))
        usual[part][key] = spoiled(usual[part][key], random)
        with suppress(ul.InputError):
            found = evaluate(Problem(**usual["problem"]), Automaton(**usual["rule"]))
            assert found.problem.pay_range[0] <= found.value <= found.problem.pay_range[1]
            accepted += 1
    assert 20 < accepted < 300


def test_a_vast_input_is_refused_before_its_parts_are_read():
    world = {"arms": {"A": "unread", "B": "unread"}}
    for payoffs, worlds, limit in ((2, 10**6, "100,000"), (100, 25_001, "25,000")):
        with pytest.raises(ul.InputError, match=f"the limit for this problem is {limit}"):
            Problem(discount=0.9, payoffs=np.arange(payoffs), worlds=[world] * worlds)
    with pytest.raises(ul.InputError, match="100,000 arms"):
        Problem(discount=0.9, payoffs=[0, 1], arms=dict.fromkeys(range(100_000)))
    with pytest.raises(ul.InputError, match="513 states"):
        Automaton(arms=["A"] * 513, start="unread", transitions="unread")


def test_a_path_in_place_of_a_problem_gets_a_remedy():
    with pytest.raises(ul.InputError, match=r"problem: .* is not allowed.*Problem.load"):
        solve("coins.toml", 2)
