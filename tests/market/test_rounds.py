"""Tables of given rounds."""

import json

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from tests.market.markets import paper_market
from underlearn.base.errors import InputError
from underlearn.market.replay import replay
from underlearn.market.rounds import Rounds

TABLE = pd.DataFrame(
    {
        "round": [1, 1, 2, 2, 2, 3],
        "group": ["minority", "majority", "minority", "majority", "majority", "minority"],
        "x": [1.0, 2.0, 1.0, 3.0, 3.0, 4.0],
        "skill": [9.0, 5.0, 9.0, 1.0, 1.0, 0.0],
        "forced": [0, 1, 0, 0, 0, 0],
    }
)


def baseline(table):
    return replay(paper_market(), table).to_json()["mechanisms"]["baseline"]


def test_a_replay_worked_by_hand():
    run = replay(paper_market(), TABLE)
    # After the forced hire, the majority's estimate is 2·5/(1 + 2²) = 2 and the minority's is 0.
    assert run.candidates.query("mechanism == 'baseline' and round == 2")["predicted"].tolist() == [0, 6, 6]
    assert baseline(TABLE)["hired"] == [1, 1, 0]
    assert run.summary().iloc[0][["regret", "hires.majority", "hires.minority"]].tolist() == [0, 2, 1]


def test_rounds_may_be_out_of_order_and_groups_in_any_case():
    mixed = TABLE.iloc[[5, 2, 0, 3, 1, 4]].assign(group=lambda table: " " + table["group"].str.upper())
    assert baseline(mixed) == baseline(TABLE)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"group": ["minorty"] + ["majority"] * 5}, "row 0, column 'group': .*Did you mean 'minority'"),
        ({"skill": [1, 2, None, 4, 5, 6]}, "row 2, column 'skill': the value is missing"),
        ({"x": 1e200}, "larger than the limit"),
        ({"forced": [1, 1, 0, 0, 0, 0]}, "several forced hires"),
        ({"forced": 2}, "neither 0 nor 1"),
        ({"age": 30}, r"number of features is 1, but the table's is 2 \(x, age\)"),
        ({"intervew": 0}, "For 'intervew': Did you mean 'interview'"),
    ],
)
def test_a_bad_table_names_the_place(columns, message):
    with pytest.raises(InputError, match=message):
        baseline(TABLE.assign(**columns))


def test_the_row_numbers_that_pandas_saves_are_no_feature(tmp_path):
    TABLE.to_csv(tmp_path / "rounds.csv")
    assert (
        baseline(tmp_path / "rounds.csv") == baseline(pd.read_csv(tmp_path / "rounds.csv")) == baseline(TABLE)
    )


ARRAYS = {
    "round": [0, 0, 1, 1, 1, 2],
    "group": [1, 0, 1, 0, 0, 1],
    "features": TABLE[["x"]].to_numpy(np.float32),
    "skill": TABLE["skill"].astype(int),
    "interview": [0] * 6,
    "forced": TABLE["forced"],
}


def test_rounds_built_by_hand_give_the_tables_result():
    assert baseline(Rounds(**ARRAYS)) == baseline(TABLE)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("features", np.empty((6, 0))),
        ("features", np.ones((6, 2))),
        ("features", np.ones(6)),
        ("features", np.full((6, 1), np.inf)),
        ("skill", [1.0] * 5),
        ("skill", [np.nan] * 6),
        ("interview", ["1"] * 6),
        ("group", [2] * 6),
        ("group", [-1] * 6),
        ("group", [0.5] * 6),
        ("round", [1, 1, 2, 2, 2, 3]),
        ("round", []),
        ("forced", [1, 1, 0, 0, 0, 0]),
        ("forced", [2, 0, 0, 0, 0, 0]),
    ],
)
def test_rounds_that_do_not_fit_are_refused(name, values):
    with pytest.raises(InputError, match=rf"^rounds\.{name}: "):
        baseline(Rounds(**ARRAYS | {name: values}))


def test_the_horizon_cannot_come_before_the_tables_end():
    assert replay(paper_market(), TABLE, horizon=3).to_json() == replay(paper_market(), TABLE).to_json()
    with pytest.raises(InputError, match=r"horizon: 2 .*The table has 3 rounds"):
        replay(paper_market(), TABLE, horizon=2)


def test_the_command_takes_the_tables_encoding(cli):
    market = paper_market()
    market.with_changes(groups=dict(zip(["þ", "ð"], market.groups.values(), strict=True))).save("market.toml")
    TABLE.replace({"majority": "þ", "minority": "ð"}).to_csv("rounds.csv", index=False, encoding="cp861")
    answer = cli("replay", "market.toml", "rounds.csv", "--encoding", "cp861", "--json")
    assert json.loads(answer.stdout)["mechanisms"]["baseline"]["hired"] == [1, 1, 0]


@pytest.mark.parametrize(
    ("keys", "columns", "message"),
    [
        ({"market.openings": 3}, {}, "3 openings are more than the 2 candidates"),
        ({"market.outcome": "binary"}, {"skill": [1, 2]}, "row 1, column 'skill': it is neither 0 nor 1"),
        ({"market.outcome": "binary", "market.finalists": 2}, {"interview": 0.3}, "no part that interviews"),
        ({"openings": 2}, {}, r"Put it under \[market\]"),
    ],
)
def test_a_table_that_does_not_suit_the_market_is_refused(keys, columns, message):
    table = pd.DataFrame({"round": 1, "group": "a", "skill": [1, 0], "x": 1.0} | columns)
    group = {"candidates": 4, "mean": 0.0, "sd": 1.0, "coefficients": [1.0]}
    with pytest.raises(ul.InputError, match=message):
        ul.replay(ul.Scenario(market={"noise_sd": 0.5}, groups={"a": group}).with_changes(keys), table)
