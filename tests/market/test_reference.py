"""Agreement with values from the paper's authors and from an independent implementation."""

import json
import math

import pytest

from tests.market.markets import REFERENCE
from underlearn.market.replay import replay
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate

STATISTICS = [
    json.loads(line) for file in sorted(REFERENCE.glob("*.jsonl")) for line in file.read_text().splitlines()
]


@pytest.mark.parametrize("name", ["one-feature", "five-features", "two-stage"])
def test_replay_matches_every_hire(name):
    base = REFERENCE / "traces" / name
    found = replay(Scenario.load(f"{base}.toml"), f"{base}.csv").to_json()["mechanisms"]
    expected = json.loads(base.with_suffix(".json").read_text())
    assert found.keys() == expected.keys()
    for mechanism, wanted in expected.items():
        assert found[mechanism]["hired"] == wanted["hired"]
        for total in wanted.keys() - {"hired", "source"}:
            assert found[mechanism][total] == pytest.approx(wanted[total], abs=1e-6)


@pytest.mark.parametrize("case", STATISTICS, ids=lambda case: case["name"])
def test_simulation_is_within_four_standard_errors(case):
    found = simulate(Scenario(**case["scenario"])).to_json()["mechanisms"]["tested"]
    for path, (mean, se) in case["expected"].items():
        ours = found
        for key in path.split("."):
            ours = ours[key]
        assert abs(ours["mean"] - mean) <= 4 * math.hypot(se, ours["se"]), path
