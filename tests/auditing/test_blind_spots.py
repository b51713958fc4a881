"""Blind spots: planted ones are found on real tables, and ordinary selection shows none."""

import numpy as np
import pytest

import underlearn as ul
from tests.auditing.planting import KNOCK_OUTS, first_spot, selected_from
from tests.auditing.spoiling import TABLES
from underlearn.auditing.findings.blind_spots import blind_spots
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.question import Question

SEEDS = range(10)


@pytest.mark.parametrize("name", TABLES)
def test_a_knock_out_is_the_first_blind_spot(public, name):
    rule = KNOCK_OUTS[name][0]
    for way in ("random", "noisy score"):
        spots = [first_spot(*public(name), way, rule, seed) for seed in SEEDS]
        assert sum(bool(spot) and rule.split()[0] in spot.columns for spot in spots) >= 9


@pytest.mark.parametrize("name", TABLES)
def test_random_selection_has_none(public, name):
    assert sum(bool(first_spot(*public(name), "random", None, seed)) for seed in SEEDS) <= 1


@pytest.mark.parametrize(
    ("name", "way"),
    [
        *(("acs12.csv", way) for way in ("score", "noisy score", "given score")),
        *(("gpa2.csv", way) for way in ("score", "noisy score", "given score", "one feature")),
    ],
)
def test_selection_on_a_well_learned_score_has_none(public, name, way):
    assert sum(bool(first_spot(*public(name), way, None, seed)) for seed in SEEDS) <= 1


def test_a_spot_is_counted_described_and_priced(public):
    table, columns = public("acs12.csv")
    past = selected_from(table, columns, "random", "age > 55", 1)
    found = ul.audit(past, **columns | {"group": None}, selected="selected", effort=0.01, threads=1)
    spot = found.to_json()["blind_spots"][0]
    assert (spot["description"], spot["columns"]) == ("age is above 55", ["age"])
    assert (spot["applicants"], spot["outcomes"]) == ((past["age"] > 55).sum(), 0)
    assert (found.verdict, found.trial["seats"]) == ("borderline", spot["trial_seats"])
    assert found.trial["rounds"] == np.ceil(spot["trial_seats"] / 3)


def test_the_loss_is_what_the_knock_out_costs(history):
    table = history(a=20_000).assign(x3=np.random.default_rng(5).random(20_000))
    value = 3 * table["x1"] + 2 * table["x2"]
    allowed = value.where(table["x3"] < 0.8)
    chosen = allowed > allowed.quantile(1 - 0.3 / 0.8)
    past = table.assign(s=chosen, y=table["y"].where(chosen))
    found = ul.audit(past, None, "y", ["x1", "x2", "x3"], selected="s", rounds=10, effort=0.01, threads=1)
    [spot] = found.blind_spots.itertuples()
    forgone = ((value - value.quantile(0.7)).clip(lower=0) * (table["x3"] >= 0.8)).mean() * 100 * 10
    assert spot.description == "x3 is above 0.8"
    assert (spot.loss, spot.deserving) == pytest.approx((forgone, 0.3), rel=0.2)


def test_a_rule_of_two_conditions_is_found_however_the_table_is_written(history):
    table = history(a=3000).assign(kind=["p", "q", "r"] * 1000, x3=np.random.default_rng(5).normal(size=3000))
    columns = {"outcome": "y", "features": ["x1", "x2", "x3", "kind"]}
    spot = first_spot(table, columns, "noisy score", "kind == 'q' and x3 > 0", 1)
    assert sorted(spot.columns) == ["kind", "x3"]
    rewritten = table.assign(x3=100 - 7 * table["x3"], x4=table["x1"])
    columns["features"].append("x4")
    other = first_spot(rewritten, columns, "noisy score", "kind == 'q' and x3 < 100", 1)
    assert (other.applicants, other.loss) == pytest.approx((spot.applicants, spot.loss), rel=1e-4)


def test_a_spot_lasts_until_its_outcomes_are_in(public):
    table, columns = public("acs12.csv")
    past = selected_from(table, columns, "random", "age > 55", 1)
    past["selected"] |= (past["age"] > 55) & (np.arange(len(past)) % 2 == 0)
    found = ul.audit(past, **columns | {"group": None}, selected="selected", effort=0.01, threads=1)
    assert found.blind_spots["waiting"][0] == (past["selected"] & (past["age"] > 55)).sum()
    assert "and awaits" in found.reason


def test_an_applicant_table_gives_the_spots_that_one_table_does(history):
    def spots(*tables):
        question = Question(outcome="y", features=["x1", "x2"], pool_size=100, openings=30)
        return [spot.columns for spot in blind_spots(Process.fit(*tables, question))]

    for seed in SEEDS:
        table, others = history(seed, a=2400), history(seed + 100, a=2400)
        chosen = table["x1"] + 0.3 * np.random.default_rng([seed, 1]).normal(size=2400) > 0.6
        assert spots(table[chosen], table) == spots(table[chosen], others) == []
        assert spots(table[chosen & (table["x2"] < 1)], table) == [["x2"]]
