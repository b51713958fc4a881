import numpy as np
import pytest

from underlearn.market.estimates import Estimate
from underlearn.papers import evidence
from underlearn.papers.record import Check, Claim


def estimate(low, high):
    return Estimate((low + high) / 2, (high - low) / 4, low, high, 100)


@pytest.mark.parametrize(
    ("low", "high", "over", "under"),
    [
        (2, 3, "met", "not met"),
        (0, 3, "unclear", "unclear"),
        (-1, 0, "not met", "met"),
        (1, 1, *["not met"] * 2),
    ],
)
def test_a_check_needs_its_whole_interval(low, high, over, under):
    assert evidence.over("x", estimate(low, high), 1).status == over
    assert evidence.under("x", estimate(low, high), 1).status == under


def test_no_evidence_settles_no_check():
    nothing = np.zeros(10)
    undefined = evidence.at_most("a bill", evidence.slope(nothing, nothing, 10), 0)
    assert (undefined.status, undefined.value, undefined.measured) == ("unclear", None, "n/a")
    assert evidence.never("x", np.array([])).status == "unclear"


@pytest.mark.parametrize(
    ("growth", "root", "linear"),
    [
        (lambda n: n**0.5 * np.log(n), "met", "not met"),
        (lambda n: n**0.5 * np.log(n) ** 3, "unclear", "unclear"),
        (lambda n: n / np.log(n) ** 2, "unclear", "unclear"),
        (lambda n: n / np.log(n), "not met", "met"),
    ],
)
def test_a_few_logarithms_refute_no_rate(growth, root, linear):
    found = evidence.slope(np.full(2, growth(1e5)), np.full(2, growth(1e4)), 10)
    assert evidence.at_most("x", found, 0.5).status == root
    assert evidence.at_least("x", found, 1).status == linear


def test_a_mean_that_noise_takes_below_zero_has_not_grown():
    found = evidence.slope(np.tile([-3.0, 2.0], 8), np.ones(16), 10)
    assert evidence.at_most("x", found, 0.5).status == "met"
    assert evidence.at_least("x", found, 1).status == "not met"


@pytest.mark.parametrize(("value", "share"), [(12, 0.2), (9, -0.1), (20, 1)])
@pytest.mark.parametrize("sign", [1, -1])
def test_nearness_is_a_share_of_the_gap(value, share, sign):
    assert evidence.nearer(*(np.full(2, sign * x) for x in (value, 10.0, 20))).mean == pytest.approx(share)


@pytest.mark.parametrize(
    ("statuses", "verdict"),
    [
        (["met", "met"], "holds"),
        (["met", "unclear"], "inconclusive"),
        (["unclear"], "inconclusive"),
        (["met", "unclear", "not met"], "holds in part"),
        (["unclear", "not met"], "does not hold"),
    ],
)
def test_the_verdict_follows_from_the_checks(statuses, verdict):
    checks = tuple(Check("x", 0, 0, 0, "", "", status) for status in statuses)
    assert Claim("", "", "", checks).verdict == verdict


def test_the_interval_of_a_slope_covers_the_true_one():
    """Each run grows as √N with its own size, and has noise at both horizons."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        size = rng.exponential(size=400)
        late, early = (size * rounds**0.5 * rng.gamma(4, 0.25, 400) for rounds in (1000, 100))
        found = evidence.slope(late, early, 10)
        covered += found.low < 0.5 < found.high
    assert 930 <= covered <= 970
