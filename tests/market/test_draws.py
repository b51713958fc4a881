"""The generator against its published answers, and the draws against their distributions."""

import numpy as np
import pytest
from numba import njit
from scipy import special, stats

from tests.market.chance import ARRIVALS, FEATURE, round_normal, round_uniform
from tests.market.markets import paper_market
from underlearn.market.kernel.draws import normal_pair, philox, random_words
from underlearn.market.kernel.simd.elementary import log, logistic
from underlearn.market.kernel.simd.lanes import doubles, in_lane, long_words, words
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.market.spec.data import MarketData
from underlearn.market.trace import trace

FREE = {"baseline": {"rule": "laissez-faire"}}


@njit
def philox_words(key, a, b, c, d):
    a, b, c, d = philox(key, (words(a), b, long_words(c), d))
    return in_lane(a, 0), in_lane(b, 5), in_lane(c, 10), in_lane(d, 15)


@njit
def normals_from(radial, angular):
    sine, cosine = normal_pair(words(radial), words(angular))
    return in_lane(sine, 0), in_lane(cosine, 0)


@njit
def many_normals(ticks):
    normals = np.empty((ticks, 4))
    for tick in range(ticks):
        a, b, c, d = random_words(7, words(3), tick, 11)
        normals[tick, :2] = normals_from(in_lane(a, 0), in_lane(b, 0))
        normals[tick, 2:] = normals_from(in_lane(c, 0), in_lane(d, 0))
    return normals


@njit
def log_and_logistic(x, y):
    return in_lane(log(doubles(x)), 0), in_lane(logistic(doubles(y)), 0)


# From kat_vectors in the Random123 distribution (D. E. Shaw Research): counter, key, answer.
@pytest.mark.parametrize(
    "vector",
    [
        "00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
        "ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd",
        "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1",
    ],
)
def test_philox_known_answers(vector):
    numbers = [int(word, 16) for word in vector.split()]
    key = np.uint64(numbers[4] | numbers[5] << 32).view(np.int64)
    assert list(philox_words(key, *numbers[:4])) == numbers[6:]


def test_box_muller_matches_its_formula_out_to_the_extremes():
    rng = np.random.default_rng(0)
    edges = [0, 1, 2, 1000, 2**31, 2**32 - 2**16]
    for radial in [*edges, *rng.integers(2**32 - 2**22, size=300)]:
        angular = int(rng.integers(2**32))
        radius = np.sqrt(-2 * np.log((radial // 2 + 0.5) / 2**31))
        angle = np.pi / 2 * np.uint32(angular).view(np.int32) / 2**31
        expected = radius * np.sin(angle), radius * np.cos(angle) * (-1) ** (radial % 2)
        assert normals_from(radial, angular) == pytest.approx(expected, abs=1e-5)
    assert np.hypot(*normals_from(0, 0)) == pytest.approx(6.66, abs=0.01)
    assert normals_from(2**32 - 1, 0) == pytest.approx((0, 0), abs=1e-3)


def test_normals_have_the_right_distribution_tails_and_independence():
    normals = many_normals(2_000_000)
    assert stats.kstest(normals[:250_000].ravel(), "norm").pvalue > 0.001
    for cut in (2, 3, 4, 4.5):
        expected = normals.size * stats.norm.sf(cut)
        for tail in (normals > cut, normals < -cut):
            assert abs(tail.sum() - expected) < 4 * np.sqrt(expected)
    neighbours = np.hstack([normals[1:], normals[:-1], normals[1:] ** 2])
    assert np.abs(np.corrcoef(neighbours.T) - np.eye(12)).max() < 4.5 / np.sqrt(len(normals))


def test_log_and_logistic_reach_double_precision():
    for x, y in zip(np.geomspace(1e-300, 1e300, 401), np.linspace(-40, 40, 401), strict=True):
        assert log_and_logistic(x, y) == pytest.approx((np.log(x), special.expit(y)), rel=1e-14, abs=1e-15)


def test_features_have_the_stated_mean_and_a_singular_covariance():
    covariance = [[4.0, -2.0], [-2.0, 1.0]]
    group = {"candidates": 4, "mean": [1.0, -5.0], "covariance": covariance, "coefficients": [1.0, 1.0]}
    scenario = Scenario(rounds=20_000, market={"noise_sd": 3.0, "interview_sd": 0.5}, groups={"only": group})
    run = trace(scenario, 0)
    features = run.candidates[["x1", "x2"]]
    np.testing.assert_allclose(features.mean(), [1, -5], atol=0.03)
    np.testing.assert_allclose(features.cov(), covariance, rtol=0.02)
    np.testing.assert_allclose(features["x1"] + 2 * features["x2"], -9, atol=1e-6)
    assert run.candidates["interview"].std() == pytest.approx(0.5, rel=0.02)
    assert (run.rounds["skill"] - run.rounds["expected"]).std() == pytest.approx(np.hypot(3, 0.5), rel=0.02)


def test_a_groups_draws_do_not_depend_on_another_groups_size():
    small, large = (
        trace(paper_market({"groups.majority.candidates": k}, FREE), 5).candidates for k in (3, 30)
    )
    assert (
        small.query("group == 'minority'")["x1"].tolist() == large.query("group == 'minority'")["x1"].tolist()
    )


def test_initial_hires_repeat_one_uniform_permutation():
    scenario = paper_market({"groups.majority.candidates": 1, "market.initial_hires": 7}, FREE, rounds=8)
    orders = np.array([trace(scenario, run).rounds["hired"][:7] for run in range(120)])
    assert (np.sort(orders[:, :3]) == [0, 1, 2]).all()
    assert (orders[:, 3:] == orders[:, :4]).all()
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 0.001


def test_poisson_arrivals_may_leave_a_round_empty():
    sizes = {"groups.majority.candidates": 1.2, "groups.minority.candidates": 0.3}
    run = trace(paper_market({"market.arrivals": "poisson", **sizes}, FREE, rounds=30_000), 0)
    assert (run.rounds["hired"][:2] >= 0).all()
    for group, mean in (("majority", 1.2), ("minority", 0.3)):
        counts = np.bincount(
            run.candidates.loc[run.candidates["group"] == group, "round"] - 1, minlength=30_000
        )
        np.testing.assert_allclose(
            np.bincount(counts)[:4] / 30_000, stats.poisson.pmf(range(4), mean), atol=0.01
        )
    assert (run.rounds["hired"] < 0).mean() == pytest.approx(np.exp(-1.5), abs=0.01)


@pytest.mark.parametrize("arrivals", ["fixed", "poisson"])
def test_each_lane_meets_the_candidates_that_plain_python_draws(arrivals):
    changes = {"market.arrivals": arrivals, "market.initial_hires": 0, "groups.majority.candidates": 60}
    scenario = paper_market(changes, FREE, rounds=9, seed=2**40 + 7)
    for run in range(16, 32):
        expected = []
        for round_ in range(1, 10):
            for group, count in enumerate((60, 2)):
                when = scenario.seed, run, round_
                if arrivals == "poisson":
                    count = int(stats.poisson.ppf(round_uniform(*when, ARRIVALS, group), count))
                expected += [3 + 2 * round_normal(*when, FEATURE, group, index) for index in range(count)]
        np.testing.assert_allclose(trace(scenario, run).candidates["x1"], expected, atol=1e-4)


def test_resampled_rows_truths_and_yes_or_no_outcomes():
    rows = {"a": [[-1.0], [0.5], [2.0]], "b": [[1.0]]}
    data = MarketData(applicants=rows, truths={"a": [[1.0], [2.0]], "b": [[-1.0], [-2.0]]}, binary=True)
    groups = {"a": {"candidates": 2}, "b": {"candidates": 1}}
    scenario = Scenario(rounds=9000, runs=40, market={"noise_sd": 0.5}, groups=groups, data=data)
    run = trace(scenario, 0)
    shares = run.candidates.query("group == 'a'")["x1"].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx({-1.0: 1 / 3, 0.5: 1 / 3, 2.0: 1 / 3}, abs=0.015)
    truth = run.candidates["group"].map(dict(zip("ab", run.beliefs["truth"][:2], strict=True))).astype(float)
    np.testing.assert_allclose(run.candidates["expected"], special.expit(run.candidates["x1"] * truth))
    assert set(run.rounds["skill"]) == {0.0, 1.0}
    assert run.rounds["skill"].mean() == pytest.approx(run.rounds["expected"].mean(), abs=0.015)
    truths = {tuple(trace(scenario, number, rounds=1).beliefs["truth"]) for number in range(20)}
    assert truths == {(1.0, -1.0), (2.0, -2.0)}
    assert simulate(scenario).values("baseline", "regret")[0] == run.rounds["regret"].iloc[-1]
