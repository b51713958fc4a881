import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.studies.markets import market
from underlearn import InputError
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.studies.execution.effort import split
from underlearn.studies.sweep.run import sweep

SIZE, UNTIL = "groups.majority.candidates", "mechanisms.ucb.until"


def test_every_point_is_exactly_what_simulate_gives(simulated):
    found = sweep(market(), {"runs": [1, 50, 14_001], UNTIL: [40, None]}, threads=2)
    assert len(simulated) > 6, "the largest points should have been split"
    table, points = found.summary(), found.to_json()["points"]
    assert [point["values"] for point in points[:3]] == [
        {"runs": 1, UNTIL: 40},
        {"runs": 1, UNTIL: None},
        {"runs": 50, UNTIL: 40},
    ]
    for number, point in enumerate(points):
        alone = simulate(market(point["values"]), threads=1, curves=False)
        assert point["mechanisms"] == alone.to_json()["mechanisms"]
        rows = table[table["point"] == number].reset_index(drop=True)
        assert set(rows["scenario.runs"]) == {point["values"]["runs"]}
        pd.testing.assert_frame_equal(rows[alone.summary().columns], alone.summary(), check_exact=True)
        paired = rows.query("mechanism == 'ucb'").filter(like="difference")
        np.testing.assert_array_equal(paired, alone.difference("ucb")[["mean", "se", "low", "high"]])


def test_points_share_their_draws():
    found = sweep(market(), {UNTIL: np.array([20, 100]), SIZE: range(2, 5)}, threads=1)
    untouched, subsidised = (found.array(name, "regret") for name in ("baseline", "ucb"))
    assert untouched.shape == (2, 3)
    assert (untouched[0] == untouched[1]).all()
    assert (subsidised[0] != subsidised[1]).all()


def test_runs_continue_until_the_precision_is_reached():
    wanted = {"regret": 0.5, "under_hired": 0.02}
    found = sweep(market(runs=1), {"market.noise_sd": [0.5, 2.0]}, precision=wanted, threads=2)
    for measure, width in wanted.items():
        rows = found.summary(measure)
        assert (rows["high"] - rows["mean"]).max() <= width
        assert (rows["mean"] - rows["low"]).max() <= width
    assert 1 < found.runs[0] < found.runs[1] < 20_000
    assert found.short_of_precision == []
    alone = simulate(found.scenario_at(1), threads=1, curves=False)
    assert found.to_json()["points"][1]["mechanisms"] == alone.to_json()["mechanisms"]


def test_a_point_that_stops_at_max_runs_is_named():
    found = sweep(market(), {"rounds": [14, 300]}, precision={"regret": 0.5}, max_runs=333)
    assert found.runs[1] == 333
    assert found.to_json()["short_of_precision"] == [1]


@pytest.mark.parametrize(
    ("vary", "options", "message"),
    [
        ({}, {}, "no key to vary"),
        ({"rounds": []}, {}, "no values"),
        ({"rounds": 100}, {}, "list of values"),
        ({"round": [100]}, {}, "Did you mean 'rounds'"),
        ({"rounds": [100, 200, 5]}, {}, r"initial hires \(at rounds=5\)"),
        ({"rounds": [object()]}, {}, "cannot be varied"),
        ({"mechanisms.extra.rule": ["ucb"]}, {}, "scenario's mechanisms"),
        ({"rounds": range(20, 10**12)}, {}, "count of points"),
        ({"rounds": range(20, 2000), "seed": range(2000)}, {}, "count of points"),
        ({"rounds": [100]}, {"precision": {"regrett": 1}}, "Did you mean 'regret'"),
        ({"rounds": [100]}, {"precision": {"regret": 0}}, "precision.regret"),
    ],
)
def test_bad_input_is_refused_before_any_work(simulated, tmp_path, vary, options, message):
    with pytest.raises(InputError, match=message):
        sweep(market(), vary, checkpoints=tmp_path / "saved", **options)
    assert simulated == []
    assert not (tmp_path / "saved").exists()


def test_a_bad_value_in_a_large_grid_is_met_at_once(monkeypatch):
    built, with_changes = [], Scenario.with_changes
    scenario = market()
    monkeypatch.setattr(Scenario, "with_changes", lambda *given: built.append(1) or with_changes(*given))
    with pytest.raises(InputError, match="at rounds=5"):
        sweep(scenario, {"rounds": [100, 5, 200], "seed": range(60_000)})
    with pytest.raises(InputError, match="values to keep"):
        sweep(scenario, {"seed": range(200_000)}, keep_runs=True)
    assert len(built) < 10


@given(st.integers(0, 100), st.integers(1, 5000), st.floats(1e-6, 10))
def test_split_covers_the_runs_once_in_order(start, count, seconds):
    parts = split(range(start, start + count), seconds, 0.1)
    assert [run for part in parts for run in part] == list(range(start, start + count))
    assert all(0 < len(part) <= 0.1 / seconds + 16 for part in parts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_runs": 5}, "only the runs that a precision adds"),
        ({"precision": {"constrained_regret": 0.1}}, "no point has the measure 'constrained_regret'"),
    ],
)
def test_a_setting_that_could_have_no_effect_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        sweep(market(), {"seed": [1, 2]}, **options)
