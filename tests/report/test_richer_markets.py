"""Reports on markets in which groups respond, are dropped, or are treated differently."""

from pathlib import Path

import pytest

import underlearn as ul
from underlearn.base.numbers import number, percent
from underlearn.report.market.findings import findings, summary_blocks
from underlearn.report.market.history_text import history_findings

CHANGES = {
    "runs": 200,
    "rounds": 300,
    "groups.minority.response": {"rate": 0.05, "mean": 2.0},
    "groups.minority.taste": -0.2,
    "groups.majority.change": {"round": 100, "coefficients": [1.1]},
    "mechanisms.ucb.budget": 2,
    "mechanisms.hybrid.start": 50,
}


@pytest.fixture(scope="module")
def result():
    return ul.simulate(ul.Scenario.load(ul.example("hiring"), CHANGES))


def test_mechanisms_are_compared_by_output(result):
    gain = (result.values("hybrid", "output") - result.values("baseline", "output")).mean()
    tables = {block.title: block for block in summary_blocks(result) if not isinstance(block, str)}
    assert tables["Costs"].headers[1] == tables["Change from baseline"].rows[0][1] == "Output"
    assert f"{number(gain)} more than under baseline" in findings(result)[2]
    assert ul.plot(result, "gain", mechanisms="hybrid").axes[0].lines[0].get_ydata()[-1] == pytest.approx(
        gain
    )
    assert "Mechanism & Output & Regret" in ul.latex(result)


def test_a_budget_that_only_buys_a_first_hire_is_seen_through(result):
    dropped = result.values("ucb", "dropped", "minority").mean()
    assert dropped > result.values("ucb", "never_hired", "minority").mean() + 0.01
    assert f"no hire in the second half in {percent(dropped)}" in findings(result)[1]


def test_the_page_describes_the_market(result):
    page = ul.report_html(result)
    wanted = [
        "become 1.1 in round 100",
        "taste of -0.2",
        "with a budget of 2",
        "from round 50",
        "Late hiring",
    ]
    assert [text for text in wanted if text not in page] == []
    assert ul.plot(result, "beliefs", groups="majority").axes[0].lines[-1].get_xdata()[0] == pytest.approx(
        3.3
    )


def test_a_history_is_set_against_each_mechanisms_own_oracle(result):
    run = result.trace(result.values("baseline", "never_hired", "minority").argmax())
    rounds = run.rounds.query("mechanism == 'hybrid' and not initial")
    assert f" in {(rounds['hired'] == rounds['oracle_hired']).sum()} of " in history_findings(run)[2]


def test_a_sweep_over_a_response_leads_with_output(result):
    swept = ul.sweep(result.scenario.with_changes(runs=32), {"groups.minority.response.rate": [0, 0.1]})
    assert "Under baseline, output runs from" in swept._repr_html_()


def test_a_folder_from_before_these_measures_shows_none_of_them():
    assert "Late hiring" not in ul.report_html(
        ul.load(Path(__file__).parents[1] / "store/format-1/simulation")
    )


def test_a_history_tells_each_mechanisms_output(result):
    told = history_findings(result.trace(3))[0]
    assert f"Output came to {number(result.values('baseline', 'output')[3])}." in told


@pytest.mark.parametrize("options", [{"digits": True}, {"caption": "Costs.", "label": "tab}50%"}])
def test_latex_refuses_what_it_cannot_set(result, options):
    with pytest.raises(ul.InputError, match=[*options][-1]):
        ul.latex(result, **options)
