"""A rule runs as it is written now, whatever it is made of, and reads only fields that have values."""

import subprocess
import sys

import numba
import numpy as np
import pytest

from tests.market.markets import paper_market
from underlearn.base.errors import InputError
from underlearn.market.rules.fingerprints import Survey, fingerprint
from underlearn.market.rules.loading import load_rules
from underlearn.market.rules.rule import rule
from underlearn.market.simulate import simulate

# Each gives `amount(group)` the value AMOUNT. Numba keeps the code of the sealed ones by itself.
SEEN_INTO = {
    "enum": "class Level(enum.IntEnum):\n  HIGH = AMOUNT\ndef amount(g): return Level.HIGH.value",
    "member": "HIGH = enum.IntEnum('Level', {'HIGH': AMOUNT}).HIGH\ndef amount(g): return HIGH + 0",
    "attribute": "class Base:\n  size = AMOUNT\nclass Own(Base): pass\ndef amount(g): return Own.size",
    "large": "table = np.zeros(200_000)\ntable[999:1001] = AMOUNT\ndef amount(g): return table[999 + g]",
    "structured": "rows = np.array([(0, AMOUNT)], 'i8,f8')\ndef amount(g): return rows[0]['f1']",
    "jitable": "@extending.register_jitable\ndef amount(g): return AMOUNT",
    "module": "m = types.ModuleType('m')\nm.a, m.b = 0, AMOUNT\n"
    "def a(): return m.a\ndef b(): return m.b\ndef amount(g): return a() + b()",
}
SEALED = {
    "vectorize": "@numba.vectorize\ndef amount(g): return AMOUNT + 0.0 * g",
    "cfunc": "@numba.cfunc('f8(i8)')\ndef amount(g): return AMOUNT",
    "overload": "def amount(g): pass\n@extending.overload(amount)\ndef typed(g): return lambda g: AMOUNT",
    "jitclass": "@numba.experimental.jitclass([])\nclass Box:\n  def __init__(self): pass\n"
    "  def size(self): return AMOUNT\ndef amount(g): return Box().size()",
}
FILE = """
import enum, types, numba, numba.experimental, numpy as np, underlearn
from numba import extending
{}
gift = underlearn.rule(lambda candidate: amount(candidate.group))
"""


def bonus(mechanism):
    scenario = paper_market(mechanisms={"mine": mechanism}, runs=1, rounds=22)
    return simulate(scenario, 1).estimate("mine", "index_subsidy").mean / 10


def written(folder, kind, amount):
    path = folder / f"with_{kind}.py"
    path.write_text(FILE.format((SEEN_INTO | SEALED)[kind].replace("AMOUNT", str(amount))))
    return path


@pytest.mark.parametrize("kind", SEEN_INTO | SEALED)
def test_an_edit_takes_effect_in_the_same_process(tmp_path, kind, recwarn):
    first, again, edited = (load_rules(written(tmp_path, kind, amount))["gift"] for amount in (1, 1, 3))
    assert [bonus(first), bonus(edited), bonus(first)] == pytest.approx([1, 3, 1])
    assert Survey(first.bonus).lasting == (kind in SEEN_INTO)
    assert (fingerprint(first) == fingerprint(again)) == (kind in SEEN_INTO)
    assert not recwarn


def test_an_edit_takes_effect_in_a_new_process(tmp_path):
    paper_market(runs=1, rounds=22).save(tmp_path / "market.toml")
    program = """
import sys, underlearn as ul
for path in sys.argv[1:]:
    scenario = ul.Scenario.load("market.toml", {"mechanisms": {"mine": {"rule": "gift"}}}, rules=path)
    print(ul.simulate(scenario, 1).estimate("mine", "index_subsidy").mean / 10)
"""
    for amount in (1, 3):
        paths = [written(tmp_path, kind, amount) for kind in ("member", "vectorize")]
        command = [sys.executable, "-P", "-c", program, *paths]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.stderr == ""
        assert list(map(float, done.stdout.split())) == pytest.approx([amount] * 2)


def test_code_for_a_large_array_does_not_follow_that_array_when_it_changes():
    def reading(table):
        return rule(lambda candidate: table[candidate.group])

    table = np.ones(200_000)
    assert bonus(reading(table)) == pytest.approx(1)
    table *= 2
    assert bonus(reading(np.ones(200_000))) == pytest.approx(1)


def test_a_helper_that_numba_compiled_before_a_change_is_refused():
    size = 1.0
    amount = numba.vectorize(lambda group: size)
    gift = rule(lambda candidate: amount(candidate.group))
    fingerprint(gift)
    size = 2.0
    with pytest.raises(InputError, match="Run its definition again"):
        bonus(gift)


def unpacks(c):
    _, se, _ = c[:3]
    return se if se > 0 else 0.0


def second(values):
    return values[1]


def third(a, b, c, *others):
    return c


@pytest.mark.parametrize(
    "hiding",
    [
        rule(unpacks),
        rule(lambda c: second(c)),
        rule(lambda c: third(*c)),
        rule(lambda c: max(c)),
        rule(lambda c: sum([value for value in c])),  # noqa: C416
        rule(lambda c: getattr(c, "se")),  # noqa: B009
        rule(lambda c: 1.0 if c == c else 0.0),
        rule(prepare=lambda c: c[0])(lambda c: c.prepared),
    ],
)
def test_a_rule_that_hides_which_fields_it_reads_is_refused(hiding):
    with pytest.raises(InputError, match=r"line \d+, .*without naming a field.*candidate\.se"):
        bonus(hiding)


def test_a_candidate_may_be_renamed_enclosed_and_passed_on():
    def error(*, of):
        return of.se

    def roundabout(candidate):
        same = candidate

        def inner():
            return error(of=same)

        return inner()

    assert bonus(rule(roundabout)) == bonus(rule(lambda candidate: candidate.se)) > 0
