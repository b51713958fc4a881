"""Number formats, terminal tables and the figure style."""

import math
from xml.etree import ElementTree

import matplotlib
import pytest
from rich.console import Console

import underlearn as ul
from underlearn.base.numbers import listed, number, percent, with_error
from underlearn.report.figure_files import figure_files
from underlearn.report.terminal import TextTable


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (number(12345.6), "12,346"),
        (number(9.996), "10.0"),
        (number(-0.01234), "-0.0123"),
        (number(3e-9), "3.00e-09"),
        (number(math.nan), "n/a"),
        (with_error(8.2149, 0.1432), "8.21 ± 0.14"),
        (with_error(1234.5, 45.6), "1,234 ± 46"),
        (with_error(-0.001, 0.5), "0.00 ± 0.50"),
        (with_error(5.0, None), "5.00"),
        (percent(0), "0%"),
        (percent(1), "100%"),
        (percent(0.1423), "14.2%"),
        (percent(0.0005), "0.05%"),
        (percent(0.999999), "99.9999%"),
        (listed(["a"]), "a"),
        (listed(["a", "b", "c"]), "a, b and c"),
    ],
)
def test_number_formats(text, expected):
    assert text == expected


def test_a_wide_table_continues_below_and_names_stay_text():
    cells = [f"{column},111.25 ± 0.25" for column in range(9)]
    table = TextTable("[/x]", ["Name", *"ABCDEFGHI"], [["[bold]:smile:\x1b[2J", *cells], ["n" * 90, *cells]])
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(table)
    text = capture.get()
    assert max(map(len, text.splitlines())) <= 80
    assert [text.count(cell) for cell in cells] == [2] * 9
    assert "[bold]:smile:\\x1b[2J" in text
    assert "\x1b" not in text


def test_names_in_a_figure_stay_text_and_settings_are_untouched():
    names = ["$x$", "_a", "<script>", r"$\bad{$"]
    before = dict(matplotlib.rcParams)
    mechanisms = dict.fromkeys([*names, "\x00"], ul.LaissezFaire())
    scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 16, "rounds": 20, "mechanisms": mechanisms})
    files = figure_files(ul.plot(ul.simulate(scenario)))
    shown = {node.text for node in ElementTree.fromstring(files["svg"]).findall(".//{*}text")}
    assert {*names, "\\x00"} <= shown
    assert b"/Type3" not in files["pdf"]
    assert dict(matplotlib.rcParams) == before
