"""Forecasts against what then happens, over simulated histories with a known truth. Usage:

    python benchmarks/calibration.py [HISTORIES PER KIND] [SEED]

Each history is audited as a user's table would be. The same firms then carry on from it under the real truth.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from histories import World

from underlearn.auditing.advising.run import advise
from underlearn.auditing.findings.forecast import forecast_table
from underlearn.auditing.fitting.process import Process
from underlearn.auditing.question import Question
from underlearn.market.simulate import simulate

# The sd of each group's deviation in level and in each slope, in units of the noise.
TRUTHS = {"alike": (0, 0), "different": (0.5, 0.15)}
HISTORIES = ("sampled", "grown", "0/1")
RISK_BANDS = [0, 0.05, 0.15, 0.3, 0.5, 1]
ROW_BANDS = [0, 2, 8, 30, 1000]
RATIO_BANDS = [0, 0.5, 1, 2, np.inf]


def one_history(random, truth, kind):
    """A row for each minority group."""
    world = World.draw(random, *TRUTHS[truth], binary=kind == "0/1")
    rows = int(random.integers(100, 500))
    if kind == "grown":
        history = world.grown(rows, int(random.integers(2**31)))
    else:
        history = world.people(
            [rows, *random.choice([0, 2, 4, 8, 15, 30, 80], len(world.shares) - 1)], random
        )
    applicants = world.people((1000 * world.shares).astype(int), random)
    question = Question(group="group", outcome="y", features=world.features, model="separate")
    process = Process.fit(history, applicants, question)
    scenario = process.scenario().with_changes(runs=512)
    forecast = forecast_table(simulate(scenario, 1, curves=False))

    by_group = [applicants[applicants["group"] == name] for name in scenario.groups]
    whiten = process.records.whitening.apply
    true = [
        np.linalg.lstsq(whiten([own[name].to_numpy() for name in world.features]), own["index"])[0][None]
        for own in by_group
    ]
    real = scenario.with_changes(runs=64, seed=2, data=replace(scenario.data, truths=process.by_name(true)))
    future = simulate(real, 1, curves=False)
    advice = advise(history, applicants, "group", "y", world.features, model="pooled").candidates
    covered = (
        applicants["expected"].between(advice["low"], advice["high"]).groupby(applicants["group"]).mean()
    )

    ratios = process.uncertainty_ratios()
    for row, rows, ratio in zip(forecast.itertuples(), process.records.rows, ratios, strict=True):
        if row.group == "g0":
            continue
        under, hires, oracle = (
            future.values("baseline", measure, row.group)
            for measure in ("under_hired", "hires", "oracle_hires")
        )
        yield {
            "truth": truth,
            "history": kind,
            "rows": rows,
            "ratio": ratio,
            "forecast": row.risk,
            "events": np.nansum(under),
            "futures": np.count_nonzero(~np.isnan(under)),
            "hires": np.mean((row.hires_low <= hires) & (hires <= row.hires_high)),
            "oracle_hires": np.mean((row.oracle_hires_low <= oracle) & (oracle <= row.oracle_hires_high)),
            "predictions": covered[row.group],
        }


def calibration(cases):
    """In percent. A future counts if it can be assessed, and so gives its forecast weight."""
    weights = cases["futures"] / cases["futures"].sum()
    actual = cases["events"].sum() / cases["futures"].sum()
    spread = ((cases["events"] - actual * cases["futures"]) ** 2).sum() ** 0.5 / cases["futures"].sum()
    shares = {"forecast": weights @ cases["forecast"], "actual": actual, "se": spread}
    return pd.Series({"groups": len(cases)} | {name: 100 * share for name, share in shares.items()})


def main(histories=100, seed=2):
    random = np.random.default_rng(seed)
    plan = [(truth, kind) for truth in TRUTHS for kind in HISTORIES for _ in range(histories)]
    cases = pd.DataFrame([case for truth, kind in plan for case in one_history(random, truth, kind)])
    for name, column, bands in (
        ("risk_band", "forecast", RISK_BANDS),
        ("row_band", "rows", ROW_BANDS),
        ("ratio_band", "ratio", RATIO_BANDS),
    ):
        cases[name] = pd.cut(cases[column], bands, include_lowest=True)
    cases = pd.concat([cases, cases.assign(truth="both")], ignore_index=True)
    assessed = cases[cases["forecast"].notna() & (cases["futures"] > 0)]
    print(f"{len(plan):,} histories. Under-hiring, forecast and actual, in percent:")
    for band in ("risk_band", "row_band", "ratio_band", "history"):
        print(assessed.groupby(["truth", band], observed=True).apply(calibration).round(1), end="\n\n")
    print("Coverage of 90% intervals, in percent:")
    for keys in (["truth"], ["truth", "row_band"], ["truth", "history"]):
        covered = cases.groupby(keys, observed=True)[["hires", "oracle_hires", "predictions"]].mean()
        print((100 * covered).round(1), end="\n\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
