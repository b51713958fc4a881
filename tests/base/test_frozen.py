"""Nothing that can be reached from a frozen input can be changed."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest

import underlearn as ul
from tests.market.markets import paper_market
from underlearn.automata import Automaton, Problem
from underlearn.base.models import Model
from underlearn.market.rounds import Rounds
from underlearn.market.rules.rule import Rule


def scenario():
    gift = ul.rule(lambda candidate, amount=1.0: amount)
    mechanisms = {"own": gift(amount={"minority": 2.0}), "quota": ul.Quota(shares={"minority": 0.1})}
    return paper_market(mechanisms=mechanisms).with_changes({"market.initial_hires": {"minority": 1}})


def with_data(rows=((1.0,), (2.0,))):
    data = ul.MarketData(applicants={"a": rows}, truths={"a": rows}, history={"a": [[1, 2]]})
    return ul.Scenario(market={"noise_sd": 1}, groups={"a": {"candidates": 2}}, data=data)


INPUTS = [
    scenario,
    with_data,
    lambda: Problem.load(ul.example("coins")),
    lambda: Problem.load(ul.example("borgers-morales")),
    lambda: Automaton(arms=["A"], start=np.ones(1), transitions=np.ones((1, 2, 1))),
    lambda: Rounds([0], [0], [[1.0]], [1.0], [0.0], [False]),
]


def changes(value):
    """Attempts to change a value, and all that it holds."""
    if isinstance(value, np.ndarray):
        yield lambda: value.fill(0)
        yield lambda: value.setflags(write=True)
    elif isinstance(value, dict | list | set):
        yield value.clear
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from changes(item)
    elif isinstance(value, Model | Rule) or dataclasses.is_dataclass(value):
        for name in [*vars(value), "population", "moments", "model_fields_set"]:
            if hasattr(value, name):
                yield lambda name=name: setattr(value, name, None)
                yield lambda name=name: delattr(value, name)
                yield from changes(getattr(value, name))


@pytest.mark.parametrize("build", INPUTS)
@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_no_part_of_an_input_or_of_its_copy_can_be_changed(build, copied):
    attempts = [*changes(original := build()), *changes(copied(original))]
    assert len(attempts) > 10
    for attempt in attempts:
        with pytest.raises((ValueError, dataclasses.FrozenInstanceError)):
            attempt()


def test_the_users_arrays_are_copied_and_stay_the_users():
    rows = np.array([[1.0], [3.0]])
    market, rounds = with_data(rows), Rounds([0, 0], [0, 0], rows, rows[:, 0], [0, 0], [0, 0])
    rows *= 5
    assert market.data.applicants["a"].tolist() == rounds.features.tolist() == [[1], [3]]
