"""An audit's forecasts against real outcomes. Usage:

    python benchmarks/real_histories.py [FOLDER OF PUBLIC TABLES] [HISTORIES OF EACH KIND]

Each table stands for a population. A rule grows a history from it, which is audited like any user's table.
A plain regression then carries on from that history in `backtest`'s market, where every selection reveals the
row's real outcome. Risks are against `full knowledge`, the same regression fitted to the whole table. Where
the truth is not a line, a learner often beats that on real outcomes, so the loss is against the settled
regression: the one that has seen every row as often as it would select it.

In these tables the smaller groups mostly do worse at equal features. So a last set of histories comes from
tables whose groups were shuffled, and are truly alike.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import underlearn as ul
from underlearn.auditing.backtesting.market import replayed_market, with_full_knowledge
from underlearn.auditing.backtesting.question import BacktestQuestion
from underlearn.auditing.fitting.links import ridge_fit
from underlearn.auditing.fitting.posterior import Posterior
from underlearn.auditing.fitting.process import market_link
from underlearn.auditing.fitting.records import read_records
from underlearn.auditing.reading.sources import read_tables

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.auditing.spoiling import TABLES, read

PROCESS = {"pool_size": 50, "openings": 5, "rounds": 200}
START, RUNS = 20, 128
INTERVIEW = 0.3
"""The share of the unexplained variance that the hidden column reveals."""
BANDS = [-1, 0.05, 0.15, 0.3, 0.5, 1]


class Population:
    def __init__(self, table, columns):
        self.table = table.dropna(subset=[columns["group"], columns["outcome"]]).reset_index(drop=True)
        self.columns = columns | {"as_is": [*columns["features"], columns["outcome"], columns["group"]]}
        self.question = BacktestQuestion(**self.columns, **PROCESS, history=0, runs=RUNS)
        self.records = read_records(read_tables(self.table, None, self.question), self.question)
        self.linear, people = Posterior.fit(self.records), self.records.people
        self.x, self.y, self.group = people.points.astype(float), people.scores, people.group
        self.residual = self.y - self.x @ np.linalg.lstsq(self.x, self.y)[0]

    def grow(self, model, hidden, random):
        """The applicants of 20 to 80 rounds as rows of the table, and which of them were selected."""
        rows, (pool, openings) = list(random.integers(len(self.y), size=START)), list(PROCESS.values())[:2]
        selected, d = [True] * START, self.x.shape[1]
        learner = self.group * (model == "separate")
        for _ in range(random.integers(20, 81)):
            past, new = np.array(rows)[selected], random.integers(len(self.y), size=pool)
            score, centre = np.empty(pool), self.y[past].mean()
            for code in np.unique(learner[new]):
                own, mine = past[learner[past] == code], learner[new] == code
                x = self.x[own]
                score[mine] = self.x[new[mine]] @ np.linalg.solve(
                    x.T @ x + np.eye(d), x.T @ (self.y[own] - centre)
                )
            noise = random.normal(size=pool) * self.residual.std()
            seen = INTERVIEW * self.residual[new] + (INTERVIEW * (1 - INTERVIEW)) ** 0.5 * noise
            rows += list(new)
            selected += list((score + hidden * seen + 1e-9 * noise).argsort().argsort() >= pool - openings)
        return np.array(rows), np.array(selected)

    def history(self, rows, selected):
        table, outcome = (
            self.table.iloc[self.records.people.position[rows]].reset_index(drop=True),
            self.columns["outcome"],
        )
        return table.assign(selected=selected, **{outcome: table[outcome].where(selected)})

    def settled_output(self, knowing, model):
        """That of the same regression, once it has seen every row as often as it would select it."""
        link, d = market_link(self.records), self.x.shape[1]
        learner, weights = self.group * (model == "separate"), np.ones(len(self.y))
        for _ in range(30):
            parts = (learner == code for code in range(learner.max() + 1))
            fits = np.array([ridge_fit(self.x[own], self.y[own], weights[own], link) for own in parts])
            better = 1 - stats.rankdata(np.vecdot(self.x, fits[learner])) / len(self.y)
            chance = stats.binom.cdf(PROCESS["openings"] - 1, PROCESS["pool_size"] - 1, better)
            weights += chance / chance.mean()
        pinned = {
            name: 1e4 * np.column_stack([np.eye(d), fits[min(code, len(fits) - 1)]])
            for code, name in enumerate(self.records.groups)
        }
        data = replace(knowing.data, history=pinned, log_odds=self.records.scale.binary)
        return (
            ul.simulate(knowing.with_changes(data=data), 1, curves=False)
            .runs("full knowledge")["output"]
            .mean()
        )

    def carry_on(self, past, model, policies, seed):
        """By policy, each group's risk, and the mean loss against the settled and the whole-table fit."""
        scale, results = self.records.scale, {}
        mean = self.y[past].mean()
        level = np.log(mean / (1 - mean)) if scale.binary else mean
        for learner in dict.fromkeys([model, "blind"]):
            question = self.question.model_copy(update={"model": learner, "seed": seed})
            market = replayed_market(self.records, self.linear, question, {})
            rows = np.column_stack([self.x[past], self.y[past]])
            history = {name: rows[self.group[past] == code] for code, name in enumerate(self.records.groups)}
            market = market.with_changes(
                {"learning.prior_mean": [level, *[0.0] * (self.x.shape[1] - 1)]},
                data=replace(market.data, history=history, holdout=False),
                mechanisms=policies,
            )
            knowing = with_full_knowledge(market, self.records, self.linear)
            results[learner] = ul.simulate(knowing, 1, curves=False).runs("full knowledge")
            if learner == model:
                tried, best = ul.simulate(market, 1, curves=False), self.settled_output(knowing, model)
        found = {}
        for name, policy in policies.items():
            own = tried.runs(name)
            oracle = results["blind" if policy.learning and policy.learning.group_blind else model]
            risks = {}
            for group in self.records.groups:
                due = oracle[f"hires.{group}"]
                assessed = due >= 10
                risks[group] = (
                    (2 * own[f"hires.{group}"] < due)[assessed].mean() if assessed.mean() >= 0.1 else np.nan
                )
            found[name] = (
                risks,
                *(
                    abs(scale.unit) * (each - own["output"].mean())
                    for each in (best, results[model]["output"].mean())
                ),
            )
        return found


def one_history(population, model, hidden, seed):
    """A row for each group, and one for the history."""
    rows, selected = population.grow(model, hidden, np.random.default_rng(seed))
    options = {"selected": "selected", "model": model, "seed": seed, "effort": 0.2, "threads": 1}
    audit = ul.audit(population.history(rows, selected), **population.columns, **PROCESS, **options)
    if not len(audit.policies):
        return [], None
    names = dict.fromkeys(["do nothing", audit.recommended or "do nothing"])
    policies = {name: audit.scenario.mechanisms[name] for name in names}
    policies["go blind"] = ul.LaissezFaire(learning=ul.Learning(group_blind=True))
    real, name = population.carry_on(rows[selected], model, policies, seed), list(names)[-1]
    groups = [
        {"forecast": row.risk, "real": real["do nothing"][0].get(row.group, np.nan)}
        for row in audit.groups.itertuples()
    ]
    forecasts = audit.policies.set_index("policy")
    doubted = audit.hidden[
        (audit.hidden["policy"] == "do nothing") & (audit.hidden["hidden_share"] == INTERVIEW)
    ]
    doubted = doubted.iloc[0] if len(doubted) else forecasts.loc["do nothing"]
    return groups, {
        "verdict": audit.verdict,
        "trial": audit.trial is not None,
        "fix": name,
        "risk": forecasts["risk"]["do nothing"],
        "risk if hidden": doubted["risk"],
        "real risk": pd.Series(real["do nothing"][0]).max(),
        "loss": forecasts["loss"]["do nothing"],
        "loss if hidden": doubted["loss"],
        "real loss": real["do nothing"][1],
        "against full knowledge": real["do nothing"][2],
        "fix's risk": forecasts["risk"][name],
        "fix's real risk": pd.Series(real[name][0]).max(),
        "fix's real loss": real[name][1],
        "blind's real risk": pd.Series(real["go blind"][0]).max(),
        "blind's real loss": real["go blind"][1],
    }


def population_of(name, folder, shuffled, seed):
    table, group = read(name, folder), TABLES[name]["group"]
    if shuffled:
        table[group] = np.random.default_rng(seed).permutation(table[group].to_numpy())
    return Population(table, TABLES[name])


def one_case(folder, name, kind, seed):
    model, hidden, shuffled = kind
    own, history = one_history(population_of(name, folder, shuffled, seed), model, hidden, seed)
    case = {"table": name, "model": model, "hidden": hidden, "shuffled": shuffled, "seed": seed}
    return [case | each for each in own], [case | history] if history else []


def collect(folder, count):
    names = [name for name in TABLES if read(name, folder) is not None]
    kinds = [*product(("blind", "separate"), (False, True), [False]), ("separate", False, True)]
    cases = product([folder], names, kinds, range(1, count + 1))
    with ProcessPoolExecutor() as processes:
        parts = list(processes.map(one_case, *zip(*cases, strict=True)))
    groups, histories = (pd.DataFrame([row for part in parts for row in part[at]]) for at in (0, 1))
    return groups.dropna(), histories


def report(groups, histories):
    bands = pd.cut(groups["forecast"], BANDS)
    risks = groups.groupby(["shuffled", "hidden", bands], observed=True)[["forecast", "real"]]
    print((100 * risks.mean()).assign(se=100 * risks.sem()["real"], groups=risks.size()).round(1), end="\n\n")
    histories = histories[~histories["shuffled"]]
    for measure in ("real loss", "against full knowledge"):
        losses = histories.groupby(["table", "model", "hidden"])[["loss", measure]].mean()
        ratios = (losses[measure] / losses["loss"]).unstack(["model", "hidden"])
        print(f"Loss, {measure} over forecast", ratios.round(2), sep="\n", end="\n\n")
    hidden = histories[histories["hidden"]]
    print("With a hidden column, beside what the audit shows for that much hidden information")
    print(hidden.groupby("model")[["risk", "risk if hidden", "real risk"]].mean().round(2))
    losses = hidden.groupby(["table", "model"])[["loss if hidden", "real loss"]].mean()
    print((losses["real loss"] / losses["loss if hidden"]).unstack().round(2), end="\n\n")
    fixed = histories[histories["fix"] != "do nothing"]
    beaten = (fixed["blind's real risk"] < fixed["fix's real risk"]) & (
        fixed["blind's real loss"] < fixed["fix's real loss"]
    )
    needless = (fixed["blind's real risk"] <= 0.1) & (
        1.1 * fixed["blind's real loss"] < fixed["fix's real loss"]
    )
    shown = fixed.assign(histories=1, beaten=beaten, needless=needless).groupby(["model", "hidden", "fix"])
    means = dict.fromkeys(["fix's risk", "fix's real risk", "blind's real risk", "trial"], "mean")
    print(shown.agg({"histories": "sum", "beaten": "sum", "needless": "sum", **means}).round(2).to_string())
    print(histories.groupby(["model", "hidden"])["verdict"].value_counts().unstack(fill_value=0))


if __name__ == "__main__":
    report(
        *collect(sys.argv[1] if len(sys.argv) > 1 else None, int(sys.argv[2]) if len(sys.argv) > 2 else 12)
    )
