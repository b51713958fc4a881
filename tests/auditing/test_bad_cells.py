"""One bad cell must not decide: it is refused by its row, or named beside the clean answer."""

import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import underlearn as ul
from tests.auditing.spoiling import TABLES, Trials, read
from underlearn.auditing.reading.labels import mended

CASES = Path(__file__).parent / "cases"
# A folder with the public tables that may not ship with the project.
PUBLIC_TABLES = os.environ.get("UNDERLEARN_PUBLIC_TABLES")
COLUMNS = {"group": "g", "outcome": "y", "features": ["score", "exp"]}
TUTORIAL = {"group": "school", "outcome": "performance", "features": ["test_score", "experience"]}
QUICK = {"rounds": 200, "effort": 0.01, "threads": 1}


@pytest.fixture
def past():
    return pd.read_csv(CASES / "clean.csv")


@pytest.fixture
def today():
    return pd.read_csv(CASES / "today.csv")


def test_the_clean_table_gives_its_known_advice():
    found = ul.advise(CASES / "clean.csv", CASES / "today.csv", **COLUMNS)
    assert (found.hire, found.doubts) == (0, [])
    assert found.candidates["predicted"][0] == pytest.approx(60.1, abs=0.05)


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("missing-code", COLUMNS, "row 7, column 'score': -999 looks like a code"),
        ("slipped-decimal", COLUMNS, "row 3, column 'y': 4990 looks like a slipped decimal"),
        ("locked-out-999", COLUMNS, "row 5, column 'y': 999 looks like a code"),
        ("with-id", COLUMNS | {"features": ["score", "exp", "id"]}, "column 'id': it looks like an ID"),
    ],
)
def test_a_code_a_slip_or_an_id_is_refused(name, columns, message):
    for job in (ul.audit, lambda table, **columns: ul.advise(table, table, **columns)):
        with pytest.raises(ul.InputError, match=message):
            job(CASES / f"{name}.csv", **columns)


@pytest.mark.parametrize("role", ["table", "applicants", "candidates"])
@pytest.mark.parametrize(
    ("column", "cell"),
    [("score", -1), ("score", 9999), ("score", 701), ("score", 0.7), ("exp", 99), ("exp", -9)],
)
def test_a_bad_feature_is_refused_in_every_table(past, today, role, column, cell):
    tables = {"table": past, "applicants": past.copy(), "candidates": today.astype({"score": float})}
    tables[role].loc[1, column] = cell
    with pytest.raises(ul.InputError, match=f"row 1, column '{column}'.*--as-is"):
        ul.advise(**tables, **COLUMNS)
    assert len(ul.advise(**tables, **COLUMNS, as_is=[column]).candidates) == 3


def draws(low, high):
    return np.random.default_rng(1).integers(low, high + 1, 400).astype(float)


@pytest.mark.parametrize(
    ("column", "values", "code", "count"),
    [
        *(("score", None, code, 12) for code in (-32768, 9990, -999.25, 1000, 0)),
        *(("y", None, -999.25, 12), ("y", None, 0, 1), ("y", draws(0, 1), 8, 5), ("y", draws(0, 1), -1, 9)),
        *(("exp", draws(1995, 2023), 0, 20), ("exp", draws(1, 5), 55, 20), ("exp", draws(1, 5), 9, 20)),
        *(("exp", draws(0, 1), 9, 20), ("exp", draws(1, 7), 9, 1)),
    ],
)
def test_a_pile_apart_from_the_rest_is_refused_however_it_is_spelt(past, column, values, code, count):
    past[column] = past[column] if values is None else values
    past.loc[10 : 9 + count, column] = code
    with pytest.raises(ul.InputError, match=f"row 10, column '{column}'"):
        ul.advise(past, past[:3], **COLUMNS)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("vote", 5 * draws(-1, 1)),
        ("fee", np.array([9, 19, 29, 99])[draws(0, 3).astype(int)]),
        ("term", np.append([360] * 6, 12 * draws(1, 3)[6:])),
        ("hours", draws(20, 60) * (draws(0, 3) > 0)),
        ("salary", draws(12_000_000, 60_000_000)),
        ("id_documents", draws(0, 3)),
        ("percentile", np.arange(400)),
        ("x", np.sort(np.random.default_rng(1).normal(6e6, 1e6, 400).round())),
    ],
)
def test_odd_but_real_columns_are_accepted(past, name, values):
    assert (
        ul.advise(past.assign(**{name: values}), past.assign(**{name: values})[:9], "g", "y", [name]).hire
        >= 0
    )


@pytest.mark.parametrize(
    ("values", "code"), [(draws(0, 10), -1), (draws(1, 5), 0), (draws(1, 7), 8), (draws(18, 85), 99)]
)
def test_a_candidates_code_just_outside_the_range_is_named(past, today, values, code):
    found = ul.advise(past.assign(exp=values), today.assign(exp=[*values[:2], code]), **COLUMNS)
    assert "'exp' in row 2 of the candidates" in found.doubts[0]


def test_a_code_among_the_groups_is_a_missing_group(past):
    past.loc[[3, 4], "g"], past.loc[9, "g"] = "-999", "?"
    found = ul.audit(past, **COLUMNS, **QUICK)
    assert (found.verdict, list(found.groups["group"])) == ("no action", ["A", "B", "(no group)"])
    assert "row 3, row 4, row 9 of the history" in found.doubts[0]


def test_candidates_are_read_in_the_historys_code_page(past, today, tmp_path):
    names = {"A": "Муж", "B": "Жен"}
    past.replace({"g": names}).assign(город="Москва Казань Новосибирск").to_csv(
        tmp_path / "past.csv", encoding="cp1251"
    )
    for encoding in ("cp1251", "utf-8", "utf-16"):
        today.replace({"g": names}).to_csv(tmp_path / "today.csv", encoding=encoding)
        found = ul.advise(tmp_path / "past.csv", tmp_path / "today.csv", **COLUMNS)
        assert list(found.candidates["group"]) == ["Муж", "Жен", "Муж"]


def test_many_codes_are_refused_too(past, today):
    past.loc[5::3, "exp"], past.loc[6::9, "exp"] = -999, -998
    with pytest.raises(ul.InputError, match=r"row 5, column 'exp': -999 .* more cells"):
        ul.advise(past, today, **COLUMNS)


@pytest.mark.parametrize("stray", [2, 9, -1, 0.1])
def test_a_third_value_in_a_two_valued_outcome_is_refused(past, today, stray):
    past["y"] = (past["y"] > 50).astype(float).mask(past.index == 8, stray)
    with pytest.raises(ul.InputError, match="row 8, column 'y'"):
        ul.advise(past, today, **COLUMNS)


def test_a_stray_word_among_yes_and_no_is_the_one_named(past, today):
    past["exp"], today["exp"] = np.where(past["exp"] > 5, "yes", "no"), ["no", "tbd", "yes"]
    with pytest.raises(ul.InputError, match="row 1, column 'exp': 'tbd'"):
        ul.advise(past, today, **COLUMNS)


def test_long_tails_and_counts_are_read_as_they_are(past):
    random, count = np.random.default_rng(1), len(past)
    for _ in range(3):
        past["income"], past["loan"] = random.lognormal(10, 1.5, count), 1e4 * random.pareto(2, count)
        past["late"], past["change"] = random.poisson(0.3, count), random.integers(-1, 2, count)
        past["rank"], past["y"] = random.permutation(count), random.lognormal(10, 1, count).round()
        features = ["income", "loan", "late", "change", "rank"]
        found, vouched = (
            ul.advise(past, past[:9], "g", "y", features, as_is=given) for given in ([], [*features, "y"])
        )
        pd.testing.assert_frame_equal(found.candidates, vouched.candidates)


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("x", lambda random, count: random.permutation(5 * count)[:count]),
        ("x", lambda random, count: 20_240_000_000 + random.integers(10**7, size=count)),
        ("x", lambda random, count: 500_000 + random.integers(1, 900, count).cumsum()),
        ("x", lambda random, count: np.sort(random.permutation(30_000)[:count])),
        ("x", lambda random, count: random.integers(10**6, 10**7, count)),
        ("empid", lambda random, count: random.permutation(10**5)[:count]),
        ("BranchID", lambda random, count: random.integers(9, size=count)),
        ("Case no.", lambda random, count: random.permutation(10**6)[:count]),
    ],
)
def test_ids_are_known_by_their_numbers_or_their_name(past, name, numbers):
    past[name] = numbers(np.random.default_rng(1), len(past))
    with pytest.raises(ul.InputError, match="an ID or a counter"):
        ul.advise(past, past[:3], "g", "y", ["score", name])


@pytest.mark.parametrize(
    ("common", "rare", "is_slip"),
    [
        *(("Female", rare, True) for rare in ("F", "fem", "Femal", "Femlae", "Femalee")),
        *(
            ("Male", "Female", False),
            ("Iceland", "Ireland", False),
            ("Creek", "Cree", False),
            ("Group A", "Group B", False),
            ("A41", "A410", False),
        ),
        *(
            ("Asian", "Asian American", False),
            ("Black American", "Black", False),
            ("Level II", "Level III", False),
        ),
    ],
)
def test_only_near_misses_are_slips(common, rare, is_slip):
    labels, slips = mended(pd.Categorical([common] * 20 + [rare]))
    assert (labels[-1], sum(slip.sure for slip in slips)) == ((common, 1) if is_slip else (rare, 0))


def test_a_stray_label_gives_the_clean_verdict_and_is_named():
    table = pd.read_csv(CASES / "stray-label.csv")
    clean = ul.audit(table.replace({"g": {"F": "Female"}}), **COLUMNS, **QUICK)
    found = ul.audit(CASES / "stray-label.csv", **COLUMNS, **QUICK)
    assert (found.verdict, clean.verdict, clean.doubts) == ("no action", "no action", [])
    pd.testing.assert_frame_equal(found.groups, clean.groups)
    assert "row 3 of the history: 'F' is likely a slip" in found.notes[0]

    found = ul.audit(
        table[:60].replace({"g": {"F": "xyz"}}), **COLUMNS, **QUICK | {"rounds": 2000}, model="separate"
    )
    assert found.groups["risk"].iloc[-1] > 0.1
    assert "One row is too little to judge 'xyz'" in found.reason
    assert "for 'xyz'" not in found.reason
    assert "row 1 of the history" in found.notes[0]


def test_a_candidates_stray_labels_are_named(past, today):
    past["g"], past["town"] = (
        past["g"].map({"A": "Male", "B": "Female"}),
        ["north", "south"] * (len(past) // 2),
    )
    today = today.assign(g=["Male", "Female", "Male"], town=["north", "south", "south"])
    columns = COLUMNS | {"features": ["score", "town"]}
    clean = ul.advise(past, today, **columns)
    found = ul.advise(
        past, today.assign(g=["M", "Female", "Male"], town=["north", "suoth", "south"]), **columns
    )
    pd.testing.assert_frame_equal(found.candidates, clean.candidates)
    assert [doubt.split(":")[0] for doubt in found.doubts] == [
        "Check 'g' in row 0 of the candidates",
        "Check 'town' in row 1 of the candidates",
    ]
    assert (
        "row 2 of the candidates"
        in ul.advise(past, today.assign(town=["north", "south", "west"]), **columns).notes[0]
    )


def test_a_possible_value_that_decides_is_named():
    table = pd.read_csv(ul.example("locked-out"))
    table.loc[3, "performance"] = 141.1
    found = ul.audit(table, **TUTORIAL, shares={"bootcamp": 0.25}, **QUICK)
    assert "Check row 3 of the history" in found.doubts[0]

    coded = table.assign(
        performance=table["performance"].mask(table.index == 3, 45).mask(table.index == 4, 99)
    )
    assert "Check row 4" in ul.audit(coded, **TUTORIAL, shares={"bootcamp": 0.25}, **QUICK).doubts[0]

    today = pd.DataFrame({"school": ["university", "bootcamp"], "test_score": [80, 70], "experience": 6})
    found = ul.advise(table, today, **TUTORIAL, policy="laissez-faire", model="pooled")
    assert (found.hire, found.doubts[0][-12:]) == (1, "candidate 1.")


@pytest.mark.parametrize("name", TABLES if PUBLIC_TABLES else ["acs12.csv"])
def test_no_spoilt_cell_of_a_real_table_silently_changes_the_choice(name):
    table = read(name, PUBLIC_TABLES)
    assert ul.advise(table, table.dropna()[:500], **TABLES[name]).doubts == []
    trials = Trials(table, TABLES[name], "advise", rows=300, draws=2)
    found = Counter(trials.spoil_one(np.random.default_rng(seed)) for seed in range(25))
    assert found.keys() <= {"refused", "noted", "same", "changed by a plausible value"}
    assert found["refused"] > 0


def test_no_spoilt_cell_of_a_real_table_silently_changes_the_verdict():
    trials = Trials(read("acs12.csv", None), TABLES["acs12.csv"], "audit", draws=1)
    found = Counter(trials.spoil_one(np.random.default_rng(seed)) for seed in range(6))
    assert found.keys() <= {"refused", "noted", "same"}
    assert trials.false_notes == 0


def test_an_outcome_of_two_words_needs_to_be_told_which_is_good(cli, past, today):
    repaid = past["y"] > 50
    expected = ul.advise(past.assign(y=repaid), today, **COLUMNS).candidates
    past["y"] = np.where(repaid, "Repaid", "defaulted")
    past.to_csv("loans.csv")
    command = ["advise", "loans.csv", "--candidates", CASES / "today.csv", "--group", "g", "--outcome", "y"]
    command += ["--features", "score,exp", "--json"]
    assert "--good" in cli(*command).stderr
    assert "Did you mean 'Repaid'" in cli(*command, "--good", "repayd").stderr
    found = json.loads(cli(*command, "--good", "repaid").stdout)["candidates"]
    np.testing.assert_allclose([each["predicted"] for each in found], expected["predicted"])
    for outcomes, good in ((np.where(repaid, 1, 2), 1), (np.where(repaid, "no", "yes"), False)):
        found = ul.advise(past.assign(y=outcomes), today, **COLUMNS, good=good)
        pd.testing.assert_frame_equal(found.candidates, expected)
    past.loc[7, "y"] = "pending"
    with pytest.raises(
        ul.InputError, match=r"row 7, column 'y': the outcome has 3 values: .*'pending' in 1 row"
    ):
        ul.advise(past, today, **COLUMNS, good="repaid")


def test_a_tie_is_broken_by_a_seeded_draw_and_flagged(past, today):
    today = today.iloc[[1, 0, 0, 2, 0, 1]]
    found = [ul.advise(past, today, **COLUMNS, seed=seed, finalists=4) for seed in (*range(15), 0)]
    assert {each.hire for each in found} == {1, 2, 4}
    assert found[0].hire == found[-1].hire
    hire, seat = "tied for the hire", "tied for a finalist seat"
    assert list(found[0].candidates["flags"]) == [seat, hire, hire, "", hire, seat]
