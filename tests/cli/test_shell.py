"""What every command shares."""

import json
import subprocess
import sys

import pytest

import underlearn as ul
from underlearn.cli.options import parse_settings

HEAVY = {"numpy", "pandas", "numba", "matplotlib", "pydantic", "scipy", "pyarrow"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "underlearn", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY


def test_the_explorers_first_page_imports_nothing_heavy():
    code = (
        "import sys, urllib.request as u, underlearn as ul; "
        "u.build_opener(u.ProxyHandler({})).open(ul.explore(browser=False).address).read(); "
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "starlette" in done.stdout.split()
    assert not HEAVY & set(done.stdout.split())


def test_version(cli):
    assert cli("--version").stdout == f"underlearn {ul.__version__}\n"


def test_every_export_resolves():
    assert all(callable(getattr(ul, name)) for name in set(ul.__all__) - {"automata"})
    assert all(callable(getattr(ul.automata, name)) for name in ul.automata.__all__)
    assert {"simulate", "Scenario", "automata"} <= set(dir(ul))
    assert ul.automata.__name__ == "underlearn.automata"
    assert not hasattr(ul, "nothing")


def test_bad_input_is_one_line_and_status_2(cli):
    answer = cli("example", "hirin\x1b")
    assert (answer.exit_code, answer.stdout) == (2, "")
    assert answer.stderr == "Error: there is no example 'hirin\\x1b'. Did you mean 'hiring'?\n"


def test_every_example_is_listed_with_a_description(cli):
    listed = json.loads(cli("example", "--json").stdout)["examples"]
    assert ("hiring", "scenario") in [(entry["name"], entry["kind"]) for entry in listed]
    assert all(entry["description"] for entry in listed)
    assert len({entry["name"] for entry in listed}) == len(listed)


def test_an_edited_example_is_replaced_only_with_force(cli, tmp_path):
    assert cli("example", "hiring").exit_code == 0
    written = tmp_path / "hiring.toml"
    assert written.read_text() == cli("example", "hiring", "--print").stdout
    written.write_text("mine")
    assert (cli("example", "hiring").exit_code, written.read_text()) == (2, "mine")
    cli("example", "hiring", "--force")
    assert written.read_bytes() == ul.example("hiring").read_bytes()
    assert (tmp_path / "hiring.backup-1.toml").read_text() == "mine"


def test_settings_are_toml_values_or_bare_words():
    settings = ["runs=5", "a.b = [1, 2.5]", "rule=laissez-faire", "on=true", "t={x = 1}", "runs=7"]
    expected = {"runs": 7, "a.b": [1, 2.5], "rule": "laissez-faire", "on": True, "t": {"x": 1}}
    assert parse_settings(settings) == expected


@pytest.mark.parametrize("setting", ["runs", "=3", "runs=", "mean=[1,"])
def test_a_malformed_setting_is_refused(setting):
    with pytest.raises(ul.InputError, match="--set"):
        parse_settings([setting])
