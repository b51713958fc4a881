import json
import shlex

import numpy as np
import pytest

import underlearn.papers.lab
from underlearn.examples import example
from underlearn.market.scenario import Scenario
from underlearn.papers.komiyama_noda import working_paper
from underlearn.papers.komiyama_noda.experiments import Experiments
from underlearn.papers.komiyama_noda.findings import MarketFindings
from underlearn.papers.komiyama_noda.growth import smallest_majority
from underlearn.papers.komiyama_noda.theorems import AUDITED, NET, Theorems
from underlearn.papers.lab import Lab

PAPER = "komiyama-noda-2020"


def new_lab(scale=0.04):
    return Lab(PAPER, 1, scale, None)


def findings(scale=1):
    return MarketFindings(Experiments(new_lab(scale), (), ()))


@pytest.fixture(scope="module")
def sound():
    return Theorems(new_lab())


@pytest.fixture
def broken(monkeypatch, tmp_path):
    """Replace a bundled scenario with a changed copy."""

    def replace(name, changes):
        copy = tmp_path / f"{name}.toml"
        Scenario.load(example(name), changes).save(copy)
        monkeypatch.setattr(
            underlearn.papers.lab, "example", lambda asked: copy if asked == name else example(asked)
        )

    return replace


@pytest.mark.parametrize(
    ("theorem", "changes", "verdict"),
    [
        # UCB's regret is linear if it explores at random, and its bill is linear if the bonus never shrinks.
        ("ucb_regret", {"mechanisms.ucb": {"rule": "epsilon-greedy"}}, "does not hold"),
        (
            "ucb_index",
            {"mechanisms.ucb": {"rule": "flat", "amount": 1, "groups": ["minority"]}},
            "holds in part",
        ),
        # With no threshold, the hybrid subsidy never ends.
        ("hybrid_bills", {"mechanisms.hybrid.threshold": 0}, "holds in part"),
        # The audit notices a bonus that is not that of Definition 3.
        ("ucb_cost_saving", {"mechanisms.ucb.radius": "abbasi-yadkori"}, "holds in part"),
    ],
)
def test_a_theorem_fails_when_its_mechanism_is_broken(sound, broken, theorem, changes, verdict):
    assert getattr(sound, theorem)().verdict == "holds"
    broken(f"{PAPER}-theorems", changes)
    assert getattr(Theorems(new_lab()), theorem)().verdict == verdict


def test_a_finding_fails_when_ucb_pays_nothing(broken):
    assert findings().ucb().verdict == "holds"
    broken(PAPER, {"mechanisms.ucb.radius": 0})
    assert findings().ucb().verdict == "does not hold"


def test_theorem_1_needs_firms_that_do_not_explore(broken):
    assert Theorems(new_lab(0.25)).no_context().verdict == "holds"
    broken(f"{PAPER}-no-context", {"mechanisms.laissez-faire": {"rule": "ucb", "radius": "abbasi-yadkori"}})
    assert Theorems(new_lab(0.25)).no_context().verdict == "does not hold"


def test_the_temporary_rooney_rule_only_reduces_lock_out():
    claim = findings().temporary_rooney()
    assert claim.verdict == "holds in part"
    assert [check.status for check in claim.checks] == ["not met", "met", "met"]
    # An independent NumPy implementation gives 8%.
    assert claim.checks[0].value == pytest.approx(0.08, abs=0.02)


def test_definition_3_is_too_narrow_for_one_feature():
    theorems = Theorems(new_lab(0.35))
    printed, cited = (theorems.coverage(radius).checks[-1] for radius in ("theorem", "abbasi-yadkori"))
    # An independent NumPy implementation misses the truth in about a quarter of runs.
    assert printed.low < 0.75 < printed.high < 0.9 < cited.value


def test_the_slips_of_the_paper_show(small):
    claims = {claim.source: claim for claim in small.paper(PAPER).claims}
    assert {f"Theorem {number}" for number in range(1, 13)} <= claims.keys()
    assert claims["Cited radius"].checks[0].value > 0.9
    assert claims["Remark 7"].verdict == "does not hold"
    *ours, as_printed = claims["Theorem 7"].checks
    assert {check.status for check in ours} == {"met"}
    assert as_printed.value > 0


@pytest.mark.parametrize("paper", [PAPER, "komiyama-noda-journal"])
def test_the_theorems_premises_are_met(paper):
    scenario = Scenario.load(example(f"{paper}-theorems"))
    rounds, ucb, population = scenario.rounds, scenario.mechanisms["ucb"], scenario.population
    assert ucb.delta == scenario.mechanisms["hybrid"].delta == 1 / rounds
    logs = 2 * np.log(population.candidates.sum() * rounds) + np.log(rounds)
    bound = np.linalg.norm(population.means[0]) + np.sqrt(np.trace(population.covariances[0]) * logs)
    assert ucb.learning.ridge >= bound**2
    assert AUDITED["rounds"] <= rounds


def test_the_majority_is_the_smallest_that_each_theorem_allows():
    # 2¹⁰ > 1,000 > 2⁹, and 2¹⁴ / 15 > 1,000 > 2¹³ / 14.
    sizes = [
        smallest_majority(rounds, interviews) for rounds in (1000, 100_000) for interviews in (False, True)
    ]
    assert sizes == [10, 14, 17, 22]


def test_theorem_9_takes_delta_from_the_horizon():
    claim = Theorems(new_lab(0.25)).hybrid_bills()
    # With a fixed delta the bill would not grow at all. Another implementation gives 105, then 124.
    assert claim.checks[0].value == pytest.approx(np.log10(124 / 105), abs=0.015)
    assert claim.verdict == "holds"


def test_the_rooney_theorems_depend_on_the_learner_and_the_market():
    theorems = Theorems(new_lab(1))
    printed, amended = theorems.rooney_constrained(), theorems.rooney_constrained(NET)
    assert [check.status for check in printed.checks] == ["unclear", "not met"]
    assert (printed.verdict, amended.verdict) == ("does not hold", "holds")
    assert [check.status for check in theorems.rooney_unconstrained().checks] == ["met", "not met"]


def test_the_trade_off_of_remark_5_lies_past_the_published_threshold():
    assert findings().thresholds().verdict == "holds"


def test_blind_starts_match_the_reference():
    """Means and standard errors of 6,000 runs of an independent NumPy implementation."""
    chart = working_paper(new_lab(1)).steps[7]()
    lock_out = [(0, 0), (0.2, 0.00516), (0.07, 0.00329), (0.00733, 0.0011), (0.00083, 0.00037)]
    bills = [(47.057, 0.179), (32.849, 0.146), (68.194, 0.209), (169.273, 0.328), (334.930, 0.454)]
    mean, se = np.transpose(lock_out + bills)
    assert (np.abs(chart.data["y"] - mean) <= 4 * np.hypot(chart.data["se"], se)).all()


def test_equal_groups_are_best_as_often_as_they_apply(small):
    shares = small.data("komiyama-noda-journal", 16).set_index("x")
    assert shares["y"].is_monotonic_increasing
    assert abs(shares.loc[0, "y"] - 2 / 12) < 4 * shares.loc[0, "se"]


def test_no_experiment_runs_twice(simulated):
    assert len(simulated) > 100
    assert len(set(simulated)) == len(simulated)


def test_the_printed_command_gives_the_figures_numbers(small, cli):
    chart = small.paper(PAPER).chart(1)
    _, *arguments = shlex.split(chart.commands[2])
    assert cli("example", arguments[1]).exit_code == 0
    groups = json.loads(cli(*arguments, "--json").stdout)["mechanisms"]["laissez-faire"]["groups"]
    assert groups["minority"]["never_hired"]["mean"] == chart.data["y"][2] > 0
