"""The verdict, the recommendation and their wording, from forecasts that are given rather than simulated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from underlearn.auditing.findings.verdict import judge
from underlearn.report.auditing.audit_text import gap_table
from underlearn.report.auditing.first_page import actions, headline


@pytest.fixture
def stored():
    return ul.load(Path(__file__).parent / "cases/audit-0.1.0")


def verdict(risk, runs, assessed=1.0):
    known = {"applicant_share": 0.5, "mostly_prior": False, "uncertainty_ratio": 0.3}
    groups = pd.DataFrame({"group": ["a", "b"], "risk": [0, risk], "assessed": [1, assessed], **known})
    return judge(groups, 0.1, runs, groups[:0])[0]


def test_the_verdict_turns_around_the_limit():
    assert [verdict(risk, 10**8) for risk in (0.099, 0.1, 0.101)] == ["no action", "borderline", "intervene"]
    assert [verdict(risk, 2000) for risk in (0.07, 0.09, 0.11, 0.13)] == [
        "no action",
        *["borderline"] * 2,
        "intervene",
    ]
    assert verdict(0, 240, assessed=0.1) == "no action"
    assert verdict(1, 2000, assessed=0.11) == "borderline"


@pytest.mark.parametrize("runs", [240, 2000])
def test_chance_alone_never_turns_no_action_into_intervene(runs):
    random = np.random.default_rng(1)
    for risk in np.linspace(0.06, 0.16, 11):
        counts = np.sort(random.binomial(runs, risk, 20))
        assert {verdict(count / runs, runs) for count in counts[[0, -1]]} != {"no action", "intervene"}


@pytest.mark.parametrize(
    ("after", "words"), [(30, "falls from 50.0 to 30.0"), (70, "rises from 50.0 to 70.0")]
)
def test_the_findings_say_which_way_the_loss_moves(stored, after, words):
    policies = stored.policies.assign(loss=np.where(stored.policies["policy"] == "pool", after, 50))
    audit = replace(stored, verdict="intervene", recommended="pool", policies=policies)
    assert words in " ".join(actions(audit))
    assert ("raises the loss" in headline(audit)) == (after > 50)


def test_a_shortfall_of_hires_is_shown_as_negative(stored):
    groups = stored.groups.assign(gap=40, gap_learning=35, gap_features=8, gap_outcomes=-3)
    assert gap_table(replace(stored, groups=groups)).rows[0][1:] == ["-40", "-35", "-8", "+3"]
