"""Random arms, signals and the cost of arrows."""

import json
from itertools import pairwise, product

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import underlearn as ul
from tests.automata.cases import (
    RANDOM_ARMS,
    coins,
    every_three_state_rule,
    paper,
    paper_truth,
    plain_learner,
    plain_worth,
    random_problem,
)
from underlearn.automata import Automaton, Problem, bayes_value, evaluate, frontier, myopic_value, solve

COINS, TEST = (Problem.load(ul.example(name)) for name in ("unequal-coins", "hellman-cover"))
STAY, SWAP = [[1, 0], [1, 0]], [[1, 0], [0, 1]]
MIXED = {
    "plays": [{"B": 0.25, "A": 0.75}, {"B": 1}],
    "start": [1, 0],
    "transitions": [[STAY, SWAP], [STAY, SWAP]],
}


def any_rule(random, problem, states, random_arms):
    """Probabilities near the corners, where the best automata are."""
    names, seen = problem.arm_names, len(problem.observations)
    rule = {"start": random.dirichlet(np.full(states, 0.3)).tolist()}
    moves = random.dirichlet(np.full(states, 0.1), (states, len(names), seen))
    if not random_arms:
        return rule | {"arms": random.choice(names, states).tolist(), "transitions": moves[:, 0].tolist()}
    plays = random.dirichlet(np.full(len(names), 0.2), states).tolist()
    return rule | {
        "plays": [dict(zip(names, row, strict=True)) for row in plays],
        "transitions": moves.tolist(),
    }


def with_signals(problem, random):
    names = problem.arm_names
    worlds = [
        {"prior": world.prior, "arms": world.arms, "mean_pay": {arm: random.normal() for arm in names}}
        for world in problem.worlds
    ]
    return Problem(discount=problem.discount, signals=list("xyz"[: len(problem.payoffs)]), worlds=worlds)


@pytest.mark.parametrize(("states", "worlds"), [(1, 1), (3, 5), (6, 131)])
def test_evaluation_agrees_with_a_direct_solve(states, worlds):
    random, plain = np.random.default_rng(states), random_problem(states, 0.97, worlds, arms=3, payoffs=3)
    for problem, random_arms in product((plain, with_signals(plain, random)), (False, True)):
        rule = any_rule(random, problem, states, random_arms)
        assert evaluate(problem, Automaton(**rule)).value == approx(plain_worth(problem, rule), abs=1e-12)


@pytest.mark.parametrize("name", RANDOM_ARMS)
def test_the_best_known_values_with_random_arms(name):
    problem = Problem(**RANDOM_ARMS[name]["problem"])
    curve = frontier(problem, 4, random_arms=True, effort=0.2)
    for size, known in RANDOM_ARMS[name]["best_known"].items():
        found = curve[int(size)]
        assert found.value == approx(plain_worth(problem, found.automaton.to_json()), abs=1e-11)
        assert known - 1e-6 <= found.value <= found.upper_bound
    for fixed in frontier(problem, 3, effort=0.1).solutions[1:]:
        assert fixed.value < fixed.random_arms_value <= curve[fixed.states].value + 1e-9
    assert solve(problem, 2, random_arms=True, tolerance=1e-4, effort=0.05, certify=600).optimal


@pytest.mark.parametrize("states", [2, 3])
def test_values_rise_to_the_two_limits(states):
    odds = 4 ** (states - 1)
    for problem, limit in ((COINS, 0.1 + 0.3 * odds / (1 + odds)), (TEST, 1 / (1 + 6 ** ((1 - states) / 2)))):
        patient = (problem.with_changes({"discount": 1 - leak}) for leak in (1e-2, 1e-5, 1e-8))
        values = [solve(p, states, random_arms=problem is COINS, effort=0.05).value for p in patient]
        assert all(one < other for one, other in pairwise([*values, limit]))
        assert values[-1] > limit - 1e-3


@pytest.mark.parametrize("seed", range(8))
def test_classes_nest_and_nothing_beats_a_bound(seed):
    random = np.random.default_rng(seed)
    problem = random_problem(seed, (0.9, 0.98)[seed % 2], 1 + seed % 3, arms=2 + seed // 6, mirrored=True)
    problem = with_signals(problem, random) if seed % 4 == 3 else problem
    options = {"effort": 0.05, "seed": seed}
    sure, fixed, mixed = (
        solve(problem, 2, **options, **kind) for kind in ({"deterministic": True}, {}, {"random_arms": True})
    )
    assert sure.value - 1e-12 <= fixed.value <= mixed.value + 1e-12
    assert (fixed.random_arms_value or fixed.value) <= mixed.upper_bound + 1e-12
    for best in (fixed, mixed):
        rules = [any_rule(random, problem, 2, best.random_arms) for _ in range(150)]
        assert max(plain_worth(problem, rule) for rule in rules) <= best.upper_bound + 1e-12


def test_each_answer_names_its_class_and_the_default_points_to_the_wider(cli, tmp_path):
    path = ul.example("unequal-coins")
    arguments = "automaton", "solve", path, "--states", 2, "--effort", 0.1
    printed = " ".join(cli(*arguments).stdout.split())
    assert "no fixed-arm automaton with at most 2 states" in printed
    assert "earn more: at least 0.329439 with 2 states. Add --random-arms." in printed
    assert solve(coins(0.7, 0.9), 2).random_arms_value is None
    for option, names in [
        ("--deterministic", ["deterministic", "fixed arms"]),
        ("--random-arms", ["random arms", "random arms"]),
    ]:
        answer = json.loads(cli(*arguments, option, "--json", "--out", option[2:]).stdout)
        assert [answer["automaton_class"], answer["bound_class"]] == names
        assert ul.load(tmp_path / option[2:]).to_json() == answer
    again = json.loads(cli("automaton", "evaluate", path, "random-arms/automaton.json", "--json").stdout)
    assert again["value"] == approx(RANDOM_ARMS["coins 0.4 and 0.1"]["best_known"]["2"])
    assert cli(*arguments, "--random-arms", "--deterministic").exit_code == 2


def test_a_mixed_state_is_shown_with_its_arms():
    found = evaluate(COINS, Automaton(**MIXED))
    diagram = found.diagram()
    assert diagram.mixes == (("A*", "B (25%), A (75%)"),)
    assert [arrow.label for arrow in diagram.arrows] == ["A: 0, 1 or B: 0", "B: 1", "0", "1"]
    assert 'label="A*", xlabel="B (25%), A (75%)"' in diagram.dot()
    assert found.transitions().groupby("state").apply(
        lambda rows: rows["arm_probability"] @ rows["probability"]
    ).tolist() == [2, 2]
    assert "A* plays B (25%), A (75%)" in {text.get_text() for text in ul.plot(found).axes[0].texts}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"plays": [{"A": 0.5}, {"B": 1}]}, r"plays\[0\]: the probabilities sum to 0.5"),
        ({"plays": [{"A": 1}, {"C": 1}]}, r"plays\[1\]: the problem has no arm 'C'"),
        ({"arms": ["A", "B"]}, "both arms and plays"),
        ({"transitions": [SWAP, SWAP]}, r"transitions\[0\]\[0\]\[0\]"),
        ({"transitions": [[SWAP], [SWAP]]}, "1 tables for the problem's 2 arms"),
        ({"transitions": [[SWAP, SWAP], [SWAP, [[1, 0]]]]}, r"transitions\[1\]\[1\]: 1 rows"),
    ],
)
def test_a_bad_mixed_automaton_is_refused(change, message):
    with pytest.raises(ul.InputError, match=message):
        evaluate(COINS, Automaton(**MIXED | change))


def test_perfect_memory_sees_only_signals():
    random = np.random.default_rng(0)
    arms = {name: {"types": random.dirichlet([1, 1], 2), "mean_pay": random.random(2)} for name in "AB"}
    arms["B"]["types"][1] = arms["B"]["types"][0]  # two types that differ only in their pay
    independent = Problem(discount=0.3, signals=["no", "yes"], arms=arms)
    worlds = [
        {
            key: {"A": arms["A"][own][a], "B": arms["B"][own][b]}
            for key, own in (("arms", "types"), ("mean_pay", "mean_pay"))
        }
        for a, b in product((0, 1), repeat=2)
    ]
    listed = Problem(discount=0.3, signals=["no", "yes"], worlds=worlds)
    for problem, plain in ((independent, listed), (TEST.with_changes({"discount": 0.3}),) * 2):
        truths = [plain_learner(plain, 13, myopic) for myopic in (False, True)]
        assert [bayes_value(problem).value, myopic_value(problem).value] == approx(truths, abs=1e-6)


def test_a_problem_with_signals_is_saved_and_drawn_by_name(tmp_path):
    found = ul.load(ul.save(solve(TEST, 2, effort=0.1), tmp_path / "out"))
    assert found.problem == TEST
    assert set(found.evaluation.transitions()["signal"]) == {"tails", "heads"}
    assert "heads" in found.evaluation.diagram().dot()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"payoffs": [0, 1]}, "both payoffs and signals"),
        ({"signals": ["a", "a"]}, "'a' is listed twice"),
        ({"signals": ["a", "b", "c"]}, "2 probabilities for 3 signals"),
        ({"signals": None, "payoffs": [0, 1]}, r"worlds\[0\].mean_pay: the payoffs say"),
        ({"worlds": [{"arms": {"A": [1, 0]}}]}, "signals do not say what an arm earns"),
        ({"worlds": [{"arms": {"A": [1, 0]}, "mean_pay": {}}]}, "arm 'A' is missing"),
        ({"worlds": None, "arms": {"A": {"success": 0.5}}}, "arms.A: signals do not say"),
        ({"worlds": None, "arms": {"A": {"types": [[1, 0]], "mean_pay": [1, 2]}}}, "2 values for 1 entries"),
    ],
)
def test_bad_signals_are_refused(change, message):
    with pytest.raises(ul.InputError, match=message):
        Problem(**TEST.model_dump() | change)


def three_arrows(x, d):
    """Leave A for good after 0, and after x if an unknown arm's mean is higher."""
    mean = (1 + x) / 3
    return (1 - d) * mean + d * (mean + max(x, mean) + 1) / 3


@pytest.mark.parametrize(("x", "discount"), [(0.6, 0.9), (0.3, 0.95), (0.9, 0.5)])
def test_the_papers_example_with_a_cost_on_arrows(x, discount):
    _, _, bayes, two = paper_truth(x, discount)
    values = {1: (1 + x) / 3, 3: three_arrows(x, discount), 4: two, 5: bayes}
    for cost in (0.002, 0.012, 0.017, 0.04, 0.09):
        net, arrows = max((value - cost * arrows, arrows) for arrows, value in values.items())
        curve = frontier(paper(x, discount), 3, arrow_cost=cost, effort=0.2)
        assert (curve.net_value(curve.chosen), curve.chosen.arrows) == (approx(net, abs=1e-12), arrows)
        assert curve.chosen.optimal
        assert curve.fewest_states.states == (2 if two == bayes else 3)


@pytest.mark.parametrize("seed", range(3))
def test_a_priced_deterministic_answer_is_the_best_of_all(seed):
    problem = random_problem(seed, 0.9, mirrored=True)
    cost, (values, arrows) = 0.015 * np.ptp(problem.payoffs), every_three_state_rule(problem)
    best = (values - cost * arrows).max()
    found = solve(problem, 3, deterministic=True, arrow_cost=cost, effort=0.2)
    assert found.value_less_arrows == approx(best, abs=1e-12)
    assert found.optimal
    assert solve(problem, 3, arrow_cost=cost, effort=0.05).value_less_arrows >= best - 1e-12


def test_both_costs_on_the_command_line(cli, tmp_path):
    arguments = "frontier", ul.example("borgers-morales"), "--max-states", 3, "--arrow-cost", 0.01
    answer = json.loads(cli("automaton", *arguments, "--state-cost", 0.01, "--json", "--out", "out").stdout)
    assert (answer["best_size"], answer["points"][1]["arrows"]) == (2, 4)
    assert answer["points"][1]["net_value"] == approx(paper_truth(0.6, 0.9)[3] - 0.06)
    assert ul.load(tmp_path / "out").to_json() == answer
    assert "is 3 states and 5 arrows" in " ".join(cli("automaton", *arguments).stdout.split())
