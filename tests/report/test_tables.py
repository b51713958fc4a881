"""Tables as LaTeX, in a notebook, and from `summary`."""

import inspect
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import underlearn as ul
from underlearn.report.view import view_of

STORED = Path(__file__).parents[1] / "store/format-1"
KINDS = ["simulation", "trace", "replay", "sweep", "design", "audit", "advice", "backtest", "replication"]
KINDS += ["evaluation", "solution", "frontier", "problem-sweep"]
ODD = r"[a_b] 5% & \x{#} $~^<é"


@pytest.fixture(scope="module")
def result():
    scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 200, "rounds": 200})
    return ul.simulate(scenario.with_changes(mechanisms={"free": ul.LaissezFaire(), ODD: ul.UCB()}))


def cells(text):
    body = text.partition("\\midrule\n")[2].partition("\\bottomrule")[0]
    return [[cell.strip() for cell in line.rpartition(r" \\")[0].split(" & ")] for line in body.splitlines()]


def test_errors_stand_below_their_means_and_risks_are_percentages(result):
    regret, locked_out = (
        result.values("free", "regret"),
        100 * result.values("free", "never_hired", "minority"),
    )
    rows = cells(ul.latex(result, measures=["regret", "never_hired"], mechanisms="free", digits=3))
    assert rows == [
        ["free", f"{regret.mean():.3f}", f"{locked_out.mean():.3f}"],
        ["", f"({stats.sem(regret):.3f})", f"({stats.sem(locked_out):.3f})"],
    ]


def test_differences_are_paired(result):
    changes = result.values(ODD, "regret") - result.values("free", "regret")
    rows = cells(ul.latex(result, measures="regret", baseline="free", digits=2, labels={ODD: "$U$"}))
    assert rows == [["$U$", f"$-${-changes.mean():.2f}"], ["", f"({stats.sem(changes):.2f})"]]


def test_a_data_frame_is_rounded_to_its_errors():
    frame = pd.DataFrame(
        {"a_b": ["50%"], "mean": 8.2149, "se": 0.1432, "bill": 1234.5, "bill_se": 45.6, "n": 7}
    )
    assert cells(ul.latex(frame)) == [[r"50\%", "8.21", "1,234", "7"], ["", "(0.14)", "(46)", ""]]


def test_a_sweeps_table_has_a_row_for_each_point(result):
    swept = ul.sweep(result.scenario, {"market.noise_sd": [1, 2]})
    text = ul.latex(swept, measures="regret", mechanisms="free", digits=1, labels={"market.noise_sd": "$s$"})
    assert "$s$ & Mechanism & Regret" in text
    assert cells(text)[2] == ["2", "free", f"{result.values('free', 'regret').mean():.1f}"]
    with pytest.raises(ul.InputError, match="by group"):
        ul.latex(swept, measures="regret", groups="minority")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_every_table_compiles_and_fits_the_line(result, tmp_path):
    tables = []
    for found in (ul.load(STORED / kind) for kind in KINDS):
        titles = [block.title for block in view_of(found).blocks(found) if not isinstance(block, str)]
        tables += [ul.latex(found, title, caption="A table.") for title in [None, *filter(None, titles)]]
        tables += [ul.latex(found.summary().head(2))]
    tables += [ul.latex(pd.DataFrame({"W" * 90: ["w" * 200], "b": "so on " * 50, "c": 1.5}))]
    tables += [ul.latex(result), ul.latex(result, "groups"), ul.latex(result.summary())]
    body = "\\clearpage\\noindent ".join(tables)
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "all.tex").write_text(source, "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Overfull \\hbox" not in done.stdout


def test_a_wide_table_continues_below_unless_it_is_given_the_width():
    frame = pd.DataFrame({"name": ["first"]} | {f"n{at}": 10**6 + at for at in range(12)})
    narrow, wide = ul.latex(frame), ul.latex(frame, width=12)
    assert (narrow.count("first"), wide.count("first")) == (2, 1)
    assert re.findall(r"\d{7}", narrow) == [str(10**6 + at) for at in range(12)]


def test_a_name_stays_text(result):
    escaped = r"{[}a\_b{]} 5\% \& \textbackslash{}x\{\#\} \$\textasciitilde{}\textasciicircum{}$<$é"
    assert escaped in ul.latex(result)
    assert "5% &amp; \\x{#} $~^&lt;é" in result._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "Grops"}, "Did you mean 'Groups'"),
        ({"table": "Groups", "digits": 2}, "no option 'digits'"),
        ({"measures": ["regrets"]}, "Did you mean 'regret'"),
        ({"measures": "regret", "groups": "minority"}, "groups: nothing that is shown is measured by group"),
        ({"width": 300}, "not a table's width"),
        ({"digits": -1}, "number of decimals"),
        ({"label": "tab:a"}, "Give a caption"),
    ],
)
def test_a_bad_option_is_refused(result, options, message):
    with pytest.raises(ul.InputError, match=message):
        ul.latex(result, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_every_result_shows_in_a_notebook_and_has_the_same_summary(kind):
    found = ul.load(STORED / kind)
    assert "<table" in found._repr_html_()
    assert list(inspect.signature(found.summary).parameters) == ["measure", "level"]
    measure = {"audit": "risk", "advice": "bonus", "backtest": "gain", "replication": "holds"}.get(
        kind, "value" if kind in KINDS[-4:] else "regret"
    )
    assert 0 < found.summary(measure, level=0.9).size < found.summary().size
    with pytest.raises(ul.InputError, match="no measure 'nothing'"):
        found.summary("nothing")
    with pytest.raises(ul.InputError, match="Write 95%"):
        found.summary(level=95)


@pytest.mark.parametrize("kind", ["simulation", "sweep", "backtest"])
def test_pivoting_by_group_drops_no_measure(kind):
    table = ul.load(STORED / kind).summary().dropna(subset="mean")
    assert set(table.pivot_table("mean", ["measure", "group"]).reset_index()["measure"]) == set(
        table["measure"]
    )


def test_stored_estimates_give_their_own_intervals_again():
    backtest, design = ul.load(STORED / "backtest"), ul.load(STORED / "design")
    np.testing.assert_allclose(backtest.summary()["high"], backtest.estimates["high"])
    assert design.summary()["risk_high"][0] == pytest.approx(design.baseline.risk.high)
    assert design.summary(level=0.5)["risk_high"][0] < design.baseline.risk.high


def test_curves_say_which_interval_they_have(result):
    last = result.curves(interval="confidence").query("round == 200")
    np.testing.assert_allclose(last[["low", "high"]], result.summary()[["low", "high"]], rtol=1e-5, atol=1e-6)
    kinds = result.curves().groupby("measure")["interval"].first()
    assert kinds[["regret", "never_hired"]].tolist() == ["5-95% of runs", "95% confidence"]
    assert set(last["interval"]) == {"95% confidence"}
    assert ul.load(STORED / "simulation").curves("regret")["group"].unique().tolist() == ["all"]


def test_a_frames_settings_keep_their_digits_and_head_every_part():
    frame = pd.DataFrame({"discount": [0.999, 0.9999, 0.99999], "optimal": True})
    frame = frame.assign(**{f"value {at}": np.pi * at for at in range(1, 16)})
    lines = ul.latex(frame).splitlines()
    parts = lines.count(r"\midrule")
    assert parts > 1
    for shown in ("0.99900", "0.99990", "0.99999"):
        assert sum(line.startswith(f"{shown} & True") for line in lines) == parts


def test_labels_replace_names_within_cells_and_notes(result):
    assert r"from \emph{LF} over" in ul.latex(
        result, baseline="free", labels={"free": r"\emph{LF}"}, caption=""
    )
    rule = ul.automata.solve(ul.automata.Problem.load(ul.example("borgers-morales")), 3)
    text = ul.latex(rule, "The rule", labels={"A": "$L$", "B": "$R$"}, caption="")
    assert re.findall(r"^\$.\$\d?", text, re.MULTILINE) == ["$L$1", "$R$", "$L$2"]
    assert re.findall(r"\b[AB]\d?\b \w*", text) == ["A state", "A percentage"]
    design = ul.load(STORED / "design")
    family = next(iter(design.families))
    assert "$F$ (" in ul.latex(design, labels={family: "$F$"})


def test_a_frame_may_hold_lists_or_only_measurements():
    assert "['g']" in ul.latex(pd.DataFrame({"by": [["g"], ["g"]], "rate": [0.1, 0.2]})).replace(
        "{", ""
    ).replace("}", "")
    assert ul.latex(pd.DataFrame({"regret": [12.3, -3.2], "bill": [1.5, 2.2]})).startswith(
        r"\begin{tabular}{cc}"
    )
