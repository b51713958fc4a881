"""A sweep's runs, and its intervals at any level."""

import numpy as np
import pandas as pd
import pytest

import underlearn as ul

VARY = {"market.noise_sd": [1, 3], "runs": [48, 200]}


@pytest.fixture(scope="module")
def scenario():
    return ul.Scenario.load(ul.example("hiring"), {"runs": 64, "rounds": 150})


@pytest.mark.parametrize("precision", [None, {"regret": 1.5}])
def test_kept_runs_are_those_of_simulate(scenario, precision):
    kept, plain = (ul.sweep(scenario, VARY, precision=precision, keep_runs=keep) for keep in (True, False))
    np.testing.assert_array_equal(kept.numbers, plain.numbers)
    alone = ul.simulate(kept.scenario_at(2)).runs()
    rows = kept.per_run().query("point == 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(rows[alone.columns], alone)
    assert set(rows["market.noise_sd"]) == {3}
    with pytest.raises(ul.InputError, match="keep_runs=True"):
        plain.per_run()


def test_they_survive_resuming_and_saving(scenario, tmp_path, monkeypatch):
    first = ul.sweep(scenario, VARY, keep_runs=True, checkpoints=tmp_path / "work")
    monkeypatch.setattr("underlearn.studies.sweep.run.simulate_runs", None)
    again = ul.sweep(scenario, VARY, keep_runs=True, checkpoints=tmp_path / "work")
    loaded = ul.load(ul.save(again, tmp_path / "result"))
    pd.testing.assert_frame_equal(loaded.per_run(), first.per_run())
    pd.testing.assert_frame_equal(loaded.summary(), first.summary())


def test_too_many_are_refused_before_any_work(scenario):
    with pytest.raises(ul.InputError, match="values to keep"):
        ul.sweep(scenario.with_changes(runs=10**6), {"seed": range(100)}, keep_runs=True)


def test_another_level_gives_what_the_runs_would(scenario):
    swept = ul.sweep(scenario, {"market.noise_sd": [3]})
    alone, table = ul.simulate(swept.scenario_at(0)), swept.summary(level=0.8)
    np.testing.assert_allclose(table[["low", "high"]], alone.summary(level=0.8)[["low", "high"]])
    paired = table.query("mechanism == 'ucb'")[["difference_low", "difference_high"]]
    np.testing.assert_allclose(paired, alone.difference("ucb", level=0.8)[["low", "high"]], atol=1e-12)
