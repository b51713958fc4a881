import numpy as np
import pytest

from underlearn.market.estimates import Estimate
from underlearn.papers import evidence
from underlearn.papers.record import Claim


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


def test_no_evidence_meets_no_check():
    nothing = np.zeros(10)
    undefined = evidence.bounded("a bill", evidence.slope(nothing, nothing, 10))
    assert (undefined.status, undefined.value, undefined.measured) == ("not met", None, "n/a")
    assert evidence.never("x", np.array([])).status == "not met"


@pytest.mark.parametrize(
    ("failures", "verdict"), [((0, 0), "holds"), ((0, 1), "holds in part"), ((1, 1), "does not hold")]
)
def test_the_verdict_follows_from_the_checks(failures, verdict):
    checks = tuple(evidence.never("x", np.array([failed])) for failed in failures)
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
