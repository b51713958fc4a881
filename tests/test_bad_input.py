"""Odd values, drawn with a seed, in scenario keys, options and cells: each is taken, or refused in words."""

import copy
import inspect
import math
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from tests.market.test_arguments import ODD, count_refusals

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NUMBERS = [0, -1, 1, 2.5, 1e-320, 1e12, -1e12, 1e300, 2**70, math.nan, -math.inf]
IN_A_FILE = [*NUMBERS, None, True, "", "x", [], [[]], [0], [1e12], [1, 2], {}, {"x": 1}]
MARKETS = {
    "causes": {
        "groups.minority.noise_sd": 3.0,
        "groups.minority.prior_mean": [0.5],
        "groups.minority.rating_bias": -0.5,
        "groups.minority.taste": -0.2,
        "groups.minority.change.coefficients": [2.0],
        "groups.minority.change.round": 15,
        "learning.firms": 3,
        "learning.sharing": 0.5,
        "mechanisms.ucb.start": 3,
        "mechanisms.ucb.budget": 5.0,
    },
    "response": {
        "groups.minority.response.rate": 0.1,
        "groups.minority.response.mean": [1.0],
        "groups.minority.response.coefficients": [0.5],
    },
    "cohorts": {"market.openings": 3, "market.cutoff": 1.0, "market.arrivals": "multinomial"},
    "loans": {
        "market.noise_sd": 0.5,
        "market.cutoff": 0.6,
        "market.outcome": "binary",
        "learning.model": "logistic",
        "learning.prior_mean": 0.5,
    },
}


def scenario_with(keys):
    group = {"mean": [3.0], "sd": 2.0, "coefficients": [1.0]}
    document = {
        "market": {"noise_sd": 2.0},
        "groups": {"majority": {"candidates": 10, **group}, "minority": {"candidates": 2, **group}},
        "mechanisms": {"baseline": {"rule": "laissez-faire"}, "ucb": {"rule": "ucb"}},
    }
    for key, value in keys.items():
        *parents, name = key.split(".")
        table = document
        for parent in parents:
            table = table.setdefault(parent, {})
        table[name] = copy.deepcopy(value)
    return ul.Scenario(rounds=30, runs=3, **document)


@pytest.mark.parametrize("market", MARKETS)
def test_an_odd_scenario_key_gives_finite_numbers_or_a_message(market):
    keys, remedies, taken = MARKETS[market], [], 0
    ul.simulate(scenario_with(keys), 1)
    for key in keys:
        for value in IN_A_FILE:
            try:
                result = ul.simulate(scenario_with(keys | {key: value}), 1, curves=False)
            except ul.InputError as error:
                remedies.append(error.remedy)
            else:
                taken += 1
                totals = [result.values("ucb", name) for name in ("regret", "output", "index_subsidy")]
                assert np.isfinite(totals).all(), (key, value)
    assert all(remedies)
    assert len(remedies) > taken >= len(keys)


@pytest.fixture(scope="module")
def people():
    draw = np.random.default_rng(0)
    x1, x2, noise, error = draw.normal(size=(4, 240))
    table = pd.DataFrame({"g": np.repeat(["a", "b"], [160, 80]), "x1": x1, "x2": x2})
    return table.assign(
        y=50 + 3 * x1 + 2 * x2 + 5 * noise,
        selected=draw.random(240) < 0.5,
        period=draw.integers(1, 5, 240),
        weights=draw.uniform(1, 2, 240),
        probability=0.5,
        score=x1 + error,
    )


def accepted(function, table):
    """Arguments with which the function does little work."""
    own = {
        ul.audit: {"selected": "selected", "effort": 0.02, "rounds": 20, "threads": 1},
        ul.advise: {"selected": "selected", "candidates": table.iloc[3:11]},
        ul.backtest: {"runs": 16, "rounds": 3, "pool_size": 20, "threads": 1},
    }
    return {"table": table, "group": "g", "outcome": "y", "features": ["x1", "x2"], **own[function]}


@pytest.mark.parametrize("function", [ul.audit, ul.advise, ul.backtest])
def test_an_odd_option_is_taken_or_refused_in_words(function, people):
    defaults = {name: found.default for name, found in inspect.signature(function).parameters.items()}
    # Nearly every option takes None, and would only repeat the plain call.
    odd = [*(value for value in ODD if value is not None), math.inf, -1e300, {"a": math.nan}, {"a": 2}]
    assert count_refusals([(function, defaults | accepted(function, people))], odd) > 18 * len(defaults)


@pytest.mark.parametrize(("function", "tries"), [(ul.audit, 3), (ul.advise, 8)])
def test_odd_cells_in_a_column_of_the_process_give_an_answer_or_a_message(function, tries, people):
    choose, answers = random.Random(1), 0
    rows = np.arange(len(people))
    places = [rows == 7, rows != 7, rows >= 0, people["g"] == "b", people["selected"], ~people["selected"]]
    columns = [name for name in people if name in inspect.signature(function).parameters]
    for column in columns * tries:
        cell = choose.choice([None, 0, -1, 1, 1e-300, 1e300, math.inf, "x", "2020-01-31"])
        table = people.assign(**{column: people[column].astype(object).mask(choose.choice(places), cell)})
        with suppress(ul.InputError):
            answers += bool(function(**accepted(function, table) | {column: column}).to_json())
    assert 0 < answers < len(columns) * tries
