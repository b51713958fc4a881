"""Rules that see the round, and remember."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from tests.market.markets import paper_market, same_runs
from underlearn.market.simulate import check_size


@ul.rule
def near_miss(candidate):
    return 2 * candidate.se if candidate.best - candidate.predicted <= candidate.se else 0.0


def after_outcome(hire, first):
    return hire.memory / 2 + max(0, hire.predicted - hire.outcome) / 2


@ul.rule(memory="first", update=after_outcome)
def second_chance(candidate, first=4.0):
    return candidate.memory * candidate.se


@ul.rule
def tell_rank(candidate):
    return candidate.rank


def brief(mechanisms, **changes):
    return paper_market(changes, mechanisms, runs=20, rounds=40)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (near_miss, [(12.58, 0.12), (4.697, 0.012), (314.77, 0.06)]),
        (second_chance, [(11.24, 0.08), (4.524, 0.012), (129.75, 0.05)]),
    ],
)
def test_values_of_a_separate_implementation(rule, expected):
    scenario = ul.Scenario.load(ul.example("komiyama-noda-2020"), {"runs": 20_000})
    result = ul.simulate(scenario.with_changes(mechanisms={"it": rule}), curves=False)
    for measure, (mean, se) in zip(["regret", "cost_saving_subsidy", "index_subsidy"], expected, strict=True):
        found = result.estimate("it", measure)
        assert found.mean == pytest.approx(mean, abs=4 * math.hypot(se, found.se)), measure


def test_ranks_of_rounds_of_every_size_with_ties():
    rng = np.random.default_rng(0)
    numbers = np.arange(1, 70).repeat(np.arange(1, 70))
    groups, x = rng.choice(["majority", "minority"], len(numbers)), rng.integers(20, size=len(numbers))
    table = pd.DataFrame({"round": numbers, "group": groups, "x": x, "skill": 0.0})
    scenario = brief({"it": tell_rank}, learning={"prior_mean": 1.0, "delay": 1000})
    wanted = table.groupby("round")["x"].rank(method="min", ascending=False)
    assert ul.replay(scenario, table).candidates["bonus"].tolist() == wanted.tolist()


def test_memory_starts_at_each_groups_own_parameter():
    scenario = brief({"it": second_chance(first={"minority": 0.0}), "errors": ul.UCB(radius=1.0)})
    first = ul.trace(scenario.with_changes({"market.initial_hires": 0}), 0, rounds=1).candidates
    bonus, se = first["bonus"].to_numpy().reshape(2, -1)
    assert bonus / se == pytest.approx([4.0] * 10 + [0.0] * 2)


def test_memory_is_a_runs_own_and_survives_pickling():
    scenario = brief({"it": second_chance}).with_changes(runs=70)
    copy = pickle.loads(pickle.dumps(scenario))
    assert same_runs(
        ul.simulate(scenario, threads=1).per_run["it"], ul.simulate(copy, threads=2).per_run["it"]
    )


def test_a_rules_own_parameter_may_be_called_start_or_budget(tmp_path):
    @ul.rule
    def own(candidate, start=0.0, budget=0.0):
        return start + budget

    result = ul.simulate(brief({"it": own(start=-0.5, budget=2.5)}))
    assert result.values("it", "index_subsidy") == pytest.approx(2.0 * (40 - 12))
    ul.save(result, tmp_path / "out")
    assert ul.load(tmp_path / "out").scenario == result.scenario


def pair(hire):
    return 1.0, 2.0


def misspelt(hire):
    return hire.outcom


def broken(hire):
    return 1 / (hire.round - 15.0)


def recall(candidate):
    return candidate.memory


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "reads 'memory' but keeps none"),
        ({"memory": 0.0}, "needs both"),
        ({"update": pair}, "needs both"),
        ({"memory": "size", "update": pair}, "cannot start at 'size'"),
        ({"memory": math.nan, "update": pair}, "cannot start at nan"),
        ({"memory": [0.0] * 65, "update": pair}, "has 65 numbers"),
        ({"memory": 0.0, "update": after_outcome}, "update step takes other parameters"),
        ({"memory": 0.0, "update": pair}, "Return one number"),
        ({"memory": 0.0, "update": misspelt}, "a hire has no 'outcom'.*outcome"),
        ({"memory": 0.0, "update": broken}, "NaN or infinity.* round 15"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(ul.InputError, match=f"(?s){message}"):
        ul.simulate(brief({"it": ul.rule(**keys)(recall)}))


def test_the_working_space_of_a_rule_that_sees_the_round_counts_towards_the_limit():
    def market(mechanism):
        mechanisms = dict.fromkeys(map(str, range(40)), mechanism)
        return paper_market({"groups.majority.candidates": 90_000, "market.initial_hires": 0}, mechanisms)

    check_size(market(ul.rule(lambda candidate: candidate.se)), 1)
    with pytest.raises(ul.InputError, match="a run must hold"):
        check_size(market(ul.rule(lambda candidate: candidate.rank)), 1)
