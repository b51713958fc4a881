"""Users' own rules."""

import math
import random
import subprocess
import sys

import numpy as np
import pytest

from tests.market.markets import REFERENCE, paper_market, same_runs
from underlearn.base.errors import InputError
from underlearn.market.replay import replay
from underlearn.market.rules.rule import rule
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate

RULE_FILE = """
import underlearn.market.rules.rule

AMOUNT = {amount}

def amount():
    return AMOUNT

@underlearn.market.rules.rule.rule
def gift(candidate, times=1.0):
    return amount() * times if candidate.predicted < 1e9 else (0.0,)[candidate.group]
"""


def half_log_det(candidate):
    return candidate.log_det / 2


def radius(candidate, delta):
    return math.sqrt(2 * (half_log_det(candidate) + math.log(1 / delta)))


@rule(prepare=radius)
def my_ucb(candidate, delta=0.1):
    return candidate.prepared * candidate.se


@rule
def fixed(candidate, amount=0.0):
    return amount


def run(mechanism, **changes):
    return simulate(paper_market(mechanisms={"mine": mechanism}, **{"runs": 20, "rounds": 100} | changes))


def test_a_rewrite_of_ucb_makes_the_same_decisions():
    scenario = paper_market(
        mechanisms={"mine": my_ucb(until=500), "ucb": {"rule": "ucb", "until": 500}}, runs=500
    )
    result = simulate(scenario)
    np.testing.assert_allclose(result.per_run["mine"], result.per_run["ucb"], rtol=1e-10)
    replayed = replay(scenario, REFERENCE / "traces" / "one-feature.csv").to_json()["mechanisms"]
    assert replayed["mine"]["hired"] == replayed["ucb"]["hired"]


def test_a_penalty_on_one_group_is_a_subsidy_for_the_rest():
    subsidy = run({"rule": "flat", "amount": 0.5, "groups": ["minority"]}).per_run["mine"]
    assert same_runs(run(fixed(amount={"minority": 0.5})).per_run["mine"], subsidy)
    np.testing.assert_allclose(run(fixed(amount={"majority": -0.5})).per_run["mine"], subsidy, atol=1e-9)


def test_a_rule_sees_the_round_the_group_and_its_record():
    @rule
    def tell(candidate):
        return 1e6 * candidate.horizon + 1e3 * candidate.round + candidate.hires + candidate.group / 2

    trace = run(tell).trace(0)
    before = trace.rounds.query("round < 50")["group"].value_counts()
    bonuses = trace.candidates.query("round == 50")["bonus"].tolist()
    assert bonuses == [100_050_000 + before["majority"]] * 10 + [100_050_000.5 + before["minority"]] * 2


def test_a_rule_follows_the_values_that_it_uses_now():
    amounts = np.array([1.0, 1.0])

    @rule
    def lookup(candidate):
        return amounts[candidate.group]

    assert run(lookup).estimate("mine", "index_subsidy").mean == pytest.approx(88)
    amounts *= 2
    assert run(lookup).estimate("mine", "index_subsidy").mean == pytest.approx(176)


def test_the_disk_cache_serves_a_rule_again_and_follows_an_edit_to_a_helper(tmp_path):
    paper_market(runs=1, rounds=22).save(tmp_path / "market.toml")
    program = """
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
scenario = Scenario.load("market.toml", {"mechanisms": {"mine": {"rule": "gift"}}}, rules=["mine.py"])
print(simulate(scenario).estimate("mine", "index_subsidy").mean)
"""
    for amount in (1.0, 3.0, 1.0):
        (tmp_path / "mine.py").write_text(RULE_FILE.format(amount=amount))
        done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
        assert (float(done.stdout), done.stderr) == (pytest.approx(10 * amount), "")


def test_a_scenario_file_runs_no_code_unless_it_is_named(tmp_path):
    (tmp_path / "gift.py").write_text(RULE_FILE.format(amount=1.0))
    path = tmp_path / "market.toml"
    paper_market().save(path)
    table = {"mechanisms.mine": {"rule": "gift", "times": 2}}
    with pytest.raises(InputError, match=r"there is no rule 'gift'.*--rules"):
        Scenario.load(path, table)
    with pytest.raises(InputError, match=r"mechanisms\.mine\.time: unknown key\. Did you mean 'times'"):
        Scenario.load(path, table | {"mechanisms.mine.time": 1}, [tmp_path / "gift.py"])

    scenario = Scenario.load(path, table, [tmp_path / "gift.py"]).with_changes({"mechanisms.mine.times": 3})
    scenario.save(path)
    stored = Scenario.load_stored(path)
    assert stored.mechanisms["mine"].parameters == {"times": 3}
    with pytest.raises(InputError, match="the code of rule 'gift' is not loaded"):
        simulate(stored)


def misspelt(candidate):
    return candidate.predictd


def undefined(candidate):
    return strength * candidate.se  # noqa: F821


def wordy(candidate):
    return "high"


def silent(candidate):
    if candidate.round < 30:
        return 1.0


def not_a_number(candidate):
    return math.sqrt(40 - candidate.round)


def infinite(candidate):
    return 1 / (50 - candidate.round)


def raising(candidate):
    if candidate.round == 60:
        raise ValueError("no")
    return 0.0


def out_of_bounds(candidate):
    return (1.0,)[candidate.group]


def unseeded(candidate):
    return random.random()


def unseeded_numpy(candidate):
    return np.random.rand()


def unprepared(candidate):
    return candidate.prepared


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (misspelt, "a candidate has no 'predictd'. Did you mean 'predicted'"),
        (undefined, "name 'strength' is not defined"),
        (wordy, "does not return a number"),
        (silent, "Return one number on every path"),
        (not_a_number, "gave NaN or infinity, or raised an error, in round 41 of run 0"),
        (infinite, "in round 50 of run 0"),
        (raising, "in round 60 of run 0"),
        (out_of_bounds, "in round 13 of run 0"),
        (unseeded, "Use candidate.draw"),
        (unseeded_numpy, "Use candidate.draw"),
        (unprepared, "has no prepare step"),
    ],
)
def test_a_mistake_is_explained_in_one_line(function, message, capfd):
    with pytest.raises(InputError, match=message) as caught:
        run(rule(function), runs=1)
    assert f"rule '{function.__name__}'" in str(caught.value)
    assert caught.value.file == __file__
    assert "\n" not in str(caught.value)
    assert capfd.readouterr().err == ""


def test_a_prepare_step_cannot_read_one_candidates_fields():
    with pytest.raises(InputError, match="its prepare step reads 'se'"):
        run(rule(prepare=lambda candidate: candidate.se)(unprepared))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\n1 / 0", "line 2: ZeroDivisionError"),
        ("\n\ndef f(:", "line 3: SyntaxError"),
        ("x = 1", "no rule"),
    ],
)
def test_a_broken_rule_file_names_its_line(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    paper_market().save(tmp_path / "market.toml")
    with pytest.raises(InputError, match=message):
        Scenario.load(tmp_path / "market.toml", rules=[tmp_path / "mine.py"])
