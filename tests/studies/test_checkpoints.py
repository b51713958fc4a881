import sqlite3

import numpy as np
import pytest

from tests.studies.markets import market
from underlearn import InputError
from underlearn.market.rules.rule import rule
from underlearn.studies.design.run import design
from underlearn.studies.execution import checkpoints
from underlearn.studies.execution.checkpoints import DATABASE, identity, open_checkpoints
from underlearn.studies.sweep.run import sweep

VARY = {"groups.majority.candidates": [2, 5, 10, 12]}


def interrupt_after(reports):
    shares = []

    def progress(share):
        shares.append(share)
        if len(shares) == reports:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(
    "study",
    [
        lambda **options: sweep(market(), VARY, **options),
        lambda **options: sweep(market(runs=30_000), {"seed": [1]}, **options),
        lambda **options: sweep(market(), VARY, precision={"regret": 1.0}, **options),
        lambda **options: design(market(), 0.1, families=["ucb"], effort=0.1, **options),
    ],
    ids=["points", "blocks of one point", "precision", "design"],
)
def test_an_interrupted_study_redoes_only_what_is_missing(study, simulated, tmp_path):
    unbroken = study(threads=2).to_json()
    tasks = len(simulated)
    with pytest.raises(KeyboardInterrupt):
        study(threads=1, checkpoints=tmp_path, progress=interrupt_after(2))
    simulated.clear()
    assert study(threads=1, checkpoints=tmp_path).to_json() == unbroken
    assert len(simulated) == tasks - 2 > 0
    simulated.clear()
    assert study(checkpoints=tmp_path).to_json() == unbroken
    assert simulated == []


def test_a_full_disk_loses_nothing(simulated, tmp_path, monkeypatch):
    vary = {"seed": range(12)}
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "SET_UP", f"{checkpoints.SET_UP} PRAGMA max_page_count = 10;")
        with pytest.raises(InputError, match=r"disk is full.*to resume"):
            sweep(market(), vary, threads=1, checkpoints=tmp_path)
    simulated.clear()
    resumed = sweep(market(), vary, checkpoints=tmp_path)
    assert 0 < len(simulated) < 12
    np.testing.assert_array_equal(resumed.numbers, sweep(market(), vary).numbers)


def test_work_on_other_input_is_refused_and_kept(simulated, tmp_path):
    sweep(market(), VARY, checkpoints=tmp_path)
    for other in [
        lambda: sweep(market(seed=2), VARY, checkpoints=tmp_path),
        lambda: sweep(market(), {"groups.majority.candidates": [2, 5, 10, 13]}, checkpoints=tmp_path),
        lambda: sweep(market(), VARY, precision={"regret": 9}, checkpoints=tmp_path),
        lambda: design(market(), 0.1, checkpoints=tmp_path),
    ]:
        with pytest.raises(InputError, match="different scenario"):
            other()
    simulated.clear()
    sweep(market(), VARY, checkpoints=tmp_path)
    assert simulated == []
    forced = sweep(market(seed=2), VARY, checkpoints=tmp_path, force=True)
    np.testing.assert_array_equal(forced.numbers, sweep(market(seed=2), VARY).numbers)


def test_a_rules_code_is_part_of_the_input():
    def with_rule(factor):
        @rule
        def mine(candidate):
            return factor * candidate.se

        return market().model_copy(update={"mechanisms": {"mine": mine()}})

    assert identity(with_rule(1.0)) == identity(with_rule(1.0)) != identity(with_rule(2.0))


def test_work_by_other_code_of_the_same_version_is_refused(tmp_path, monkeypatch):
    sweep(market(), VARY, checkpoints=tmp_path)
    monkeypatch.setattr(checkpoints, "SOURCE", "another commit")
    with pytest.raises(InputError, match="code of underlearn"):
        sweep(market(), VARY, checkpoints=tmp_path)


def test_a_study_that_saved_nothing_does_not_hold_the_folder(tmp_path):
    with open_checkpoints(tmp_path, "failed at once", force=False):
        pass
    assert len(sweep(market(), VARY, checkpoints=tmp_path).runs) == 4


def test_a_folder_in_use_is_refused_even_with_force(tmp_path):
    with open_checkpoints(tmp_path, "first", force=False), pytest.raises(InputError, match="another study"):
        sweep(market(), VARY, checkpoints=tmp_path, force=True)


def test_damage_is_named(tmp_path):
    (tmp_path / DATABASE).write_bytes(b"not what was saved" * 100)
    with pytest.raises(InputError, match="damaged"):
        sweep(market(), VARY, checkpoints=tmp_path)


def test_a_finished_point_keeps_no_runs(tmp_path):
    sweep(market(runs=15_000), {"seed": [1]}, checkpoints=tmp_path)
    database = sqlite3.connect(tmp_path / DATABASE)
    assert database.execute("SELECT name FROM finished").fetchall() == [("point 0",)]
    database.close()
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 100_000
