"""Reading, changing, saving and refusing scenarios."""

import copy
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.market.markets import paper_market
from underlearn.base.errors import InputError
from underlearn.market.rules.mechanisms import Hybrid, LaissezFaire
from underlearn.market.scenario import Market, Scenario
from underlearn.market.simulate import simulate
from underlearn.market.spec.data import MarketData
from underlearn.market.spec.groups import Group
from underlearn.market.spec.learning import Learning

TWO_FEATURES = {
    f"groups.{name}.{key}": [1, 1] for name in ("majority", "minority") for key in ("mean", "coefficients")
}


def with_covariance(matrix):
    return TWO_FEATURES | {"groups.minority.sd": None, "groups.minority.covariance": matrix}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"market.noise": 1}, r"market.noise: unknown key. Did you mean 'noise_sd'\?"),
        (
            {"mechanisms.hybrid.treshold": 1},
            "mechanisms.hybrid.treshold: unknown key. Did you mean 'threshold'",
        ),
        ({"mechanisms.ucb.threshold": 1}, "mechanisms.ucb.threshold: unknown key"),
        (
            {"mechanisms.ucb.rule": "hybird"},
            "mechanisms.ucb.rule: there is no rule 'hybird'. Did you mean 'hybrid'",
        ),
        ({"mechanisms.ucb": {"rules": "ucb"}}, "mechanisms.ucb.rules: unknown key. Did you mean 'rule'"),
        ({"mechanisms.ucb.radius": "wide"}, "mechanisms.ucb.radius: 'wide' is not allowed.*'theorem'"),
        ({"mechanisms.ucb.radius": -1}, "mechanisms.ucb.radius: -1 is not allowed"),
        ({"groups.minorty.sd": 1}, "Did you mean 'minority'"),
        ({"groups.minority.sd": -1}, "groups.minority.sd: -1 is not allowed.*greater than or equal to 0"),
        ({"groups.minority.sd": None}, "groups.minority.sd: this key is missing. Add sd or covariance"),
        ({"groups.minority.mean": [math.nan]}, r"groups.minority.mean\[0\]: nan is not allowed.*finite"),
        (
            {"groups.minority.mean": [1, 2]},
            "groups.minority.mean: its length is 2, but the number of features is 1",
        ),
        ({"groups.minority.coefficients": [1, 2]}, "groups.minority.coefficients: its length is 2"),
        ({"groups.minority.candidates": 0}, "groups.minority.candidates: 0 is not allowed"),
        ({"groups.minority.candidates": 0.5}, "poisson"),
        ({"groups.minority.candidates": True}, "expected a number"),
        ({"groups.minority.covariance": [[1]]}, "both sd and covariance"),
        (with_covariance([[1, 2], [2, 1]]), "groups.minority.covariance: .* not positive semidefinite"),
        (with_covariance([[1e12, 2], [2, 1e-12]]), "not positive semidefinite"),
        (with_covariance([[-1e-20, 0], [0, 1]]), "not positive semidefinite"),
        (with_covariance([[0, 1e-20], [1e-20, 1]]), "not positive semidefinite"),
        (with_covariance([[1, 0.5], [0, 1]]), "not symmetric"),
        (with_covariance([[1, 0]]), "not square"),
        (with_covariance([[1]]), "its length is 1"),
        ({"mechanisms.r.rule": "rooney"}, "mechanisms.r: .* no finalists. Set market.finalists to 2"),
        ({"mechanisms.r.rule": "rooney", "market.finalists": 1}, "too few finalists"),
        ({"mechanisms.r": {"rule": "rooney", "protected": ["minorty"]}}, "Did you mean 'minority'"),
        ({"market.initial_hires": {"minorty": 1}}, "market.initial_hires: there is no group 'minorty'"),
        ({"learning.ridge": 0}, "learning.ridge: 0 is not allowed"),
        ({"learning.pooling": True, "learning.group_blind": True}, "both pooled and group-blind"),
        ({"mechanisms.q": {"rule": "quota", "shares": {"majority": 0.7, "minority": 0.4}}}, "add up"),
        ({"rounds": 10**10}, "less than or equal to 1000000000"),
        ({"groups.minority.coefficients": [1] * 201}, "coefficients: it is longer than the limit of 200"),
        ({"groups": {}}, "groups: it has too few entries. Give at least 1"),
        ({"rounds.first": 1}, "'rounds' is a value"),
        ({"data": "missing.npz"}, "missing.npz: .*cannot read"),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, changes, message):
    path = tmp_path / "market.toml"
    paper_market().save(path)
    with pytest.raises(InputError, match=message) as caught:
        Scenario.load(path, changes)
    assert str(caught.value).startswith(str(tmp_path))


def test_objects_build_the_same_scenario_as_tables():
    groups = {
        name: Group(candidates=size, mean=np.array([3.0]), sd=2, coefficients=1)
        for name, size in (("majority", 10), ("minority", np.int64(2)))
    }
    built = Scenario(
        market=Market(noise_sd=2), groups=groups, mechanisms={"a": LaissezFaire(), "b": Hybrid()}
    )
    assert built == paper_market(mechanisms={"a": {"rule": "Laissez Faire"}, "b": {"rule": "hybrid"}})


def test_saving_keeps_everything(tmp_path):
    data = MarketData(history={"a.b": [[1.0, 2.0]]})
    groups = {"a.b": {"candidates": 0.5, "mean": 1, "covariance": [[2]], "coefficients": [3]}}
    changes = {"market.arrivals": "poisson", "learning.ridge": 5, "mechanisms.ucb.learning.window": 9}
    scenario = paper_market(changes, groups=groups, data=data)
    scenario.save(tmp_path / "saved.toml")
    loaded = Scenario.load(tmp_path / "saved.toml")
    assert loaded == scenario
    assert loaded.learning.overridden(loaded.mechanisms["ucb"].learning) == Learning(ridge=5, window=9)
    assert loaded.with_changes({"groups.a.b.mean": 7}).population.means == [[7]]


def test_keys_that_data_replace_are_refused_rather_than_ignored():
    data = MarketData(applicants={"majority": [[1.0]], "minority": [[2.0]]})
    with pytest.raises(InputError, match=r"groups\.majority\.mean: the scenario's data set this already"):
        paper_market(data=data)


def leaves(document, path=()):
    for key, value in document.items():
        yield (*path, key)
        if isinstance(value, dict):
            yield from leaves(value, (*path, key))


SMALL = paper_market(rounds=30, runs=3).to_document()
ODD_VALUES = st.sampled_from(
    [
        None,
        True,
        "",
        "x",
        -1,
        0,
        1,
        2.5,
        1e-320,
        1e12,
        1e300,
        2**70,
        math.nan,
        -math.inf,
        [],
        [[]],
        [0],
        {},
        {"x": 1},
    ]
)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(list(leaves(SMALL))), ODD_VALUES)
def test_any_value_in_any_place_is_refused_or_gives_finite_numbers(path, value):
    document = table = copy.deepcopy(SMALL)
    for key in path[:-1]:
        table = table[key]
    table[path[-1]] = value
    try:
        result = simulate(Scenario(**document))
    except InputError as error:
        result = error
    if isinstance(result, InputError):
        assert result.cause
        assert result.remedy
    else:
        assert all(np.isfinite(result.values(name, "regret")).all() for name in result.scenario.mechanisms)
