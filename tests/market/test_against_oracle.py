"""The engine against the plain NumPy oracle, on random markets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.market.chance import shared_luck
from tests.market.oracle import Round, expected_skill, is_binary, play
from underlearn.market.measures import TOTALS, columns
from underlearn.market.replay import replay
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.market.spec.data import MarketData

# Each pair of (groups, features) has kernels of its own. These reach every path in them.
SHAPES = [(2, 1), (2, 5), (1, 2), (3, 2), (4, 11)]
# The engine's normal draws have single precision.
CLOSE = {"rel": 1e-5, "abs": 1e-4}
seeds = st.integers(0, 2**32)
quickly = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def random_market(rng, groups, features):
    names = [f"g{index}" for index in range(groups)]
    sizes = rng.integers(1, 5, groups)
    market = {
        "noise_sd": rng.uniform(0.2, 3),
        "interview_sd": rng.choice([0, 1.5]),
        "count_initial": rng.random() < 0.5,
        "initial_signal": rng.random() < 0.5,
        "initial_hires": [int(sizes.sum()) + 3, {name: int(rng.integers(1, 4)) for name in names}][
            rng.integers(2)
        ],
    }
    until = {"until": int(rng.integers(20, 50))}
    radius = ["authors", "theorem", "abbasi-yadkori", 1.3][rng.integers(4)]
    mechanisms = {
        "free": {"rule": "laissez-faire"},
        "ucb": {"rule": "ucb", "radius": radius, "delta": rng.uniform(0.01, 0.5)},
        "brief": {"rule": "ucb", "radius": "theorem", "norm_bound": 0.5, "learning": {"ridge": 3.0}, **until},
        "hybrid": {"rule": "hybrid", "radius": radius, "threshold": rng.uniform(0, 1)},
    }
    if rng.random() < 0.5:
        market["finalists"] = int(rng.integers(1, sizes.sum() + 1))
        protected = rng.permutation(names)[: rng.integers(1, min(groups, market["finalists"]) + 1)].tolist()
        mechanisms["rooney"] = {"rule": "rooney", "protected": protected}
        mechanisms["brief rooney"] = {"rule": "rooney", "protected": protected[:1], **until}

    def group(size):
        root = rng.normal(size=(features, features))
        shape = {"covariance": root @ root.T} if rng.random() < 0.5 else {"sd": rng.uniform(0.5, 2)}
        moments = {"mean": rng.normal(1, 1, features), **shape}
        return {"candidates": size, "coefficients": rng.normal(1, 0.3, features), **moments}

    return Scenario(
        rounds=60,
        runs=20,
        seed=rng.integers(2**62),
        market=market,
        groups=dict(zip(names, map(group, sizes), strict=True)),
        learning={"ridge": rng.uniform(0.1, 3)},
        mechanisms=mechanisms,
    )


def with_extensions(rng, scenario):
    """The same market with the other rules, learners and frictions."""
    d, names = scenario.feature_count, list(scenario.groups)
    pooled = {"pooling": True, "deviation_sd": rng.uniform(0.1, 1, d), "ridge": rng.uniform(0.5, 2, d)}
    lag = {"window": int(rng.integers(1, 30)), "delay": int(rng.integers(0, 6))}
    mechanisms = {
        "information": {"rule": "information", "strength": rng.uniform(0.5, 2)},
        "flat": {"rule": "flat", "amount": rng.uniform(0, 2), "groups": names[-1:], "until": 40},
        "quota": {"rule": "quota", "fraction": rng.uniform(0.5, 1)},
        "named quota": {"rule": "quota", "shares": {names[-1]: 0.5}, "until": 45},
        "pooled": {"rule": "ucb", "radius": 1.0, "learning": pooled},
        "blind": {"rule": "ucb", "learning": {"group_blind": True}},
        "delay": {"rule": "ucb", "learning": {"delay": lag["delay"] + 1}},
        "window": {"rule": "ucb", "learning": {"window": lag["window"]}},
        "pooled and both": {"rule": "ucb", "radius": 2.0, "learning": pooled | lag},
    }
    if "rooney" in scenario.mechanisms:
        mechanisms["rooney"] = scenario.mechanisms["rooney"]
    # Distinct prior means leave no ties for the engine to break at random.
    changes = {"learning.prior_mean": rng.normal(0.5, 0.2, d)}
    if len(names) > 2:
        changes |= {"market.arrivals": "poisson", f"groups.{names[0]}.candidates": 0.3}
    history = {names[0]: rng.normal(size=(rng.integers(1, 9), d + 1))}
    return scenario.with_changes(changes, mechanisms=mechanisms, data=MarketData(history=history))


def rounds_of(trace):
    """A run's candidates, with outcomes that owe nothing to the engine."""
    scenario, first = trace.scenario, next(iter(trace.scenario.mechanisms))
    listed = trace.candidates[trace.candidates["mechanism"] == first]
    rounds = []
    for number in range(1, scenario.rounds + 1):
        rows = listed[listed["round"] == number]
        features = rows.filter(regex=r"^x\d+$").to_numpy()
        groups, interview = rows["group"].cat.codes.to_numpy(), rows["interview"].to_numpy()
        ability = expected_skill(scenario, groups, features) + interview
        normal, chance = shared_luck(scenario.seed, trace.run, number)
        skill = (
            1.0 * (chance < ability) if is_binary(scenario) else ability + scenario.market.noise_sd * normal
        )
        forced = int(rows["hired"].argmax()) if number <= scenario.initial_rounds else None
        rounds.append(Round(groups, features, interview, skill, forced))
    return rounds


def check_simulation(scenario, run):
    result = simulate(scenario)
    trace, beliefs = result.trace(run), result.beliefs()
    rounds = rounds_of(trace)
    for name in scenario.mechanisms:
        expected = play(scenario, name, rounds)
        assert trace.to_json()["mechanisms"][name]["hired"] == expected["hired"], name
        for measure, group in columns(scenario):
            wanted = (
                expected[measure] if group is None else expected[measure][list(scenario.groups).index(group)]
            )
            found = result.values(name, measure, group)[run]
            assert found == pytest.approx(float(wanted), nan_ok=True, **CLOSE), (name, measure, group)
        learned = beliefs.loc[(beliefs["mechanism"] == name) & (beliefs["run"] == run), "estimate"]
        assert learned.to_numpy() == pytest.approx(expected["estimate"].ravel(), **CLOSE)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@quickly
@given(seeds)
def test_the_papers_model(shape, seed):
    rng = np.random.default_rng(seed)
    check_simulation(random_market(rng, *shape), int(rng.integers(20)))


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (4, 11)], ids=str)
@settings(quickly, max_examples=6)
@given(seeds)
def test_other_rules_learners_and_frictions(shape, seed):
    rng = np.random.default_rng(seed)
    check_simulation(with_extensions(rng, random_market(rng, *shape)), int(rng.integers(20)))


@pytest.mark.parametrize("binary", [False, True])
@settings(quickly, max_examples=4)
@given(seeds)
def test_rows_of_a_table_with_either_kind_of_outcome(binary, seed):
    rng = np.random.default_rng(seed)
    scenario = random_market(rng, 3, 2)
    changes = {
        f"groups.{name}.{key}": None for name in scenario.groups for key in ("mean", "sd", "covariance")
    }
    data = MarketData(applicants={name: rng.normal(size=(500, 2)) for name in scenario.groups}, binary=binary)
    changes |= {"market.interview_sd": 0, "learning.prior_mean": [0.3, 0.1]}
    check_simulation(scenario.with_changes(changes, data=data), int(rng.integers(20)))


@pytest.mark.parametrize("shape", [(2, 1), (3, 2)], ids=str)
@quickly
@given(seeds)
def test_replay_of_ragged_rounds_with_ties(shape, seed):
    """Groups are interleaved or absent, initial hires come anywhere, and whole candidates repeat."""
    rng = np.random.default_rng(seed)
    scenario = random_market(rng, *shape)
    rounds = []
    for _ in range(50):
        size = rng.integers(1, 7)
        groups, features = rng.integers(shape[0], size=size), rng.normal(1, 1, (size, shape[1]))
        groups[-1], features[-1] = groups[0], features[0]
        forced = int(rng.integers(size)) if rng.random() < 0.15 else None
        rounds.append(
            Round(groups, features, rng.integers(-1, 2, size) * 0.5, rng.normal(1, 2, size), forced)
        )
    table = pd.concat(
        pd.DataFrame(current.features).assign(
            round=10 * number,
            group=[f"g{group}" for group in current.groups],
            skill=current.skill,
            interview=current.interview,
            forced=np.arange(len(current.groups)) == current.forced,
        )
        for number, current in enumerate(rounds)
    )
    found = replay(scenario, table).to_json()["mechanisms"]
    for name in scenario.mechanisms:
        expected = play(scenario, name, rounds)
        assert found[name]["hired"] == expected["hired"], name
        for total in TOTALS:
            wanted = None if np.isnan(expected[total]) else pytest.approx(expected[total], abs=1e-7)
            assert found[name][total] == wanted, (name, total)


@pytest.mark.parametrize("shape", [(2, 1), (3, 2)], ids=str)
@settings(quickly, max_examples=6)
@given(seeds)
def test_each_subsidy_makes_the_intended_hire_the_firms_best_choice(shape, seed):
    scenario = random_market(np.random.default_rng(seed), *shape)
    paying = {name: scenario.mechanisms[name] for name in ("ucb", "brief", "hybrid")}
    paying |= {
        rule: {"rule": rule} for rule in ("information", "thompson", "epsilon-greedy", "blind", "quota")
    }
    scenario = scenario.with_changes(
        {"market.finalists": None, "market.count_initial": False}, mechanisms=paying
    )
    trace = simulate(scenario).trace(3)
    free = trace.candidates[trace.candidates["round"] > scenario.initial_rounds]
    assert (free["bonus"] >= 0).all()
    for name, rows in free.groupby("mechanism", observed=True):
        hire, bills = rows[rows["hired"]].set_index("round"), trace.rounds[trace.rounds["mechanism"] == name]
        index, least = (bills.set_index("round")[bill].diff()[hire.index] for bill in TOTALS[2:])
        best_with_bonus = (rows["predicted"] + rows["bonus"]).groupby(rows["round"]).max()
        np.testing.assert_allclose(hire["predicted"] + index, best_with_bonus, atol=1e-9)
        # Paid to the hire alone, the cost-saving subsidy is just enough.
        np.testing.assert_allclose(
            hire["predicted"] + least, rows.groupby("round")["predicted"].max(), atol=1e-9
        )
        assert (least <= index + 1e-9).all()
