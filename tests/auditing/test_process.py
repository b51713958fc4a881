"""The process that the user really runs: what the table says of it, and what the user's settings do."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import underlearn as ul
from tests.auditing.spoiling import TABLES
from underlearn.auditing.findings.fixes import Fixes, Search
from underlearn.auditing.findings.hidden import flattery
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.notes import cadence_notes
from underlearn.auditing.question import Question
from underlearn.report.auditing.first_page import actions, findings, headline

COLUMNS = {"group": "g", "outcome": "y", "features": ["x1", "x2"]}
QUICK = {"effort": 0.01, "threads": 1}


def fit(table, **settings):
    return Process.fit(table, None, Question(**COLUMNS | settings))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, (10, 1, 0, 1000)),
        ({"openings": 5}, (50, 5, 0, 200)),
        ({"selected": "s"}, (100, 30, 0, 34)),
        ({"selected": "s", "pool_size": 20}, (20, 6, 0, 167)),
        ({"selected": "s", "openings": 60}, (200, 60, 0, 17)),
        ({"selected": "s", "cutoff": 52}, (100, None, 0, 48)),
        ({"selected": "s", "period": "t", "openings": 10}, (200, 10, 2, 100)),
        ({"selected": "s", "period": "t"}, (200, 60, 2, 17)),
        ({"selected": "s", "period": "t", "delay": 0, "rounds": 3}, (200, 60, 0, 3)),
    ],
)
def test_the_table_gives_what_is_not_stated(applied, settings, expected):
    table = applied(a=700, b=300).assign(t=np.arange(1000) % 5)
    process = fit(table.assign(y=table["y"].mask(table["t"] > 2)), **settings)
    market = process.scenario()
    assert (market.population.candidates.sum(), market.market.openings or 1) == pytest.approx(
        (expected[0], expected[1] or 1)
    )
    assert (process.cadence.openings, market.learning.delay, market.rounds) == expected[1:]
    assert market.market.cutoff == settings.get("cutoff")


@pytest.mark.parametrize("cutoff", [46, 50, 54])
def test_under_a_cutoff_a_round_has_the_selections_that_the_forecast_makes(history, cutoff):
    found = ul.audit(history(a=2000, b=1000), **COLUMNS, cutoff=cutoff, **QUICK)
    made = found.groups["hires"].sum()
    assert found.process["selections"] * found.process["rounds"] == pytest.approx(made, rel=0.05)
    assert made == pytest.approx(1000, rel=0.15)


def test_an_applicant_table_with_periods_gives_the_pool(applied):
    table = applied(a=700, b=300).assign(t=np.arange(1000) % 5)
    question = Question(**COLUMNS, period="t")
    assert Process.fit(table[table["s"]], table, question).cadence == fit(table, period="t").cadence
    assumed = Process.fit(table[table["s"]], table.drop(columns="t"), question)
    sampled = Process.fit(table[table["s"]], table[::3], question)
    daily = Process.fit(table[table["s"]], table.assign(t=np.arange(1000) // 4), question)
    assert assumed.cadence.pool_size == sampled.cadence.pool_size == daily.cadence.pool_size == 600
    assert "is assumed" in " ".join(cadence_notes(assumed))


def test_weights_scale_the_pool_but_not_the_openings(applied):
    table = applied(a=2000, b=1000).assign(t=np.arange(3000) % 5, w=1.0)
    thinned = pd.concat([table[table["s"]], table[~table["s"]][::7].assign(w=7.0)])
    question = Question(**COLUMNS, period="t", weights="w")
    for process in (
        fit(thinned, selected="s", period="t", weights="w"),
        Process.fit(table[table["s"]], table[::3].assign(w=3.0), question),
    ):
        assert (process.cadence.pool_size, process.cadence.openings) == (600, 180)


def test_a_table_of_hires_by_period_gives_the_openings(applied):
    table = applied(a=700, b=300).assign(t=np.arange(1000) % 5)
    hires = table[table["s"]]
    assert fit(hires, period="t", pool_size=80).cadence.openings == 60
    assert ul.advise(hires, table[:200], **COLUMNS, period="t").seats["openings"] == 60
    with pytest.raises(ul.InputError, match="all of these 30"):
        ul.advise(hires, table[:30], **COLUMNS, period="t")
    with pytest.raises(ul.InputError, match="all of these 50"):
        fit(hires, period="t", pool_size=50)


@pytest.mark.parametrize("lost", ["t in (2, 3, 4)", "index % 7 < 4"])
def test_gaps_in_old_records_are_no_delay(applied, lost):
    table = applied(a=2000, b=1000).assign(t=np.arange(3000) % 10)
    table["y"] = table["y"].mask(table.eval(lost) | (table["t"] > 7))
    assert fit(table, selected="s", period="t").cadence.delay == 2
    begun = table.dropna(subset="y")[:1].assign(t=10)
    assert fit(pd.concat([table, begun]), selected="s", period="t").cadence.delay == 2


def test_a_feature_that_finalists_have_is_taken(applied):
    table = applied(a=4000, b=2000)
    interviewed, hired = (table["x1"] > table["x1"].quantile(share) for share in (0.92, 0.97))
    table = table.assign(s=hired, y=table["x1"] + table["x2"], x2=table["x2"].where(interviewed))
    assert fit(table, selected="s").records.rows.sum() == 180


@pytest.mark.parametrize(
    "words", [("Yes", "no"), ("TRUE", "FALSE"), ("1.0", "0.0"), ("admitted", "rejected"), ("x", "")]
)
def test_any_mark_of_selection_gives_the_same_records(applied, words):
    table = applied(a=200, b=100)
    marked = fit(table.assign(s=np.where(table["s"], *words)), selected="s")
    assert list(marked.records.decisions.selected) == list(table["s"])


def test_a_filler_for_the_rejected_is_not_learned_from(applied):
    table = applied(a=200, b=100)
    filled = fit(table.assign(y=table["y"].fillna(0)), selected="s")
    np.testing.assert_array_equal(filled.fits.linear.sums, fit(table, selected="s").fits.linear.sums)
    words = table.assign(y=np.select([~table["s"], table["y"] > 54], ["declined", "repaid"], "defaulted"))
    assert fit(words, selected="s", good="repaid").records.rows.sum() == table["s"].sum()


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"s": ["maybe", *[0, 1] * 149, 1]}, {}, "row 0, column 's': 'maybe' is neither yes nor no"),
        ({"s": 0}, {}, "nobody is marked"),
        ({"w": [-1, *[1] * 299]}, {"weights": "w"}, "row 0, column 'w': a weight is missing or negative"),
        ({"p": 1.5}, {"probability": "p"}, "not a chance"),
        ({"p": 0}, {"probability": "p"}, "was selected, so its chance cannot"),
        ({"t": range(300)}, {"period": "t"}, "too many to be cohorts"),
        ({"t": [None, *[1] * 299]}, {"period": "t"}, "the period is missing"),
        (
            {"y": ["repaid", "repaid", "running", "repaid", "running", "lost"] * 50},
            {},
            "3 values: 'repaid' in .*'running' in .* and 'lost' in",
        ),
        ({"x2": lambda table: table["x2"].where(table["s"])}, {}, "column 'x2': .* seems to come later"),
        ({"own": "high"}, {"score": "own"}, "not a score"),
        ({"own": 1}, {"score": "own", "model": "blind"}, "your own score is the model"),
        ({}, {"group": None, "model": "separate"}, "about groups"),
        ({}, {"openings": 11, "pool_size": 10}, "cannot select 11 of 10"),
        ({}, {"period": "s"}, "both the mark of selection and the period"),
    ],
)
def test_bad_input_names_its_cause(applied, change, settings, message):
    with pytest.raises(ul.InputError, match=message):
        fit(applied(a=200, b=100).assign(**change), selected="s", **settings)


def test_the_model_is_blind_unless_selection_plainly_depended_on_the_group(applied):
    for seed in range(5):
        assert fit(applied(seed, a=1500, b=500, penalty=4), selected="s").model == "separate"
        assert fit(applied(seed, a=1500, b=500, penalty=-4), selected="s").model == "separate"
        # Far fewer of 'b' are selected here too, but only through their features and a sharp threshold.
        table = applied(seed, a=6000, b=2000)
        table["x1"] -= 1.5 * (table["g"] == "b")
        chosen = 3 * table["x1"] + 2 * table["x2"] > 2
        table = table.assign(s=chosen, y=table["y"].fillna(50).where(chosen))
        assert fit(table, selected="s").model == "blind"
        assert Process.fit(table[chosen], table, Question(**COLUMNS)).model == "blind"
    assert fit(applied(a=1500, b=500, penalty=4), selected="s", model="blind").model == "blind"


def test_an_inferred_process_is_named_with_its_evidence_and_the_others_risk(applied):
    found = ul.audit(applied(a=700, b=300, penalty=5), **COLUMNS, selected="s", **QUICK)
    opening = next(findings(found))
    assert all(
        words in opening for words in ("separate model", "outside the table", "does not see the group")
    )
    assert found.process["dependence"]["selected"] == found.rates["selected"][1]
    assert "disparity in past rates" in found.reason


def test_a_group_that_gets_no_places_stands_in_the_headline(history):
    table = history(a=5000, b=1282)
    low = table["g"] == "b"
    found = ul.audit(table.assign(x1=table["x1"] - 5 * low, y=table["y"] - 18 * low), **COLUMNS, **QUICK)
    assert headline(found) == "No learning failure found, but groups fare differently"
    assert "'b' is 20.4% of applicants, and would get 0 of 1,000 places" in found.reason


def test_a_groups_outcomes_are_set_against_the_blind_model(history):
    table = history(a=4000, b=1000)
    found = ul.audit(table.assign(y=table["y"] + 2 * (table["g"] == "b")), **COLUMNS, **QUICK)
    row = found.groups.iloc[1]
    assert row["above_prediction"] == pytest.approx(2 * 0.8, abs=0.35)
    assert row["above_prediction_high"] - row["above_prediction"] == pytest.approx(
        1.645 * 5 * (0.8 / 1000) ** 0.5, rel=0.1
    )
    assert "above what a blind model predicts" in found.reason


def test_equal_scores_are_treated_alike_by_the_firm_and_the_oracle(history):
    table = history(a=3000, b=637)
    found = ul.audit(table.assign(x1=(5 + 2 * table["x1"]).round().clip(1, 10)), "g", "y", ["x1"], **QUICK)
    assert (found.verdict, found.groups["risk"].max(), found.policies["loss"][0]) == ("no action", 0, 0)


@pytest.fixture(scope="module")
def marked(history):
    """A feature marks the group whose three outcomes were poor, so that even a blind model shuns it."""
    table = history(a=1500, b=500).assign(k=lambda table: table["g"] == "b")
    table.loc[table["k"], ["x1", "x2"]] -= table.loc[1500:1502, ["x1", "x2"]].mean()
    table.loc[table["k"], "y"] = [40, 42, 44, *[np.nan] * 497]
    return table


def test_the_group_is_used_only_where_going_blind_is_plainly_above_the_limit(marked, monkeypatch):
    def confirm_only_pooling(self, change, *_):
        return {}, None if change.name == "go blind" else "pool"

    def audited(max_risk):
        settings = {"openings": 4, "pool_size": 20, "rounds": 100, "max_risk": max_risk, "effort": 0.01}
        return ul.audit(marked, "g", "y", ["x1", "x2", "k"], model="separate", **settings, threads=1)

    monkeypatch.setattr(Fixes, "_searched", confirm_only_pooling)
    risk, low = audited(0.999).forecasts.query("policy == 'go blind'")[["risk", "risk_low"]].max()
    found = [audited(limit) for limit in (risk + 0.001, risk - 0.001, low - 0.001)]
    assert [each.recommended for each in found] == ["go blind", "go blind", "pool"]
    assert [each.meets_target for each in found[:2]] == [True, False]


@pytest.mark.parametrize(
    ("model", "ucb", "pool", "expected"),
    [
        ("blind", 0.3, 0.2, "ucb"),
        ("blind", 0.3, 0.05, "pool"),
        ("blind", 0.48, 0.2, "do nothing"),
        ("separate", 0.3, 0.2, "pool"),
        ("separate", 0.2, 0.2, "pool"),
    ],
)
def test_the_closest_policy_must_plainly_help_and_not_use_the_group_in_vain(
    history, model, ucb, pool, expected
):
    process = fit(history(a=100, b=50), model=model)
    fixes = Fixes.of(process, process.scenario(), 0.1, 1, 1)
    pooled = ul.LaissezFaire(learning=ul.Learning(pooling=True))
    policies = {"do nothing": ul.LaissezFaire(), "ucb": ul.UCB(), "pool": pooled}
    risks = pd.DataFrame({"risk": [0.5, ucb, pool], "payments": [0, 9, 0]}, list(policies))
    assert fixes.safest(policies, risks.eval("risk_high = risk + 0.05")) == expected


def test_a_fix_is_searched_under_the_delay_and_the_cohorts_size(marked):
    settings = {"openings": 4, "pool_size": 20, "delay": 20, "rounds": 200, "max_risk": 0.05}
    found = ul.audit(marked, "g", "y", ["x1", "x2", "k"], model="blind", **settings, effort=0.1, threads=1)
    assert (found.verdict, found.meets_target, found.uses_group(found.recommended)) == (
        "intervene",
        True,
        False,
    )
    market = Process.fit(marked, None, found.question).scenario()
    assert (market.learning.delay, market.market.openings) == (20, 4)
    fresh = ul.simulate(
        market.with_changes(seed=9, runs=512, mechanisms={"fix": found.recommended_mechanism()}), 1
    )
    assert fresh.estimate("fix", "under_hired", "b").low < 0.05


def test_weights_act_as_repeated_rows(applied):
    table = applied(a=2000, b=1000).assign(w=lambda table: np.where(table["y"] > 55, 1, 3))
    weighted, repeated = (
        fit(table, selected="s", weights="w"),
        fit(table.loc[table.index.repeat(table["w"])], selected="s"),
    )
    np.testing.assert_allclose(weighted.pool.shares, repeated.pool.shares)
    assert weighted.cadence == repeated.cadence
    first, second = (
        ul.advise(rows, table[:9], **COLUMNS, selected="s", **more).candidates["predicted"]
        for rows, more in ((table, {"weights": "w"}), (table.loc[table.index.repeat(table["w"])], {}))
    )
    np.testing.assert_allclose(first, second, atol=0.2)
    assert (first - ul.advise(table, table[:9], **COLUMNS, selected="s").candidates["predicted"]).mean() < -1


def test_a_very_large_round_is_forecast_from_a_part_of_it(history):
    table = history(a=3000, b=1000)
    found = ul.audit(table, **COLUMNS, pool_size=50_000, openings=10_000, rounds=2, **QUICK)
    assert found.scenario.population.candidates.sum() == pytest.approx(2500)
    assert found.groups["hires"].sum() == pytest.approx(20_000)


def test_the_users_score_stays_as_it_is_until_a_fix_corrects_it(history):
    table = history(a=1500, b=500)
    # The score marks one group down for a trait that does not matter.
    table["own"] = 600 + 30 * table["x1"] - 90 * (table["g"] == "b")
    table["zone"] = table["g"] == "b"
    columns = {"group": "g", "outcome": "y", "features": ["x1", "x2", "zone"], "score": "own"}
    found = ul.audit(table, **columns, rounds=300, **QUICK)
    assert (found.process["model"], found.verdict, found.recommended) == (
        "score",
        "intervene",
        "correct the score",
    )
    assert "learn a correction to your score" in next(actions(found))
    today = table.sample(40, random_state=1)
    as_it_is = ul.advise(table, today, **columns, policy="laissez-faire", cutoff=today["own"].iloc[0])
    assert list(as_it_is.candidates["hire"]) == list(today["own"] >= today["own"].iloc[0])
    corrected = ul.advise(None, today, policy=found).candidates["predicted"]
    np.testing.assert_allclose(corrected, 50 + 3 * today["x1"] + 2 * today["x2"], atol=0.7)


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_fitted_model_serves_as_its_column_does(history, tmp_path, is_binary):
    table = history(a=300, b=100)
    table["y"] = np.where(table["y"] > 50, "bad", "fine") if is_binary else table["y"]
    model = (LogisticRegression if is_binary else LinearRegression)().fit(table[["x2"]], table["y"])
    own = model.predict_proba(table[["x2"]])[:, 0] if is_binary else model.predict(table[["x2"]])
    table.to_csv(tmp_path / "past.csv")
    columns = COLUMNS | {"good": "bad" if is_binary else None, "openings": 3}
    expected = ul.advise(table.assign(own=own), table.assign(own=own)[:9], **columns, score="own").candidates
    for past in (table, tmp_path / "past.csv"):
        pd.testing.assert_frame_equal(ul.advise(past, table[:9], **columns, score=model).candidates, expected)


def test_flattery_is_what_a_hidden_column_does_to_the_fit(history):
    table, random = history(a=40_000), np.random.default_rng(3)
    interview = random.normal(size=len(table))
    value = 50 + 3 * table["x1"] + 2 * table["x2"]
    outcome = value + 5 * (0.3**0.5 * interview + 0.7**0.5 * random.normal(size=len(table)))
    chosen = value + 5 * 0.3**0.5 * interview > 53
    process = fit(table.assign(s=chosen, y=outcome.where(chosen)), selected="s")
    points, truth = process.records.people.points, value.to_numpy()[process.records.people.position]
    [fitted], [shift] = process.fits.truth("blind").mean, flattery(process, "blind")
    error = np.abs(points @ fitted - truth).mean()
    assert error > 2
    assert np.abs(points @ (fitted - 0.3**0.5 * shift) - truth).mean() < 0.15 * error


def test_selection_that_the_features_explain_leaves_nothing_hidden(history):
    table = history(a=4000, b=2000)
    chosen = table["x1"] + table["x2"] > 0.5
    found = ul.audit(table.assign(s=chosen), **COLUMNS, selected="s", **QUICK)
    assert (len(found.hidden), found.trial, found.verdict) == (0, None, "no action")


def test_a_trial_is_asked_for_where_hidden_information_would_change_the_verdict(history):
    table = history(a=2500, b=40)
    found = ul.audit(
        table, **COLUMNS, model="separate", shares={"b": 0.15}, max_risk=0.3, effort=0.3, threads=1
    )
    assert found.verdict == "no action"
    assert found.hidden["risk"].max() > 0.3
    assert headline(found).endswith("Run a trial")
    assert found.trial["rounds"] == 10 * found.trial["seats"]


@pytest.mark.parametrize("name", TABLES)
def test_seeds_do_not_turn_the_verdict(public, name):
    table, columns = public(name)
    verdicts = {ul.audit(table, **columns, seed=seed, **QUICK).verdict for seed in range(4)}
    assert not {"no action", "intervene"} <= verdicts
    assert verdicts - {"too little data"}


def test_the_command_reports_all_of_it_and_the_folder_opens_whole(cli, open_report, tmp_path):
    table = pd.read_csv(ul.example("loans")).replace({"rural": "<b>rural", "self-employed": "<i>own"})
    table.assign(p=np.where(table["month"] < "2026-07", 0.4, np.nan)).to_csv("loans.csv", index=False)
    options = "--outcome result --good repaid --features work,income,debt_ratio --group region,sex"
    more = "--selected approved --period month --probability p --effort 0.01 --out audit --json"
    found = json.loads(cli("audit", "loans.csv", *options.split(), *more.split()).stdout)
    assert {key: found["process"][key] for key in ("model", "pool_size", "openings", "cutoff", "delay")} == {
        "model": "blind", "pool_size": 250, "openings": 100, "cutoff": None, "delay": 2
    }  # fmt: skip
    assert found["rates"][-1]["by"] == ["region", "sex"]
    assert json.loads(json.dumps(ul.load("audit").to_json())) == found
    for width in (1100, 375):
        text = open_report(tmp_path / "audit/report.html", width).inner_text("body")
        assert all(words in text for words in ("<b>rural & female", "work is '<i>own'", "Run a trial"))


def test_a_score_is_never_turned_round_by_chance(history):
    for seed in range(20):
        table = history(seed, a=40).assign(own=np.random.default_rng([seed, 2]).normal(600, 50, 40).round())
        process = fit(table, score="own")
        assert process.fits.line.slope > 0
    with pytest.raises(ul.InputError, match="whether high or low scores"):
        fit(table, score="own", lower_is_better=True)
    with pytest.raises(ul.InputError, match="nowhere near your scores"):
        fit(table, score="own", cutoff=0.8).scenario()
    assert fit(history(a=400).assign(risk=lambda rows: -rows["x1"]), score="risk").fits.line.slope < 0


def test_a_group_that_was_never_selected_is_not_called_safe(applied):
    found = ul.audit(applied(a=1400, b=600, penalty=99), **COLUMNS, selected="s", **QUICK)
    assert (found.verdict, found.trial["whom"]) == ("borderline", "applicants of 'b'")


def test_a_table_of_only_the_selected_has_no_rates(applied):
    table = applied(a=700, b=300)
    assert ul.audit(table[table["s"]], **COLUMNS, selected="s", applicants=table, **QUICK).rates.empty


def test_a_missing_score_is_never_taken_for_an_average_one(history):
    table = history(a=1500).assign(own=lambda rows: (3 * rows["x1"]).mask(rows.index % 5 == 0))
    past = table.assign(s=table["own"] > 2, y=table["y"].where(table["own"] > 2))
    columns = COLUMNS | {"group": None, "selected": "s", "score": "own"}
    with pytest.raises(ul.InputError, match="candidate 5 has no score"):
        ul.advise(past, table[1:9], **columns, cutoff=-1, policy="laissez-faire")
    assert list(ul.audit(past, **columns, **QUICK).blind_spots["description"]) == ["own is missing"]


def test_a_blind_rule_is_blind_though_the_bar_and_the_groups_change_together(history):
    table, random = history(a=6000), np.random.default_rng(0)
    table["t"] = random.integers(10, size=6000)
    late = table["t"] > 4
    table["g"] = np.where(random.random(6000) < np.where(late, 0.5, 0.05), "b", "a")
    merit = table["x1"] + 0.5 * random.normal(size=6000) - np.where(late, 1.4, -0.3)
    for penalty, model in ((0, "blind"), (1, "separate")):
        chosen = merit > penalty * (table["g"] == "b")
        assert fit(table.assign(s=chosen), selected="s", period="t").model == model


@pytest.mark.parametrize("seed", range(3))
def test_a_blind_rule_with_two_thresholds_is_blind(history, seed):
    table = history(seed, a=3500, b=1500)
    shift = 2 * (table["g"] == "b")
    table = table.assign(x1=table["x1"] + shift, x2=table["x2"] - shift)
    assert fit(table.assign(s=table.eval("x1 > 0 and x2 > 0")), selected="s").model == "blind"


@pytest.mark.parametrize("cutoff", [2, 20])
def test_a_cutoff_on_a_skewed_outcome_lets_as_many_pass_as_truly_would(history, cutoff):
    table = history(a=3000, b=2000)
    mean = np.exp(1 + table["x1"])
    table["y"] = np.random.default_rng(1).poisson(mean)
    found = ul.audit(table, **COLUMNS, cutoff=cutoff, as_is=["y"], **QUICK)
    share = found.groups["hires"].sum() / found.process["rounds"] / found.process["pool_size"]
    assert share == pytest.approx((mean > cutoff).mean(), rel=0.2)


def test_a_fix_whose_forecast_is_plainly_above_the_limit_does_not_meet_the_target(monkeypatch):
    def search(fixes, *_):
        return Search(fixes.usual(), "do nothing", True)

    monkeypatch.setattr(Fixes, "search", search)
    columns = "school", "performance", ["test_score", "experience"]
    found = ul.audit(ul.example("locked-out"), *columns, shares={"bootcamp": 0.25}, rounds=200, **QUICK)
    assert (found.verdict, found.meets_target) == ("intervene", False)


def test_a_very_large_round_has_the_verdict_of_small_ones(history):
    table = history(a=39_200, b=800)
    table["own"] = table["x1"] - 0.6 * ((table["g"] == "b") + 0.1 * table["x2"])
    table["y"] = table["y"] - 2 * table["x2"]
    table["s"] = table["own"] > table["own"].quantile(0.95)
    table["x2"] = table["g"] == "b"
    large, small, short = (
        ul.audit(table, **COLUMNS, score="own", selected="s", pool_size=pool, rounds=rounds, **QUICK)
        for pool, rounds in ((20_000, 10), (1000, 20), (1000, 2))
    )
    assert large.verdict == small.verdict == "intervene"
    assert short.verdict == "borderline"
    assert "seldom choose enough of 'b'" in short.reason


@pytest.mark.parametrize("periods", [52, 365])
def test_many_small_periods_neither_make_nor_hide_a_dependence(applied, periods):
    for seed in range(4):
        times = np.random.default_rng(seed).integers(periods, size=1000)
        for penalty, model in ((0, "blind"), (6, "separate")):
            table = applied(seed, penalty, a=700, b=300).assign(t=times)
            assert fit(table, selected="s", period="t").model == model


def test_many_features_do_not_hide_a_dependence(applied):
    for seed in range(4):
        table = applied(seed, 8, a=400, b=200)
        noise = {f"z{at}": np.random.default_rng([seed, at, 2]).normal(size=600) for at in range(10)}
        assert fit(table.assign(**noise), selected="s", features=["x1", "x2", *noise]).model == "separate"


def test_periods_with_under_one_selection_keep_the_past_rate(history):
    table = history(a=700, b=300).assign(t=np.arange(1000) // 3, s=np.arange(1000) % 20 == 0)
    assert fit(table, selected="s", period="t").cadence.rate == pytest.approx(0.05)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_fitted_model_meets_a_file_as_it_would_the_frame(history, tmp_path, suffix):
    table = history(a=300, b=100).assign(flag=lambda rows: rows["x2"] > 0)
    inputs = ["x1", "flag", "g"]
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), inputs[1:]), remainder="passthrough"
    )
    model = make_pipeline(encoder, LinearRegression()).fit(table[inputs], table["y"])
    getattr(table[:9], f"to_{suffix}")(path := tmp_path / f"today.{suffix}")
    found, expected = (
        ul.advise(table, today, **COLUMNS, score=model, policy="laissez-faire") for today in (path, table[:9])
    )
    pd.testing.assert_frame_equal(found.candidates, expected.candidates)
    assert found.aim.startswith("This advice uses the group")
