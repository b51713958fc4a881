"""One round of one run, under two mechanisms side by side."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from underlearn import Result, Trace
from underlearn.base.numbers import counted, listed, number
from underlearn.explorer.charts import Chart, Line, line_chart, pen, truth_pen
from underlearn.explorer.markup import render
from underlearn.report.market.history_text import hires_table, history_outline, rounds_of, totals_table
from underlearn.report.market.panels import BeliefScale
from underlearn.report.market.terms import mechanism_with_rule
from underlearn.report.terminal import TextTable

_SIZE = (450, 180)
_LEADERS = 4
_LINEAR_ROUNDS = 100


class Step(NamedTuple):
    before: str
    after: str
    group: str
    round: int
    troubled: list[int]
    """Runs in which the group fares badly without the fix, of the first `searched`."""
    searched: int


def troubled_runs(result: Result, mechanism: str, group: str | None) -> tuple[str, list[int]]:
    """The group, by default the one most often under-hired, and those of its runs: lock-outs first."""
    groups = result.scenario.groups
    under = {name: result.values(mechanism, "under_hired", name) == 1 for name in groups}
    group = group or max(groups, key=lambda name: (under[name].sum(), -groups[name].candidates))
    never = result.values(mechanism, "never_hired", group) == 1
    return group, [
        *map(int, np.flatnonzero(under[group] & never)),
        *map(int, np.flatnonzero(under[group] & ~never)),
    ]


def draw_step(history: Trace, step: Step, findings: list[str]) -> str:
    names = list(dict.fromkeys([step.before, step.after]))
    everyone = history.candidates
    hired = {name: everyone["hired"].to_numpy()[everyone["mechanism"] == name] for name in names}
    own = everyone[everyone["mechanism"] == step.before]
    hired_rounds = own["round"].to_numpy()[
        hired[step.after] & ~hired[step.before] & (own["group"] == step.group)
    ]
    at = step.troubled.index(history.run) if history.run in step.troubled else -1
    return render(
        "step.html",
        step=step,
        run=history.run,
        rounds=history.scenario.rounds,
        outline=history_outline(history),
        next_run=step.troubled[(at + 1) % len(step.troubled)] if step.troubled else None,
        next_difference=next(iter(hired_rounds[hired_rounds > step.round]), None),
        charts=_charts(history, step, names),
        sides=[_side(history, name, step) for name in names],
        findings=findings,
        tables=[hires_table(history), totals_table(history)],
    )


def _charts(history: Trace, step: Step, names: list[str]) -> list[Chart]:
    scale, rounds = BeliefScale(history.scenario), np.arange(1, history.scenario.rounds + 1)
    pens = [pen(name, list(history.scenario.mechanisms).index(name)) for name in names]
    truth, all_hires = truth_pen("truth, or oracle"), history.hires()

    def so_far(hires: pd.DataFrame) -> np.ndarray:
        return np.bincount(
            hires.loc[hires["group"] == step.group, "round"] - 1, minlength=len(rounds)
        ).cumsum()

    beliefs = [Line(one, rounds, scale.values(history.beliefs, one.name, step.group)) for one in pens]
    if scale.has_truth:
        beliefs.insert(
            0, Line(truth, rounds, scale.values(history.beliefs, step.before, step.group, "truth"))
        )
    hires = [Line(truth, rounds, so_far(history.oracle_hires(step.before)))]
    hires += [Line(one, rounds, so_far(all_hires[all_hires["mechanism"] == one.name])) for one in pens]
    return [
        line_chart(f"{scale.title}: {step.group}", beliefs, _SIZE, step.round, len(rounds) > _LINEAR_ROUNDS),
        line_chart(f"Hires so far: {step.group}", hires, _SIZE, step.round),
    ]


def _side(history: Trace, name: str, step: Step) -> tuple[str, TextTable]:
    """What happened in the round, and its leading candidates with the best of the watched group."""
    everyone, totals = history.candidates, rounds_of(history, name).iloc[step.round - 1]
    pool = everyone[(everyone["round"] == step.round) & (everyone["mechanism"] == name)]
    tastes = dict(zip(history.scenario.groups, history.scenario.by_group("taste"), strict=True))
    pool = pool.assign(taste=[tastes[group] for group in pool["group"]])
    pool = pool.assign(score=pool["predicted"] + pool["taste"] + pool["bonus"].fillna(0))
    numbers = {"predicted": "Predicted", "taste": "Taste", "bonus": "Bonus", "expected": "Truth"}
    if not any(tastes.values()):
        del numbers["taste"]
    pool = pool.sort_values(["hired", "score"], ascending=False, kind="stable")
    watched = pool.index[pool["group"] == step.group][:1]
    leaders = pool.loc[pool.index[: _LEADERS - 1].append(watched).append(pool.index).unique()[:_LEADERS]]
    counts = pool.loc[pool["hired"], "group"].value_counts(sort=False)
    who = listed([f"{count:,} from {group}" for group, count in counts.items() if count] or ["nobody"])
    how = " at random, to start the record" if totals["initial"] else ""
    rows = [
        [
            f"{row['group']} #{row['position']}",
            "✓ hired" if row["hired"] else "",
            *(number(row[column]) for column in numbers),
        ]
        for row in leaders.to_dict("records")
    ]
    note = f"The leaders among {counted(len(pool), 'candidate')}, with the best of {step.group}."
    headers = ["Candidate", "Choice", *numbers.values()]
    sentence = f"In round {step.round:,} firms hire {who}{how}. Regret so far: {number(totals['regret'])}."
    return sentence, TextTable(
        mechanism_with_rule(history.scenario, name), headers, rows, note, text_columns=2
    )
