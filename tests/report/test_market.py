"""The words and figures are right for markets of any shape."""

import functools

import numpy as np
import pytest

import underlearn as ul
from underlearn.market.measures import MEASURES, columns
from underlearn.report.figure_files import figure_files
from underlearn.report.market.findings import findings, run_to_inspect
from underlearn.report.market.history_text import history_findings
from underlearn.report.market.tables import differences_tables, groups_table

HIRING = ul.Scenario.load(ul.example("hiring")).with_changes(runs=100, rounds=200)
GROUP = {"candidates": 2, "mean": 3.0, "sd": 2.0, "coefficients": [1.0]}
AWKWARD = ["<script>alert(1)</script>", "$x$", "_a", "=1+1", "[/b]", "a\x1bb", "w" * 120, "a.b"]
SHAPES = {
    "usual": {},
    "one group": {"groups.minority": None},
    "one run": {"runs": 1},
    "one round": {"rounds": 1, "market.initial_hires": 0},
    "one mechanism": {"mechanisms.ucb": None, "mechanisms.hybrid": None},
    "two stages": {"market.finalists": 2, "market.interview_sd": 1.0},
    "cohorts": {"market.openings": 3, "market.cutoff": 5.0},
    "nobody passes": {"market.cutoff": 1e6},
    "real outcomes": {
        "groups": {"majority": {"candidates": 10}, "minority": {"candidates": 2}},
        "data": ul.MarketData(
            applicants=dict.fromkeys(["majority", "minority"], np.arange(9.0)[:, None]),
            outcomes=dict.fromkeys(["majority", "minority"], np.arange(9.0) % 4),
        ),
    },
    "rare": {"groups.minority.mean": -9.0},
    "awkward names": {
        "groups": dict.fromkeys(AWKWARD, GROUP),
        "mechanisms": {"_a": {"rule": "laissez-faire"}, "<b>$y$": {"rule": "ucb"}},
    },
}


@functools.cache
def simulated(shape):
    return ul.simulate(HIRING.with_changes(SHAPES[shape]), threads=1)


def made_up(**values):
    """A result of four runs in which every measure is 0 but those given as `MECHANISM_MEASURE`."""
    scenario = HIRING.with_changes({"mechanisms.hybrid": None}, runs=4)
    per_run = {
        name: np.array(
            [
                values.get(f"{name}_{measure}", [0] * 4) if group != "majority" else [0] * 4
                for measure, group in columns(scenario)
            ],
            float,
        )
        for name in scenario.mechanisms
    }
    return ul.Result(scenario, per_run)


def test_findings_give_the_measured_numbers():
    result = made_up(
        baseline_under_hired=[0, 1, 1, 0],
        baseline_never_hired=[1, 0, 1, 1],
        baseline_regret=[10, 20, 30, 40],
        ucb_regret=[5, 15, 25, 34],
        ucb_index_subsidy=[100] * 4,
        ucb_cost_saving_subsidy=[7] * 4,
    )
    baseline, ucb, _ = findings(result)
    assert "minority was under-hired in 50.0% of runs (95% interval 6.8% to 93.2%)" in baseline
    assert "never hired after the initial rounds in 75.0%" in baseline
    assert "the risk could still be up to 60.2%" in ucb
    assert "regret was 19.8, 5.25 less than under baseline. Subsidies came to 100." in ucb
    assert ucb.endswith("the same hires is 7.00.")
    assert run_to_inspect(result) == (2, "In run 2, minority is locked out under baseline.")


@pytest.mark.parametrize(
    ("regret", "words"),
    [([0] * 4, "the same as"), ([9, -9, 5, -4], "cannot tell"), ([9, 9, 8, 8], "8.50 more than")],
)
def test_a_difference_is_claimed_only_when_the_runs_show_it(regret, words):
    assert words in findings(made_up(ucb_regret=regret))[1]


def test_a_group_too_rare_to_assess_is_never_shown_as_safe():
    result = simulated("rare")
    text = " ".join(findings(result))
    assert "Too rare to assess: minority" in text
    assert "no group was" not in text
    assert {row[2] for row in groups_table(result).rows[3:]} == {"too rare to assess"}
    assert differences_tables(result)[0].rows[2][2] == "too rare to assess"
    for measure in ("risks", "under_hired"):
        assert ul.plot(result, measure).axes[1].texts[0].get_text() == "too rare to assess"


@pytest.mark.parametrize(
    ("shape", "said", "unsaid"),
    [
        ("one group", "With one group", "under-hired"),
        ("one run", "a single run", "% of runs"),
        ("one round", "Too rare to assess: majority and minority", "no group"),
        ("one mechanism", "minority was under-hired", "ubsidies"),
        ("two stages", "Subsidies came to", "least payment that would"),
    ],
)
def test_findings_fit_the_shape_of_the_market(shape, said, unsaid):
    text = " ".join(findings(simulated(shape)))
    assert said in text
    assert unsaid not in text
    assert "n/a" not in text


@pytest.mark.parametrize("shape", ["one round", "one group", "cohorts", "nobody passes", "real outcomes"])
def test_unusual_markets_have_reports(shape):
    result = simulated(shape)
    assert "What happened" in ul.report_html(result)
    assert "Run 0, round by round" in ul.report_html(result.trace(0))


def test_the_named_run_shows_a_lock_out():
    result = simulated("usual")
    run, _ = run_to_inspect(result)
    history = result.trace(run)
    assert "minority was locked out, with 0 hires" in history_findings(history)[0]
    belief, hires = (axes.lines[0].get_ydata() for axes in ul.plot(history).axes[2:])
    assert belief[-1] == belief[12] < 3
    assert hires[-1] == 2


@pytest.mark.parametrize("measure", MEASURES)
def test_each_curve_ends_at_the_measure(measure):
    usual = "real outcomes" if MEASURES[measure].real_only else "usual"
    result = simulated("two stages" if measure == "constrained_regret" else usual)
    axes = ul.plot(result, measure, mechanisms="baseline", groups=["minority"]).axes[0]
    group = "minority" if (measure, "minority") in columns(result.scenario) else None
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(result.estimate("baseline", measure, group).mean)


def test_beliefs_are_drawn_as_predictions_or_coefficients():
    result = simulated("usual")
    lowest = result.beliefs().query("mechanism == 'baseline' and group == 'minority'")["estimate"].min()
    for feature, scale in ((None, 3), (1, 1)):
        line = ul.plot(result, "beliefs", feature=feature).axes[1].lines[0]
        assert line.get_xdata()[0] == pytest.approx(scale * lowest)


def test_a_figure_that_does_not_exist_says_so():
    with pytest.raises(ul.InputError, match="Did you mean 'regret'"):
        ul.plot(simulated("usual"), "regrt")
    with pytest.raises(ul.InputError, match="not defined"):
        ul.plot(simulated("usual"), "constrained_regret")


def test_a_legend_keeps_awkward_names():
    figure = ul.plot(simulated("awkward names"))
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_a", r"<b>\$y\$"]
    assert b"&lt;b&gt;$y$" in figure_files(figure, ["svg"])["svg"]


def test_reports_in_a_browser(tmp_path, open_report):
    result, path = simulated("awkward names"), tmp_path / "report.html"
    for shown, figures in ((result, 5), (result.trace(0), 2)):
        path.write_text(ul.report_html(shown), "utf-8")
        page = open_report(path, width=375)
        assert page.locator("h2").first.inner_text() == "What happened"
        assert page.locator("img").count() == figures
        assert AWKWARD[0] in page.locator("tbody th").all_inner_texts()


def test_findings_do_not_clear_runs_that_were_left_out():
    told = findings(made_up(baseline_under_hired=[0, 0, np.nan, np.nan]))
    assert "no group was under-hired in any run in which that can be assessed" in told[0]
    assert "no group was under-hired in any run (" in told[1]
    assert told[1].endswith("Subsidies came to 0.")
