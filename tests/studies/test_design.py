import math
from itertools import product

import pytest
from scipy import stats

import underlearn as ul
from tests.studies.markets import market
from underlearn import InputError
from underlearn.market.rules.mechanisms import UCB, LaissezFaire
from underlearn.market.rules.rule import rule
from underlearn.market.scenario import Scenario
from underlearn.market.simulate import simulate
from underlearn.studies.design.recommendation import unbeaten
from underlearn.studies.design.run import design

QUICK = {"families": ["ucb"], "effort": 0.15, "threads": 1}


def again(scenario, mechanisms, runs):
    """Many runs on a seed that no design here uses."""
    return simulate(scenario.with_changes(seed=987_654, runs=runs, mechanisms=mechanisms), 1, curves=False)


@pytest.fixture(scope="module")
def found():
    return design(market(), 0.05, effort=1.0, threads=2)


def test_the_winner_meets_the_target_on_other_draws(found):
    assert found.verdict == "intervene"
    assert found.best.confirmed
    assert found.scenario.mechanisms["best"] == found.best.mechanism
    check = again(market(), {"free": LaissezFaire(), "best": found.best.mechanism}, 30_000)
    for group in ("majority", "minority"):
        assert check.estimate("best", "under_hired", group).mean <= 0.05
    for name, option in [("free", found.baseline), ("best", found.best)]:
        for measure, claimed in [("regret", option.regret), ("cost_saving_subsidy", option.bill)]:
            assert claimed.mean == pytest.approx(check.estimate(name, measure).mean, abs=5 * claimed.se)
    assert check.estimate("best", "regret").mean < check.estimate("free", "regret").mean


def test_two_closures_with_one_name_are_both_tried():
    def optimist(errors):
        return rule(lambda candidate: errors * candidate.se)

    idle, bold = optimist(0.0), optimist(3.0)
    answer = design(market(mechanisms={"a": idle, "b": bold}), 0.05, **QUICK | {"families": ["<lambda>"]})
    assert answer.best.mechanism.code is bold
    assert answer.search["settings"].duplicated().any()


def test_the_upper_limit_is_exact(found):
    risk = found.best.risk
    exact = stats.binomtest(round(risk.mean * risk.runs), risk.runs).proportion_ci(0.99)
    assert risk.high == pytest.approx(exact.high)
    assert risk.high <= 0.05


def test_every_family_is_shown_and_the_frontier_is_unbeaten(found):
    rules = {"information", "ucb", "hybrid", "thompson", "epsilon-greedy", "blind", "quota", "flat"}
    assert set(found.families) == rules
    assert all(option.mechanism.learning is None for option in found.families.values())
    frontier = found.frontier_table()
    assert len(frontier) > 3
    assert frontier["bill"].is_monotonic_increasing
    assert frontier["family"][0] == "laissez-faire"
    for a, b in product(frontier.itertuples(), found.summary().itertuples()):
        assert not (b.risk < a.risk and b.regret < a.regret and b.bill < a.bill)


def test_runs_go_to_the_close_contenders(found):
    most = found.search.nlargest(3, "runs")
    assert most["runs"].min() >= 16 * found.search["runs"].min()
    assert most["bill"].max() < 2 * found.best.bill.mean


def test_it_is_about_as_cheap_as_the_best_of_a_full_grid():
    places = product((0.5, 0.7, 1, 1.4, 2, 2.8), (20, 30, 45, 70, 120, None))
    grid = {str(place): UCB(radius=place[0], until=place[1]) for place in places}
    full = again(market(), grid, 3000)
    safe = [name for name in grid if full.estimate(name, "under_hired", "minority").mean <= 0.05 * 0.85]
    cheapest = min(full.estimate(name, "cost_saving_subsidy").mean for name in safe)
    assert design(market(), 0.05, **QUICK | {"effort": 0.7}).best.bill.mean < 1.1 * cheapest


def test_over_many_seeds_the_target_holds():
    winners = [design(market(seed=seed), 0.08, **QUICK | {"effort": 0.03}).best for seed in range(20)]
    distinct = {repr(winner.mechanism): winner.mechanism for winner in winners}
    check = again(market(), dict(zip(map(str, range(20)), distinct.values(), strict=False)), 10_000)
    risks = {
        name: check.estimate(str(at), "under_hired", "minority").mean for at, name in enumerate(distinct)
    }
    assert sum(risks[repr(winner.mechanism)] <= 0.08 for winner in winners) >= 19


def test_what_is_reported_comes_from_runs_that_the_search_never_saw(simulated):
    answer = design(market(), 0.05, **QUICK)
    fresh = [runs for runs in simulated if runs.start > 10**7]
    assert simulated[-len(fresh) :] == fresh
    assert max(runs.stop % 25_000_000 for runs in fresh) == answer.best.regret.runs


def test_doing_nothing_is_an_answer():
    answer = design(market(), 0.5, **QUICK)
    assert (answer.verdict, answer.best) == ("do nothing", answer.baseline)
    assert answer.scenario.mechanisms["best"] == LaissezFaire()


def test_so_is_that_nothing_meets_the_target():
    answer = design(market(), 0.05, max_regret=0.5, **QUICK)
    assert (answer.verdict, answer.best) == ("nothing meets the target", None)
    assert list(answer.scenario.mechanisms)[:2] == ["baseline", "closest"]
    assert 0.5 < answer.closest.regret.mean < answer.baseline.regret.mean


def test_a_limit_on_regret_that_binds_is_kept():
    free = design(market(), 0.2, **QUICK).best
    limit = 0.7 * free.regret.mean
    bound = design(market(), 0.2, max_regret=limit, **QUICK).best
    assert bound.bill.mean > free.bill.mean
    assert again(market(), {"best": bound.mechanism}, 20_000).estimate("best", "regret").mean <= limit


def test_regret_may_exceed_laissez_faires_only_if_allowed():
    options = QUICK | {"families": ["blind"]}
    assert design(market(), 0.05, **options).best is None
    assert design(market(), 0.05, max_regret=math.inf, **options).best.excess_regret.low > 0


def test_a_group_too_rare_to_assess_is_named():
    scenario = market({"groups.minority.mean": -3.0})
    answer = design(scenario, 0.05, **QUICK)
    assert answer.too_rare == ["minority"]
    assert list(answer.best.risks) == ["majority"]
    assert design(scenario, 0.05, risk="never_hired", **QUICK).too_rare == []
    nobody = design(market(rounds=18), 0.05, **QUICK)
    assert (nobody.verdict, nobody.best, nobody.too_rare) == ("cannot assess", None, ["majority", "minority"])


def test_two_stages_use_the_index_bill_and_ties_go_to_the_lower_regret():
    scenario = market({"market.finalists": 2, "market.interview_sd": 3.0})
    options = QUICK | {"families": ["ucb", "rooney"], "risk": "never_hired", "max_regret": math.inf}
    answer = design(scenario, 0.07, **options | {"effort": 0.6})
    assert (answer.goal.bill, answer.best.family, answer.best.bill.mean) == ("index", "rooney", 0)
    # The rule for ever is as free and safer, but it loses more output.
    forever = again(scenario, {"rooney": {"rule": "rooney"}}, 2000).estimate("rooney", "regret")
    assert answer.best.regret.high < forever.low
    with pytest.raises(InputError, match="no cost-saving bill"):
        design(scenario, 0.05, bill="cost-saving")


def test_the_learner_changes_only_if_asked():
    pooled = {"rule": "ucb", "learning": {"pooling": True}}
    scenario = market({"mechanisms.pooled": pooled})
    assert design(scenario, 0.15, **QUICK).best.mechanism.learning is None
    answer = design(scenario, 0.15, consider_pooling=True, **QUICK)
    assert (answer.best.family, answer.best.bill.mean) == ("pooling", 0)
    assert answer.best.mechanism.learning.pooling


def test_the_outcomes_units_do_not_matter():
    in_other_units = {"market.noise_sd": 2048.0} | {
        f"groups.{name}.coefficients": [1024.0] for name in ("majority", "minority")
    }
    options = QUICK | {"families": ["ucb", "information", "hybrid"]}
    plain, scaled = (design(market(changes), 0.05, **options).best for changes in (None, in_other_units))
    assert scaled.mechanism == plain.mechanism
    assert scaled.bill.mean == pytest.approx(1024 * plain.bill.mean)


def test_a_users_rule_is_searched_too(rules_file, tmp_path):
    market().save(tmp_path / "market.toml")
    scenario = Scenario.load(tmp_path / "market.toml", {"mechanisms.own.rule": "fading"}, [rules_file])
    answer = design(scenario, 0.05, **QUICK | {"families": ["fading"]})
    assert answer.best.family == "fading"
    assert answer.search["settings"].str.extract(r"strength ([\d.]+)")[0].nunique() > 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_risk": 5}, "5% is 0.05"),
        ({"max_risk": 0}, "simulation can confirm"),
        ({"max_risk": math.nan}, "max_risk"),
        ({"risk": "regret"}, "under_hired"),
        ({"max_regret": math.nan}, "max_regret"),
        ({"families": ["hybird"]}, "Did you mean 'hybrid'"),
        ({"families": ["rooney"]}, "no family"),
        ({"effort": 0}, "effort"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        design(market(), **{"max_risk": 0.05} | options)


def test_equal_points_do_not_beat_each_other():
    assert unbeaten([[1, 2], [1, 2], [2, 1], [2, 2], [1, 3]]).tolist() == [True, True, True, False, False]


def test_aiming_at_output_buys_more_of_it_with_a_larger_bill():
    scenario = ul.Scenario.load(ul.example("hiring"), {"rounds": 200})
    cheap, rich = (
        ul.design(scenario, 0.05, risk="dropped", aim=aim, families=["ucb"], effort=0.3)
        for aim in ("bill", "output")
    )
    mechanisms = {"cheap": cheap.best.mechanism, "rich": rich.best.mechanism}
    again = ul.simulate(scenario.with_changes(mechanisms=mechanisms, seed=2, runs=8000), curves=False)
    assert all(again.estimate(name, "dropped", "minority").high < 0.05 for name in mechanisms)
    changes = again.difference("rich").set_index("measure")["low"]
    assert changes["output"] > 0
    assert changes["cost_saving_subsidy"] > 0


def test_where_groups_respond_output_and_not_regret_compares_mechanisms(tmp_path):
    scenario = ul.Scenario.load(ul.example("discouragement"), {"rounds": 200})
    found = ul.design(scenario, 0.05, families=["ucb"], effort=0.1)
    again = ul.simulate(found.scenario.with_changes(seed=2, runs=8000), curves=False)
    gain, promised = again.difference("best").set_index("measure").loc["output"], found.best.excess_regret
    assert gain["mean"] == pytest.approx(-promised.mean, abs=4 * (gain["se"] ** 2 + promised.se**2) ** 0.5)
    assert found.summary("gain")["gain"].tolist()[:2] == [0, -promised.mean]
    assert "Gain in output" in ul.report_html(found)
    ul.save(found, tmp_path / "out")
    assert ul.load(tmp_path / "out").to_json() == found.to_json()
    with pytest.raises(ul.InputError, match="regret does not compare"):
        ul.design(scenario, 0.05, max_regret=10)


def test_end_dates_come_after_a_mechanisms_start():
    late = {"rounds": 200, "mechanisms.ucb.start": 150}
    scenario = ul.Scenario.load(ul.example("hiring"), late)
    tried = ul.design(scenario, 0.2, **QUICK).search["settings"]
    ends = tried[tried.str.contains("start 150")].str.extract(r"until (\d+)")[0].dropna().astype(int)
    assert ends.nunique() >= 3
    assert ends.between(150, 199).all()
    with pytest.raises(InputError, match=r"mechanisms\.ucb\.start: round 150 comes after"):
        ul.design(scenario.with_changes(rounds=100), 0.2, **QUICK)
    with pytest.raises(InputError, match=r"mechanisms\.ucb\.until: 5 does not exceed"):
        design(market({"mechanisms.ucb.until": 5}), 0.2, **QUICK)


def test_a_family_that_would_never_be_tried_is_refused():
    @rule
    def mine(candidate, strength=1.0):
        return strength * candidate.se

    scenario = market().with_changes({"mechanisms.mine": mine(learning=ul.Learning(ridge=2))})
    with pytest.raises(InputError, match="'mine' has a learner of its own"):
        design(scenario, 0.2, families=["mine"])
