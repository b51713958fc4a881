"""The design's sums and options, on numbers that are given rather than simulated."""

import numpy as np
import pytest
from scipy import stats

from underlearn.market.estimates import Estimate
from underlearn.market.rules.mechanisms import UCB
from underlearn.studies.design.evidence import BILL, FIRST_GROUP, SettingTally
from underlearn.studies.design.recommendation import Option


def test_a_tally_gives_intervals_at_99_percent():
    bills, events = np.random.default_rng(0).exponential(size=30), np.arange(30) < 4
    rows = np.array([*[bills] * FIRST_GROUP, events])
    tally = SettingTally(np.column_stack([[30] * len(rows), rows.sum(axis=1), (rows**2).sum(axis=1)]))
    bill, risk = tally.estimate(BILL), tally.estimate(FIRST_GROUP)
    assert (bill.low, bill.high) == pytest.approx(
        tuple(stats.ttest_1samp(bills, 0).confidence_interval(0.99))
    )
    assert (risk.low, risk.high) == pytest.approx(tuple(stats.binomtest(4, 30).proportion_ci(0.99)))


def test_an_options_risk_is_its_worst_groups():
    likelier, less_sure = Estimate(0.04, 0.002, 0.035, 0.045, 9000), Estimate(0.02, 0.014, 0.001, 0.09, 100)
    option = Option("ucb", UCB(), {"a": likelier, "b": less_sure}, *[likelier] * 3, True, False)
    assert (option.worst_risk, option.risk) == (0.04, less_sure)
