"""What forms make of entries: the documents, commands and guesses behind the pages."""

import html
import re

import openpyxl
import pandas as pd
import pytest

import underlearn as ul
from tests.explorer.driving import ask, run_recipe, upload
from underlearn.cli.options import parse_settings
from underlearn.explorer.fields import Field
from underlearn.explorer.pages.guesses import Column
from underlearn.explorer.pages.scenario_form import ScenarioForm
from underlearn.explorer.pages.table_form import TableForm
from underlearn.explorer.recipes import toml_text
from underlearn.explorer.signatures import settings
from underlearn.explorer.workspace import Source
from underlearn.market.rules.mechanisms import BUILT_IN
from underlearn.tables.reading import read_table

SCENARIOS = [found.path for found in ul.list_examples() if found.kind == "scenario"]


def edited(path, edits):
    """The form's scenario, as `--set` gives it."""
    changes = ScenarioForm(Source("scenario", path, path.name), edits).changes
    options = [f"{key}={toml_text(value)}" for key, value in changes.items()]
    return ul.Scenario.load(path, parse_settings(options))


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_a_form_reads_back_what_it_shows(path):
    form = ScenarioForm(Source("scenario", path, path.name), {})
    assert form.changes == {}
    fields = [one for section in form.sections for one in section.fields]
    assert all(one.help for one in fields)
    # The space makes each count as an entry.
    retyped = {one.name: f"{one.text} " for one in fields if one.kind == "value" and not one.more}
    first, again = ul.Scenario.load(path), edited(path, retyped)
    assert (again.market, again.mechanisms, again.runs) == (first.market, first.mechanisms, first.runs)
    assert (again.population.means == first.population.means).all()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("", None), (" 12 ", 12), (".5", 0.5), ("7%", 0.07), ("1e3", 1000.0), ("authors", "authors")],
        *[("1, 2.5", [1, 2.5]), ("[[1, 0], [0, 1]]", [[1, 0], [0, 1]]), ("a = 1", {"a": 1}), ("[1,", "[1,")],
        ("tails, heads", ["tails", "heads"]),
    ],
)
def test_what_is_typed(text, value):
    assert repr(Field("x", "X").value({"x": text})) == repr(value)


def test_a_comma_sets_off_thousands_only_in_a_count():
    scenario = edited(ul.example("hiring"), {"rounds": "2,500", "mechanisms.ucb.until": "1,200"})
    assert (scenario.rounds, scenario.mechanisms["ucb"].until) == (2500, 1200)
    with pytest.raises(ul.InputError, match="noise_sd"):
        edited(ul.example("hiring"), {"market.noise_sd": "1,500"})


def test_what_a_file_states_of_a_change_is_in_plain_view():
    path = ul.example("improvement")
    sections = ScenarioForm(Source("scenario", path, path.name), {}).sections
    shown = {one.name for section in sections for one in section.fields if not one.more}
    assert {"groups.minority.change.round", "groups.minority.change.coefficients"} <= shown


def test_the_views_of_a_market_show_its_cause(explorer):
    short = {"rounds": "250", "runs": "64"}
    assert (
        "Output gained"
        in ask(explorer.address, "markets/compare", "example/discouragement", short)[-1]["html"]
    )
    step = ask(explorer.address, "markets/run", "example/taste", short)[-1]["html"]
    assert ">Taste<" in step
    assert "Firms add a taste of -1 to what they predict" in step
    goal = short | {"design:risk": "dropped", "design:aim": "output", "design:effort": "0.1"}
    found = ask(explorer.address, "markets/design", "example/hiring", goal | {"design:families": ["ucb"]})[-1]
    assert "--risk dropped --aim output" in found["recipe"]


def test_marriage_and_citizenship_are_not_guessed_to_be_features(explorer):
    page = ask(explorer.address, "table/columns", "example/acs12")[-1]["html"]
    words = " ".join(re.sub("<[^>]*>", " ", page).split())
    used = [f"{name} Features" in words for name in ("hrs_work", "married", "citizen")]
    assert used == [True, False, False]


def test_keys_and_parts_come_and_go_whatever_their_names(tmp_path):
    odd = 'a.b="c": d'
    alike = {"candidates": 3, "mean": 1.0, "sd": 1.0, "coefficients": [1.0]}
    market = ul.Market(noise_sd=1.0, finalists=2)
    ul.Scenario(market=market, groups={odd: alike, "e": alike}).save(tmp_path / "odd.toml")
    edits = {
        "market.finalists": "",
        f"groups.{odd}.candidates": "7",
        "groups": [[odd, odd], ["newcomers", "e"]],
        "mechanisms": [["pooling", "pooling"], ["flat", "flat"]],
        "learning.delay": "3",
    }
    scenario = edited(tmp_path / "odd.toml", edits)
    assert {name: group.candidates for name, group in scenario.groups.items()} == {odd: 7, "newcomers": 3}
    assert (scenario.market.finalists, list(scenario.mechanisms)) == (None, ["pooling", "flat"])
    learning = scenario.learning_of(scenario.mechanisms["pooling"])
    assert (learning.pooling, learning.delay) == (True, 3)


def test_inner_tables_can_be_filled_in_and_emptied():
    response = {"groups.minority.response.rate": "2%", "groups.minority.response.mean": "2.4"}
    scenario = edited(ul.example("hiring"), response | {"mechanisms.ucb.learning.pooling": "true"})
    assert scenario.groups["minority"].response == ul.Response(rate=0.02, mean=2.4)
    assert [scenario.learning_of(one).pooling for one in scenario.mechanisms.values()] == [False, True, False]
    lending = edited(ul.example("lending"), {"mechanisms.pooling.learning.pooling": ""})
    assert lending.mechanisms["pooling"].learning is None


def test_every_rule_can_be_added():
    edits = {"mechanisms": [[rule, rule] for rule in BUILT_IN], "market.finalists": "2"}
    assert [one.rule for one in edited(ul.example("hiring"), edits).mechanisms.values()] == list(BUILT_IN)


@pytest.mark.parametrize(
    ("place", "source", "command"),
    [
        ("markets/design", "example/hiring", ["design"]),
        ("table/audit", "example/loans", ["audit"]),
        ("table/backtest", "example/loans", ["backtest"]),
        ("table/advise", "example/loans", ["advise"]),
        ("automata/frontier", "example/coins", ["automaton", "frontier"]),
    ],
)
def test_every_control_is_an_option_of_the_command(explorer, cli, place, source, command):
    events = ask(explorer.address, place, source, {"discount": "2"}, "look")
    options = set(re.findall(r"<code>(--[\w-]+)</code>", events[0]["controls"]))
    assert len(options) > 4
    assert options <= set(re.findall(r"--[\w-]+", cli(*command, "--help").stdout))


@pytest.mark.parametrize(
    ("place", "source", "edits", "field", "remedy"),
    [
        ("markets/compare", "hiring", {"groups.minority.sd": "1, -1"}, "groups.minority.sd", None),
        ("markets/compare", "hiring", {"groups.minority.candidates": "2.5"}, None, "market.arrivals"),
        ("markets/compare", "hiring", {"mechanisms": [["rooney", "rooney"]]}, "market.finalists", None),
        ("markets/run", "hiring", {"run:run": "2000"}, "run:run", None),
        ("markets/design", "hiring", {"design:max_risk": "lots"}, "design:max_risk", None),
        ("table/audit", "loans", {"good of result": ""}, "outcome", "good of result"),
        ("table/audit", "loans", {"features": []}, "features", None),
        ("table/audit", "loans", {"share of sex: male": "2"}, "share of sex: male", None),
        ("table/advise", "locked-out", {"advise:candidates": "example/loans"}, "advise:candidates", None),
        ("automata/frontier", "coins", {"world-2.arms.B": "7"}, "world-2.arms.B", None),
        ("automata/frontier", "coins", {"frontier:max_states": "0"}, "frontier:max_states", None),
    ],
)
def test_a_fault_finds_its_field(explorer, place, source, edits, field, remedy):
    fault = ask(explorer.address, place, f"example/{source}", edits)[-1]["fault"]
    assert fault["field"] == (field or next(iter(edits))), fault
    assert [name for name, _ in fault["remedies"]] == [remedy] * bool(remedy)
    assert str(ul.example(source).parent) not in fault["message"]


def guessed(source, edits=None):
    table = read_table(source)
    form = TableForm({name: Column.of(table, name) for name in table.columns}, edits or {})
    return settings(ul.audit, form.fields, edits or {})


def test_guesses():
    assert guessed(ul.example("locked-out")) == {
        "outcome": "performance",
        "group": ["school"],
        "features": ["test_score", "experience"],
    }
    assert guessed(ul.example("locked-out"), {"outcome": "experience"})["features"] == ["test_score"]
    rows = range(200)
    table = pd.DataFrame(
        {
            "ApplicantID": [1000 + row for row in rows],
            "Full name": [f"person {row}" for row in rows],
            "Sent on": pd.date_range("2025-01-01", periods=200).strftime("%d/%m/%Y"),
            "Intake": [f"Q{1 + row // 50} 2025" for row in rows],
            "Ethnicity": ["abc"[row % 3] for row in rows],
            "Gender": ["fm"[row % 2] for row in rows],
            "Test": [row * 7 % 45 for row in rows],
            "Taken on": ["yes" if row % 4 else "no" for row in rows],
            "Weeks of training": [row % 9 if row % 4 else None for row in rows],
            "Result": [("not retained" if row % 5 else "retained") if row % 4 else None for row in rows],
        }
    )
    expected = {"outcome": "Result", "good": "retained", "selected": "Taken on", "period": "Intake"}
    assert guessed(table) == expected | {"group": ["Ethnicity"], "features": ["Test"]}
    stray = table.assign(Result=table["Result"].mask(table.index == 1, "moved away"))
    assert guessed(stray) == guessed(table)
    # A column that the user gives another part leaves the features.
    assert guessed(table, {"outcome": "Test", "features": ["Test", "Gender"]})["features"] == ["Gender"]


def test_a_header_picks_the_sheet(explorer, tmp_path):
    pd.read_csv(ul.example("locked-out")).to_excel(tmp_path / "book.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    book.create_sheet("Notes").append(["Exported in March"])
    book.save(tmp_path / "book.xlsx")
    _, key = upload(explorer.address, "book.xlsx", (tmp_path / "book.xlsx").read_bytes())
    form, failure = ask(explorer.address, "table/columns", key)
    assert ('data-name="header"' in form["form"], "fault" in failure) == (True, True)
    assert "300 rows" in ask(explorer.address, "table/columns", key, {"header": "School"})[-1]["html"]


def test_advice_that_follows_the_audit_has_a_recipe(explorer, cli):
    edits = {
        "advise:candidates": "example/locked-out",
        "advise:policy": "as the audit recommends",
        "share of school: bootcamp": "25%",
        "audit:effort": "0.1",
        "audit:rounds": "100",
    }
    answer = ask(explorer.address, "table/advise", "example/locked-out", edits)[-1]
    shell, python = map(html.unescape, re.findall(r"<pre[^>]*>(.*?)</pre>", answer["recipe"], re.DOTALL))
    assert "--share bootcamp=0.25" in shell
    assert run_recipe(cli, shell, python)["followed"]
