"""Selection rates, against fairlearn and SciPy."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, selection_rate
from scipy import stats

import underlearn as ul
from underlearn.auditing.findings.rates import rate_tables
from underlearn.auditing.fitting.records import read_records
from underlearn.auditing.question import Question
from underlearn.auditing.reading.sources import read_tables


def rates(table, group, **settings):
    question = Question(group=group, outcome="y", features=["x1"], selected="s", **settings)
    return rate_tables(read_records(read_tables(table, None, question), question), question)


@pytest.fixture(scope="module")
def people():
    table, random = pd.read_csv(ul.example("acs12")), np.random.default_rng(1)
    chosen = table["employment"] == "employed"
    weights = random.lognormal(4, 0.7, len(table))
    return table.assign(s=chosen, y=table["income"].where(chosen), x1=table["age"], w=weights)


@pytest.mark.parametrize("weights", [None, "w"])
def test_rates_and_ratios_equal_fairlearns(people, weights):
    found = rates(people, ["race", "gender"], weights=weights)[0]
    assert [len(by) for by in found["by"]] == [1] * 6 + [2] * 8
    for by, rows in found.groupby(found["by"].map(tuple)):
        frame = MetricFrame(
            metrics=selection_rate,
            y_true=people["s"],
            y_pred=people["s"],
            sensitive_features=people[list(by)],
            sample_params={"sample_weight": people[weights]} if weights else None,
        )
        expected = [frame.by_group[tuple(group) if len(by) > 1 else group[0]] for group in rows["group"]]
        np.testing.assert_allclose(rows["rate"], expected, rtol=1e-12)
        np.testing.assert_allclose(rows["impact_ratio"], expected / frame.group_max(), rtol=1e-12)
        assert rows["impact_ratio"].min() == pytest.approx(frame.ratio())
        assert (rows["applicants"].sum(), rows["selected"].sum()) == (len(people), people["s"].sum())


def test_a_row_without_a_group_counts_only_in_the_columns_that_it_has(people):
    found = rates(people.assign(race=people["race"].mask(people.index < 7)), ["race", "gender"])[0]
    totals = found.groupby(found["by"].map(" ".join)).agg({"applicants": "sum", "no_group": "max"})
    assert totals.to_numpy().tolist() == [[2000, 0], [1993, 7], [1993, 7]]


def test_intervals_are_wilsons_and_hold_the_true_ratio(history):
    table, covered = history(a=300, b=120), []
    for seed in range(150):
        chosen = np.random.default_rng(seed).random(420) < np.where(table["g"] == "a", 0.4, 0.2)
        low = rates(table.assign(s=chosen), "g")[0].iloc[1]
        covered.append(low["impact_ratio_low"] < 0.5 < low["impact_ratio_high"])
    wilson = stats.binomtest(low["selected"], 120).proportion_ci(0.9, "wilson")
    assert (low["rate_low"], low["rate_high"]) == pytest.approx(wilson)
    assert np.mean(covered) == pytest.approx(0.9, abs=0.05)


def test_a_group_that_is_never_selected_has_a_ratio_of_nought(applied):
    never = rates(applied(a=300, b=100, penalty=99), "g")[0].iloc[1]
    assert (never["impact_ratio"], never["impact_ratio_low"]) == (0, 0)
    assert 0 < never["impact_ratio_high"] < 0.1


SPELLINGS = [
    ["9", "10", "11"],
    ["2025-11-30", "2025-12-31", "2026-01-31"],
    ["30/11/2025", "31/12/2025", "31/01/2026"],
    ["11/30/25", "12/31/25", "1/31/26"],
    ["30.11.2025", "31.12.2025", "31.01.2026"],
    ["11.2025", "12.2025", "01.2026"],
    ["11/2025", "12/2025", "1/2026"],
    ["Nov 2025", "Dec 2025", "Jan 2026"],
    ["Nov-25", "Dec-25", "Jan-26"],
    ["Q3 2025", "Q4 2025", "Q1 2026"],
    ["Spring 2025", "Fall 2025", "Spring 2026"],
    ["wave 2", "wave 10", "wave 11"],
    ["2024/25", "2025/26", "2026/27"],
    ["Q3 FY24", "Q4 FY24", "Q1 FY25"],
    ["FY23-24 Q4", "FY24-25 Q1", "FY24-25 Q2"],
    ["Q3 24", "Q4 24", "Q1 25"],
    ["3Q24", "4Q24", "1Q25"],
    ["24Q3", "24Q4", "25Q1"],
    ["2024-W51", "2024-W52", "2025-W01"],
    ["30-Nov-24", "15-Dec-24", "14-Jan-25"],
    ["Aug 2025", "Sept 2025", "Oct 2025"],
    ["Fall 2024-25", "Spring 2024-25", "Fall 2025-26"],
    ["Fall 2024", "Winter 2024/25", "Spring 2025"],
    ["Jan 19", "Jan 26", "Feb 2"],
    ["March", "April", "June"],
    ["Year 1 Term 2", "Year 1 Term 3", "Year 2 Term 1"],
    ["Q3 FY19", "Q4 FY19", "Q1 FY21"],
    ["Spring 18", "Fall 19", "Spring 21"],
    ["Week 1", "Week 2", "Week 12"],
    ["2023", "2024", "2025 YTD"],
    ["3rd Quarter 2024", "4th Quarter 2024", "1st Quarter 2025"],
]


@pytest.mark.parametrize("names", SPELLINGS, ids=lambda names: names[0])
def test_the_trend_follows_time_however_periods_are_spelt(history, names):
    table, random = history(a=900), np.random.default_rng(1)
    time = random.integers(3, size=900)
    chosen = random.random(900) < 0.2 + 0.1 * time
    overall, by_period = rates(table.assign(s=chosen, t=np.array(names)[time]), None, period="t")
    assert list(by_period["period"]) == names
    np.testing.assert_allclose(by_period["rate"], pd.Series(chosen).groupby(time).mean())
    line = stats.linregress(time, chosen)
    assert overall["trend"].item() == pytest.approx(line.slope)
    assert overall["trend_high"].item() == pytest.approx(line.slope + 1.645 * line.stderr, rel=0.02)


@pytest.mark.parametrize("names", [["01/02/2026", "02/01/2026", "03/01/2026"], ["11/25", "12/25", "01/26"]])
def test_dates_whose_order_is_in_doubt_are_refused(applied, names):
    table = applied(a=90).assign(t=names * 30)
    with pytest.raises(ul.InputError, match=r"may .* day"):
        rates(table, None, period="t")


@pytest.mark.parametrize(
    "names",
    [
        ["Nov", "Dec", "Jan"],
        ["Q3", "Q4", "Q1"],
        ["W51", "W52", "W01"],
        ["März 2025", "April 2025", "Mai 2025"],
        ["early", "middle", "late"],
        ["intake 2/24", "intake 3/24", "intake 1/25"],
        ["Nov FY25", "Dec FY25", "Jan FY25"],
    ],
    ids=lambda names: names[0],
)
def test_periods_whose_order_is_unknown_have_rates_but_no_trend(applied, names):
    table = applied(a=90).assign(t=names * 30)
    overall, by_period = rates(table, None, period="t")
    assert overall["trend"].isna().all()
    assert dict(zip(by_period["period"], by_period["rate"], strict=True)) == pytest.approx(
        table.groupby("t")["s"].mean().to_dict()
    )
