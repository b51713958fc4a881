"""What a simulation promises beyond its numbers: repeatability, fair ties, stability and a prompt stop."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.market.markets import THREE, paper_market, same_runs
from underlearn.base.errors import InputError
from underlearn.market.replay import replay
from underlearn.market.rounds import Rounds
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate, simulate_runs

FREE = {"baseline": {"rule": "laissez-faire"}}


def test_threads_change_nothing():
    scenario = paper_market(rounds=200, runs=5000)
    one, many = simulate(scenario, threads=1), simulate(scenario, threads=5)
    for table in ("runs", "curves", "beliefs"):
        pd.testing.assert_frame_equal(getattr(one, table)(), getattr(many, table)(), check_exact=True)


def test_other_mechanisms_change_nothing():
    alone = simulate(paper_market(mechanisms={"hybrid": THREE["hybrid"]}, runs=300))
    among = simulate(paper_market(mechanisms={"coin": {"rule": "epsilon-greedy"}, **THREE}, runs=300))
    assert same_runs(alone.per_run["hybrid"], among.per_run["hybrid"])
    assert alone.curves().equals(among.curves().query("mechanism == 'hybrid'").reset_index(drop=True))


def test_a_run_depends_only_on_its_number_and_the_seed():
    large, small = simulate(paper_market(runs=10_000)), simulate(paper_market(runs=1000))
    middle = simulate_runs(paper_market(), range(4007, 4100))
    for name in THREE:
        assert same_runs(large.per_run[name][:, :1000], small.per_run[name])
        assert same_runs(large.per_run[name][:, 4007:4100], middle[name])
    reseeded = simulate(paper_market(runs=1000, seed=1 + 2**32))
    assert not np.isin(reseeded.values("ucb", "regret"), small.values("ucb", "regret")).any()


def test_calls_from_several_threads_do_not_disturb_each_other():
    scenarios = [paper_market(runs=200, seed=seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as threads:
        together = list(threads.map(simulate, scenarios))
    for scenario, result in zip(scenarios, together, strict=True):
        assert same_runs(result.per_run["ucb"], simulate(scenario).per_run["ucb"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_it_runs_again_after_a_fork():
    program = """
import multiprocessing
from tests.market.markets import paper_market
from underlearn.market.simulate import simulate

def regret(seed):
    return simulate(paper_market(runs=64, seed=seed)).estimate("ucb", "regret").mean

before = regret(3)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(regret, [3, 3]) == [before, before]
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0


def test_an_interrupt_stops_the_workers():
    def interrupt(share):
        raise KeyboardInterrupt

    threads = threading.active_count()
    # Left to finish, this would take minutes.
    with pytest.raises(KeyboardInterrupt):
        simulate(paper_market(runs=32, rounds=10**9), progress=interrupt)
    assert threading.active_count() == threads


@pytest.mark.parametrize(
    "changes",
    [
        {"groups.majority.sd": 0, "groups.minority.sd": 0},
        {"groups.majority.sd": 0, "groups.minority.sd": 0, "market.finalists": 2},
        {},
    ],
)
def test_listing_order_decides_no_groups_fate(changes):
    equal = {"groups.majority.candidates": 2, "market.initial_hires": 0, **changes}
    result = simulate(paper_market(equal, rounds=100, runs=4000))
    for name in THREE:
        for measure in ("hires", "oracle_hires"):
            found = result.estimate(name, measure, "minority")
            assert abs(found.mean - 50) < 4 * found.se, (name, measure)


@pytest.mark.parametrize("sd", [0, 2])
def test_interviews_that_reveal_nothing_change_no_hire(sd):
    flat = {"groups.majority.sd": sd, "groups.minority.sd": sd, "market.initial_hires": 0}
    one, two = (simulate(paper_market(flat | more, runs=200)) for more in ({}, {"market.finalists": 5}))
    for name in THREE:
        assert same_runs(one.values(name, "hires", "minority"), two.values(name, "hires", "minority"))
        np.testing.assert_allclose(one.values(name, "regret"), two.values(name, "regret"), atol=1e-9)


def test_beliefs_match_a_direct_solve_after_a_million_badly_scaled_updates():
    rng, count = np.random.default_rng(0), 1_000_000
    features = (rng.normal(size=(count, 2)) * [1e-3, 1] + [1, 1e3]) * [1e-4, 1e5]
    skill = features @ [3e4, 2e-5] + rng.normal(size=count)
    only = {"only": {"candidates": 1, "mean": 0, "sd": 1, "coefficients": [0, 0]}}
    mechanisms = {"ucb": {"rule": "ucb"}}
    scenario = Scenario(market={"noise_sd": 1}, groups=only, learning={"ridge": 1e-6}, mechanisms=mechanisms)
    zeros = np.zeros(count, np.int64)
    run = replay(scenario, Rounds(np.arange(count), zeros, features, skill, zeros * 0.0, zeros > 0))

    q, r = np.linalg.qr(np.vstack([features[:-1], 1e-3 * np.eye(2)]))
    estimate = np.linalg.solve(r, q[:-2].T @ skill[:-1])
    big_l = np.log(np.abs(r.diagonal()).prod() / 1e-6) + np.log(10)
    bonus = np.sqrt(big_l) * np.linalg.norm(np.linalg.solve(r.T, features[-1]))
    np.testing.assert_allclose(run.beliefs["estimate"].iloc[-4:-2], estimate, rtol=1e-6)
    assert run.rounds["bonus"].iloc[-1] == pytest.approx(bonus, rel=1e-6)


@pytest.mark.parametrize(("window", "scale"), [(1, 1e9), (3, 1e6), (50, 1.0)])
def test_forgetting_stays_exact_over_a_long_run(window, scale):
    group = {"candidates": 2, "mean": scale, "sd": scale, "coefficients": [1.0, 2.0]}
    scenario = Scenario(
        rounds=30_001, runs=1, market={"noise_sd": 1}, groups={"a": group}, learning={"window": window}
    )
    run = simulate(scenario).trace(0)
    features = run.candidates.query("hired")[["x1", "x2"]].to_numpy()[-window:]
    padded = np.append(run.rounds["skill"][-window:], [0, 0])
    expected = np.linalg.lstsq(np.vstack([features, np.eye(2)]), padded)[0]
    np.testing.assert_allclose(run.beliefs["estimate"][-2:], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rounds": 12}, "rounds: 12 does not exceed the 12 initial hires"),
        ({"mechanisms.ucb.until": 12}, "mechanisms.ucb.until: 12 does not exceed"),
        ({"market.finalists": 13}, "13 finalists are more than the 12 candidates"),
        ({"runs": 10**8}, "runs × mechanisms × measures comes to"),
        ({"runs": 10**6, "rounds": 10**9}, "past the limit of 100,000,000,000,000"),
        ({"rounds": 10**8, "runs": 1, "learning.window": 10**7}, "a run must hold"),
    ],
)
def test_what_cannot_be_simulated_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        simulate(paper_market(changes))
