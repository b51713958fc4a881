"""Rules as people write them, and the places where they keep them."""

import pickle
import sys

import numpy as np
import pytest

from tests.market.markets import paper_market, same_runs
from underlearn.base.errors import InputError
from underlearn.market.rules.loading import load_rules
from underlearn.market.rules.rule import rule
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate

FREE_ROUNDS = 10
HELPERS = (
    "import numpy as np\nWEIGHTS = [2, 2]\ndef clipped(x, *, most=3.0):\n    return np.minimum(x, most)\n"
)
RULES = """
import underlearn as ul
import style_helpers

def make(amount):
    return ul.rule(lambda candidate: amount)

one, two = make(1.0), make(2.0)

@ul.rule
def styled(candidate, *, count=1, doubled=False):
    weight = style_helpers.WEIGHTS[candidate.group] if doubled else 1
    return weight * style_helpers.clipped(count)
"""


def market(**mechanisms):
    return paper_market(mechanisms=mechanisms, runs=1, rounds=12 + FREE_ROUNDS)


def bonuses(scenario):
    result = simulate(scenario, 1)
    return [result.estimate(name, "index_subsidy").mean / FREE_ROUNDS for name in scenario.mechanisms]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "style_helpers.py").write_text(HELPERS)
    (tmp_path / "rules" / "style_rules.py").write_text(RULES)
    market(baseline={"rule": "laissez-faire"}).save(tmp_path / "market.toml")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for name in ("style_helpers", "style_rules"):
        sys.modules.pop(name, None)


def test_a_rule_file_with_a_neighbour_keywords_and_a_switch_runs_and_pickles(folder):
    tables = {"plain": {"rule": "styled"}, "more": {"rule": "styled", "count": 5, "doubled": True}}
    scenario = Scenario.load("market.toml", {"mechanisms": tables}, "rules/style_rules.py")
    assert bonuses(scenario) == pytest.approx([1, 6])
    result = simulate(scenario, 1)
    again = pickle.loads(pickle.dumps(result)).scenario
    assert same_runs(simulate(again, 1).per_run["more"], result.per_run["more"])


def test_rules_from_one_factory_stay_apart(folder):
    rules = load_rules("rules/style_rules.py")
    assert list(rules) == ["one", "two", "styled"]
    first, second = (rule(rules[name].bonus) for name in ("one", "two"))
    changed = market(first=first, second=second).with_changes(seed=2)
    assert [mechanism.code for mechanism in changed.mechanisms.values()] == [first, second]
    with pytest.raises(InputError, match="another rule has the same name"):
        load_rules([first, second])


def test_rules_are_found_by_module(folder, monkeypatch):
    monkeypatch.chdir("rules")
    assert "styled" in load_rules(["style_rules"])
    assert "styled" in load_rules(sys.modules["style_rules"])
    for name in ("absent", "absent.rules", "absent.py"):
        with pytest.raises(InputError, match="no such file or module"):
            load_rules(name)


def test_a_rule_file_that_exits_is_told_how_to_mend_it(folder):
    (folder / "script.py").write_text("import sys\nsys.exit()")
    with pytest.raises(InputError, match=r"script\.py: line 2: SystemExit.*__main__"):
        load_rules("script.py")


def test_a_rule_cannot_pass_for_a_built_in_one():
    def epsilon_greedy(candidate):
        return 0.0

    with pytest.raises(InputError, match="name of a built-in rule"):
        market(mine=rule(epsilon_greedy))
    with pytest.raises(InputError, match=r"Put @underlearn\.rule above it"):
        market(mine=epsilon_greedy)


def test_random_numbers_under_another_name_are_refused():
    from random import gauss

    with pytest.raises(InputError, match="draws its own random numbers"):
        bonuses(market(mine=rule(lambda candidate: gauss(0.0, 1.0))))


def test_what_cannot_be_compiled_gets_its_remedy():
    with pytest.raises(InputError, match="has no 'clip' for these arguments"):
        bonuses(market(mine=rule(lambda candidate: np.clip(candidate.se, 0, 1))))
    with pytest.raises(InputError, match=r"write int\(name\)"):
        bonuses(market(mine=rule(lambda candidate, at=0: (1.0, 2.0)[at])))
