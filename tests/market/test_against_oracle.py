"""The engine against the plain NumPy oracle, on random markets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import underlearn as ul
from tests.market.chance import own_luck, publication, rule_coin, rule_draw, shared_luck
from tests.market.cohort_oracle import play_cohorts, top
from tests.market.oracle import Round, is_binary, play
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
quickly = settings(max_examples=12, deadline=None, derandomize=True, database=None, phases=[Phase.generate])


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


def in_cohorts(rng, scenario):
    """The same market with openings, a cutoff or both, and with lotteries too."""
    people = scenario.population
    most = min(int(people.candidates.sum()), scenario.market.finalists or 99)
    typical = (
        rng.uniform(0.3, 0.7)
        if is_binary(scenario)
        else (people.means * people.coefficients).sum(axis=1).mean()
    )
    kind = rng.integers(3) if most > 1 else 2
    changes = {
        "market.openings": int(rng.integers(min(2, most), most + 1)) if kind != 1 else None,
        "market.cutoff": float(typical) if kind else None,
        "mechanisms.lottery": {"rule": "epsilon-greedy", "epsilon": rng.uniform(0, 0.6)},
        "mechanisms.random": {"rule": "blind", "until": 35},
    }
    return scenario.with_changes(changes)


def with_logistic_firms(scenario):
    changes = {
        "market.outcome": "binary",
        "market.interview_sd": 0,
        "learning.model": "logistic",
        "data": None,
    }
    # With large features some chances round to 1, and rounding then settles who is hired.
    for name, group in scenario.groups.items():
        small = {
            "mean": np.array(group.mean) / 2,
            "sd": 0.7,
            "coefficients": np.array(group.coefficients) - 0.7,
        }
        changes[f"groups.{name}"] = {"candidates": group.candidates, **small}
    return scenario.with_changes(changes)


def surprised(hire):
    surprise, count = hire.memory
    news = abs(hire.outcome - hire.predicted) + hire.se + 0.01 * hire.round
    return (surprise + news) / 2, count + (0.5 if hire.initial else 1)


@ul.rule(memory=(1.0, 0), update=surprised)
def watchful(candidate):
    """It reads every field that looks at the round or at the past."""
    surprise, count = candidate.memory
    near = 0.3 * (candidate.best - candidate.predicted) + 0.5 / candidate.rank
    return (near + candidate.se * surprise / (1 + count) + 0.02 * candidate.since_hire) / (
        1 + 0.1 * candidate.bill
    )


MODEL_KEYS = ["noise_sd", "interview_sd", "prior_mean", "rating_bias", "taste", "change", "response"]
MODEL_KEYS += ["firms", "sharing", "subtract_interview", "start", "budget", "memory"]


def with_keys(rng, scenario, keys):
    """The same market with those of these keys that it can take."""
    d, changes, binary = scenario.feature_count, {}, is_binary(scenario)
    if "memory" in keys:
        late = watchful(learning={"delay": 3, "group_blind": rng.random() < 0.5})
        scenario = scenario.with_changes({"mechanisms.watchful": watchful, "mechanisms.late": late})
    for at, (name, group) in enumerate(scenario.groups.items()):
        other = group.coefficients + rng.normal(0, 0.3, (2, d))
        low = {"mean": rng.normal(0, 0.5, d), "coefficients": other[0]}
        own = {
            "noise_sd": None if binary else rng.uniform(0.2, 4),
            "interview_sd": None if binary else rng.uniform(0, 2),
            "prior_mean": rng.normal(0.5, 0.3, d),
            "rating_bias": None if binary else rng.normal(),
            "taste": rng.normal(0, 0.1 if binary else 1),
            "change": {"round": int(rng.integers(1, 60)), "coefficients": other[1]},
            "response": {"rate": rng.uniform(0, 0.5)}
            | dict(list(low.items())[rng.integers(2) :][: rng.integers(1, 3)]),
        }
        if not at or rng.random() < 0.6:
            changes |= {f"groups.{name}.{key}": value for key, value in own.items() if key in keys}
    if {"firms", "sharing"} & set(keys):
        changes |= {"learning.firms": int(rng.integers(2, 8)), "learning.sharing": 0.3 * ("sharing" in keys)}
        if binary:
            changes |= {f"mechanisms.{name}": None for name in ("window", "pooled and both")}
    if "subtract_interview" in keys and scenario.market.finalists:
        changes["learning.subtract_interview"] = True
    for name, mechanism in scenario.with_changes(changes).mechanisms.items():
        if "start" in keys and mechanism.rule != "laissez-faire":
            changes[f"mechanisms.{name}.start"] = int(rng.integers(10, 21))
        if "budget" in keys and mechanism.pays:
            changes[f"mechanisms.{name}.budget"] = rng.uniform(0, 0.5 if binary else 6)
    return scenario.with_changes(changes)


def real_outcomes(scenario, features):
    """Each row's own outcome, looked up by its first feature."""
    data = scenario.data
    by_feature = {
        row[0]: y
        for name, rows in data.applicants.items()
        for row, y in zip(rows, data.outcomes[name], strict=True)
    }
    return np.array([by_feature[row[0]] for row in features])


def rounds_of(trace):
    """A run's candidates, with outcomes that owe nothing to the engine."""
    scenario, first = trace.scenario, next(iter(trace.scenario.mechanisms))
    listed = trace.candidates[trace.candidates["mechanism"] == first]
    parts = listed.filter(regex=r"^x\d+$"), listed["group"].cat.codes, listed["interview"], listed["hired"]
    rounds, numbers, parts = [], listed["round"].to_numpy(), [part.to_numpy() for part in parts]
    for number in range(1, scenario.rounds + 1):
        features, groups, interview, hired = (part[numbers == number] for part in parts)
        when = scenario.seed, trace.run, number
        people = [(int(group), int((groups[:at] == group).sum())) for at, group in enumerate(groups)]
        luck = [own_luck(*when, *who) if scenario.in_cohorts else shared_luck(*when) for who in people]
        skill = real_outcomes(scenario, features) if scenario.has_real_outcomes else None
        published = np.array(
            [publication(*when, *(who if scenario.in_cohorts else (0, 0))) for who in people]
        )
        forced = int(hired.argmax()) if number <= scenario.initial_rounds else None
        draws = np.array([rule_draw(*when, *who) for who in people])
        luck = tuple(np.reshape(luck, (-1, 2)).T)
        rounds.append(
            Round(groups, features, interview, skill, forced, draws, rule_coin(*when), published, luck)
        )
    return rounds


def check_simulation(scenario, run):
    result = simulate(scenario)
    trace, beliefs = result.trace(run), result.beliefs()
    traced = trace.to_json()["mechanisms"]
    # The oracle works out for itself how the groups respond.
    unmoved = {f"groups.{name}.response": None for name in scenario.groups}
    rounds = rounds_of(ul.trace(scenario.with_changes(unmoved), run) if scenario.responds else trace)
    for name in scenario.mechanisms:
        expected = (play_cohorts if scenario.in_cohorts else play)(scenario, name, rounds)
        assert traced[name]["hired"] == expected["hired"], name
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


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (4, 11)], ids=str)
@pytest.mark.parametrize("extended", [False, True])
@settings(quickly, max_examples=5)
@given(seeds)
def test_cohorts(shape, extended, seed):
    rng = np.random.default_rng(seed)
    scenario = random_market(rng, *shape)
    scenario = (
        with_extensions(rng, scenario) if extended else scenario.with_changes({"learning.prior_mean": 0.4})
    )
    check_simulation(in_cohorts(rng, scenario), int(rng.integers(20)))


@pytest.mark.parametrize("key", MODEL_KEYS)
@pytest.mark.parametrize("cohorts", [False, True])
def test_each_richer_model_alone(key, cohorts):
    rng = np.random.default_rng(MODEL_KEYS.index(key))
    scenario = random_market(rng, 2, 1).with_changes({"learning.prior_mean": 0.4})
    if key in ("interview_sd", "subtract_interview"):
        scenario = scenario.with_changes({"market.finalists": 2, "market.interview_sd": 1.0})
    scenario = in_cohorts(rng, scenario) if cohorts else scenario
    richer = with_keys(rng, scenario, [key])
    assert richer != scenario
    check_simulation(richer, int(rng.integers(20)))


@pytest.mark.parametrize("kind", ["one hire", "cohorts", "logistic"])
@settings(quickly, max_examples=5)
@given(seeds)
def test_richer_models_together(kind, seed):
    rng = np.random.default_rng(seed)
    scenario = with_extensions(rng, random_market(rng, 3, 2))
    scenario = with_logistic_firms(scenario) if kind == "logistic" else scenario
    scenario = in_cohorts(rng, scenario) if kind == "cohorts" else scenario
    keys = [key for key in MODEL_KEYS if rng.random() < 0.6]
    check_simulation(with_keys(rng, scenario, keys), int(rng.integers(20)))


@pytest.mark.parametrize(("openings", "finalists"), [(40, None), (2, 40)])
def test_large_cohorts_from_groups_of_random_size(openings, finalists):
    rng = np.random.default_rng(1)
    changes = {"groups.g0.candidates": 110.5, "groups.g1.candidates": 9, "groups.g2.candidates": 0.5}
    changes |= {
        "market.arrivals": "multinomial",
        "market.openings": openings,
        "market.finalists": finalists,
        "market.interview_sd": 1.5,
        "market.initial_hires": 3,
    }
    rules = {rule: {"rule": rule} for rule in ("information", "quota", "epsilon-greedy")}
    scenario = random_market(rng, 3, 2).with_changes(
        changes | {"learning.prior_mean": 0.4}, rounds=10, mechanisms=rules
    )
    check_simulation(scenario, 7)


@pytest.mark.parametrize("cohorts", [False, True])
@settings(quickly, max_examples=4)
@given(seeds)
def test_logistic_firms(cohorts, seed):
    rng = np.random.default_rng(seed)
    scenario = with_logistic_firms(with_extensions(rng, random_market(rng, 3, 2)))
    check_simulation(in_cohorts(rng, scenario) if cohorts else scenario, int(rng.integers(20)))


@settings(quickly, max_examples=4)
@given(seeds)
def test_real_outcomes(seed):
    rng = np.random.default_rng(seed)
    scenario = in_cohorts(rng, with_extensions(rng, random_market(rng, 4, 11)))
    keys = ("mean", "sd", "covariance", "coefficients")
    changes = {f"groups.{name}.{key}": None for name in scenario.groups for key in keys}
    rows = {name: rng.normal(1, 1, (60, 11)) for name in scenario.groups}
    outcomes = {name: own.sum(axis=1) + rng.normal(size=60) ** 2 for name, own in rows.items()}
    data = MarketData(applicants=rows, outcomes=outcomes, holdout=False)
    check_simulation(
        scenario.with_changes(changes | {"market.interview_sd": 0}, data=data), int(rng.integers(20))
    )


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("cohorts", [False, True])
@settings(quickly, max_examples=3)
@given(seeds)
def test_rows_of_a_table_with_either_kind_of_outcome(binary, cohorts, seed):
    rng = np.random.default_rng(seed)
    scenario = random_market(rng, 3, 2)
    changes = {
        f"groups.{name}.{key}": None for name in scenario.groups for key in ("mean", "sd", "covariance")
    }
    data = MarketData(applicants={name: rng.normal(size=(500, 2)) for name in scenario.groups}, binary=binary)
    changes |= {"market.interview_sd": 0, "learning.prior_mean": [0.3, 0.1]}
    scenario = scenario.with_changes(changes, data=data)
    check_simulation(in_cohorts(rng, scenario) if cohorts else scenario, int(rng.integers(20)))


@pytest.mark.parametrize("shape", [(2, 1), (3, 2)], ids=str)
@pytest.mark.parametrize("cohorts", [False, True])
@quickly
@given(seeds)
def test_replay_of_ragged_rounds_with_ties(shape, cohorts, seed):
    """Groups are interleaved or absent, initial hires come anywhere, and whole candidates repeat."""
    rng = np.random.default_rng(seed)
    scenario = random_market(rng, *shape)
    if cohorts:
        scenario = in_cohorts(rng, scenario).with_changes(mechanisms=scenario.mechanisms)
    rounds = []
    for number in range(50):
        size = rng.integers(1, 7) if number else max(6, scenario.market.openings or 1)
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
        expected = (play_cohorts if scenario.in_cohorts else play)(scenario, name, rounds)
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
        index, least = (
            bills.set_index("round")[bill].diff()[hire.index]
            for bill in ("index_subsidy", "cost_saving_subsidy")
        )
        best_with_bonus = (rows["predicted"] + rows["bonus"]).groupby(rows["round"]).max()
        np.testing.assert_allclose(hire["predicted"] + index, best_with_bonus, atol=1e-9)
        # Paid to the hire alone, the cost-saving subsidy is just enough.
        np.testing.assert_allclose(
            hire["predicted"] + least, rows.groupby("round")["predicted"].max(), atol=1e-9
        )
        assert (least <= index + 1e-9).all()


@settings(quickly, max_examples=6)
@given(seeds)
def test_the_cost_saving_bill_is_the_least_that_makes_a_cohort_the_firms_own_choice(seed):
    rng = np.random.default_rng(seed)
    rules = ("ucb", "hybrid", "information", "thompson", "quota")
    changes = {"market.finalists": None, "market.count_initial": False, "learning.prior_mean": 0.4}
    scenario = random_market(rng, 3, 2).with_changes(
        changes, mechanisms={rule: {"rule": rule} for rule in rules}
    )
    scenario = in_cohorts(rng, scenario)
    cutoff = -np.inf if scenario.market.cutoff is None else scenario.market.cutoff
    trace = simulate(scenario).trace(3)
    bills = trace.rounds.set_index(["mechanism", "round"])["cost_saving_subsidy"].diff()
    free = trace.candidates[trace.candidates["round"] > scenario.initial_rounds]

    def own_choice(values):
        return set(top(values, range(len(values)), scenario.market.openings, cutoff))

    for (name, number), rows in free.groupby(["mechanism", "round"], observed=True):
        predicted, hired, bonus = (rows[column].to_numpy() for column in ("predicted", "hired", "bonus"))
        cohort = set(np.flatnonzero(hired))
        assert own_choice(predicted + bonus + 1e-9 * hired) == cohort, name
        if (bonus < 0).any():
            continue  # No payment to hires makes a firm leave a seat empty.
        payments = hired * np.maximum(predicted[~hired].max(initial=cutoff) - predicted, 0)
        assert bills[name, number] == pytest.approx(payments.sum(), abs=1e-9)
        assert own_choice(predicted + payments + 1e-9 * hired) == cohort
        for paid in np.flatnonzero(payments):
            less = payments + 1e-9 * hired - 1e-6 * (np.arange(len(hired)) == paid)
            assert own_choice(predicted + less) != cohort
