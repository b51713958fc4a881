"""The verdict, the recommendation and their wording, from forecasts that are given rather than simulated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from underlearn.auditing.audit import _recommendation
from underlearn.auditing.findings.verdict import judge
from underlearn.report.auditing.audit_text import findings, gap_table


@pytest.fixture
def stored():
    return ul.load(Path(__file__).parent / "cases/audit-0.1.0")


@pytest.mark.parametrize(
    ("risk", "verdict"), [(0.099, "no action"), (0.1, "no action"), (0.101, "intervene")]
)
def test_the_verdict_turns_at_the_limit(risk, verdict):
    known = {"applicant_share": 0.5, "mostly_prior": False, "uncertainty_ratio": 0.3}
    groups = pd.DataFrame({"group": ["a", "b"], "risk": [0, risk], **known})
    assert judge(groups, 0.1, np.zeros(2, bool))[0] == verdict


@pytest.mark.parametrize(("max_risk", "is_safe"), [(0.1, False), (0.25, True)])
def test_without_a_winner_the_safest_and_then_cheapest_policy_is_recommended(max_risk, is_safe):
    policies = pd.DataFrame({"policy": list("abcd"), "risk": [0.6, 0.2, 0.2, 0.3], "payments": [0, 9, 5, 1]})
    assert _recommendation(None, policies, max_risk) == ("c", is_safe)


@pytest.mark.parametrize(
    ("after", "words"), [(30, "falls from 50.0 to 30.0"), (70, "rises from 50.0 to 70.0")]
)
def test_the_findings_say_which_way_the_loss_moves(stored, after, words):
    policies = stored.policies.assign(loss=np.where(stored.policies["policy"] == "pool", after, 50))
    audit = replace(stored, verdict="intervene", recommended="pool", policies=policies)
    assert words in " ".join(findings(audit))


def test_a_shortfall_of_hires_is_shown_as_negative(stored):
    groups = stored.groups.assign(gap=40, gap_learning=35, gap_features=8, gap_outcomes=-3)
    assert gap_table(replace(stored, groups=groups)).rows[0][1:] == ["-40", "-35", "-8", "+3"]
